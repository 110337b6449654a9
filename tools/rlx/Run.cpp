#include "api/Cases.h"
#include "api/CompoundFile.h"
#include "ir/Fail.h"
#include "ir/NumpyCodes.h"
#include "tools/rlx/Inputs.h"
#include "tools/rlx/LoadedLibrary.h"
#include "tools/rlx/Summary.h"
#include "tools/rlx/debug/Taps.h"

namespace rlx::cli {
namespace {

class Run : public Command {
public:
  Run()
      : Command(
            "run", "Run a model or a library once",
            "  rlx run model.onnx image.npy\n"
            "  rlx run bert.onnx input_ids=ids.npy "
            "attention_mask=mask.npy -o results\n"
            "  rlx run unusual.onnx input.npy --fallback ort\n"
            "  rlx run model.onnx image.npy --tap /layer1/Relu_output_0\n") {}

  void execute() override {
    if (evaluator || taps.anyGiven())
      return runGraph();
    withRunnable(model, pins, flags, [&](const auto &runnable) {
      std::vector<Tensor> feed = inputs.load(runnable.inputs());
      report(runnable.outputs(),
             withProgress("running", [&] { return runnable.run(feed); }));
    });
  }

private:
  enum class Format { Npy, Pb };

  void runGraph() const {
    CompileOptions options = flags.options();
    if (!evaluator && (LoadedLibrary::isLibrary(model.name()) ||
                       options.fallback != Fallback::None))
      invalid("--tap works on neither a library nor a fallback");
    Cases cases = model.loadCases(pins, std::cref(taps));
    std::vector<Tensor> feed = inputs.load(cases.inputs);
    Graph graph = cases.graphFor(feed);
    if (!evaluator) {
      Executable executable =
          withProgress("compiling", [&] { return compile(graph, options); });
      printNotices(executable.notices());
      return report(executable.outputs(), withProgress("running", [&] {
                      return executable.run(feed);
                    }));
    }
    std::vector<Tensor> results = withProgress("evaluating", [&] {
      // The reference is the model as written, unless a level is asked for.
      if (flags.optimization.anyGiven())
        optimize(graph, flags.optimization.options());
      return evaluate(graph, feed);
    });
    report(graph.outputs(), results);
  }

  void report(const std::vector<Port> &ports,
              const std::vector<Tensor> &tensors) const {
    if (folder.getNumOccurrences())
      save(ports, tensors);
    else
      for (const Compound &each : groupPorts(ports))
        printSummary(each.port.name, unpack(each, tensors));
  }

  void save(const std::vector<Port> &ports,
            const std::vector<Tensor> &tensors) const {
    std::vector<Compound> outputs = groupPorts(ports);
    for (const Compound &each : outputs)
      if (bool isNumbers = each.kind == Compound::Numbers;
          fileFormat == Format::Npy && each.kind != Compound::Strings &&
          !(isNumbers && toNumpy(each.port.type.dtype)))
        unsupported("output '{0}' is {1}, which NumPy lacks; use --format pb",
                    each.port.name,
                    isNumbers ? std::string(name(each.port.type.dtype))
                              : each.typeName());
    std::filesystem::path path = folder.getValue();
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error)
      invalid("cannot create the folder '{0}': {1}", path.string(),
              error.message());
    for (auto [index, each] : llvm::enumerate(outputs)) {
      std::string file = llvm::formatv(
          "output_{0}.{1}", index, fileFormat == Format::Npy ? "npy" : "pb");
      saveCompound(path / file, each, tensors);
    }
  }

  ModelArgument model{*this};
  InputArguments inputs{*this};
  PinFlags pins{*this};
  TapFlags taps{*this};
  RunFlags flags{*this, /*cachesByDefault=*/true};
  cl::opt<std::string> folder{
      "o", cl::value_desc("DIR"),
      cl::desc("Write output_0.npy and so on here, instead of a summary"),
      cl::sub(*this)};
  cl::opt<Format> fileFormat{
      "format", cl::desc("The form of the output files"), cl::init(Format::Npy),
      cl::values(clEnumValN(Format::Npy, "npy", "NumPy arrays (default)"),
                 clEnumValN(Format::Pb, "pb", "ONNX tensors")),
      cl::sub(*this)};
  cl::opt<bool> evaluator{
      "evaluate",
      cl::desc("Use the slow reference evaluator instead of generated code"),
      cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeRun() { return std::make_unique<Run>(); }

} // namespace rlx::cli
