#include "api/Library.h"
#include "tools/rlx/Options.h"

namespace rlx::cli {
namespace {

class Compile : public Command {
public:
  Compile()
      : Command("compile", "Write a model as a library with a C header",
                "  rlx compile model.onnx -o model.so\n"
                "  rlx compile model.onnx -o libmodel.a --cpu x86-64-v3\n"
                "  rlx compile model.onnx -o model.o --target "
                "aarch64-linux-gnu\n") {}

  void execute() override {
    Graph graph = model.load(pins);
    printNotices(withProgress("compiling", [&] {
      return compileLibrary(graph, flags.options(),
                            {output.getValue(), name, target, linker});
    }));
  }

private:
  ModelArgument model{*this};
  PinFlags pins{*this};
  CompileFlags flags{*this};
  cl::opt<std::string> output{"o", cl::Required, cl::value_desc("FILE"),
                              cl::desc("The library: a .so, a .o or a .a"),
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
};

} // namespace

std::unique_ptr<Command> makeCompile() { return std::make_unique<Compile>(); }

} // namespace rlx::cli
