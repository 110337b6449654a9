// Between integers and the bytes that they are requantized to lie only scales,
// biases, zero points, sums and clamps. Those become one multiplication for
// each term and one addition. Integers are finite, so this hides no NaN.

#include "passes/Constants.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/Rewriting.h"

namespace rlx {

#define GEN_PASS_DEF_FOLDSCALES
#include "passes/Passes.h.inc"

namespace {

using enum Function;

/// Keeps the pass linear.
constexpr int maxOps = 24;

/// Up to this factor, a byte's product and its zero point's cancel to within a
/// small part of a step.
constexpr double maxFactor = 4096;

/// `number`, times `tensor` if that is set.
struct Factor {
  double number = 1;
  mlir::Value tensor;
  /// No element of `tensor` is larger.
  double tensorBound = 1;

  Factor times(double more) const {
    return {number * more, tensor, tensorBound};
  }
};

bool allElements(mlir::Value constant, llvm::function_ref<bool(double)> holds) {
  Tensor values = evaluateConstant(constant);
  return llvm::all_of(llvm::seq(values.size()), [&](int64_t i) {
    return holds(values.get(i).as<double>());
  });
}

std::optional<double> literalOf(ElementwiseOp op) {
  std::optional<Scalar> literal = op.getLiteral();
  if (!literal && op->getNumOperands() == 2)
    literal = uniformValue(op->getOperand(1));
  if (!literal || op->getOperand(0).getType() != op->getResult(0).getType())
    return std::nullopt;
  return literal->to(dtypeOf(op->getOperand(0))).as<double>();
}

/// Whether `value` is the f32 sums of a depthwise conv of integers, which a
/// cast to i32 leaves as they are.
bool isDepthwiseSum(mlir::Value value) {
  auto conv = value.getDefiningOp<ConvOp>();
  if (!conv || conv.getGroups() == 1 || dtypeOf(conv) != DType::F32 ||
      !constantSource(conv.getWeights()))
    return false;
  auto bytes = QuantizedActivations::of(conv.getInput());
  return bytes && !bytes->scale.value && bytes->scale.known == 1 &&
         allElements(conv.getWeights(), [](double weight) {
           return weight == std::floor(weight) && std::abs(weight) <= 255;
         });
}

/// A sum of integer tensors with constant factors.
class Sum {
public:
  Sum(Builder &b, int &budget) : b(b), budget(budget) {}

  /// Returns false if `value` is no such sum.
  bool add(mlir::Value value, const Factor &factor) {
    if (constantSource(value)) {
      offsets.push_back(times(b.cast(value, DType::F32), factor));
      return true;
    }
    if (auto bytes = QuantizedActivations::of(value);
        bytes && !bytes->zero.value && !bytes->scale.value) {
      bytes->makeUnsigned(b);
      Factor scaled = factor.times(bytes->scale.known);
      addNumber(-bytes->zero.known, scaled);
      return addTerm(bytes->emit(b), scaled);
    }
    if (isDepthwiseSum(value))
      return addTerm(value, factor);
    auto op = value.getDefiningOp<ElementwiseOp>();
    return op && --budget > 0 && addResultOf(op, factor);
  }

  void addNumber(double number, const Factor &factor) {
    if (!factor.tensor)
      offset += number * factor.number;
    else if (number != 0)
      offsets.push_back(b.apply(Mul, factor.tensor, number * factor.number));
  }

  /// The unsigned bytes that this equals, if any.
  mlir::Value asBytes() const {
    if (terms.size() != 1 || std::abs(offset) > 1e-3 || !offsets.empty())
      return {};
    auto [term, factor] = terms[0];
    return dtypeOf(term) == DType::U8 && !factor.tensor &&
                   float(factor.number) == 1
               ? term
               : mlir::Value();
  }

  bool hasTerms() const { return !terms.empty(); }

  mlir::Value emit() {
    mlir::Value sum =
        b.full({DType::F32, Shape(rankOf(terms[0].first), 1)}, offset);
    for (mlir::Value part : offsets)
      sum = b.apply(Add, {part, sum});
    for (auto [term, factor] : terms)
      sum = b.apply(Add, {times(b.cast(term, DType::F32), factor), sum});
    return sum;
  }

private:
  bool addTerm(mlir::Value integers, const Factor &factor) {
    terms.emplace_back(integers, factor);
    return std::abs(factor.number) * factor.tensorBound <= maxFactor;
  }

