// With unsigned bytes x and signed weights w, and their zero points zx and zw,
//   sum (x - zx)(w - zw) = sum x w - zw sum x - zx sum (w - zw),
// where the last sum is a constant and zw is usually zero.

#include "builder/Quantize.h"
#include "passes/Rewriting.h"
#include "passes/target/Passes.h"
#include "passes/target/UnsignedBytes.h"

namespace rlx {

#define GEN_PASS_DEF_MULTIPLYINTEGERS
#include "passes/target/Passes.h.inc"

namespace {

using enum DType;

/// A sum of more products of two bytes could be rounded in f32.
constexpr int64_t maxFloatSteps = (1 << 24) / (255 * 255);

class Rewriter {
public:
  Rewriter(mlir::Operation *op, IntegerProduct found, const Target &target)
      : op(op), b(op), input(std::move(found.input)),
        weights(std::move(found.weights)), steps(found.steps),
        wordBytes(target.wordBytes) {
    // An image has too few channels for a word, but its rows are contiguous.
    if (conv && shape[1] < wordBytes && window.dilations.back() == 1)
      stepAxis = rank - 1;
    for (int64_t at : weights.zeros.view.offsets(outputAxis, outputAxis + 1))
      zeros.push_back(int(weights.zeros.at(at)) - weights.center());
  }

  /// Whether the product can be laid out for the target. Groups would each need
  /// their own padding, and their own sum of the input.
  bool isPossible() const {
    if (isDepthwise())
      return steps <= maxFloatSteps;
    return groups == 1 || (shape[1] % wordBytes == 0 && isCentered());
  }

  Value run() {
    Value sums = cast(isDepthwise() ? sumInFloats() : sumInIntegers(),
                      dtypeOf(op->getResult(0)));
    if (sums.dtype() == I32)
      return sums;
    std::vector<float> scales;
    for (int64_t at : weights.scales.view.offsets(outputAxis, outputAxis + 1))
      scales.push_back(float(weights.scales.at(at)));
    return sums * (perOutput(scales) * single(input.op.getScale()));
  }

private:
  bool isDepthwise() const { return groups > 1 && shape[1] == 1; }
  bool isCentered() const {
    return weights.zeros.isEverywhere(weights.center());
  }

  Value single(mlir::Value parameter) {
    return reshape(b(parameter), Shape(rank, 1));
  }

  /// The zero point of the unsigned bytes.
  Value inputZero() {
    return knownZero ? b.full({U8, Shape(rank, 1)}, int(*knownZero))
                     : toUnsigned(single(input.op.getZero()));
  }

  template <typename T>
  Value perOutput(const std::vector<T> &values) {
    std::vector<int64_t> sizes(rank, 1);
    sizes[conv ? 1 : rank - 1] = std::ssize(values);
    return b.constant(Tensor::from(sizes, values));
  }

  /// Calls `body` with each weight less the center, the output that it belongs
  /// to, and its position in a tensor of `sizes`.
  template <typename Body>
  void forEachWeight(llvm::ArrayRef<int64_t> sizes, Body body) const {
    int64_t split = conv ? 1 : rank - 1;
    int64_t pitch = llvm::product_of(sizes.drop_front(split));
    std::vector<int64_t> outer = weights.integers.view.offsets(0, split),
                         inner = weights.integers.view.offsets(split, rank);
    size_t run = shape.back(), gap = sizes.back() - run;
    for (size_t i = 0; i < outer.size(); ++i)
      for (size_t first = 0, at = i * pitch; first < inner.size();
           first += run, at += gap)
        for (size_t j = first; j < first + run; ++j)
          body(weights.centered(outer[i] + inner[j]), conv ? i : j, at++);
  }

  Value multiply(Value x, const Tensor &factors) {
    if (!conv)
      return b.make<MatmulOp>(x, b.constant(factors));
    return b.make<ConvOp>(x, b.constant(factors), window, groups, false);
  }

  /// A depthwise conv has no run of steps to fill a word. Its few products add
  /// up exactly in f32.
  Value sumInFloats() {
    Tensor factors(F32, shape);
    auto *out = factors.values<float>().data();
    forEachWeight(shape, [&](int weight, size_t output, size_t at) {
      out[at] = float(weight - zeros[output]);
    });
    Value bytes = unsignedBytes(b, input);
    return multiply(dequantize(bytes, {}, inputZero()), factors);
  }

