// With unsigned bytes x and signed weights w, and their zero points zx and zw,
//   sum (x - zx)(w - zw) = sum x w - zw sum x - zx sum (w - zw),
// where the last sum is a constant and zw is usually zero.

#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/Rewriting.h"

namespace rlx {

#define GEN_PASS_DEF_MULTIPLYINTEGERS
#include "passes/Passes.h.inc"

namespace {

using enum Function;

/// The steps of a sum are taken so many at a time.
constexpr int64_t bytesPerWord = 4;

class Rewriter {
public:
  Rewriter(mlir::Operation *op, IntegerProduct found)
      : op(op), conv(mlir::dyn_cast<ConvOp>(op)), b(op),
        input(std::move(found.input)), weights(std::move(found.weights)),
        isDepthwise(found.isDepthwise),
        shape(staticSizes(shapeOf(op->getOperand(1)))), rank(std::ssize(shape)),
        outputAxis(conv ? 0 : rank - 1), stepAxis(conv ? 1 : rank - 2) {
    // An image has too few channels for a word, but its rows are contiguous.
    if (conv && shape[1] < bytesPerWord && window.dilations.back() == 1)
      stepAxis = rank - 1;
    for (int64_t at : weights.zeros.view.offsets(outputAxis, outputAxis + 1))
      zeros.push_back(int(weights.zeros.at(at)) - weights.center());
  }

  mlir::Value run() {
    input.makeUnsigned(b);
    mlir::Value sums = b.cast(isDepthwise ? sumInFloats() : sumInIntegers(),
                              dtypeOf(op->getResult(0)));
    if (dtypeOf(sums) == DType::I32)
      return sums;
    std::vector<float> scales;
    for (int64_t at : weights.scales.view.offsets(outputAxis, outputAxis + 1))
      scales.push_back(float(weights.scales.at(at)));
    mlir::Value scale = input.scale.emit(b, DType::F32, rank);
    return b.apply(Mul, {sums, b.apply(Mul, {perOutput(scales), scale})});
  }

private:
  template <typename T>
  mlir::Value perOutput(const std::vector<T> &values) {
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

  mlir::Value multiply(mlir::Value x, const Tensor &factors) {
    mlir::Value right = b.constant(factors);
    if (!conv)
      return b.make<MatmulOp>(x, right);
    return b.make<ConvOp>(x, right, window, conv.getGroups(), false);
  }

  /// A depthwise conv has no run of steps to fill a word. Its few products add
  /// up exactly in f32.
  mlir::Value sumInFloats() {
    Tensor factors(DType::F32, shape);
    auto *out = factors.values<float>().data();
    forEachWeight(shape, [&](int weight, size_t output, size_t at) {
      out[at] = float(weight - zeros[output]);
    });
    mlir::Value x = b.cast(input.emit(b), DType::F32);
    return multiply(b.apply(Sub, {x, input.zero.emit(b, DType::F32, rank)}),
                    factors);
  }

  /// Pads the steps to whole words, and the image with the zero point if that
  /// is not what a conv pads with.
  mlir::Value paddedInput(int64_t extraSteps) {
    mlir::Value x = input.emit(b);
    Shape none(rank, 0), before = none, after = none;
    if (conv && stepAxis > 1) {
      window.kernel.back() += extraSteps;
      window.padAfter.back() = window.padAfter.back() + extraSteps;
    } else {
      after[conv ? 1 : rank - 1] = extraSteps;
    }
    if (conv && (input.zero.value || input.zero.known != 0)) {
      Shape spatial(rank - 2, 0);
      llvm::copy(std::exchange(window.padBefore, spatial), before.begin() + 2);
      llvm::copy(std::exchange(window.padAfter, spatial), after.begin() + 2);
    }
    if (before == none && after == none)
      return x;
    auto pad = [&](mlir::Value bytes, double fill) {
      return b.make<PadOp>(bytes, before, after, PadMode::Constant,
                           Scalar(fill, DType::U8));
    };
    if (!input.zero.value)
      return pad(x, input.zero.known);
    mlir::Value zero = b.cast(input.zero.emit(b, DType::I32, rank), DType::U8);
    return b.apply(Xor, {pad(b.apply(Xor, {x, zero}), 0), zero});
  }

  mlir::Value sumInIntegers() {
    std::vector<int64_t> sizes = shape;
    sizes[stepAxis] = int64_t(llvm::alignTo(shape[stepAxis], bytesPerWord));
    mlir::Value x = paddedInput(sizes[stepAxis] - shape[stepAxis]);
    Tensor factors(DType::I8, sizes);
    auto *out = factors.values<int8_t>().data();
    std::vector<int32_t> totals(zeros.size());
    forEachWeight(sizes, [&](int weight, size_t output, size_t at) {
      out[at] = int8_t(weight);
      totals[output] += weight - zeros[output];
    });
    mlir::Value sums = multiply(x, factors);
    if (!weights.zeros.isEverywhere(weights.center())) {
      sizes[outputAxis] = 1;
      Tensor ones(DType::I8, sizes);
      int64_t inner = llvm::product_of(llvm::drop_begin(sizes, stepAxis + 1));
      for (auto [at, one] : llvm::enumerate(ones.values<int8_t>()))
        one = int8_t(int64_t(at) / inner % sizes[stepAxis] < shape[stepAxis]);
      sums = b.apply(
          Sub, {sums, b.apply(Mul, {multiply(x, ones), perOutput(zeros)})});
    }
    if (!input.zero.value && input.zero.known == 0)
      return sums;
    mlir::Value zero = input.zero.emit(b, DType::I32, rank);
    return b.apply(Sub, {sums, b.apply(Mul, {perOutput(totals), zero})});
  }

  mlir::Operation *op;
  ConvOp conv;
  Window window = conv ? conv.getWindow() : Window();
  Builder b;
  QuantizedActivations input;
  QuantizedWeights weights;
  bool isDepthwise;
  /// Of the weights.
  std::vector<int64_t> shape;
  int64_t rank, outputAxis, stepAxis;
  /// Each output's zero point, less the center.
  std::vector<int32_t> zeros;
};

struct MultiplyIntegers : impl::MultiplyIntegersBase<MultiplyIntegers> {
  void run(mlir::func::FuncOp function) override {
    WeightSweeper sweeper(function);
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front()))
      if (std::optional<IntegerProduct> found = IntegerProduct::of(&op)) {
        replaceAndErase(&op, Rewriter(&op, *found).run());
        sweeper.noteReplaced(found->weights.integers.values.byteSize());
      }
    sweeper.sweep();
  }
};

} // namespace
} // namespace rlx
