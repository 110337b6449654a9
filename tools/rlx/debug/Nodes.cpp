#include "tools/rlx/debug/Nodes.h"

#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "passes/StridedConstant.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx::cli {

std::string Node::title() const {
  return "node '" + name + "' (" + kindsOf(ops) + ")";
}

bool isWeight(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  return op && (isWeights(op) || isConstant(value, Through::Folding));
}

std::vector<Node> nodesOf(mlir::Block &block) {
  auto standsAlone = [](mlir::Operation *op) {
    return mlir::isa<KernelOp, IfOp, LoopOp>(op);
  };
  std::vector<Node> nodes;
  llvm::DenseMap<mlir::Operation *, size_t> numbers;
  for (mlir::Operation &op : block.without_terminator()) {
    if (mlir::isa<GuardOp>(op) || llvm::any_of(op.getResults(), isWeight))
      continue;
    std::string name = describe(op.getLoc());
    if (nodes.empty() || nodes.back().name != name || standsAlone(&op) ||
        standsAlone(nodes.back().ops.back()))
      nodes.push_back({name});
    nodes.back().ops.push_back(&op);
    numbers[&op] = nodes.size();
  }
  for (Node &node : nodes)
    for (mlir::Operation *op : node.ops) {
      auto isOutside = [&](mlir::Operation *other) {
        return numbers.lookup(other) != numbers.lookup(op);
      };
      for (mlir::Value operand : op->getOperands())
        if (isOutside(operand.getDefiningOp()) && !isWeight(operand))
          node.inputs.insert(operand);
      for (mlir::Value result : op->getResults())
        if (result.use_empty() || llvm::any_of(result.getUsers(), isOutside))
          node.results.insert(result);
    }
  return nodes;
}

std::string kindsOf(llvm::ArrayRef<mlir::Operation *> ops) {
  llvm::SetVector<llvm::StringRef> views, others;
  for (mlir::Operation *op : ops)
    (op->hasTrait<trait::View>() ? views : others)
        .insert(op->getName().stripDialect());
  return llvm::join(others.empty() ? views : others, ", ");
}

void nameOps(mlir::ModuleOp module) {
  size_t position = 0;
  module.walk([&](mlir::Operation *op) {
    std::string place = std::to_string(position++);
    if (op->getLoc()->findInstanceOf<mlir::NameLoc>())
      return;
    if (auto text = op->getLoc()->findInstanceOf<mlir::FileLineColLoc>())
      place = "line" + std::to_string(text.getLine());
    op->setLoc(mlir::NameLoc::get(mlir::StringAttr::get(
        op->getContext(), op->getName().stripDialect() + "_" + place)));
  });
}

} // namespace rlx::cli
