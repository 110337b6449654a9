// Burn's arithmetic: the numeric, float, int and bool operations.

#include "builder/Serial.h"
#include "frontend/burn/Operation.h"

#include "llvm/Support/xxhash.h"

#include <numbers>

namespace rlx::importer::burn {
namespace {

using enum Function;
using enum ReduceKind;

auto unary(Function function) {
  return [=](Operation &op) { return apply(function, op["input"]); };
}

Value fold(Value x, ReduceKind kind, const Ints &axes, bool ofMagnitudes) {
  return cast(reduce(widen(ofMagnitudes ? abs(x) : x), kind, axes), x.dtype());
}

auto overAxis(ReduceKind kind, bool ofMagnitudes = false) {
  return [=](Operation &op) {
    Value x = op["input"];
    return fold(x, kind, {op.axis("axis", x)}, ofMagnitudes);
  };
}

auto overAll(ReduceKind kind, bool ofMagnitudes = false) {
  return [=](Operation &op) {
    return fold(mergeFrom(op["input"], 0), kind, {0}, ofMagnitudes);
  };
}

auto running(ReduceKind kind) {
  return [=](Operation &op) {
    Value x = op["input"];
    return cumulative(x, kind, op.axis("axis", x));
  };
}

auto argExtreme(ReduceKind kind) {
  return [=](Operation &op) {
    Value x = op["input"];
    return cast(findExtreme(op, x, kind, op.axis("axis", x), /*last=*/false),
                op.outType().dtype);
  };
}

auto withIndices(ReduceKind kind) {
  return [=](Operation &op) {
    Value x = op["tensor"];
    int64_t axis = op.axis("dim", x);
    return Results{reduce(x, kind, {axis}),
                   cast(findExtreme(op, x, kind, axis, /*last=*/false),
                        op.payload["out_indices"]["dtype"].dtype())};
  };
}

auto topK(bool asIndices) {
  return [=](Operation &op) {
    Value x = op["input"];
    int64_t axis = op.axis("axis", x);
    Value best = slice(argSort(x, axis, /*descending=*/true), axis, 0,
                       op.count("accumulator_len"));
    return asIndices ? cast(best, op.outType().dtype) : gather(x, axis, best);
  };
}

Value clampOp(Operation &op) {
  Value x = op["tensor"];
  return clamp(x, op.scalar("min", x.dtype()), op.scalar("max", x.dtype()));
}

Value fullOp(Operation &op) {
  return op.full(op.outType(), op.scalar("value", op.outType().dtype));
}

/// A stream holds no seed, so the id of the result stands in for one.
Value randomOp(Operation &op) {
  TensorType type = op.outType();
  bool isReal = isFloat(type.dtype);
  TensorType drawn{isReal ? type.dtype : DType::F64, type.shape};
  uint64_t seed = llvm::xxh3_64bits(std::to_string(op.outId()));
  JsonView distribution = op.payload["distribution"];
  choice(distribution, {"Default", "Bernoulli", "Uniform", "Normal"});
  auto [name, parameters] = distribution.variant();
  if (name == "Bernoulli")
    return cast(uniform(op, drawn, seed) < parameters.number(), type.dtype);
  double a = 0, b = isReal ? 1 : 255;
  if (name != "Default") {
    a = parameters.items(2)[0].number();
    b = parameters.items(2)[1].number();
  }
  Value x = name == "Normal" ? normal(op, drawn, seed) * b + a
                             : uniform(op, drawn, seed) * (b - a) + a;
  return cast(isReal ? x : apply(Floor, x), type.dtype);
}

Value matmulOp(Operation &op) {
  auto [lhs, rhs] = operandsOf(op);
  return matmul(lhs, rhs);
}

Value arcTan2(Operation &op) {
  auto [lhs, rhs] = operandsOf(op);
  Value y = widen(lhs), x = widen(rhs);
  auto hasSign = [](Value v) { return apply(Or, v < 0, 1 / v < 0); };
  // Two zeros or two infinities have no quotient.
  Value slope = where(equal(abs(y), abs(x)), cast(abs(y) > 0, y.dtype()),
                      abs(y) / abs(x));
  Value angle = apply(ArcTan, slope);
  angle = where(hasSign(x), std::numbers::pi - angle, angle);
  return cast(where(hasSign(y), -angle, angle), lhs.dtype());
}

Value cross(Operation &op) {
  auto [a, b] = operandsOf(op);
  int64_t axis = op.axis("dim", a);
  if (a.dim(axis) != 3 || b.dim(axis) != 3)
    invalid("expected 3 elements on axis {0} of {1} and {2}", axis,
            str(a.shape()), str(b.shape()));
  auto rolled = [&](Value x, int64_t by) {
    return cat({slice(x, axis, by, 3 - by), slice(x, axis, 0, by)}, axis);
  };
  return rolled(a, 1) * rolled(b, 2) - rolled(a, 2) * rolled(b, 1);
}

using Named = std::initializer_list<std::pair<std::string, Function>>;

/// Adds each function, and under its name and `suffix` its form with a scalar.
Handlers withBinaries(Handlers table, const char *suffix, Named functions) {
  for (const auto &[name, function] : functions) {
    table[name] = binary(function);
    table[name + suffix] = withScalar(function);
  }
  return table;
}

} // namespace

Handlers numericHandlers() {
  Handlers table{
      {"Abs", unary(Abs)},
      {"ArgMax", argExtreme(Max)},
      {"ArgMin", argExtreme(Min)},
      {"ArgTopK", topK(/*asIndices=*/true)},
      {"Clamp", clampOp},
      {"CumMax", running(Max)},
      {"CumMin", running(Min)},
      {"CumProd", running(Prod)},
      {"CumSum", running(Sum)},
      {"Full", fullOp},
      {"IntRandom", randomOp},
      {"Max", overAll(Max)},
      {"MaxAbs", overAll(Max, /*ofMagnitudes=*/true)},
      {"MaxAbsDim", overAxis(Max, /*ofMagnitudes=*/true)},
      {"MaxDim", overAxis(Max)},
      {"MaxDimWithIndices", withIndices(Max)},
      {"Mean", overAll(Mean)},
      {"MeanDim", overAxis(Mean)},
      {"Min", overAll(Min)},
      {"MinDim", overAxis(Min)},
      {"MinDimWithIndices", withIndices(Min)},
      {"Prod", overAll(Prod)},
      {"ProdDim", overAxis(Prod)},
      {"Sum", overAll(Sum)},
      {"SumDim", overAxis(Sum)},
      {"TopK", topK(/*asIndices=*/false)},
  };
  table = withBinaries(table, "Scalar",
                       {{"Add", Add},
                        {"Sub", Sub},
                        {"Mul", Mul},
                        {"Div", Div},
                        {"Rem", Rem},
                        {"Powi", Pow}});
  return withBinaries(table, "Elem",
                      {{"Greater", Greater},
                       {"GreaterEqual", GreaterEqual},
                       {"Lower", Lower},
                       {"LowerEqual", LowerEqual}});
}

Handlers floatHandlers() {
  Handlers table{{"ArcTan2", arcTan2},           {"Cross", cross},
                 {"GridSample2d", gridSampleOp}, {"IntoInt", castOp},
                 {"Matmul", matmulOp},           {"Random", randomOp}};
  for (const auto &[name, function] :
       Named{{"ArcCos", ArcCos},   {"ArcCosh", ArcCosh}, {"ArcSin", ArcSin},
             {"ArcSinh", ArcSinh}, {"ArcTan", ArcTan},   {"ArcTanh", ArcTanh},
             {"Ceil", Ceil},       {"Cos", Cos},         {"Cosh", Cosh},
             {"Erf", Erf},         {"Exp", Exp},         {"Floor", Floor},
             {"IsInf", IsInf},     {"IsNan", IsNan},     {"Log", Log},
             {"Log1p", Log1p},     {"Recip", Recip},     {"Round", Round},
             {"Sin", Sin},         {"Sinh", Sinh},       {"Sqrt", Sqrt},
             {"Tan", Tan},         {"Tanh", Tanh},       {"Trunc", Trunc}})
    table[name] = unary(function);
  return withBinaries(table, "Scalar", {{"Powf", Pow}});
}

Handlers intHandlers() {
  return withBinaries(
      {{"BitwiseNot", unary(Not)}, {"IntoFloat", castOp}, {"Matmul", matmulOp}},
      "Scalar",
      {{"BitwiseAnd", And},
       {"BitwiseOr", Or},
       {"BitwiseXor", Xor},
       {"BitwiseLeftShift", LeftShift},
       {"BitwiseRightShift", RightShift}});
}

Handlers boolHandlers() {
  return {{"And", binary(And)},
          {"IntoFloat", castOp},
          {"IntoInt", castOp},
          {"Not", unary(Not)},
          {"Or", binary(Or)}};
}

} // namespace rlx::importer::burn
