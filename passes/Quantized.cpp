#include "passes/Quantized.h"
#include "dialect/Weights.h"
#include "passes/Constants.h"
#include "passes/Rewriting.h"

#include <numeric>

namespace rlx {
namespace {

/// Keeps the passes linear on long chains.
constexpr size_t maxChain = 8;

/// Sums of more products of two bytes could overflow an i32, or round an f32.
constexpr int64_t maxIntegerSteps = INT32_MAX / (255 * 255);
constexpr int64_t maxFloatSteps = (1 << 24) / (255 * 255);

bool isNarrowInteger(DType dtype) {
  return isInteger(dtype) && bitWidth(dtype) <= 8;
}

/// Whether `op` is a cast that changes no value.
bool isExactCast(mlir::Operation *op) {
  if (!mlir::isa<CastOp>(op))
    return false;
  DType from = dtypeOf(op->getOperand(0)), to = dtypeOf(op->getResult(0));
  return (to == DType::F32 && bitWidth(from) < 32) ||
         (to == DType::I32 && isNarrowInteger(from));
}

/// The value above the ops that `passes`, which go into `chain` in order.
mlir::Value skip(mlir::Value value,
                 llvm::SmallVectorImpl<mlir::Operation *> &chain,
                 llvm::function_ref<bool(mlir::Operation *)> passes) {
  for (mlir::Operation *op = value.getDefiningOp();
       op && chain.size() < maxChain && passes(op);
       op = value.getDefiningOp()) {
    chain.insert(chain.begin(), op);
    value = op->getOperand(0);
  }
  return value;
}

/// The right operand of an op: a value or a literal.
struct Argument {
  mlir::Value value;
  double literal;
};

struct Dequantization {
  mlir::Value integers;
  Argument zero{{}, 0}, scale{{}, 1};
};

std::optional<Dequantization> takeApart(mlir::Value value) {
  DType dtype = dtypeOf(value);
  Dequantization parts;
  auto peel = [&](Function function, Argument &argument) {
    auto op = value.getDefiningOp<ElementwiseOp>();
    if (!op || op.getFunction() != function ||
        op->getOperand(0).getType() != value.getType())
      return;
    if (std::optional<Scalar> literal = op.getLiteral())
      argument.literal = literal->to(dtype).as<double>();
    else
      argument.value = op->getOperand(1);
    value = op->getOperand(0);
  };
  if (dtype == DType::F32)
    peel(Function::Mul, parts.scale);
  peel(Function::Sub, parts.zero);
  auto cast = value.getDefiningOp<CastOp>();
  if (!cast || !isExactCast(cast) || !isNarrowInteger(dtypeOf(cast.getInput())))
    return std::nullopt;
  parts.integers = cast.getInput();
  return parts;
}

std::optional<SpreadConstant> uniform(double value, const Shape &shape) {
  SpreadConstant spread{Tensor::from<double>({}, {value}), StridedView(1)};
  if (spread.view.reshape(Shape(shape.size(), 1)) && spread.view.expand(shape))
    return spread;
  return std::nullopt;
}

std::optional<SpreadConstant> spreadOver(const Argument &argument,
                                         const Shape &shape) {
  if (!argument.value)
    return uniform(argument.literal, shape);
  std::optional<SpreadConstant> spread = SpreadConstant::of(argument.value);
  return spread && spread->view.expand(shape) ? spread : std::nullopt;
}

std::optional<Parameter> singleNumber(const Argument &argument) {
  if (!argument.value)
    return Parameter{{}, argument.literal};
  if (product(shapeOf(argument.value)) != 1)
    return std::nullopt;
  if (std::optional<SpreadConstant> known = SpreadConstant::of(argument.value))
    return Parameter{{}, known->at(0)};
  return Parameter{argument.value};
}

/// Whether a zero point is an integer in the range of `dtype`.
bool isInRange(double zero, DType dtype) {
  auto count = double(1 << bitWidth(dtype));
  double low = kindOf(dtype) == ScalarKind::Int ? -count / 2 : 0;
  return zero == std::floor(zero) && zero >= low && zero < low + count;
}

bool isInRange(const Parameter &zero, DType dtype) {
  if (!zero.value)
    return isInRange(zero.known, dtype);
  llvm::SmallVector<mlir::Operation *> chain;
  return dtypeOf(skip(zero.value, chain, [](mlir::Operation *op) {
           return isExactCast(op) || mlir::isa<ReshapeOp>(op);
         })) == dtype;
}

bool allOf(const SpreadConstant &constant,
           llvm::function_ref<bool(double)> holds) {
  return llvm::all_of(llvm::seq(constant.values.size()),
                      [&](int64_t i) { return holds(constant.at(i)); });
}

/// Whether no window lies in the padding alone. The max of such a window is
/// -inf, which no byte stands for.
bool alwaysMeetsInput(PoolOp pool) {
  Window window = pool.getWindow();
  Shape shape = shapeOf(pool.getInput());
  return llvm::all_of(llvm::seq(window.rank()), [&](size_t axis) {
    Dim before = window.padBefore[axis], after = window.padAfter[axis];
    Dim reach = window.span(axis) - 1;
    const Dim &size = shape[axis + (pool.getChannelsLast() ? 1 : 2)];
    // The taps of a dilated window could straddle a short input.
    bool canStraddle = window.dilations[axis] > 1 && before != 0 &&
                       !(size - window.dilations[axis]).isNonNegative();
    return !canStraddle && (reach - before).isNonNegative() &&
           (reach - after).isNonNegative();
  });
}

bool wantsIntegers(mlir::Value value, size_t depth) {
  return depth < maxChain &&
         llvm::any_of(
             value.getUses(),
             [&](auto &use) {
               mlir::Operation *op = use.getOwner();
               if (use.getOperandNumber() == 1) {
                 auto matmul = mlir::dyn_cast<MatmulOp>(op);
                 return IntegerProduct::of(op) ||
                        (matmul && unpackableWeights(matmul));
               }
               return mlir::isa<SubOp, SubScalarOp, MulOp, MulScalarOp,
                                ReshapeOp, PermuteOp>(op) &&
                      wantsIntegers(op->getResult(0), depth + 1);
             });
}

} // namespace

std::optional<SpreadConstant> SpreadConstant::of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> chain;
  mlir::Value source = skip(value, chain, [](mlir::Operation *op) {
    return isExactCast(op) || mlir::isa<ReshapeOp, PermuteOp, ExpandOp>(op);
  });
  if (source.getDefiningOp<FullOp>())
    return uniform(uniformValue(source).value_or(0).as<double>(),
                   shapeOf(value));
  Tensor values = constantOf(source);
  if (!values)
    return std::nullopt;
  StridedView view(values.size());
  if (view.reshape(shapeOf(source)) && llvm::all_of(chain, [&](auto *op) {
        return mlir::isa<CastOp>(op) || view.follow(op);
      }))
    return SpreadConstant{values, view};
  return std::nullopt;
}

