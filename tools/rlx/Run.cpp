#include "ir/Fail.h"
#include "tools/rlx/Inputs.h"
#include "tools/rlx/LoadedLibrary.h"

#include "llvm/Support/Format.h"

#include <cmath>

namespace rlx::cli {
namespace {

/// A tensor up to this size is printed whole; a larger one, only its start.
constexpr int64_t smallTensorSize = 64;
constexpr int64_t previewSize = 8;

std::string format(Scalar value) {
  if (value.kind() != ScalarKind::Float)
    return value.str();
  auto number = value.as<double>();
  if (std::isnan(number))
    return "nan";
  return llvm::formatv("{0}", llvm::format("%g", number));
}

void printStatistics(const Tensor &tensor) {
  double low = NAN, high = NAN, sum = 0;
  int64_t nans = 0;
  for (int64_t position = 0; position < tensor.size(); ++position) {
    auto value = tensor.get(position).as<double>();
    low = std::fmin(low, value);
    high = std::fmax(high, value);
    if (std::isnan(value))
      ++nans;
    else
      sum += value;
  }
  llvm::outs() << "  min " << format(low) << ", max " << format(high)
               << ", mean "
               << format(sum / static_cast<double>(tensor.size() - nans));
  if (nans)
    llvm::outs() << ", apart from " << nans << " NaN";
  llvm::outs() << "\n";
}

void printSummary(const std::string &name, const Tensor &tensor) {
  bool whole = tensor.size() <= smallTensorSize;
  llvm::outs() << name << ": " << tensor.type().str() << " = [";
  for (int64_t i = 0; i < (whole ? tensor.size() : previewSize); ++i)
    llvm::outs() << (i ? ", " : "") << format(tensor.get(i));
  llvm::outs() << (whole ? "]\n" : ", ...]\n");
  if (!whole)
    printStatistics(tensor);
}

class Run : public Command {
public:
  Run()
      : Command("run", "Run a model or a library once",
                "  rlx run model.onnx image.npy\n"
                "  rlx run bert.onnx input_ids=ids.npy "
                "attention_mask=mask.npy -o results\n"
                "  rlx run unusual.onnx input.npy --fallback ort\n") {}

  void execute() override {
    if (evaluator) {
      Graph graph = model.load(pins);
      std::vector<Tensor> feed = inputs.load(graph.inputs());
      std::vector<Tensor> results = withProgress("evaluating", [&] {
        // The reference is the model as written, unless a level is asked for.
        if (flags.optimization.anyGiven())
          optimize(graph, flags.optimization.options());
        return evaluate(graph, feed);
      });
      report(graph.outputs(), results);
      return;
    }
    withRunnable(model, pins, flags, [&](const auto &runnable) {
      std::vector<Tensor> feed = inputs.load(runnable.inputs());
      report(runnable.outputs(),
             withProgress("running", [&] { return runnable.run(feed); }));
    });
  }

private:
  enum class Format { Npy, Pb };

  void report(const std::vector<Port> &ports,
              const std::vector<Tensor> &tensors) const {
    if (folder.getNumOccurrences())
      save(ports, tensors);
    else
      for (auto [port, tensor] : llvm::zip(ports, tensors))
        printSummary(port.name, tensor);
  }

  void save(const std::vector<Port> &ports,
            const std::vector<Tensor> &tensors) const {
    for (const Port &port : ports)
      if (fileFormat == Format::Npy && !toNumpy(port.type.dtype))
        unsupported("output '{0}' is {1}, which NumPy lacks; use --format pb",
                    port.name, name(port.type.dtype));
    std::filesystem::path path = folder.getValue();
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error)
      invalid("cannot create the folder '{0}': {1}", path.string(),
              error.message());
    for (auto [index, port, tensor] : llvm::enumerate(ports, tensors)) {
      std::string file = llvm::formatv(
          "output_{0}.{1}", index, fileFormat == Format::Npy ? "npy" : "pb");
      saveTensor(tensor, path / file, port.name);
    }
  }

  ModelArgument model{*this};
  InputArguments inputs{*this};
  PinFlags pins{*this};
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
