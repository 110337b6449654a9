#include "builder/Before.h"
#include "builder/Constants.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

namespace rlx {

#define GEN_PASS_DEF_STRASSEN
#include "passes/Passes.h.inc"

namespace {

/// Below these, the extra sums and the larger weights cost more than is saved.
constexpr int64_t minRows = 128, minSide = 384;

/// The signs of the quarters 11, 12, 21 and 22 of a matrix in a sum of them.
using Signs = std::array<int, 4>;

/// Each of the seven products: its two factors, and where it goes.
constexpr struct Product {
  Signs lhs, rhs, result;
} products[] = {{{1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0, 0, 1}},
                {{0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 1, -1}},
                {{1, 0, 0, 0}, {0, 1, 0, -1}, {0, 1, 0, 1}},
                {{0, 0, 0, 1}, {-1, 0, 1, 0}, {1, 0, 1, 0}},
                {{1, 1, 0, 0}, {0, 0, 0, 1}, {-1, 1, 0, 0}},
                {{1, 0, -1, 0}, {-1, -1, 0, 0}, {0, 0, 0, 1}},
                {{0, 1, 0, -1}, {0, 0, 1, 1}, {1, 0, 0, 0}}};

Tensor sumOfQuarters(const Tensor &matrix, const Signs &signs) {
  int64_t rows = matrix.shape().end()[-2] / 2,
          columns = matrix.shape().back() / 2;
  Tensor sum(DType::F32, {rows, columns});
  auto in = matrix.values<const float>();
  auto out = sum.values<float>();
  for (int64_t quarter = 0; quarter < 4; ++quarter)
    for (int64_t i = 0; signs[quarter] != 0 && i < rows; ++i) {
      int64_t first = ((quarter / 2 * rows + i) * 2 + quarter % 2) * columns;
      for (int64_t j = 0; j < columns; ++j)
        out[i * columns + j] += float(signs[quarter]) * in[first + j];
    }
  return sum;
}

/// The first term of every sum here has a plus sign.
void addTerm(Value &sum, int sign, Value term) {
  sum = !sum ? term : sign > 0 ? sum + term : sum - term;
}

Value multiply(Composer &composer, Value lhs, const Tensor &weights) {
  Dim rows = lhs.dim(0) / 2, depth = lhs.dim(1) / 2;
  auto quarter = [&](int64_t i) {
    return slice(slice(lhs, 0, i / 2 * rows, rows), 1, i % 2 * depth, depth);
  };
  std::array<Value, 4> result;
  for (const Product &product : products) {
    Value left;
    for (int64_t i = 0; i < 4; ++i)
      if (product.lhs[i] != 0)
        addTerm(left, product.lhs[i], quarter(i));
    Value term =
        matmul(left, composer.constant(sumOfQuarters(weights, product.rhs)));
    for (auto [sum, sign] : llvm::zip(result, product.result))
      if (sign != 0)
        addTerm(sum, sign, term);
  }
  return cat({cat({result[0], result[1]}, 1), cat({result[2], result[3]}, 1)},
             0);
}

struct Strassen : impl::StrassenBase<Strassen> {
  void run(mlir::func::FuncOp function) override {
    WeightSweeper sweeper(function);
    for (MatmulOp matmul : llvm::to_vector(function.getOps<MatmulOp>())) {
      Shape left = shapeOf(matmul.getLhs()), right = shapeOf(matmul.getRhs());
      Dim rows = product(std::span(left).first(left.size() - 1));
      auto halves = [](const Dim &size, int64_t least) {
        return size.isConstant() && size.value() >= least && size % 2 == 0;
      };
      if (dtypeOf(matmul) != DType::F32 || !halves(rows, minRows) ||
          !halves(left.back(), minSide) || !halves(right.back(), minSide) ||
          product(right) != left.back() * right.back() ||
          !isConstant(matmul.getRhs()))
        continue;
      Before b(matmul);
      Tensor weights = evaluateConstant(matmul.getRhs());
      Value lhs = reshape(b(matmul.getLhs()), {rows, left.back()});
      Value result = reshape(multiply(b, lhs, weights), shapeOf(matmul));
      replaceAndErase(matmul, unwrap(result));
      sweeper.noteReplaced(weights.byteSize());
    }
    sweeper.sweep();
  }
};

} // namespace
} // namespace rlx