bool SpreadConstant::isEverywhere(double value) const {
  return allOf(*this, [&](double element) { return element == value; });
}

std::optional<QuantizedWeights> QuantizedWeights::of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> views;
  value = skip(value, views, llvm::IsaPred<ReshapeOp, PermuteOp>);
  std::optional<Dequantization> parts = takeApart(value);
  if (!parts)
    return std::nullopt;
  DType dtype = dtypeOf(parts->integers);
  auto integers = SpreadConstant::of(parts->integers),
       zeros = spreadOver(parts->zero, shapeOf(value)),
       scales = spreadOver(parts->scale, shapeOf(value));
  if (!integers || !zeros || !scales || integers->values.dtype() != dtype)
    return std::nullopt;
  for (mlir::Operation *view : views)
    if (!integers->view.follow(view) || !zeros->view.follow(view) ||
        !scales->view.follow(view))
      return std::nullopt;
  int half = 1 << (bitWidth(dtype) - 1);
  return QuantizedWeights{*integers, *zeros, *scales, half,
                          kindOf(dtype) == ScalarKind::Int ? half : 0};
}

int QuantizedWeights::center() const { return half - signFlip; }

int64_t QuantizedWeights::blockSize(size_t axis) const {
  return std::gcd(zeros.view.repeats(axis), scales.view.repeats(axis));
}

mlir::Value Parameter::emit(Builder &b, DType dtype, int64_t rank) const {
  Shape shape(rank, 1);
  if (!value)
    return b.full({dtype, shape}, known);
  mlir::Value number = b.cast(b.reshape(value, shape), dtype);
  return known == 0 ? number : b.apply(Function::Add, number, known);
}

