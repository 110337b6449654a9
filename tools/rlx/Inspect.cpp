#include "tools/rlx/Options.h"

#include "llvm/Support/FormatVariadic.h"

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
                "  rlx inspect model.onnx\n") {}

  void execute() override {
    ModelSummary summary = model.summarize();
    printPorts("inputs", summary.inputs);
    printPorts("outputs", summary.outputs);
    llvm::outs() << "ops:\n";
    for (const auto &[op, count] : summary.opCounts)
      llvm::outs() << llvm::formatv("  {0,-24} {1}\n", op, count);
    llvm::outs() << (summary.unsupported.empty() ? "unsupported: nothing\n"
                                                 : "unsupported:\n");
    for (const std::string &line : summary.unsupported)
      llvm::outs() << "  " << line << "\n";
  }

private:
  ModelArgument model{*this};
};

} // namespace

std::unique_ptr<Command> makeInspect() { return std::make_unique<Inspect>(); }

} // namespace rlx::cli
