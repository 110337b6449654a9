#include "builder/GraphAccess.h"
#include "ir/Fail.h"
#include "tools/rlx/Options.h"
#include "tools/rlx/Summary.h"
#include "tools/rlx/debug/Drawing.h"
#include "tools/rlx/debug/Nodes.h"
#include "tools/rlx/debug/Stages.h"

#include "llvm/Support/Regex.h"

namespace rlx::cli {
namespace {

void printPorts(llvm::StringRef title, const std::vector<Port> &ports) {
  llvm::outs() << title << ":\n";
  for (const Compound &each : groupPorts(ports))
    llvm::outs() << "  " << each.port.name << ": " << describeType(each)
                 << (each.port.hasDefault ? " (optional)\n" : "\n");
}

/// The op of the innermost node that a line of the importer's names, if any.
std::string opOf(llvm::StringRef problem) {
  llvm::SmallVector<llvm::StringRef> parts;
  return llvm::Regex(".*node .* \\(([^() ]+), opset [0-9]+\\): ")
                 .match(problem, &parts)
             ? parts[1].str()
             : "";
}

/// For each op, the count of its nodes, and a few that differ in their reasons.
void printUnsupported(llvm::ArrayRef<std::string> problems) {
  constexpr size_t maxReasons = 3;
  std::map<std::string, std::vector<llvm::StringRef>> byOp;
  for (const std::string &problem : problems)
    byOp[opOf(problem)].emplace_back(problem);
  llvm::outs() << (byOp.empty() ? "unsupported: nothing\n" : "unsupported:\n");
  for (const auto &[op, lines] : byOp) {
    if (!op.empty())
      llvm::outs() << llvm::formatv("  {0}, in {1} node(s):\n", op,
                                    lines.size());
    std::set<llvm::StringRef> reasons;
    for (llvm::StringRef line : lines)
      if (op.empty() ||
          (reasons.size() < maxReasons &&
           reasons.insert(line.rsplit("(" + op + ", ").second).second))
        llvm::outs() << (op.empty() ? "  " : "    ") << line << "\n";
  }
}

class Inspect : public Command {
public:
  Inspect()
      : Command("inspect",
                "Show inputs, outputs, op counts and what is unsupported",
                "  rlx inspect model.onnx\n"
                "  rlx inspect model.onnx --svg -O2 > kernels.svg\n") {}

  void execute() override {
    if (svg)
      return draw();
    if (pins.anyGiven() || optimization.anyGiven())
      invalid("pins and levels apply only to --svg");
    ModelSummary summary = model.summarize();
    printPorts("inputs", summary.inputs);
    printPorts("outputs", summary.outputs);
    llvm::outs() << "ops:\n";
    for (const auto &[op, count] : summary.opCounts)
      llvm::outs() << llvm::formatv("  {0,-24} {1}\n", op, count);
    if (!summary.bets.empty())
      llvm::outs() << "bets that a library cannot take back:\n";
    for (const std::string &line : summary.bets)
      llvm::outs() << "  " << line << "\n";
    printUnsupported(summary.unsupported);
  }

private:
  void draw() const {
    Graph graph = model.load(pins);
    nameOps(detail::GraphAccess::module(graph));
    std::string picture = withProgress("drawing", [&] {
      if (optimization.anyGiven()) {
        auto [level, fold, dce] = optimization.options();
        graph = compileUntil(Stage::Fused, graph, {{}, {level, fold, dce}});
      }
      return drawSvg(graph, boxes);
    });
    llvm::outs() << picture;
  }

  ModelArgument model{*this};
  PinFlags pins{*this};
  OptimizeFlags optimization{*this, "2"};
  cl::opt<bool> svg{
      "svg",
      cl::desc("Draw the graph with Graphviz; with a level, draw its kernels"),
      cl::sub(*this)};
  cl::opt<unsigned> boxes{"boxes", cl::value_desc("N"), cl::init(400),
                          cl::desc("With more nodes, --svg draws an overview; "
                                   "0 is never (default: 400)"),
                          cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeInspect() { return std::make_unique<Inspect>(); }

} // namespace rlx::cli
