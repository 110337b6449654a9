#include "api/Library.h"
#include "builder/GraphAccess.h"
#include "codegen/Pipeline.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"

#include "llvm/Support/FormatVariadic.h"

namespace rlx {
namespace {

void listSharedNames(const std::vector<Port> &inputs,
                     std::vector<std::string> &lines) {
  std::map<std::string, std::vector<std::string>> axes;
  for (const Port &port : inputs)
    for (auto [axis, size] : llvm::enumerate(port.type.shape)) {
      std::string place = llvm::formatv("axis {0} of '{1}'", axis, port.name);
      if (std::optional<std::string> name = size.symbolName())
        axes[*name].push_back(place);
      else if (!size.isConstant())
        lines.push_back(place + " is " + size.str());
    }
  for (const auto &[name, places] : axes)
    if (places.size() > 1)
      lines.push_back(
          llvm::formatv("the {0} axes that are named '{1}' have one size",
                        places.size(), name));
}

} // namespace

std::vector<std::string> listBets(const Graph &graph) {
  std::vector<std::string> lines;
  std::vector<Port> inputs = graph.inputs();
  listSharedNames(inputs, lines);
  for (const Port &port : inputs)
    if (port.hasDefault)
      lines.push_back("input '" + port.name + "' keeps its default");

  Graph copy = graph.clone();
  mlir::ModuleOp module = detail::GraphAccess::module(copy);
  mlir::PassManager manager(module.getContext());
  addSpecializingPass(manager, {});
  throwOnFailure(*module.getContext(), Error::Kind::Invalid,
                 [&] { return manager.run(module); });
  for (mlir::Operation *op : checksOf(modelFunction(module))) {
    Condition guard = conditionOf(op);
    if (guard.bet)
      lines.push_back(placed(op->getLoc(), guard.subject));
    else if (guard.mayStretch())
      lines.push_back(placed(
          op->getLoc(),
          llvm::formatv(
              "the code bets that {0} equals {1}, where a 1 would broadcast",
              guard.lhs.str(),
              stretches(guard.lhs, guard.rhs) ? "1" : guard.rhs.str())));
  }
  return lines;
}

} // namespace rlx
