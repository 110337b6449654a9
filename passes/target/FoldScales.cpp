// Between integers and the bytes that they are requantized to lie only scales,
// biases, zero points, sums and clamps. Those become one multiplication for
// each term and one addition. Integers are finite, so this hides no NaN.

#include "builder/Quantize.h"
#include "passes/Rewriting.h"
#include "passes/target/Passes.h"
#include "passes/target/UnsignedBytes.h"

namespace rlx {

#define GEN_PASS_DEF_FOLDSCALES
#include "passes/target/Passes.h.inc"

namespace {

using enum DType;
using enum Function;

/// Keeps the pass linear.
constexpr int maxOps = 24;

/// Up to this factor, a byte's product and its zero point's cancel to within a
/// small part of a step.
constexpr double maxFactor = 4096;

/// A constant of more steps would cancel against a term that has lost its low
/// bits.
constexpr double maxOffset = 1 << 16;
/// An offset within this part of a step is what rounding left of two zero
/// points that cancel.
constexpr double negligibleOffset = 1e-3;

/// `number`, times `tensor` if that is set.
struct Factor {
  double number = 1;
  Value tensor;
  /// No element of `tensor` is larger.
  double tensorBound = 1;

  Factor times(double more) const {
    return {number * more, tensor, tensorBound};
  }
  bool keepsSmall(double offset) const {
    return std::abs(offset * number) * tensorBound <= maxOffset;
  }
  bool isNormal() const { return std::isnormal(float(number)); }
};

bool allElements(mlir::Value constant, llvm::function_ref<bool(double)> holds) {
  Tensor values = evaluateConstant(constant);
  return llvm::all_of(llvm::seq(values.size()), [&](int64_t i) {
    return holds(values.get(i).as<double>());
  });
}

std::optional<double> numberOf(mlir::Value value) {
  std::optional<Scalar> uniform = uniformValue(value);
  return uniform ? std::optional(uniform->as<double>()) : std::nullopt;
}

std::optional<double> literalOf(ElementwiseOp op) {
  if (op->getOperand(0).getType() != op->getResult(0).getType())
    return std::nullopt;
  if (std::optional<Scalar> literal = op.getLiteral())
    return literal->to(dtypeOf(op->getOperand(0))).as<double>();
  return op->getNumOperands() == 2 ? numberOf(op->getOperand(1)) : std::nullopt;
}

/// Whether `value` is the f32 sums of a depthwise conv of integers, which a
/// cast to i32 leaves as they are.
bool isDepthwiseSum(mlir::Value value) {
  auto conv = value.getDefiningOp<ConvOp>();
  if (!conv || conv.getGroups() == 1 || dtypeOf(conv) != F32 ||
      !isConstant(conv.getWeights()))
    return false;
  auto bytes = QuantizedActivations::of(conv.getInput());
  return bytes && bytes->scale == 1 &&
         allElements(conv.getWeights(), [](double weight) {
           return weight == std::floor(weight) && std::abs(weight) <= 255;
         });
}

/// A sum of integer tensors with constant factors.
class Sum {
public:
  struct Budget {
    int ops = maxOps;
    /// Two terms that no byte bounds might be large, and cancel.
    int wideTerms = 1;
  };
  Sum(Before &b, Budget &budget) : b(b), budget(budget) {}

  /// Returns false if `value` is no such sum.
  bool add(mlir::Value value, const Factor &factor) {
    if (isConstant(value)) {
      offsets.push_back(times(cast(b(value), F32), factor));
      return allElements(value, [&](double x) { return factor.keepsSmall(x); });
    }
    if (auto bytes = QuantizedActivations::of(value);
        bytes && bytes->zero && bytes->scale) {
      Factor scaled = factor.times(*bytes->scale);
      addNumber(-unsignedZero(*bytes).value_or(0), scaled);
      return addTerm(unsignedBytes(b, *bytes), scaled);
    }
    if (auto op = value.getDefiningOp<DequantizeOp>())
      return addPerChannel(op, factor);
    if (isDepthwiseSum(value))
      return addTerm(b(value), factor);
    auto op = value.getDefiningOp<ElementwiseOp>();
    return op && --budget.ops > 0 && addResultOf(op, factor);
  }

  void addNumber(double number, const Factor &factor) {
    if (!factor.tensor)
      offset += number * factor.number;
    else if (number != 0)
      offsets.push_back(factor.tensor * (number * factor.number));
  }

  /// The unsigned bytes that this equals once `last` is added, if any.
  Value asBytes(double last) const {
    if (terms.size() != 1 || std::abs(offset + last) > negligibleOffset ||
        !offsets.empty())
      return {};
    auto [term, factor] = terms[0];
    return term.dtype() == U8 && !factor.tensor && float(factor.number) == 1
               ? term
               : Value();
  }

  bool hasTerms() const { return !terms.empty(); }

  Value emit() {
    Value sum = b.full({F32, Shape(terms[0].first.rank(), 1)}, offset);
    for (Value part : offsets)
      sum = part + sum;
    for (auto [term, factor] : terms)
      sum = times(cast(term, F32), factor) + sum;
    return sum;
  }

private:
  static Value times(Value value, const Factor &factor) {
    return factor.tensor ? value * (factor.tensor * factor.number)
                         : value * factor.number;
  }

