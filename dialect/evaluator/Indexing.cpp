#include "dialect/evaluator/Arithmetic.h"
#include "dialect/evaluator/Families.h"

namespace rlx::evaluator {
namespace {

/// Which element of an axis shows at `place`, which may lie outside it.
std::optional<int64_t> padSource(PadMode mode, int64_t place, int64_t size) {
  if (place >= 0 && place < size)
    return place;
  if (mode == PadMode::Constant || size == 0)
    return std::nullopt;
  if (mode == PadMode::Edge || size == 1)
    return place < 0 ? 0 : size - 1;
  if (mode == PadMode::Wrap)
    return llvm::mod(place, size);
  int64_t period = 2 * (size - 1), phase = llvm::mod(place, period);
  return phase < size ? phase : period - phase;
}

/// The place that an element of `indices` names on an axis, if there is one.
std::optional<int64_t> lookUp(const Array &indices, Index index, int64_t size) {
  auto place = indices.get<int64_t>(index);
  if (place < 0 && kindOf(indices.dtype()) == ScalarKind::Int)
    place += size;
  return place >= 0 && place < size ? std::optional(place) : std::nullopt;
}

} // namespace

template <>
void compute(FullOp op, Operands, Array &result) {
  result.fill(op.getValue());
}

template <>
void compute(ArangeOp, Operands, Array &result) {
  for (int64_t i = 0; i < result.size(0); ++i)
    result.set(i, i);
}

template <>
void compute(DimsOp op, Operands, Array &result) {
  llvm::copy(staticSizes(op.getValues()),
             result.tensor().values<int64_t>().begin());
}

template <>
void compute(PermuteOp op, Operands operands, Array &result) {
  result.assign(operands[0].permuted(op.getAxes()));
}

template <>
void compute(ExpandOp, Operands operands, Array &result) {
  result.assign(operands[0]);
}

template <>
void compute(SliceOp op, Operands operands, Array &result) {
  result.assign(operands[0].sliced(staticSizes(op.getStarts()), result.shape(),
                                   op.getSteps()));
}

template <>
void compute(CatOp op, Operands operands, Array &result) {
  Sizes starts(result.rank());
  for (const Array &part : operands) {
    result.sliced(starts, part.shape()).assign(part);
    starts[op.getAxis()] += part.size(op.getAxis());
  }
}

template <>
void compute(PadOp op, Operands operands, Array &result) {
  const Array &input = operands[0];
  std::vector<int64_t> before = staticSizes(op.getBefore());
  PadMode mode = op.getMode();
  if (mode == PadMode::Constant)
    result.fill(op.getValue());
  Sizes source(input.rank());
  forEachIndex(result.shape(), [&](Index index) {
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      auto place =
          padSource(mode, index[axis] - before[axis], input.size(axis));
      if (!place)
        return;
      source[axis] = *place;
    }
    result.copy(index, input, source);
  });
}

template <>
void compute(SelectOp op, Operands operands, Array &result) {
  const Array &input = operands[0], &indices = operands[1];
  int64_t axis = op.getAxis(), rank = indices.rank();
  forEachIndex(result.shape(), [&](Index index) {
    auto place = lookUp(indices, index.slice(axis, rank), input.size(axis));
    if (!place)
      return;
    Sizes source(index.take_front(axis));
    source.push_back(*place);
    llvm::append_range(source, index.drop_front(axis + rank));
    result.copy(index, input, source);
  });
}

template <>
void compute(GatherOp op, Operands operands, Array &result) {
  const Array &input = operands[0], &indices = operands[1];
  int64_t axis = op.getAxis();
  forEachIndex(result.shape(), [&](Index index) {
    auto place = lookUp(indices, index, input.size(axis));
    if (!place)
      return;
    Sizes source(index);
    source[axis] = *place;
    result.copy(index, input, source);
  });
}

template <>
void compute(ScatterOp op, Operands operands, Array &result) {
  const Array &indices = operands[1], &values = operands[2];
  int64_t axis = op.getAxis();
  std::optional<ReduceKind> update = op.getUpdate();
  result.assign(operands[0]);
  forEachIndex(indices.shape(), [&](Index index) {
    auto place = lookUp(indices, index, result.size(axis));
    if (!place)
      return;
    Sizes target(index);
    target[axis] = *place;
    if (!update)
      return result.copy(target, values, index);
    withWideType(result.dtype(), [&]<typename T>(T) {
      result.set(target,
                 fold(*update, result.get<T>(target), values.get<T>(index)));
    });
  });
}

template <>
void compute(PackOp op, Operands operands, Array &result) {
  const Array &input = operands[0];
  int64_t width = op.getWidth(), batchRank = input.rank() - 2;
  forEachIndex(result.shape(), [&](Index index) {
    int64_t panel = index[batchRank], row = index[batchRank + 1];
    int64_t column = panel * width + index.back();
    Sizes source(index.take_front(batchRank));
    source.append({row, column});
    if (column < input.size(-1))
      result.copy(index, input, source);
  });
}

} // namespace rlx::evaluator
