#include "builder/GraphAccess.h"
#include "ir/Fail.h"
#include "tools/rlx/Options.h"
#include "tools/rlx/debug/Drawing.h"
#include "tools/rlx/debug/Nodes.h"
#include "tools/rlx/debug/Stages.h"

namespace rlx::cli {
namespace {

void printPorts(llvm::StringRef title, const std::vector<Port> &ports) {
  llvm::outs() << title << ":\n";
  for (const Port &port : ports)
    llvm::outs() << "  " << port.name << ": " << port.type.str()
                 << (port.hasDefault ? " (optional)\n" : "\n");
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
    llvm::outs() << (summary.unsupported.empty() ? "unsupported: nothing\n"
                                                 : "unsupported:\n");
    for (const std::string &line : summary.unsupported)
      llvm::outs() << "  " << line << "\n";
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
      return drawSvg(graph);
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
};

} // namespace

std::unique_ptr<Command> makeInspect() { return std::make_unique<Inspect>(); }

} // namespace rlx::cli