  /// Pads the steps to whole words, and the image with the zero point if that
  /// is not what a conv pads with.
  Value paddedInput(int64_t extraSteps) {
    Value x = unsignedBytes(b, input);
    Shape none(rank, 0), before = none, after = none;
    if (conv && stepAxis > 1) {
      window.kernel.back() += extraSteps;
      window.padAfter.back() = window.padAfter.back() + extraSteps;
    } else {
      after[conv ? 1 : rank - 1] = extraSteps;
    }
    if (conv && knownZero != 0) {
      Shape spatial(rank - 2, 0);
      llvm::copy(std::exchange(window.padBefore, spatial), before.begin() + 2);
      llvm::copy(std::exchange(window.padAfter, spatial), after.begin() + 2);
    }
    if (before == none && after == none)
      return x;
    auto padWith = [&](Value bytes, double fill) {
      return b.make<PadOp>(bytes, before, after, PadMode::Constant,
                           Scalar(fill, U8));
    };
    if (knownZero)
      return padWith(x, *knownZero);
    Value zero = inputZero();
    return apply(Function::Xor, padWith(apply(Function::Xor, x, zero), 0),
                 zero);
  }

  /// Weights of `sizes` for one output, which sum the input's unpadded steps.
  Tensor ones(std::vector<int64_t> sizes) const {
    sizes[outputAxis] = 1;
    Tensor ones(I8, sizes);
    int64_t inner = llvm::product_of(llvm::drop_begin(sizes, stepAxis + 1));
    for (auto [at, one] : llvm::enumerate(ones.values<int8_t>()))
      one = int8_t(int64_t(at) / inner % sizes[stepAxis] < shape[stepAxis]);
    return ones;
  }

  Value sumInIntegers() {
    std::vector<int64_t> sizes = shape;
    sizes[stepAxis] = int64_t(llvm::alignTo(shape[stepAxis], wordBytes));
    Value x = paddedInput(sizes[stepAxis] - shape[stepAxis]);
    Tensor factors(I8, sizes);
    auto *out = factors.values<int8_t>().data();
    std::vector<int32_t> totals(zeros.size());
    forEachWeight(sizes, [&](int weight, size_t output, size_t at) {
      out[at] = int8_t(weight);
      totals[output] += weight - zeros[output];
    });
    Value sums = multiply(x, factors);
    if (!isCentered()) {
      Value inputSums = multiply(x, ones(sizes));
      sums = sums - inputSums * perOutput(zeros);
    }
    if (knownZero == 0)
      return sums;
    Value zero = cast(inputZero(), I32);
    return sums - perOutput(totals) * zero;
  }

  mlir::Operation *op;
  Before b;
  QuantizedActivations input;
  QuantizedWeights weights;
  int64_t steps, wordBytes;
  std::optional<double> knownZero = unsignedZero(input);
  ConvOp conv = mlir::dyn_cast<ConvOp>(op);
  Window window = conv ? conv.getWindow() : Window();
  int64_t groups = conv ? conv.getGroups() : 1;
  /// Of the weights.
  std::vector<int64_t> shape = staticSizes(shapeOf(op->getOperand(1)));
  int64_t rank = std::ssize(shape), outputAxis = conv ? 0 : rank - 1,
          stepAxis = conv ? 1 : rank - 2;
  /// Each output's zero point, less the center.
  std::vector<int32_t> zeros;
};

/// Folding has left the weights of `product` as integers, in vain.
void widenWeights(mlir::Operation *product) {
  mlir::Value weights = product->getOperand(1);
  product->setOperand(1, Builder(product).constant(evaluateConstant(weights)));
  eraseIfUnused(weights.getDefiningOp());
}

struct MultiplyIntegers
    : ForTarget<impl::MultiplyIntegersBase<MultiplyIntegers>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    recognizeQuantization(function);
    WeightSweeper sweeper(function);
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      std::optional<IntegerProduct> found = IntegerProduct::of(&op);
      if (!found)
        continue;
      if (Rewriter rewriter(&op, *found, target()); rewriter.isPossible())
        replaceAndErase(&op, unwrap(rewriter.run()));
      else
        widenWeights(&op);
      sweeper.noteReplaced(found->weights.integers.values.byteSize());
    }
    sweeper.sweep();
  }
};

} // namespace
} // namespace rlx
