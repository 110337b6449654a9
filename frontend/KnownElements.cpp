#include "frontend/KnownElements.h"

#include "frontend/GraphAccess.h"
#include "frontend/ShapeFolder.h"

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
      llvm::append_range(pending, llvm::reverse(joined.getParts()));
    else
      elements.resize(elements.size() + count);
  }
  return elements;
}
