#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

void checkFolds(ReduceKind kind) {
  if (kind == ReduceKind::Mean)
    invalid("a mean cannot be taken one element at a time");
}

} // namespace

ResultTypes CumulativeOp::inferTypes(Conditions &) {
  checkAxis(getAxis(), shapeOf(getInput()));
  checkFolds(getKind());
  return {{commonDType(getInput(), Accepts::Numbers), shapeOf(getInput())}};
}

ResultTypes ArgSortOp::inferTypes(Conditions &) {
  checkAxis(getAxis(), shapeOf(getInput()));
  commonDType(getInput(), Accepts::Numbers);
  return {{DType::I64, shapeOf(getInput())}};
}

ResultTypes ScatterOp::inferTypes(Conditions &conditions) {
  checkElementIndices(getInput(), getIndices(), getAxis(), conditions);
  Shape indices = shapeOf(getIndices()), values = shapeOf(getValues());
  checkSameRank(indices, values);
  for (auto [index, value] : llvm::zip(indices, values))
    conditions.require({Relation::Equal, index, value,
                        "the indices and the values differ in shape", indices,
                        values});
  if (std::optional<ReduceKind> update = getUpdate())
    checkFolds(*update);
  return {{commonDType({getInput(), getValues()},
                       getUpdate() ? Accepts::Numbers : Accepts::Anything),
           shapeOf(getInput())}};
}

/// It reads its result back, so nothing may come between it and the store.
bool ScatterOp::takesEpilogue() { return false; }

} // namespace rlx
