#include "dialect/evaluator/Arithmetic.h"
#include "dialect/evaluator/Families.h"

namespace rlx::evaluator {
namespace {

/// Combines all the elements of `input`.
template <typename T>
T reduce(ReduceKind kind, const Array &input) {
  T total = identity<T>(kind, input.dtype());
  forEachIndex(input.shape(), [&](Index index) {
    total = fold(kind, total, input.get<T>(index));
  });
  return kind == ReduceKind::Mean
             ? mean(total, llvm::product_of(input.shape()), input.dtype())
             : total;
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

template <>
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

template <>
void compute(CumulativeOp op, Operands operands, Array &result) {
  withWideType(result.dtype(), [&]<typename T>(T) {
    auto foldLine = [&](const Array &from, Array to) {
      T total = identity<T>(op.getKind(), to.dtype());
      for (int64_t i = 0; i < from.size(0); ++i) {
        total = fold(op.getKind(), total, from.get<T>(i));
        to.set(i, total);
      }
    };
    forEachLine(operands[0], result, op.getAxis(), foldLine);
  });
}

template <>
void compute(ArgSortOp op, Operands operands, Array &result) {
  withWideType(operands[0].dtype(), [&]<typename T>(T) {
    auto sortLine = [&](const Array &from, Array to) {
      auto order = llvm::to_vector(llvm::seq(from.size(0)));
      auto precedes = [&](int64_t i, int64_t j) {
        T a = from.get<T>(i), b = from.get<T>(j);
        if (op.getDescending())
          std::swap(a, b);
        return a < b || (std::isnan(b) && !std::isnan(a));
      };
      // libstdc++ 12's stable_sort gives a warning in clang.
      llvm::sort(order, [&](int64_t i, int64_t j) {
        return i < j ? !precedes(j, i) : precedes(i, j);
      });
      for (int64_t i = 0; i < to.size(0); ++i)
        to.set(i, order[i]);
    };
    forEachLine(operands[0], result, op.getAxis(), sortLine);
  });
}

template <>
void compute(SuppressOp, Operands operands, Array &result) {
  auto mostOverlap = float(operands[2].get<double>(0));
  result.fill(-1);
  forEachIndex({result.size(0), result.size(1), 1}, [&](Index line) {
    Array scores = operands[0].line(line, 2), kept = result.line(line, 2);
    auto end = [&](int64_t box, int64_t which) {
      return float(operands[1].get<double>({line[0], box, which}));
    };
    auto sharedArea = [&](int64_t a, int64_t b) {
      auto side = [&](int64_t axis) {
        return std::max(std::min(end(a, axis + 2), end(b, axis + 2)) -
                            std::max(end(a, axis), end(b, axis)),
                        0.0F);
      };
      return side(0) * side(1);
    };
    auto area = [&](int64_t box) {
      return (end(box, 2) - end(box, 0)) * (end(box, 3) - end(box, 1));
    };
    std::vector<std::pair<double, int64_t>> order;
    for (int64_t box = 0; box < scores.size(0); ++box)
      if (auto score = scores.get<double>(box); !std::isnan(score))
        order.emplace_back(-score, box);
    llvm::sort(order);
    int64_t count = 0;
    for (int64_t box : llvm::make_second_range(order)) {
      auto suppresses = [&](int64_t slot) {
        auto other = kept.get<int64_t>(slot);
        float shared = sharedArea(box, other);
        return shared / (area(box) + area(other) - shared) > mostOverlap;
      };
      if (count < kept.size(0) && llvm::none_of(llvm::seq(count), suppresses))
        kept.set(count++, box);
    }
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

template <>
void compute(SoftmaxOp op, Operands operands, Array &result) {
  forEachLine(operands[0], result, op.getAxis(), softmax);
}

template <>
void compute(LayerNormOp op, Operands operands, Array &result) {
  auto normalizeLine = [&](const Array &from, const Array &to) {
    normalize(from, to, reduce<double>(ReduceKind::Mean, from),
              op.getEpsilon());
  };
  forEachLine(operands[0], result, op.getAxis(), normalizeLine);
}

template <>
void compute(RmsNormOp op, Operands operands, Array &result) {
  auto normalizeLine = [&](const Array &from, const Array &to) {
    normalize(from, to, 0, op.getEpsilon());
  };
  forEachLine(operands[0], result, op.getAxis(), normalizeLine);
}

} // namespace rlx::evaluator
