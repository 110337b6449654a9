#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

/// The types narrower than a byte and the 8-bit floats are only stored.
bool hasArithmetic(DType dtype) {
  return bitWidth(dtype) >= (isFloat(dtype) ? 16 : 8);
}

/// What was expected, if `dtype` is not that.
const char *mismatch(DType dtype, Accepts accepts) {
  bool number = hasArithmetic(dtype), integer = number && isInteger(dtype);
  switch (accepts) {
  case Accepts::Numbers:
    return number ? nullptr : "numbers";
  case Accepts::Floats:
    return number && isFloat(dtype) ? nullptr : "floats";
  case Accepts::Integers:
    return integer ? nullptr : "integers";
  case Accepts::Bits:
    return integer || dtype == DType::Bool ? nullptr : "integers or bool";
  default:
    return nullptr;
  }
}

bool givesBool(Function function) {
  using enum Function;
  return llvm::is_contained(
      {IsNan, IsInf, Equal, Greater, GreaterEqual, Lower, LowerEqual},
      function);
}

} // namespace

DType commonDType(mlir::ValueRange values, Accepts accepts) {
  DType dtype = dtypeOf(values.front());
  for (mlir::Value value : values.drop_front())
    if (dtypeOf(value) != dtype)
      invalid("the element types differ: {0} and {1}", name(dtype),
              name(dtypeOf(value)));
  if (const char *expected = mismatch(dtype, accepts))
    invalid("expected {0}, found {1}", expected, name(dtype));
  return dtype;
}

Shape stretchTogether(const Shape &a, const Shape &b, size_t except) {
  checkSameRank(a, b);
  Shape result = a;
  for (size_t axis = 0; axis + except < a.size(); ++axis) {
    if (a[axis] == 1)
      result[axis] = b[axis];
    else if (b[axis] != 1 && b[axis] != a[axis])
      invalid("the shapes do not broadcast: {0} and {1}", str(a), str(b));
  }
  return result;
}

ResultTypes inferElementwise(mlir::Operation *op, Accepts accepts) {
  auto elementwise = mlir::cast<ElementwiseOp>(op);
  Function function = elementwise.getFunction();
  llvm::SmallVector<mlir::Value> values = op->getOperands();
  Shape shape = shapeOf(values[0]);
  for (mlir::Value value : llvm::drop_begin(values))
    shape = stretchTogether(shape, shapeOf(value));
  if (function == Function::MaskWhere) {
    if (dtypeOf(values[1]) != DType::Bool)
      invalid("expected a mask of bool, found {0}", name(dtypeOf(values[1])));
    values.erase(values.begin() + 1);
  }
  DType dtype = commonDType(values, accepts);
  if (std::optional<Scalar> literal = elementwise.getLiteral())
    literal->to(dtype);
  DType stated = dtypeOf(op->getResult(0));
  if (function == Function::Bitcast && bitWidth(dtype) != bitWidth(stated))
    invalid("{0} and {1} differ in width", name(dtype), name(stated));
  if (function == Function::Cast || function == Function::Bitcast)
    dtype = stated;
  return {{givesBool(function) ? DType::Bool : dtype, shape}};
}

} // namespace rlx
