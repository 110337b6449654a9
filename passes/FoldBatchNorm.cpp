// At inference a batch norm is `x * scale + shift`, and a conv's bias is an
// add. A chain of those after a conv is one multiplication, which the weights
// can take, and one addition.

#include "builder/Before.h"
#include "builder/Constants.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <cmath>

namespace rlx {

#define GEN_PASS_DEF_FOLDBATCHNORM
#include "passes/Passes.h.inc"

namespace {

/// One number for each output channel of a conv.
using PerChannel = std::vector<double>;

/// The shape [1, C, 1...] in the conv's layout.
std::vector<int64_t> perChannelShape(ConvOp conv) {
  std::vector<int64_t> shape(rankOf(conv), 1);
  shape[conv.getChannelsLast() ? shape.size() - 1 : 1] =
      shapeOf(conv.getWeights())[0].value();
  return shape;
}

/// What the binary `op` combines `input` with, if that is a constant that
/// varies by channel at most.
std::optional<PerChannel> otherOperand(ElementwiseOp op, mlir::Value input,
                                       ConvOp conv) {
  std::vector<int64_t> shape = perChannelShape(conv);
  int64_t channels = llvm::product_of(shape);
  if (std::optional<Scalar> literal = op.getLiteral())
    return PerChannel(channels, literal->to(dtypeOf(conv)).as<double>());
  mlir::Value other = op->getOperand(op->getOperand(0) == input ? 1 : 0);
  if (std::optional<Scalar> uniform = uniformValue(other))
    return PerChannel(channels, uniform->as<double>());
  if (!isConstant(other) || staticSizes(shapeOf(other)) != shape)
    return std::nullopt;
  Tensor tensor = evaluateConstant(other);
  PerChannel values(channels);
  for (int64_t channel = 0; channel < channels; ++channel)
    values[channel] = tensor.get(channel).as<double>();
  return values;
}

/// The ops after a conv that together compute `conv * scale + shift`.
struct Chain {
  mlir::Value end;
  PerChannel scale, shift;
  int multiplications = 0, additions = 0;
};

Chain followChain(ConvOp conv) {
  int64_t channels = llvm::product_of(perChannelShape(conv));
  Chain chain{conv, PerChannel(channels, 1), PerChannel(channels, 0)};
  while (chain.end.hasOneUse()) {
    auto op = llvm::dyn_cast<ElementwiseOp>(*chain.end.user_begin());
    if (!op || op->use_empty() || op->getResult(0).getType() != conv.getType())
      break;
    bool multiplies = op.getFunction() == Function::Mul;
    if (!multiplies && op.getFunction() != Function::Add)
      break;
    std::optional<PerChannel> values = otherOperand(op, chain.end, conv);
    if (!values)
      break;
    for (auto [scale, shift, value] :
         llvm::zip_equal(chain.scale, chain.shift, *values)) {
      scale = multiplies ? scale * value : scale;
      shift = multiplies ? shift * value : shift + value;
    }
    ++(multiplies ? chain.multiplications : chain.additions);
    chain.end = op->getResult(0);
  }
  return chain;
}

/// Multiplies each output channel's weights by its factor. Null if a product
/// is not finite, as the conv could then make NaN where the chain made none.
template <typename T>
Tensor scaleWeights(const Tensor &weights, const PerChannel &factors) {
  Tensor scaled = Tensor::uninitialized(weights.dtype(), weights.shape());
  std::span<T> from = weights.values<T>(), to = scaled.values<T>();
  size_t perChannel = from.size() / factors.size();
  for (auto [channel, factor] : llvm::enumerate(factors))
    for (size_t i = channel * perChannel; i < (channel + 1) * perChannel; ++i)
      to[i] = static_cast<T>(from[i] * factor);
  bool finite = llvm::all_of(to, [](T value) { return std::isfinite(value); });
  return finite ? scaled : Tensor();
}

template <typename T>
void foldChain(ConvOp conv, WeightSweeper &sweeper) {
  Chain chain = followChain(conv);
  if (chain.multiplications == 0 && chain.additions < 2)
    return;
  std::vector<T> shift(chain.shift.begin(), chain.shift.end());
  if (!llvm::all_of(shift, [](T value) { return std::isfinite(value); }))
    return;

  size_t replacedBytes = 0;
  if (chain.multiplications > 0) {
    mlir::Value weights = conv.getWeights();
    Tensor scaled = scaleWeights<T>(evaluateConstant(weights), chain.scale);
    if (!scaled)
      return;
    conv.getWeightsMutable().assign(Builder(conv).constant(scaled));
    eraseIfUnused(weights.getDefiningOp());
    replacedBytes = scaled.byteSize();
  }

  mlir::Operation *last = chain.end.getDefiningOp();
  Before b(last);
  Value result = b(conv);
  if (chain.additions > 0)
    result = result + b.constant(Tensor::from(perChannelShape(conv), shift));
  replaceAndErase(last, unwrap(result));
  sweeper.noteReplaced(replacedBytes);
}

struct FoldBatchNorm : impl::FoldBatchNormBase<FoldBatchNorm> {
  void run(mlir::func::FuncOp function) override {
    WeightSweeper sweeper(function);
    for (ConvOp conv : llvm::to_vector(function.getOps<ConvOp>())) {
      if (!isConstant(conv.getWeights()) ||
          llvm::is_contained(shapeOf(conv.getWeights()), Dim(0)))
        continue;
      // Narrower weights would lose too much to the second rounding.
      if (dtypeOf(conv) == DType::F32)
        foldChain<float>(conv, sweeper);
      else if (dtypeOf(conv) == DType::F64)
        foldChain<double>(conv, sweeper);
    }
    sweeper.sweep();
  }
};

} // namespace
} // namespace rlx
