#include "dialect/Model.h"
#include "ir/Limits.h"

#include "mlir/IR/DialectImplementation.h"

#include "dialect/Anchor.cpp.inc"
#include "dialect/Dialect.cpp.inc"
#include "dialect/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialect/Ops.cpp.inc"

namespace rlx {

void RlxDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "dialect/Ops.cpp.inc"
      >();
  for (mlir::RegisteredOperationName op :
       getContext()->getRegisteredOperationsByDialect(getNamespace()))
    if (auto *elementwise = op.getInterface<ElementwiseOp>())
      elementwiseOps.emplace(
          std::pair(elementwise->getFunction(), elementwise->hasLiteral()), op);
}

std::optional<mlir::OperationName> RlxDialect::opFor(Function function,
                                                     bool withLiteral) const {
  auto found = elementwiseOps.find({function, withLiteral});
  if (found == elementwiseOps.end())
    return std::nullopt;
  return found->second;
}

mlir::LogicalResult verifyShapeRule(mlir::Operation *op) {
  return emitOnThrow(op->getLoc(), [op] {
    Conditions conditions;
    ResultTypes types;
    try {
      types = mlir::cast<ShapeRuleOp>(op).inferTypes(conditions);
    } catch (const Error &error) {
      rethrowAs(error,
                op->getName().getStringRef().str() + ": " + error.what());
    }
    for (auto [result, type] : llvm::zip(op->getResults(), types))
      if (typeOf(result) != type)
        invalid("{0}: the result is {1}, but should be {2}",
                op->getName().getStringRef(), typeOf(result).str(), type.str());
  });
}

} // namespace rlx
