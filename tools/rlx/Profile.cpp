#include "ir/Fail.h"
#include "tools/rlx/Inputs.h"
#include "tools/rlx/Options.h"

#include "api/Devices.h"
#include "api/Engine.h"
#include "llvm/Support/JSON.h"

namespace rlx::cli {
namespace {

/// The FLOP/s of the fastest f32 code that rlx makes: a matmul that stays in
/// cache.
double measurePeak(CompileOptions options) {
  constexpr int64_t rows = 1536, depth = 256;
  // A GPU has many more cores to fill.
  std::optional<Device> device = Device::named(options.device);
  int64_t columns = device ? 32 * device->traits.busyGroups : 96;
  int64_t attempts = device ? 2 : 20;
  Graph graph;
  Value x = graph.input("x", TensorType{DType::F32, {1, depth}});
  Tensor weights(DType::F32, {depth, columns});
  graph.output("y", matmul(expand(x, {rows, depth}), graph.constant(weights)));
  options.level = 0;
  options.cache = false;
  options.precision = Precision::F32;
  Executable executable = compile(graph, options);
  std::array feed{Tensor(DType::F32, {1, depth})};
  double peak = 0;
  for (int64_t i = 0; i < attempts; ++i)
    for (const KernelProfile &kernel : profile(executable, feed, 3))
      peak = std::max(peak, double(kernel.flops) / kernel.seconds);
  return peak;
}

/// The kernels one after another, in the format of chrome://tracing.
void writeTrace(const std::string &path,
                llvm::ArrayRef<KernelProfile> kernels) {
  llvm::json::Array events;
  double microseconds = 0;
  for (const KernelProfile &kernel : kernels) {
    llvm::json::Object details{{"ops", kernel.ops},
                               {"result", kernel.result.str()},
                               {"precision", kernel.precision},
                               {"flops", kernel.flops},
                               {"bytes", kernel.bytes}};
    events.push_back(
        llvm::json::Object{{"name", llvm::json::isUTF8(kernel.node)
                                        ? kernel.node
                                        : llvm::json::fixUTF8(kernel.node)},
                           {"ph", "X"},
                           {"pid", 0},
                           {"tid", 0},
                           {"ts", microseconds},
                           {"dur", kernel.seconds * 1e6},
                           {"args", std::move(details)}});
    microseconds += kernel.seconds * 1e6;
  }
  if (llvm::Error error =
          llvm::writeToOutput(path, [&](llvm::raw_ostream &out) {
            out << llvm::json::Object{{"traceEvents", std::move(events)}}
                << "\n";
            return llvm::Error::success();
          }))
    invalid("cannot write the trace: {0}", llvm::toString(std::move(error)));
}

std::string placeOf(const KernelProfile &kernel) {
  return kernel.isOnHost ? " (on the CPU)" : "";
}

/// The op that brought the kernel's loops, or what stands for none.
std::string kindOf(const KernelProfile &kernel) {
  if (!kernel.anchor.empty())
    return kernel.anchor + placeOf(kernel);
  return (kernel.ops == "copy" ? "copy" : "elementwise") + placeOf(kernel);
}

/// Exporters' names differ at their ends.
std::string shortName(llvm::StringRef node) {
  constexpr size_t maxLength = 48;
  if (node.size() <= maxLength)
    return node.str();
  node = node.take_back(maxLength);
  size_t scope = node.find('/');
  bool isUseful = scope < maxLength / 2;
  auto isInsideCharacter = [](char c) { return (c & 0xc0) == 0x80; };
  return "..." +
         node.substr(isUseful ? scope : 0).drop_while(isInsideCharacter).str();
}

std::string shortOps(llvm::StringRef ops) {
  constexpr size_t maxLength = 60;
  if (ops.size() <= maxLength)
    return ops.str();
  return ops.take_front(ops.rfind(' ', maxLength)).str() + " ...";
}

class Report {
public:
  Report(std::vector<KernelProfile> measured, double peak)
      : kernels(std::move(measured)), peak(peak) {
    sortByTime(kernels);
    for (const KernelProfile &kernel : kernels)
      total += kernel.seconds;
  }

