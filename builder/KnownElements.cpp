#include "builder/KnownElements.h"

#include "builder/Constants.h"
#include "builder/GraphAccess.h"
#include "builder/ShapeFolder.h"
#include "dialect/Bodies.h"
#include "ir/Fail.h"

int64_t rlx::listLength(Value list) {
  if (!isStatic(list.shape()))
    unsupported("the length of the list {0} is known only at run time",
                list.type().str());
  int64_t length = product(list.shape()).value();
  if (length > maxListedSizes)
    unsupported("a list of {0} sizes is above the limit of {1}", length,
                maxListedSizes);
  return length;
}

std::vector<std::optional<rlx::Dim>> rlx::knownElements(Value list) {
  detail::GraphState &graph = detail::GraphAccess::state(list);
  std::vector<std::optional<Dim>> elements;
  llvm::SmallVector<mlir::Value> pending{graph.unwrap(list)};
  while (!pending.empty()) {
    mlir::Value part = pending.pop_back_val();
    int64_t count = product(shapeOf(part)).value();
    auto joined = part.getDefiningOp<CatOp>();
    if (std::optional<Shape> known =
            graph.folder ? graph.folder->dims(graph.wrap(part)) : std::nullopt)
      llvm::append_range(elements, *known);
    else if (joined && count > 0 && llvm::all_of(joined.getParts(), [](auto x) {
               return isStatic(shapeOf(x));
             }))
      for (mlir::Value inner : llvm::reverse(joined.getParts()))
        pending.push_back(inner);
    else
      elements.resize(elements.size() + count);
  }
  return elements;
}

rlx::Tensor rlx::fixedElements(Value value) {
  // Past this, evaluating a view that repeats its elements could take long.
  constexpr int64_t maxElements = 1 << 22;
  mlir::Value handle = detail::GraphAccess::handle(value);
  auto ops = traceConstant(handle, Through::Folding);
  auto isCostly = [](mlir::Operation *op) {
    return mentionsSymbols(op) ||
           product(shapeOf(op->getResult(0))).value() > maxElements;
  };
  return ops.empty() || llvm::any_of(ops, isCostly) ? Tensor()
                                                    : evaluateConstant(handle);
}