std::optional<QuantizedActivations>
QuantizedActivations::of(mlir::Value value) {
  QuantizedActivations found;
  value = skip(value, found.moves, [](mlir::Operation *op) {
    auto pool = mlir::dyn_cast<PoolOp>(op);
    return pool ? pool.getKind() == PoolKind::Max && alwaysMeetsInput(pool)
                : mlir::isa<ReshapeOp, PermuteOp, SliceOp>(op);
  });
  std::optional<Dequantization> parts = takeApart(value);
  if (!parts || bitWidth(dtypeOf(parts->integers)) != 8)
    return std::nullopt;
  auto zero = singleNumber(parts->zero), scale = singleNumber(parts->scale);
  if (!zero || !scale || !isInRange(*zero, dtypeOf(parts->integers)) ||
      !std::isfinite(scale->known) ||
      (scale->known <= 0 && llvm::any_of(found.moves, llvm::IsaPred<PoolOp>)))
    return std::nullopt;
  found.bytes = parts->integers;
  found.zero = *zero;
  found.scale = *scale;
  return found;
}

mlir::Value QuantizedActivations::emit(Builder &b) const {
  mlir::Value moved = bytes;
  for (mlir::Operation *move : moves)
    moved = reapply(b.builder, move, moved);
  return moved;
}

void QuantizedActivations::makeUnsigned(Builder &b) {
  if (dtypeOf(bytes) == DType::U8)
    return;
  bytes = flipSign(b, bytes);
  zero.known += 128;
}

mlir::Value flipSign(Builder &b, mlir::Value bytes) {
  TensorType type = typeOf(bytes);
  if (type.dtype == DType::U8)
    return b.makeAs<BitcastOp>({DType::I8, type.shape},
                               b.apply(Function::Xor, bytes, 128));
  return b.apply(Function::Xor,
                 b.makeAs<BitcastOp>({DType::U8, type.shape}, bytes), 128);
}

std::optional<IntegerProduct> IntegerProduct::of(mlir::Operation *op) {
  if (!mlir::isa<MatmulOp, ConvOp>(op))
    return std::nullopt;
  auto input = QuantizedActivations::of(op->getOperand(0));
  auto weights = input ? QuantizedWeights::of(op->getOperand(1)) : std::nullopt;
  if (!input || !weights)
    return std::nullopt;
  std::vector<int64_t> shape = staticSizes(shapeOf(op->getOperand(1)));
  auto conv = mlir::dyn_cast<ConvOp>(op);
  int64_t steps = 1, groups = conv ? conv.getGroups() : 1;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (axis == (conv ? 0 : shape.size() - 1))
      continue;
    if (weights->blockSize(axis) != size ||
        (!conv && axis + 2 < shape.size() && size != 1))
      return std::nullopt;
    steps *= size;
  }
  bool isDepthwise = groups > 1 && shape[1] == 1;
  DType dtype = weights->integers.values.dtype();
  if (steps > (isDepthwise ? maxFloatSteps : maxIntegerSteps) ||
      (conv && conv.getChannelsLast()) ||
      !allOf(weights->zeros, [&](double z) { return isInRange(z, dtype); }) ||
      !allOf(weights->scales, [](double s) { return std::isfinite(s); }) ||
      (groups > 1 && !isDepthwise &&
       (shape[1] % 4 != 0 || !weights->zeros.isEverywhere(weights->center()))))
    return std::nullopt;
  return IntegerProduct{*input, *weights, isDepthwise};
}

std::optional<QuantizedWeights> unpackableWeights(MatmulOp matmul) {
  Shape shape = shapeOf(matmul.getRhs());
  if (dtypeOf(matmul) != DType::F32 ||
      product(std::span(shape).first(shape.size() - 2)) != 1)
    return std::nullopt;
  auto weights = QuantizedWeights::of(matmul.getRhs());
  // A block must fill whole words.
  return weights && weights->blockSize(shape.size() - 2) % 8 == 0
             ? weights
             : std::nullopt;
}

bool widensQuantizedWeights(mlir::Operation *op) {
  return isExactCast(op) && isNarrowInteger(dtypeOf(op->getOperand(0))) &&
         wantsIntegers(op->getResult(0), 0);
}

} // namespace rlx