  void printKinds() const {
    std::map<std::string, KernelProfile> sums;
    std::map<std::string, size_t> counts;
    for (const KernelProfile &kernel : kernels) {
      KernelProfile &sum = sums[kindOf(kernel)];
      sum.seconds += kernel.seconds;
      sum.flops += kernel.flops;
      sum.bytes += kernel.bytes;
      ++counts[sum.ops = kindOf(kernel)];
    }
    auto kinds = llvm::to_vector<0>(llvm::make_second_range(sums));
    sortByTime(kinds);
    llvm::outs() << heading << "kernels  kind\n";
    for (const KernelProfile &kind : kinds)
      llvm::outs() << rates(kind)
                   << llvm::formatv("{0,7}  {1}\n", counts[kind.ops], kind.ops);
  }

  void printKernels(size_t most) const {
    llvm::outs() << heading
                 << llvm::formatv("{0,-9} {1,-24} node: ops\n", "precision",
                                  "result");
    bool isCut = most > 0 && most < kernels.size();
    for (const KernelProfile &kernel :
         llvm::ArrayRef(kernels).take_front(isCut ? most : kernels.size()))
      llvm::outs() << rates(kernel)
                   << llvm::formatv("{0,-9} {1,-24} {2}: {3}{4}\n",
                                    kernel.precision, kernel.result.str(),
                                    most ? shortName(kernel.node) : kernel.node,
                                    most ? shortOps(kernel.ops) : kernel.ops,
                                    placeOf(kernel));
    if (isCut)
      llvm::outs() << llvm::formatv("{0,9} {1} more, which --top 0 lists\n",
                                    "and", kernels.size() - most);
    llvm::outs() << llvm::formatv(
        "{0,9:f4} in {1} kernels; the peak is {2:f1} GFLOP/s\n", total * 1e3,
        kernels.size(), peak / 1e9);
  }

private:
  static constexpr llvm::StringLiteral heading =
      "       ms  share  GFLOP/s of peak   GB/s  ";

  static void sortByTime(auto &rows) {
    std::ranges::sort(rows, std::greater(), &KernelProfile::seconds);
  }

  std::string rates(const KernelProfile &row) const {
    auto rate = [&](int64_t amount) {
      return row.seconds > 0 ? double(amount) / row.seconds / 1e9 : 0;
    };
    return llvm::formatv("{0,9:f4} {1,6:p1} {2,8:f1} {3,7:p0} {4,6:f1}  ",
                         row.seconds * 1e3, total > 0 ? row.seconds / total : 0,
                         rate(row.flops), rate(row.flops) * 1e9 / peak,
                         rate(row.bytes));
  }

  std::vector<KernelProfile> kernels;
  double peak, total = 0;
};

class Profile : public Command {
public:
  Profile()
      : Command(
            "profile", "List a model's kernels by the time that they take",
            "  rlx profile model.onnx --threads 1\n"
            "  rlx profile model.onnx --dim length=128 --trace trace.json\n") {}

  void execute() override {
    Executable executable = model.compile(pins, flags.options());
    std::vector<Tensor> feed = inputs.load(executable.inputs());
    std::vector<KernelProfile> kernels = withProgress(
        "measuring", [&] { return profile(executable, feed, runs); });
    if (!trace.empty())
      writeTrace(trace, kernels);
    Report report(std::move(kernels), measurePeak(flags.options()));
    report.printKinds();
    llvm::outs() << "\n";
    report.printKernels(top);
  }

private:
  ModelArgument model{*this};
  InputArguments inputs{*this};
  PinFlags pins{*this};
  RunFlags flags{*this, /*cachesByDefault=*/true};
  cl::opt<std::string> trace{"trace", cl::value_desc("FILE"),
                             cl::desc("Also write a Chrome trace"),
                             cl::sub(*this)};
  cl::opt<unsigned> top{
      "top", cl::value_desc("N"), cl::init(20),
      cl::desc("How many kernels to list; 0 is all, in full (default: 20)"),
      cl::sub(*this)};
  cl::opt<unsigned> runs{"runs", cl::value_desc("N"), cl::init(21),
                         cl::desc("How many runs to time (default: 21)"),
                         cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeProfile() { return std::make_unique<Profile>(); }

} // namespace rlx::cli
