// Files of format 1, and some ONNX files, spell quantization with elementwise
// ops. A dequantize starts as the cast, and takes in the difference and then
// the product as the walk meets them.

#include "builder/Before.h"
#include "builder/Quantize.h"
#include "dialect/QuantizeOps.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/Rewriting.h"

namespace rlx {

#define GEN_PASS_DEF_RECOGNIZEQUANTIZATION
#include "passes/Passes.h.inc"

namespace {

using enum Function;

/// The op that makes `value`, if that applies `function` to a first operand of
/// the same type.
ElementwiseOp madeBy(Function function, mlir::Value value) {
  auto op = value.getDefiningOp<ElementwiseOp>();
  return op && op.getFunction() == function &&
                 op->getOperand(0).getType() == value.getType()
             ? op
             : ElementwiseOp();
}

bool isAlways(double number, mlir::Value value) {
  std::optional<Scalar> uniform = uniformValue(value);
  return uniform && uniform->as<double>() == number;
}

bool onlyCasts(DequantizeOp op) {
  return isAlways(1, op.getScale()) && isAlways(0, op.getZero());
}

/// The second operand of `op`, or its literal as a tensor.
Value argumentOf(Before &b, ElementwiseOp op) {
  std::optional<Scalar> literal = op.getLiteral();
  mlir::Value first = op->getOperand(0);
  return literal ? b.full({dtypeOf(first), Shape(rankOf(first), 1)}, *literal)
                 : b(op->getOperand(1));
}

/// The integers that `zero` is cast from, if they are of `dtype`, which proves
/// it to be within that range. Otherwise null.
mlir::Value integersBehind(mlir::Value zero, DType dtype) {
  // The importer reshapes a parameter twice: to no axes, and to its peer's.
  for (int views = 0; views < 2 && zero.getDefiningOp<ReshapeOp>(); ++views)
    zero = zero.getDefiningOp()->getOperand(0);
  auto cast = zero.getDefiningOp<DequantizeOp>();
  return cast && onlyCasts(cast) && dtypeOf(cast.getInput()) == dtype &&
                 shapeOf(cast.getInput()) == shapeOf(cast)
             ? cast.getInput()
             : mlir::Value();
}

Value zeroPointOf(Before &b, ElementwiseOp op, DType dtype) {
  mlir::Value zero = op->getOperands().back();
  mlir::Value integers =
      op.getLiteral() ? mlir::Value() : integersBehind(zero, dtype);
  return integers ? reshape(b(integers), shapeOf(zero)) : argumentOf(b, op);
}

/// Whether the second argument of `op` passes for a parameter of `integers`.
/// Data of their size does not, nor what may be their own mean, as in a norm.
bool takesParameter(ElementwiseOp op, DequantizeOp integers) {
  if (op.getLiteral())
    return true;
  mlir::Value other = op->getOperand(1);
  if (isConstant(integers.getInput(), Through::Folding))
    return isConstant(other, Through::Folding) ||
           shapeOf(other) != shapeOf(integers);
  return (shapeOf(other) != shapeOf(integers) ||
          product(shapeOf(other)) == 1) &&
         (integers->hasOneUse() || isConstant(other, Through::Folding) ||
          integersBehind(other, dtypeOf(integers.getInput())));
}

/// Takes `dequantize(x) - zero` or `dequantize(x, zero) * scale`.
Value absorb(Before &b, ElementwiseOp op) {
  auto inner = op->getOperand(0).getDefiningOp<DequantizeOp>();
  if (!inner || inner.getType() != op->getResult(0).getType())
    return {};
  bool fits = op.getFunction() == Sub ? onlyCasts(inner)
                                      : dtypeOf(inner) == DType::F32 &&
                                            isAlways(1, inner.getScale());
  if (!fits || !takesParameter(op, inner))
    return {};
  Value x = b(inner.getInput());
  if (op.getFunction() == Sub)
    return dequantize(x, b(inner.getScale()), zeroPointOf(b, op, x.dtype()),
                      dtypeOf(inner));
  return dequantize(x, argumentOf(b, op), b(inner.getZero()));
}

/// Takes `cast(round(x / scale) + zero)`, with or without either parameter.
Value recognizeRounding(Before &b, CastOp cast) {
  ElementwiseOp shift = madeBy(Add, cast.getInput());
  ElementwiseOp round =
      madeBy(Round, shift ? shift->getOperand(0) : cast.getInput());
  if (!round)
    return {};
  Value zero = shift ? zeroPointOf(b, shift, dtypeOf(cast)) : Value();
  ElementwiseOp quotient = madeBy(Div, round->getOperand(0));
  if (!quotient || !quotient->hasOneUse())
    return quantize(b(round->getOperand(0)), {}, zero, dtypeOf(cast));
  return quantize(b(quotient->getOperand(0)), argumentOf(b, quotient), zero,
                  dtypeOf(cast));
}

Value recognize(Before &b, CastOp cast) {
  DType from = dtypeOf(cast.getInput()), to = dtypeOf(cast);
  if (from == DType::F32 && isQuantizable(to))
    return recognizeRounding(b, cast);
  // Wider integers are more often plain numbers, and no product takes them.
  if (isInteger(from) && bitWidth(from) <= 8 &&
      (to == DType::F32 || to == DType::I32))
    return dequantize(b(cast.getInput()), {}, {}, to);
  return {};
}

struct RecognizeQuantization
    : impl::RecognizeQuantizationBase<RecognizeQuantization> {
  using RecognizeQuantizationBase::RecognizeQuantizationBase;

  void run(mlir::func::FuncOp function) override {
    recognizeQuantization(function);
    if (relax && llvm::any_of(llvm::make_pointer_range(function.front()),
                              llvm::IsaPred<QuantizeOp, DequantizeOp>))
      getOperation()->setAttr(relaxedAttrName,
                              mlir::UnitAttr::get(&getContext()));
  }
};

} // namespace

void recognizeQuantization(mlir::func::FuncOp function) {
  for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
    if (op.use_empty() ||
        !mlir::isa<CastOp, SubOp, SubScalarOp, MulOp, MulScalarOp>(op))
      continue;
    Before b(&op);
    auto cast = mlir::dyn_cast<CastOp>(op);
    if (Value found = cast ? recognize(b, cast)
                           : absorb(b, mlir::cast<ElementwiseOp>(op)))
      replaceAndErase(&op, unwrap(found));
  }
}

} // namespace rlx
