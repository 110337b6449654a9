#include "dialect/evaluator/Arithmetic.h"
#include "dialect/evaluator/Families.h"

namespace rlx::evaluator {
namespace {

/// Combines all the elements of `input`.
template <typename T>
T reduce(ReduceKind kind, const Array &input) {
  auto fold = [&](T total, T (*combine)(T, T)) {
    forEachIndex(input.shape(), [&](Index index) {
      total = combine(total, input.get<T>(index));
    });
    return total;
  };
  if (kind == ReduceKind::Max)
    return fold(lowest<T>(input.dtype()), maximum<T>);
  if (kind == ReduceKind::Min)
    return fold(highest<T>(input.dtype()), minimum<T>);
  if (kind == ReduceKind::Prod)
    return fold(1, multiply<T>);
  T sum = fold(0, add<T>);
  return kind == ReduceKind::Sum
             ? sum
             : mean(sum, llvm::product_of(input.shape()), input.dtype());
}

/// Calls `body` with each vector along `axis`, and its place in `result`.
template <typename Body>
void forEachLine(const Array &input, Array &result, int64_t axis, Body body) {
  Sizes others = input.shape();
  others[axis] = 1;
  forEachIndex(others, [&](Index index) {
    body(input.line(index, axis), result.line(index, axis));
  });
}

/// Subtracts `center`, and divides by the root mean square of what is left.
void normalize(const Array &input, Array result, double center,
               Scalar epsilon) {
  int64_t size = input.size(0);
  double squares = 0;
  for (int64_t i = 0; i < size; ++i)
    squares += std::pow(input.get<double>(i) - center, 2);
  double spread =
      std::sqrt(squares / static_cast<double>(size) + epsilon.as<double>());
  for (int64_t i = 0; i < size; ++i)
    result.set(i, (input.get<double>(i) - center) / spread);
}

} // namespace

void compute(ReduceOp op, Operands operands, Array &result) {
  const Array &input = operands[0];
  Sizes reduced(input.rank(), 1);
  for (int64_t axis : op.getAxes())
    reduced[axis] = input.size(axis);
  withWideType(input.dtype(), [&]<typename T>(T) {
    forEachIndex(result.shape(), [&](Index index) {
      result.set(index, reduce<T>(op.getKind(), input.sliced(index, reduced)));
    });
  });
}

void softmax(const Array &input, Array result) {
  auto peak = reduce<double>(ReduceKind::Max, input);
  double sum = 0;
  for (int64_t i = 0; i < input.size(0); ++i)
    sum += std::exp(input.get<double>(i) - peak);
  for (int64_t i = 0; i < input.size(0); ++i)
    result.set(i, std::exp(input.get<double>(i) - peak) / sum);
}

void compute(SoftmaxOp op, Operands operands, Array &result) {
  forEachLine(operands[0], result, op.getAxis(), softmax);
}

void compute(LayerNormOp op, Operands operands, Array &result) {
  auto normalizeLine = [&](const Array &from, const Array &to) {
    normalize(from, to, reduce<double>(ReduceKind::Mean, from),
              op.getEpsilon());
  };
  forEachLine(operands[0], result, op.getAxis(), normalizeLine);
}

void compute(RmsNormOp op, Operands operands, Array &result) {
  auto normalizeLine = [&](const Array &from, const Array &to) {
    normalize(from, to, 0, op.getEpsilon());
  };
  forEachLine(operands[0], result, op.getAxis(), normalizeLine);
}

} // namespace rlx::evaluator