  /// Returns false unless `tensor` is a finite constant.
  bool multiply(Factor &factor, mlir::Value tensor) {
    double bound = 0;
    if (!constantSource(tensor) || !allElements(tensor, [&](double element) {
          bound = std::max(bound, std::abs(element));
          return std::isfinite(element);
        }))
      return false;
    factor.tensor =
        factor.tensor ? b.apply(Mul, {factor.tensor, tensor}) : tensor;
    factor.tensorBound *= bound;
    return true;
  }

  mlir::Value times(mlir::Value value, const Factor &factor) {
    if (!factor.tensor)
      return b.apply(Mul, value, factor.number);
    return b.apply(Mul, {value, b.apply(Mul, factor.tensor, factor.number)});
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
      return add(x, factor) && (literal || add(y, signedFactor));
    }
    if (function == Mul || function == Div) {
      if (literal)
        factor.number *= function == Mul ? *literal : 1 / *literal;
      else if (function != Mul || !multiply(factor, y))
        return false;
      return std::isnormal(float(factor.number)) && add(x, factor);
    }
    Sum inner(b, budget);
    if ((function != Maximum && function != Minimum) || !literal ||
        factor.tensor || factor.number <= 0 || !inner.add(x, factor) ||
        !inner.hasTerms())
      return false;
    terms.emplace_back(
        b.apply(function, inner.emit(), *literal * factor.number), Factor());
    return true;
  }

  bool addIntegers(mlir::Value integers, const Factor &factor) {
    if (dtypeOf(integers) != DType::I32)
      return false;
    // A depthwise conv's sums need not leave f32 to take their bias.
    mlir::Value sums = integers, bias;
    if (auto biased = sums.getDefiningOp<AddOp>();
        biased && constantSource(biased.getRhs())) {
      sums = biased.getLhs();
      bias = biased.getRhs();
    }
    if (auto cast = sums.getDefiningOp<CastOp>();
        cast && isDepthwiseSum(cast.getInput()))
      return add(cast.getInput(), factor) && (!bias || add(bias, factor));
    return addTerm(integers, factor);
  }

  Builder &b;
  int &budget;
  std::vector<std::pair<mlir::Value, Factor>> terms;
  std::vector<mlir::Value> offsets;
  double offset = 0;
};

/// Takes `cast(round(steps) + zero)`, and gives what replaces it or null.
mlir::Value requantize(CastOp cast) {
  DType dtype = dtypeOf(cast);
  mlir::Value rounded = cast.getInput();
  if ((dtype != DType::U8 && dtype != DType::I8) ||
      dtypeOf(rounded) != DType::F32)
    return {};
  double zero = 0;
  if (auto op = rounded.getDefiningOp<ElementwiseOp>();
      op && op.getFunction() == Add) {
    zero = literalOf(op).value_or(NAN);
    rounded = op->getOperand(0);
  }
  auto round = rounded.getDefiningOp<RoundOp>();
  if (!round || zero != std::floor(zero))
    return {};

  Builder b(cast);
  int budget = maxOps;
  Sum sum(b, budget);
  // Products want unsigned bytes, so their flip of the sign cancels this one.
  sum.addNumber(zero + (dtype == DType::I8 ? 128 : 0), {});
  if (!sum.add(round.getInput(), {}) || !sum.hasTerms())
    return {};
  mlir::Value bytes = sum.asBytes();
  if (!bytes)
    bytes = b.cast(b.apply(Round, sum.emit()), DType::U8);
  bytes = b.expand(bytes, shapeOf(cast));
  return dtype == DType::I8 ? flipSign(b, bytes) : bytes;
}

struct FoldScales : impl::FoldScalesBase<FoldScales> {
  void run(mlir::func::FuncOp function) override {
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      auto cast = mlir::dyn_cast<CastOp>(op);
      if (!cast || op.use_empty())
        continue;
      Attempt attempt(cast);
      attempt.finish(requantize(cast));
    }
  }
};

} // namespace
} // namespace rlx
