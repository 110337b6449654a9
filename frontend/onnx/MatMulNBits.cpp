// ONNX Runtime's matmul with weights of a few bits, quantized in blocks.

#include "frontend/onnx/Quantization.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

using enum DType;

DType weightType(Node &node) {
  int64_t bits = node.attr("bits", 4);
  for (DType dtype : {U2, U4, U8})
    if (bitWidth(dtype) == bits)
      return dtype;
  unsupported("weights of {0} bits are not supported", bits);
}

/// An input in `shape`. Files differ in which of its axes they merge.
Value inputAs(Node &node, size_t index, const Shape &shape) {
  Value x = node.input(index);
  if (product(x.shape()) != product(shape))
    invalid("expected the elements of {0} in input {1}, found {2}", str(shape),
            index, x.type().str());
  return reshape(x, shape);
}

/// The matrix that an input packs into bytes, the first element in the low
/// bits. Each row starts a new byte.
Value unpack(Node &node, size_t index, DType dtype, int64_t rows,
             int64_t columns) {
  Value input = node.input(index);
  int64_t bits = bitWidth(dtype), rowBytes = ceilDiv(columns, 8 / bits).value();
  if (input.dtype() != U8 || product(input.shape()) != Dim(rows) * rowBytes)
    invalid("expected {0} rows of {1} bytes in input {2}, found {3}", rows,
            rowBytes, index, input.type().str());
  if (dtype == U8)
    return reshape(input, {rows, columns});
  Tensor packed = node.folder.constant(input);
  if (!packed)
    node.needsConstant(index);

  Tensor matrix = Tensor::uninitialized(dtype, {rows, columns});
  const auto *from = static_cast<const uint8_t *>(packed.data());
  auto *to = static_cast<uint8_t *>(matrix.data());
  for (int64_t row = 0; row < rows; ++row, from += rowBytes)
    for (int64_t bit = 0; bit < columns * bits; bit += bits)
      *to++ = from[bit >> 3] >> (bit & 7) & ((1U << bits) - 1);
  return lastingConstant(node.graph, matrix);
}

/// Rounds each block of the last axis to 127ths of its largest magnitude.
Value roundToBytes(Value x, int64_t block) {
  Value blocks = reshape(x, join({subShape(x.shape(), 0, x.rank() - 1),
                                  {x.dim(-1) / block, block}}));
  Value largest = reduce(abs(blocks), ReduceKind::Max, {-1});
  // A block of zeros gives NaN, which is quantized to 0.
  Value steps = quantize(blocks * (127 / largest), {}, {}, I8);
  return reshape(dequantize(steps, largest / 127, {}), x.shape());
}

Value matMulNBits(Node &node) {
  if (node.has(4) || node.flag("weight_prepacked"))
    unsupported("group indices and prepacked weights are not supported");
  int64_t depth = countAttr(node, "K"), outputs = countAttr(node, "N");
  int64_t block = countAttr(node, "block_size");
  if (block < 16 || !std::has_single_bit(static_cast<uint64_t>(block)))
    invalid("attribute 'block_size' must be a power of two from 16, found {0}",
            block);
  int64_t blocks = ceilDiv(depth, block).value();
  int64_t padded = (Dim(blocks) * block).value();
  DType dtype = weightType(node);
  Shape perBlock{outputs, blocks, 1};

  Value steps = reshape(unpack(node, 1, dtype, outputs, padded),
                        {outputs, blocks, block});
  bool hasFloatZeros = node.has(3) && isFloat(node.input(3).dtype());
  Value zero;
  if (hasFloatZeros)
    zero = inputAs(node, 3, perBlock);
  else if (node.has(3))
    zero = reshape(unpack(node, 3, dtype, outputs, blocks), perBlock);
  else
    zero = node.graph.full({F32, {}}, 1 << (bitWidth(dtype) - 1));
  Value weights = dequantize(steps, inputAs(node, 2, perBlock), zero);
  weights = permute(reshape(weights, {outputs, padded}), {1, 0});

  Value x = cast(node.input(0), F32);
  if (x.dim(-1).isConstant() && x.dim(-1) != depth)
    invalid("expected a last axis of K = {0} in input 0, found {1}", depth,
            str(x.shape()));
  x = reshape(x, join({subShape(x.shape(), 0, x.rank() - 1), {depth}}));
  if (padded != depth) {
    Shape after(x.rank(), 0);
    after.back() = padded - depth;
    x = pad(x, Shape(x.rank(), 0), after);
  }
  // ONNX Runtime has no integer kernel for zero points that are floats.
  if (node.attr("accuracy_level", 0) == 4 && !hasFloatZeros)
    x = roundToBytes(x, block);
  Value y = matmul(x, weights);
  if (node.has(5))
    y = y + cast(inputAs(node, 5, {outputs}), F32);
  return cast(y, node.input(0).dtype());
}

} // namespace

std::vector<Handler> matMulNBitsHandlers() {
  return {{"com.microsoft.MatMulNBits", matMulNBits}};
}

} // namespace rlx::importer
