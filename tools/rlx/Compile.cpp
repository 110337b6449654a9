#include "api/Files.h"
#include "api/Library.h"
#include "api/Variants.h"
#include "ir/Fail.h"
#include "tools/rlx/Options.h"
#include "tools/rlx/debug/Stages.h"

namespace rlx::cli {
namespace {

class Compile : public Command {
public:
  Compile()
      : Command("compile", "Write a model as a library with a C header",
                "  rlx compile model.onnx -o model.so\n"
                "  rlx compile model.onnx -o libmodel.a --cpu x86-64-v3\n"
                "  rlx compile model.onnx -o model.o --target "
                "aarch64-linux-gnu\n"
                "  rlx compile model.onnx --emit asm\n") {}

  void execute() override {
    if (stage.getNumOccurrences())
      return emit();
    if (!output.getNumOccurrences())
      invalid("compile needs -o FILE, or --emit STAGE");
    Graph graph = model.load(pins);
    printNotices(withProgress("compiling", [&] {
      return compileLibrary(graph, flags.options(),
                            {output.getValue(), name, target, linker});
    }));
    for (const std::string &bet : listBets(graph))
      printNotices({"a call fails unless this holds: " + bet});
  }

private:
  void emit() const {
    if (name.getNumOccurrences() || linker.getNumOccurrences() ||
        llvm::is_contained({".so", ".o", ".a"}, extensionOf(output.getValue())))
      invalid("--emit writes text, and no library");
    Graph graph = model.load(pins);
    CompileOptions options = flags.options();
    std::vector<std::string> notices;
    PipelineOptions pipeline =
        pipelineFor(options, libraryTarget(options.cpu, target), notices);
    printNotices(notices);
    if (stage == Stage::Spirv) {
      if (pipeline.target.gpu.empty() || output == "-")
        invalid("--emit spirv needs --device vulkan and -o FOLDER");
      return withProgress("compiling", [&] {
        writeShaders(graph, pipeline, output.getValue());
      });
    }
    // What comes before a failing pass is worth seeing.
    if (output == "-")
      return printStage(stage, graph, pipeline, llvm::outs());
    std::string text;
    llvm::raw_string_ostream out(text);
    withProgress("compiling", [&] { printStage(stage, graph, pipeline, out); });
    writeFile(output.getValue(), {text});
  }

  ModelArgument model{*this};
  PinFlags pins{*this};
  CompileFlags flags{*this};
  cl::opt<std::string> output{
      "o", cl::init("-"), cl::value_desc("FILE"),
      cl::desc("The library: a .so, a .o or a .a; or the text of --emit"),
      cl::sub(*this)};
  cl::opt<std::string> name{
      "name", cl::value_desc("NAME"),
      cl::desc("Its function is rlx_model_NAME (default: the file's name)"),
      cl::sub(*this)};
  cl::opt<std::string> target{"target", cl::value_desc("TRIPLE"),
                              cl::desc("x86_64-linux-gnu or aarch64-linux-gnu"),
                              cl::sub(*this)};
  cl::opt<std::string> linker{
      "linker", cl::value_desc("PROGRAM"),
      cl::desc("The C compiler that links a .so (default: cc)"),
      cl::sub(*this)};
  cl::opt<Stage> stage{
      "emit", cl::desc("Print the model at a stage, and write no library"),
      cl::values(
          clEnumValN(Stage::Imported, "imported", "The graph as it was read"),
          clEnumValN(Stage::Optimized, "optimized",
                     "After the portable passes"),
          clEnumValN(Stage::Fused, "fused", "In kernels, with memory planned"),
          clEnumValN(Stage::Kernels, "kernels", "As loops over vectors"),
          clEnumValN(Stage::Llvm, "llvm", "LLVM IR"),
          clEnumValN(Stage::Assembly, "asm", "Assembly"),
          clEnumValN(Stage::Spirv, "spirv",
                     "A GPU's shaders, as files in the folder -o"),
          clEnumValN(Stage::Passes, "passes",
                     "After each pass that changes it")),
      cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeCompile() { return std::make_unique<Compile>(); }

} // namespace rlx::cli
