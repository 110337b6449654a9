#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

void checkFolds(ReduceKind kind) {
  if (kind == ReduceKind::Mean)
    invalid("a mean cannot be taken one element at a time");
}

void checkCount(const Shape &count, const Dim &size, Conditions &conditions) {
  checkLength(count.size(), 1, "count");
  for (const Dim &room : {count[0], size - count[0]})
    conditions.require({Relation::AtLeast,
                        room,
                        0,
                        "the count must be from 0 to the size of the axis",
                        count,
                        {size}});
}

} // namespace

ResultTypes CumulativeOp::inferTypes(Conditions &) {
  checkAxis(getAxis(), shapeOf(getInput()));
  checkFolds(getKind());
  return {{commonDType(getInput(), Accepts::Numbers), shapeOf(getInput())}};
}

ResultTypes ArgSortOp::inferTypes(Conditions &conditions) {
  Shape shape = shapeOf(getInput());
  checkAxis(getAxis(), shape);
  if (std::optional<Shape> count = getCount()) {
    checkCount(*count, shape[getAxis()], conditions);
    shape[getAxis()] = count->front();
  }
  return {{DType::I64, shape}};
}

ResultTypes SuppressOp::inferTypes(Conditions &conditions) {
  Shape scores = shapeOf(getScores()), boxes = shapeOf(getBoxes());
  checkLength(scores.size(), 3, "axes of scores");
  checkSameRank(scores, boxes);
  if (commonDType(getOperands(), Accepts::Numbers) != DType::F32 ||
      shapeOf(getOverlap()) != Shape{1})
    invalid("expected operands of f32, and an overlap of shape [1]");
  for (auto [found, wanted] : llvm::zip(boxes, Shape{scores[0], scores[2], 4}))
    conditions.require({Relation::Equal, found, wanted,
                        "the boxes do not fit the scores", boxes, scores});
  checkCount(getCount(), scores[2], conditions);
  return {{DType::I64, {scores[0], scores[1], getCount().front()}}};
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
