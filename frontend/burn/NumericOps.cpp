// Burn's arithmetic: the numeric, float, int and bool operations.

#include "builder/Serial.h"
#include "frontend/burn/Operation.h"

#include "llvm/Support/xxhash.h"

#include <numbers>

namespace rlx::importer::burn {
namespace {

using enum Function;
using enum ReduceKind;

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

Value sumDims(Operation &op) {
  Ints axes = Operation::countsIn(op.payload["axes"]);
  return fold(op["input"], Sum, axes, /*ofMagnitudes=*/false);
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
    Value found = findExtreme(op, x, kind, axis, /*last=*/false);
    return Results{reduce(x, kind, {axis}), op.asOutIndices(found)};
  };
}

auto topK(bool asIndices) {
  return [=](Operation &op) {
    Value x = op["input"];
    int64_t axis = op.axis("axis", x);
    Value best =
        argSort(x, axis, /*descending=*/true, op.count("accumulator_len"));
    return asIndices ? cast(best, op.outType().dtype) : gather(x, axis, best);
  };
}

Results topKWithIndices(Operation &op) {
  Value x = op["tensor"];
  int64_t axis = op.axis("dim", x);
  Value best = argSort(x, axis, /*descending=*/true, op.count("k"));
  return {gather(x, axis, best), op.asOutIndices(best)};
}

enum class Sorted : uint8_t { Elements, Indices, Both };

auto sortOp(Sorted wanted) {
  return [=](Operation &op) -> Results {
    Value x = op["input"];
    int64_t axis = op.axis("dim", x);
    Value order = argSort(x, axis, op.payload["descending"].boolean());
    if (wanted == Sorted::Indices)
      return cast(order, op.outType().dtype);
    if (wanted == Sorted::Elements)
      return gather(x, axis, order);
    return {gather(x, axis, order), op.asOutIndices(order)};
  };
}

Value padOp(Operation &op) {
  Value x = op["input"];
  auto [before, after] = paddingIn(op.payload["padding"], x.rank());
  JsonView json = op.payload["mode"];
  constexpr std::array modes{PadMode::Constant, PadMode::Reflect,
                             PadMode::Edge};
  PadMode mode = modes[choice(json, {"Constant", "Reflect", "Edge"})];
  return pad(x, before, after, mode,
             mode == PadMode::Constant ? json["Constant"].scalar() : Scalar(0));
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
  Value key = randomKey(op, llvm::xxh3_64bits(std::to_string(op.outId())));
  JsonView distribution = op.payload["distribution"];
  choice(distribution, {"Default", "Bernoulli", "Uniform", "Normal"});
  auto [name, parameters] = distribution.variant();
  if (name == "Bernoulli")
    return cast(uniform(op, drawn, key) < parameters.number(), type.dtype);
  double a = 0, b = isReal ? 1 : 255;
  if (name != "Default") {
    a = parameters.items(2)[0].number();
    b = parameters.items(2)[1].number();
  }
  if (name == "Normal")
    return cast(normal(op, drawn, key) * b + a, type.dtype);
  if (isReal)
    return cast(uniform(op, drawn, key) * (b - a) + a, type.dtype);
  // Burn truncates the bounds, and draws evenly from the integers between them.
  double low = std::trunc(a), count = std::trunc(b) - low;
  return cast(apply(Floor, uniform(op, drawn, key) * count) + low, type.dtype);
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

/// Scaled by the longer side, so that no square overflows.
Value hypotOp(Operation &op) {
  auto [lhs, rhs] = operandsOf(op);
  Value a = abs(widen(lhs)), b = abs(widen(rhs));
  Value longer = apply(Maximum, a, b);
  Value ratio = where(equal(longer, 0), 0, apply(Minimum, a, b) / longer);
  Value isInfinite = apply(Or, apply(IsInf, a), apply(IsInf, b));
  return cast(where(isInfinite, HUGE_VAL, longer * sqrt(ratio * ratio + 1)),
              lhs.dtype());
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
      {"ArgSort", sortOp(Sorted::Indices)},
      {"ArgTopK", topK(/*asIndices=*/true)},
      {"Clamp", clampOp},
      {"ClampMax", withScalar(Minimum)},
      {"ClampMin", withScalar(Maximum)},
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
      {"Neg", unary(Neg)},
      {"Pad", padOp},
      {"Prod", overAll(Prod)},
      {"ProdDim", overAxis(Prod)},
      {"Sign", unary(Sign)},
      {"Sort", sortOp(Sorted::Elements)},
      {"SortWithIndices", sortOp(Sorted::Both)},
      {"Sum", overAll(Sum)},
      {"SumDim", overAxis(Sum)},
      {"SumDims", sumDims},
      {"TopK", topK(/*asIndices=*/false)},
      {"TopKWithIndices", topKWithIndices},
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
  Handlers table{
      {"ArcTan2", arcTan2}, {"Cross", cross},    {"GridSample2d", gridSampleOp},
      {"Hypot", hypotOp},   {"IntoInt", castOp}, {"Matmul", matmulOp},
      {"Random", randomOp},
  };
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
  return {{"And", binary(And)}, {"IntoFloat", castOp}, {"IntoInt", castOp},
          {"Not", unary(Not)},  {"Or", binary(Or)},    {"Xor", binary(Xor)}};
}

} // namespace rlx::importer::burn
