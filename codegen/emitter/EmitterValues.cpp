// The emitter's constants and operators.

#include "codegen/emitter/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace rlx {

namespace arith = mlir::arith;

namespace {

bool isFloat(Val x) { return mlir::isa<mlir::FloatType>(x.elementType()); }

template <typename FloatOp, typename IntOp>
Val arithmetic(Val a, Val b) {
  return isFloat(a) ? a.emitter->combine<FloatOp>(a, b)
                    : a.emitter->combine<IntOp>(a, b);
}

Val compare(Val a, Val b, arith::CmpFPredicate ofFloats,
            arith::CmpIPredicate ofInts) {
  return isFloat(a) ? a.emitter->combine<arith::CmpFOp>(a, b, ofFloats)
                    : a.emitter->combine<arith::CmpIOp>(a, b, ofInts);
}

/// Where LLVM 22 knows a lane of both operands to be zero, it takes that lane
/// of a quotient or a remainder for zero, not NaN. A fence costs no
/// instruction.
Val hiddenFromLLVM(Val x) {
  Emitter &e = *x.emitter;
  if (!x.isVector() || !isFloat(x))
    return x;
  return e.make<mlir::LLVM::CallIntrinsicOp>(
      x.value.getType(), e.builder.getStringAttr("llvm.arithmetic.fence"),
      x.value);
}

} // namespace

bool Val::isVector() const {
  return mlir::isa<mlir::VectorType>(value.getType());
}

mlir::Type Val::elementType() const {
  return mlir::getElementTypeOrSelf(value);
}

Val Val::like(Scalar literal) const {
  return emitter->constant(elementType(), literal);
}

Val operator+(Val a, Val b) {
  return arithmetic<arith::AddFOp, arith::AddIOp>(a, b);
}
Val operator-(Val a, Val b) {
  return arithmetic<arith::SubFOp, arith::SubIOp>(a, b);
}
Val operator*(Val a, Val b) {
  return arithmetic<arith::MulFOp, arith::MulIOp>(a, b);
}
Val operator/(Val a, Val b) {
  return hiddenFromLLVM(arithmetic<arith::DivFOp, arith::DivSIOp>(a, b));
}
Val floatRemainder(Val a, Val b) {
  return hiddenFromLLVM(a.emitter->combine<arith::RemFOp>(a, b));
}
Val operator&(Val a, Val b) { return a.emitter->combine<arith::AndIOp>(a, b); }
Val operator|(Val a, Val b) { return a.emitter->combine<arith::OrIOp>(a, b); }
Val operator^(Val a, Val b) { return a.emitter->combine<arith::XOrIOp>(a, b); }
Val operator<<(Val a, Val b) { return a.emitter->combine<arith::ShLIOp>(a, b); }
Val operator>>(Val a, Val b) {
  return a.emitter->combine<arith::ShRSIOp>(a, b);
}
Val operator<(Val a, Val b) {
  return compare(a, b, arith::CmpFPredicate::OLT, arith::CmpIPredicate::slt);
}
Val operator<=(Val a, Val b) {
  return compare(a, b, arith::CmpFPredicate::OLE, arith::CmpIPredicate::sle);
}
Val equal(Val a, Val b) {
  return compare(a, b, arith::CmpFPredicate::OEQ, arith::CmpIPredicate::eq);
}
Val belowUnsigned(Val a, Val b) {
  return a.emitter->combine<arith::CmpIOp>(a, b, arith::CmpIPredicate::ult);
}

Val choose(Val condition, Val ifTrue, Val ifFalse) {
  Emitter &e = *condition.emitter;
  return e.combine<arith::SelectOp>(e.match(ifTrue, condition), ifFalse,
                                    condition.value);
}

Val multiplyAdd(Val a, Val b, Val c) {
  Emitter &e = *a.emitter;
  if (isFloat(a) && e.isShader())
    return e.make<mlir::math::FmaOp>(a.value, b.value, c.value);
  if (!isFloat(a) || !(a.isVector() || b.isVector()))
    return a * b + c;
  return e.make<mlir::vector::FMAOp>(e.splat(a).value, e.splat(b).value,
                                     e.splat(c).value);
}

Val bitcast(Val x, mlir::Type elementType) {
  Emitter &e = *x.emitter;
  return e.make<arith::BitcastOp>(e.shapedLike(x, elementType), x.value);
}

Val Emitter::constant(mlir::Type elementType, Scalar literal) {
  mlir::TypedAttr attribute;
  if (mlir::isa<mlir::FloatType>(elementType))
    attribute = builder.getFloatAttr(elementType, literal.as<double>());
  else
    attribute = builder.getIntegerAttr(
        elementType, llvm::APInt(64, literal.bits())
                         .trunc(elementType.getIntOrFloatBitWidth()));
  mlir::Value &value = constants[attribute];
  if (!value)
    value =
        atDepth(0, [&] { return make<arith::ConstantOp>(attribute); }).value;
  return wrap(value);
}

Val Emitter::splat(Val x) {
  if (x.isVector() || isShader())
    return x;
  auto type = mlir::VectorType::get(laneCount, x.elementType());
  mlir::Attribute scalar;
  if (!x.elementType().isIntOrFloat() ||
      !mlir::matchPattern(x.value, mlir::m_Constant(&scalar)))
    return make<mlir::vector::BroadcastOp>(type, x.value);
  auto attribute = mlir::DenseElementsAttr::get(type, scalar);
  mlir::Value &value = constants[attribute];
  if (!value)
    value =
        atDepth(0, [&] { return make<arith::ConstantOp>(attribute); }).value;
  return wrap(value);
}

mlir::Type Emitter::shapedLike(Val x, mlir::Type elementType) const {
  return x.isVector() ? mlir::VectorType::get(laneCount, elementType)
                      : elementType;
}

void Emitter::callRuntime(llvm::StringRef name, llvm::ArrayRef<Val> arguments) {
  auto module =
      builder.getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto values = llvm::map_to_vector(arguments, std::mem_fn(&Val::value));
  auto types = llvm::to_vector(mlir::TypeRange(mlir::ValueRange(values)));
  mlir::LLVM::CallOp::create(
      builder, location,
      *mlir::LLVM::lookupOrCreateFn(
          builder, module, name, types,
          mlir::LLVM::LLVMVoidType::get(builder.getContext())),
      values);
}

} // namespace rlx
