// A language model looks its tokens up in the matrix that it also multiplies by
// for its logits. The few rows that a run needs can be read from the packed
// one.

#include "builder/Before.h"
#include "builder/compose/Sizes.h"
#include "dialect/WordForm.h"
#include "passes/Rewriting.h"
#include "passes/StridedConstant.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_SHARETABLES
#include "passes/target/Passes.h.inc"

namespace {

using enum DType;

/// The elements of a constant matrix.
template <typename T>
struct Matrix {
  explicit Matrix(const StridedConstant &constant)
      : elements(static_cast<const T *>(constant.values.data())),
        rows(constant.view.offsets(0, 1)),
        columns(constant.view.offsets(1, 2)) {}

  T operator()(size_t row, size_t column) const {
    return elements[rows[row] + columns[column]];
  }

  const T *elements;
  std::vector<int64_t> rows, columns;
};

/// Whether `expected(row, column)` gives each element of `table`.
template <typename T>
bool holds(const StridedConstant &table, auto expected) {
  Matrix<T> matrix(table);
  for (size_t row = 0; row < matrix.rows.size(); ++row)
    for (size_t column = 0; column < matrix.columns.size(); ++column)
      if (matrix(row, column) != T(expected(row, column)))
        return false;
  return true;
}

/// The columns of a packed matrix that `select` names, as rows. One that is out
/// of range is zeros.
Value columnsOf(Before &b, PackOp pack, SelectOp select) {
  Value panels = b(pack), given = cast(b(select.getIndices()), I64);
  Dim count = shapeOf(pack.getInput())[1], depth = panels.dim(1);
  int64_t width = pack.getWidth();
  Value column = reshape(where(given < 0, given + count.value(), given),
                         join({given.shape(), {1}}));
  Value start = column / width * (depth.value() - 1) * width + column;
  start =
      where(isWithin(b, column, count), start, product(panels.shape()).value());
  return rlx::select(mergeFrom(panels, 0), 0,
                     start + countUp(b, depth) * width);
}

Value fromFloats(Before &b, SelectOp select, const StridedConstant &table,
                 PackOp pack, const StridedConstant &weights) {
  Shape shape = shapeOf(select.getInput());
  if (table.values.dtype() != F32 || weights.values.dtype() != F32 ||
      typeOf(pack.getInput()) != TensorType{F32, {shape[1], shape[0]}})
    return {};
  Matrix<uint32_t> bits(weights);
  return holds<uint32_t>(table, [&](size_t n, size_t k) { return bits(k, n); })
             ? columnsOf(b, pack, select)
             : Value();
}

/// For a table that has two 4-bit numbers in each byte.
Value fromWords(Before &b, SelectOp select, const StridedConstant &table,
                PackOp pack, const StridedConstant &weights) {
  constexpr int64_t bytesPerWord = 4;
  Shape shape = shapeOf(select.getInput());
  auto users =
      llvm::make_filter_range(pack->getUsers(), llvm::IsaPred<WordMatmulOp>);
  if (users.empty() || table.values.dtype() != U8 ||
      shape[1] % bytesPerWord != 0 ||
      typeOf(pack.getInput()) !=
          TensorType{I32, {shape[1] / bytesPerWord, shape[0]}})
    return {};
  auto matmul = mlir::cast<WordMatmulOp>(*users.begin());
  const WordForm &form =
      *WordForm::of(dtypeOf(matmul.getLhs()), matmul.getBits());
  if (form.bits != 4)
    return {};
  std::array<std::vector<int32_t>, 2> shifts;
  for (int64_t step = 0; step < form.stepsPerWord(); ++step)
    shifts[step % 2].push_back(int32_t(4 * form.slotOf(step)));
  // Signed fields are the table's numbers less 8.
  int flip = form.bias ? 0 : 0x88;
  Matrix<uint32_t> stored(weights);
  if (!holds<uint8_t>(table, [&](size_t n, size_t j) {
        uint32_t word = stored(j / bytesPerWord, n);
        auto field = [&](size_t i) {
          return word >> shifts[i][j % bytesPerWord] & 15;
        };
        return (field(0) | field(1) << 4) ^ flip;
      }))
    return {};
  Value words = columnsOf(b, pack, select);
  words = reshape(words, join({words.shape(), {1}}));
  auto field = [&](size_t i) {
    Value by = b.constant(Tensor::from({bytesPerWord}, shifts[i]));
    return apply(Function::And, apply(Function::RightShift, words, by), 15);
  };
  Value given = cast(b(select.getIndices()), I64);
  Value isValid = apply(Function::And, given >= -shape[0].value(),
                        given < shape[0].value());
  Value flips = where(reshape(isValid, join({given.shape(), {1, 1}})),
                      b.full({I32, {}}, flip), 0);
  Value bytes = apply(Function::Xor, field(0) + field(1) * 16, flips);
  return reshape(cast(bytes, U8), shapeOf(select));
}

struct ShareTables : impl::ShareTablesBase<ShareTables> {
  void run(mlir::func::FuncOp function) override {
    // A smaller table is not worth the slower lookup.
    constexpr int64_t leastElements = 1 << 14;
    std::multimap<int64_t, PackOp> byColumns;
    for (PackOp pack : function.getOps<PackOp>())
      if (Shape shape = shapeOf(pack.getInput());
          shape.size() == 2 && isWeights(pack))
        byColumns.emplace(shape[1].value(), pack);
    for (auto select :
         llvm::make_early_inc_range(function.getOps<SelectOp>())) {
      std::optional table = StridedConstant::of(select.getInput());
      if (table && select.getAxis() == 0 && rankOf(select.getInput()) == 2 &&
          table->values.size() >= leastElements &&
          table->values.dtype() == dtypeOf(select))
        share(select, *table, byColumns);
    }
    WeightSweeper(function).sweep();
  }

  static void share(SelectOp select, const StridedConstant &table,
                    const std::multimap<int64_t, PackOp> &byColumns) {
    auto [first, last] =
        byColumns.equal_range(shapeOf(select.getInput())[0].value());
    for (PackOp pack : llvm::make_second_range(llvm::make_range(first, last))) {
      std::optional weights = StridedConstant::of(pack.getInput());
      Before b(select);
      for (auto read : {fromFloats, fromWords})
        if (Value rows =
                weights ? read(b, select, table, pack, *weights) : Value()) {
          hoist(pack);
          return replaceAndErase(select, unwrap(rows));
        }
    }
  }

  /// To the function's start, with the constant and the views that it packs.
  static void hoist(mlir::Operation *op) {
    for (; op; op = op->getNumOperands() ? op->getOperand(0).getDefiningOp()
                                         : nullptr)
      op->moveBefore(op->getBlock(), op->getBlock()->begin());
  }
};

} // namespace
} // namespace rlx
