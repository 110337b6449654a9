#include "tools/rlx/Options.h"

namespace rlx::cli {
namespace {

class Convert : public Command {
public:
  Convert()
      : Command("convert",
                "Save as .mlir, .rlx or .json, optimized only if asked",
                "  rlx convert model.onnx | rlx-opt --rlx-optimize\n"
                "  rlx convert model.onnx -O2 --dim batch=1 -o model.rlx\n") {}

  void execute() override {
    Graph graph = model.load(pins);
    std::string text;
    withProgress("converting", [&] {
      if (optimization.anyGiven())
        optimize(graph, optimization.options());
      SaveOptions options{.withWeights = !noWeights};
      if (output == "-")
        text = saveGraphToText(graph, options);
      else
        saveGraph(graph, output.getValue(), options);
    });
    llvm::outs() << text;
  }

private:
  ModelArgument model{*this};
  PinFlags pins{*this};
  OptimizeFlags optimization{*this, "0"};
  cl::opt<std::string> output{"o", cl::value_desc("FILE"), cl::init("-"),
                              cl::desc("Write here instead of standard output"),
                              cl::sub(*this)};
  cl::opt<bool> noWeights{"no-weights",
                          cl::desc("Leave large weights out of IR text"),
                          cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeConvert() { return std::make_unique<Convert>(); }

} // namespace rlx::cli