  bool addTerm(Value integers, const Factor &factor) {
    terms.emplace_back(integers, factor);
    return std::abs(factor.number) * factor.tensorBound <= maxFactor &&
           (integers.dtype() == U8 || --budget.wideTerms >= 0);
  }

  /// Returns false unless `tensor` is a finite constant.
  bool multiply(Factor &factor, mlir::Value tensor) {
    double bound = 0;
    if (!isConstant(tensor) || !allElements(tensor, [&](double element) {
          bound = std::max(bound, std::abs(element));
          return std::isfinite(element);
        }))
      return false;
    factor.tensor = factor.tensor ? factor.tensor * b(tensor) : b(tensor);
    factor.tensorBound *= bound;
    return true;
  }

  /// For bytes that have more than one scale or zero point.
  bool addPerChannel(DequantizeOp op, Factor factor) {
    if (std::optional<double> scale = numberOf(op.getScale()))
      factor.number *= *scale;
    else if (!multiply(factor, op.getScale()))
      return false;
    DType dtype = dtypeOf(op.getInput());
    std::optional<double> zero = numberOf(op.getZero());
    if (bitWidth(dtype) != 8 || !factor.isNormal() ||
        !std::isfinite(zero.value_or(0)))
      return false;
    addNumber(-(zero.value_or(0) + unsignedShift(dtype)), factor);
    return (zero || (isConstant(op.getZero()) &&
                     add(op.getZero(), factor.times(-1)))) &&
           addTerm(toUnsigned(b(op.getInput())), factor);
  }

  bool addResultOf(ElementwiseOp op, Factor factor) {
    mlir::Value x = op->getOperand(0), y = op->getOperands().back();
    Function function = op.getFunction();
    if (function == Cast)
      return addIntegers(x, factor);
    std::optional<double> literal = literalOf(op);
    if (literal && !std::isfinite(*literal))
      return false;
    if (function == Add || function == Sub) {
      Factor signedFactor = factor.times(function == Add ? 1 : -1);
      if (literal)
        addNumber(*literal, signedFactor);
      return add(x, factor) &&
             (literal ? factor.keepsSmall(*literal) : add(y, signedFactor));
    }
    if (function == Mul || function == Div) {
      if (literal)
        factor.number *= function == Mul ? *literal : 1 / *literal;
      else if (function != Mul || !multiply(factor, y))
        return false;
      return factor.isNormal() && add(x, factor);
    }
    Sum inner(b, budget);
    if ((function != Maximum && function != Minimum) || !literal ||
        factor.tensor || factor.number <= 0 || !inner.add(x, factor) ||
        !inner.hasTerms())
      return false;
    terms.emplace_back(apply(function, inner.emit(), *literal * factor.number),
                       Factor());
    return true;
  }

  bool addIntegers(mlir::Value integers, const Factor &factor) {
    if (dtypeOf(integers) != I32)
      return false;
    // A depthwise conv's sums need not leave f32 to take their bias.
    mlir::Value sums = integers, bias;
    if (auto biased = sums.getDefiningOp<AddOp>();
        biased && isConstant(biased.getRhs())) {
      sums = biased.getLhs();
      bias = biased.getRhs();
    }
    if (auto cast = sums.getDefiningOp<CastOp>();
        cast && isDepthwiseSum(cast.getInput()))
      return add(cast.getInput(), factor) && (!bias || add(bias, factor));
    return addTerm(b(integers), factor);
  }

  Before &b;
  Budget &budget;
  std::vector<std::pair<Value, Factor>> terms;
  std::vector<Value> offsets;
  double offset = 0;
};

/// What replaces `op`, or null.
mlir::Value requantize(QuantizeOp op) {
  DType dtype = dtypeOf(op);
  Factor inSteps{1 / numberOf(op.getScale()).value_or(NAN)};
  double zero = numberOf(op.getZero()).value_or(NAN);
  if (bitWidth(dtype) != 8 || !inSteps.isNormal() || zero != std::floor(zero))
    return {};

  Before b(op);
  Sum::Budget budget;
  Sum sum(b, budget);
  // Ties go to the even step, so only an even number may be added beforehand.
  double odd = std::abs(std::fmod(zero, 2));
  sum.addNumber(zero - odd + unsignedShift(dtype), {});
  if (!sum.add(op.getInput(), inSteps) || !sum.hasTerms())
    return {};
  Value bytes = sum.asBytes(odd);
  if (!bytes)
    bytes = quantize(odd == 0 ? sum.emit() : apply(Round, sum.emit()) + 1, {},
                     {}, U8);
  bytes = expand(bytes, shapeOf(op));
  return unwrap(dtype == U8 ? bytes : flipSign(bytes));
}

struct FoldScales : ForTarget<impl::FoldScalesBase<FoldScales>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    recognizeQuantization(function);
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      auto quantizing = mlir::dyn_cast<QuantizeOp>(op);
      if (!quantizing || op.use_empty())
        continue;
      Attempt attempt(quantizing);
      attempt.finish(requantize(quantizing));
    }
  }
};

} // namespace
} // namespace rlx
