#include "api/Cases.h"
#include "builder/GraphAccess.h"
#include "ir/Fail.h"
#include "tools/rlx/Inputs.h"
#include "tools/rlx/Options.h"
#include "tools/rlx/Summary.h"
#include "tools/rlx/debug/Search.h"
#include "tools/rlx/debug/Taps.h"

namespace rlx::cli {
namespace {

using detail::GraphAccess;

/// The exit code for a difference or a NaN. An error has 1.
constexpr int foundStatus = 2;
constexpr size_t maxListedNodes = 12;

/// The evaluator rounds to a narrow type after each op, and kernels do not.
double defaultTolerance(const Graph &graph, Precision precision) {
  auto roundingOf = [](DType dtype) {
    if (!isFloat(dtype) || bitWidth(dtype) >= 32)
      return 1e-4;
    return dtype == DType::F16 ? 1e-2 : 5e-2;
  };
  double tolerance =
      roundingOf(precision == Precision::BF16 ? DType::BF16 : DType::F32);
  GraphAccess::module(graph).walk([&](mlir::Operation *op) {
    for (mlir::Value result : op->getResults())
      if (!isWeight(result))
        tolerance = std::max(tolerance, roundingOf(dtypeOf(result)));
  });
  return tolerance;
}

/// Gives each run the evaluator's.
void fixRandomNumbers(Graph &graph) {
  GraphAccess::module(graph).walk([](NonceOp op) {
    op.replaceAllUsesWith(Builder(op).full(typeOf(op.getResult()), 0));
    op.erase();
  });
}

void print(const Finding &finding) {
  llvm::raw_ostream &out = llvm::outs();
  llvm::ArrayRef<std::string> nodes = finding.nodes;
  switch (finding.kind) {
  case Finding::Alone:
  case Finding::Trips:
    out << "The first to depart is " << nodes.front()
        << ", even on the evaluator's inputs:\n";
    break;
  case Finding::Together:
    out << "These nodes depart only when they are compiled together, on the "
           "evaluator's inputs:\n";
    for (auto [index, node] : llvm::enumerate(nodes))
      if (index + 1 < maxListedNodes || index + 1 == nodes.size())
        out << "  " << node << "\n";
      else if (index + 1 == maxListedNodes)
        out << "  " << nodes.size() - maxListedNodes << " more\n";
    out << "Their result is:\n";
    break;
  case Finding::Rounding:
    out << "No node was found to be wrong. Rounding builds up, and passes the "
           "tolerance at "
        << nodes.front() << ":\n";
    break;
  case Finding::Nowhere:
    out << "No node can be named: a change to the outputs hides the "
           "difference.\n";
    return;
  }
  out << "  " << finding.difference.text() << "\n";
  if (finding.kind == Finding::Trips)
    out << "This may be rounding that builds up over the loop's trips.\n";
}

class Diff : public Command {
public:
  Diff()
      : Command("diff", "Find the first node that goes wrong or makes a NaN",
                "  rlx diff model.onnx image.npy\n"
                "  rlx diff model.onnx image.npy --expect logits.npy "
                "--tolerance 1e-3\n") {}

  void execute() override {
    if (!(toleranceFlag >= 0))
      invalid("--tolerance cannot be {0}", format(toleranceFlag.getValue()));
    Cases cases = model.loadCases(pins, std::cref(taps));
    std::vector<Tensor> feed = inputs.load(cases.inputs);
    Graph graph = cases.graphFor(feed);
    fixRandomNumbers(graph);
    nameOps(GraphAccess::module(graph));
    CompileOptions options = flags.options();
    options.cache = false;
    tolerance = toleranceFlag.getNumOccurrences()
                    ? toleranceFlag
                    : defaultTolerance(graph, options.precision);
    ports = graph.outputs();
    std::vector<Tensor> expected = readExpected(files, ports);
    Executable executable =
        withProgress("compiling", [&] { return compile(graph, options); });
    printNotices(executable.notices());
    results = withProgress("running", [&] { return executable.run(feed); });

    std::vector<size_t> unexpected;
    if (!files.empty()) {
      unexpected = compare("the expected files", expected);
      if (unexpected.empty())
        return;
    }
    Search search(graph, feed, options, tolerance);
    if (!compare("the evaluator", search.outputs()).empty())
      return print(search.findDeparture());
    if (!unexpected.empty())
      blameModel(graph, search, unexpected);
    traceNan(search);
  }

private:
  /// Prints a line for each output that has a counterpart, and returns those
  /// that depart.
  std::vector<size_t> compare(const char *source,
                              llvm::ArrayRef<Tensor> expected) {
    llvm::outs() << "Against " << source << ", with a tolerance of "
                 << format(tolerance) << ":\n";
    std::vector<size_t> departing;
    for (auto [index, tensor] : llvm::enumerate(expected)) {
      if (!tensor)
        continue;
      Difference difference = Difference::between(results[index], tensor);
      bool departs = difference.size > tolerance;
      llvm::outs() << "  '" << ports[index].name
                   << (departs ? "' departs: " + difference.text()
                               : "' agrees: " + difference.extent)
                   << "\n";
      if (departs) {
        departing.push_back(index);
        status = foundStatus;
      }
    }
    llvm::outs().flush();
    return departing;
  }

  static void blameModel(const Graph &graph, const Search &search,
                         llvm::ArrayRef<size_t> unexpected) {
    mlir::Operation *end = GraphAccess::state(graph).block().getTerminator();
    const Node *first = nullptr;
    for (size_t index : unexpected)
      if (const Node *node = search.makerOf(end->getOperand(index)))
        first = first ? std::min(first, node) : node;
    if (first)
      llvm::outs() << "The first that the files show to depart is "
                   << first->title() << ".\n";
    llvm::outs() << "The generated code is not the cause. Look at the inputs, "
                    "the files, or how rlx reads the model.\n";
  }

  void traceNan(const Search &search) {
    for (auto [index, result] : llvm::enumerate(results)) {
      if (!hasNan(result))
        continue;
      status = foundStatus;
      std::string source = search.findNan(index);
      llvm::outs() << "'" << ports[index].name
                   << "' has NaN in the evaluator too. It comes from " << source
                   << ".\n";
    }
  }

  ModelArgument model{*this};
  InputArguments inputs{*this};
  PinFlags pins{*this};
  TapFlags taps{*this};
  CompileFlags flags{*this};
  cl::list<std::string> files{"expect", cl::value_desc("[NAME=]FILE"),
                              cl::desc("What an output or a tap should be"),
                              cl::sub(*this)};
  cl::opt<double> toleranceFlag{
      "tolerance", cl::value_desc("X"),
      cl::desc("The error allowed, as a share of a tensor's largest value "
               "(default for f32: 1e-4)"),
      cl::sub(*this)};

  double tolerance = 0;
  std::vector<Port> ports;
  std::vector<Tensor> results;
};

} // namespace

std::unique_ptr<Command> makeDiff() { return std::make_unique<Diff>(); }

} // namespace rlx::cli
