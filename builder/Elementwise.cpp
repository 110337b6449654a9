// The builder's elementwise ops, with their literals and broadcasting.

#include "builder/Commuted.h"
#include "builder/GraphAccess.h"
#include "builder/Shapes.h"
#include "ir/Fail.h"

using namespace rlx;
using detail::GraphAccess;
using detail::GraphState;

static Value applyBroadcast(Function function, llvm::ArrayRef<Value> operands) {
  GraphState &graph = GraphAccess::state(operands.front());
  Shape shape;
  for (Value operand : operands)
    shape = broadcastShapes(shape, shapeOf(graph.unwrap(operand)));
  llvm::SmallVector<mlir::Value> stretched;
  for (Value operand : operands)
    stretched.push_back(graph.unwrap(stretchFor(operand, shape)));
  return graph.wrap(graph.builder().apply(function, stretched));
}

/// A literal becomes a single element, with the rank of `peer`.
static Value asValue(const Operand &operand, Value peer, DType dtype) {
  std::optional<Scalar> literal = GraphAccess::literal(operand);
  if (!literal)
    return GraphAccess::value(operand);
  GraphState &graph = GraphAccess::state(peer);
  return graph.wrap(
      graph.builder().full({dtype, Shape(peer.rank(), 1)}, *literal));
}

std::optional<Function> rlx::commuted(Function function, Scalar literal) {
  using enum Function;
  switch (function) {
  case Maximum:
  case Minimum:
    // Of 0.0 and -0.0, these return the first.
    if (literal == Scalar(0.0) || literal == Scalar(-0.0))
      return std::nullopt;
    return function;
  case Add:
  case Mul:
  case Equal:
  case And:
  case Or:
  case Xor:
    return function;
  case Greater:
    return Lower;
  case GreaterEqual:
    return LowerEqual;
  case Lower:
    return Greater;
  case LowerEqual:
    return GreaterEqual;
  default:
    return std::nullopt;
  }
}

Value rlx::apply(Function function, Value x) {
  if (function >= Function::Cast)
    invalid("this function needs more than one operand");
  return applyBroadcast(function, x);
}

Value rlx::apply(Function function, Operand a, Operand b) {
  if (function < Function::Add || function >= Function::MaskWhere)
    invalid("this function does not take two operands");
  Value lhs = GraphAccess::value(a), rhs = GraphAccess::value(b);
  if (std::optional<Scalar> literal = GraphAccess::literal(b)) {
    if (GraphAccess::literal(a))
      invalid("both operands are literals; one must be a value");
    GraphState &graph = GraphAccess::state(lhs);
    return graph.wrap(
        graph.builder().apply(function, graph.unwrap(lhs), *literal));
  }
  if (std::optional<Scalar> given = GraphAccess::literal(a)) {
    Scalar literal = given->to(rhs.dtype());
    if (std::optional<Function> swapped = commuted(function, literal))
      return apply(*swapped, rhs, literal);
    // A graph leaves this to rlx-simplify, which need not follow a pass.
    if (function == Function::Div && literal == Scalar(1.0) &&
        GraphAccess::state(rhs).before)
      return apply(Function::Recip, rhs);
  }
  return applyBroadcast(function, {asValue(a, rhs, rhs.dtype()), rhs});
}

Value rlx::cast(Value x, DType dtype) {
  if (x.dtype() == dtype)
    return x;
  GraphState &graph = GraphAccess::state(x);
  return graph.wrap(graph.builder().cast(graph.unwrap(x), dtype));
}

/// The type of the first that is a value, or else the usual one for the kind.
static DType choiceType(const Operand &a, const Operand &b) {
  std::optional<Scalar> first = GraphAccess::literal(a);
  std::optional<Scalar> second = GraphAccess::literal(b);
  if (!first || !second)
    return GraphAccess::value(first ? b : a).dtype();
  constexpr DType usual[] = {DType::F32, DType::I64, DType::U64, DType::Bool};
  return usual[static_cast<int>(std::min(first->kind(), second->kind()))];
}

Value rlx::where(Value mask, Operand ifTrue, Operand ifFalse) {
  DType dtype = choiceType(ifTrue, ifFalse);
  return applyBroadcast(
      Function::MaskWhere,
      {asValue(ifFalse, mask, dtype), mask, asValue(ifTrue, mask, dtype)});
}

Value rlx::clamp(Value x, Operand low, Operand high) {
  return apply(Function::Minimum, apply(Function::Maximum, x, low), high);
}

Value rlx::relu(Value x) { return apply(Function::Maximum, x, 0); }

namespace rlx {
using enum Function;
Value operator-(Value x) { return apply(Neg, x); }
Value operator+(Operand a, Operand b) { return apply(Add, a, b); }
Value operator-(Operand a, Operand b) { return apply(Sub, a, b); }
Value operator*(Operand a, Operand b) { return apply(Mul, a, b); }
Value operator/(Operand a, Operand b) { return apply(Div, a, b); }
Value operator<(Operand a, Operand b) { return apply(Lower, a, b); }
Value operator<=(Operand a, Operand b) { return apply(LowerEqual, a, b); }
Value operator>(Operand a, Operand b) { return apply(Greater, a, b); }
Value operator>=(Operand a, Operand b) { return apply(GreaterEqual, a, b); }
} // namespace rlx
