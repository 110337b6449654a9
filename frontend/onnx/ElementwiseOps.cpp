// Arithmetic, logic and comparisons.

#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

using enum Function;

auto unary(Function function) {
  return [=](Node &node) { return apply(function, node.input(0)); };
}

/// Until opset 7, `axis` said where the second operand lines up with the first.
Value secondOperand(Node &node) {
  Value b = node.input(1);
  if (node.opset >= 7)
    return b;
  int64_t rank = node.input(0).rank();
  bool broadcasts = node.flag("broadcast");
  std::optional<int64_t> axis = node.find<int64_t>("axis");
  return broadcasts && axis ? alignAt(b, normalizeAxis(*axis, rank), rank) : b;
}

Value applyBinary(Node &node, Function function) {
  return apply(function, node.input(0), secondOperand(node));
}

auto binary(Function function) {
  return [=](Node &node) { return applyBinary(node, function); };
}

auto variadic(Function function) {
  return [=](Node &node) {
    std::vector<Value> inputs = node.inputs();
    Value total = inputs.front();
    for (Value next : llvm::drop_begin(inputs))
      total = apply(function, total, next);
    return total;
  };
}

Value mean(Node &node) { return variadic(Add)(node) / node.inputs().size(); }

Value mod(Node &node) {
  return applyBinary(node, node.flag("fmod") ? Fmod : Rem);
}

Value bitShift(Node &node) {
  node.attr<std::string>("direction");
  bool isLeft = node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return applyBinary(node, isLeft ? LeftShift : RightShift);
}

Value power(Node &node) {
  Value x = node.input(0), y = secondOperand(node);
  Value base = isFloat(y.dtype()) && !isFloat(x.dtype()) ? asFloat(x) : x;
  // Rounding the exponent could make an odd one even.
  if (isFloat(base.dtype()) && base.dtype() != y.dtype())
    base = y.dtype() == DType::F64 ? cast(base, DType::F64) : widen(base);
  std::optional<Scalar> exponent = node.folder.literal(y);
  if (exponent && y.rank() <= x.rank())
    return cast(pow(base, *exponent), x.dtype());
  if (isFloat(base.dtype()) && bitWidth(y.dtype()) > 16 && !isFloat(y.dtype()))
    base = cast(base, DType::F64);
  return cast(pow(base, cast(y, base.dtype())), x.dtype());
}

Value isNan(Node &node) { return apply(IsNan, widen(node.input(0))); }

Value isInf(Node &node) {
  Value x = widen(node.input(0));
  bool positive = node.flag("detect_positive", true);
  bool negative = node.flag("detect_negative", true);
  if (positive != negative)
    return equal(x, positive ? INFINITY : -INFINITY);
  return positive ? apply(IsInf, x)
                  : node.graph.full({DType::Bool, x.shape()}, false);
}

Value clip(Node &node) {
  Value x = node.input(0);
  auto bound = [&](Function function, const char *name, size_t index) {
    if (node.opset < 11) {
      double widest = std::numeric_limits<float>::max();
      x = apply(function, x, node.attr(name, index == 1 ? -widest : widest));
    } else if (node.has(index)) {
      std::optional<Scalar> literal = node.literal(index);
      x = literal ? apply(function, x, *literal)
                  : apply(function, x, reshape(node.input(index), {}));
    }
  };
  bound(Maximum, "min", 1);
  bound(Minimum, "max", 2);
  return x;
}

Value whereOp(Node &node) {
  return where(node.input(0), node.input(1), node.input(2));
}

} // namespace

std::vector<Handler> elementwiseHandlers() {
  return {
      {"Abs", unary(Abs)},
      {"Acos", unary(ArcCos)},
      {"Acosh", unary(ArcCosh)},
      {"Asin", unary(ArcSin)},
      {"Asinh", unary(ArcSinh)},
      {"Atan", unary(ArcTan)},
      {"Atanh", unary(ArcTanh)},
      {"BitwiseNot", unary(Not)},
      {"Ceil", unary(Ceil)},
      {"Cos", unary(Cos)},
      {"Cosh", unary(Cosh)},
      {"Erf", unary(Erf)},
      {"Exp", unary(Exp)},
      {"Floor", unary(Floor)},
      {"Log", unary(Log)},
      {"Neg", unary(Neg)},
      {"Not", unary(Not)},
      {"Reciprocal", unary(Recip)},
      {"Round", unary(Round)},
      {"Sigmoid", unary(Sigmoid)},
      {"Sign", unary(Sign)},
      {"Sin", unary(Sin)},
      {"Sinh", unary(Sinh)},
      {"Sqrt", unary(Sqrt)},
      {"Tan", unary(Tan)},
      {"Tanh", unary(Tanh)},

      {"Add", binary(Add)},
      {"And", binary(And)},
      {"BitwiseAnd", binary(And)},
      {"BitwiseOr", binary(Or)},
      {"BitwiseXor", binary(Xor)},
      {"Div", binary(Div)},
      {"Equal", binary(Equal)},
      {"Greater", binary(Greater)},
      {"GreaterOrEqual", binary(GreaterEqual)},
      {"Less", binary(Lower)},
      {"LessOrEqual", binary(LowerEqual)},
      {"Mul", binary(Mul)},
      {"Or", binary(Or)},
      {"Sub", binary(Sub)},
      {"Xor", binary(Xor)},

      {"Max", variadic(Maximum)},
      {"Min", variadic(Minimum)},
      {"Sum", variadic(Add)},

      {"BitShift", bitShift},
      {"Clip", clip},
      {"Identity", [](Node &node) { return node.input(0); }},
      {"IsInf", isInf},
      {"IsNaN", isNan},
      {"Mean", mean},
      {"Mod", mod},
      {"Pow", power},
      {"Where", whereOp},
  };
}

} // namespace rlx::importer
