// ONNX Runtime's matmuls and lookups with weights of a few bits, quantized in
// blocks.

#include "frontend/onnx/Quantization.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {

using enum DType;

DType unsignedOfBits(int64_t bits) {
  for (DType dtype : {U2, U4, U8})
    if (bitWidth(dtype) == bits)
      return dtype;
  unsupported("weights of {0} bits are not supported", bits);
}

Value unpack(Node &node, Value input, size_t index, DType dtype, int64_t rows,
             int64_t columns) {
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

Value roundToBytes(Value x, int64_t block) {
  Value blocks = reshape(x, join({subShape(x.shape(), 0, x.rank() - 1),
                                  {x.dim(-1) / block, block}}));
  Value largest = reduce(abs(blocks), ReduceKind::Max, {-1});
  // A block of zeros gives NaN, which is quantized to 0.
  Value steps = quantize(blocks * (127 / largest), {}, {}, I8);
  return reshape(dequantize(steps, largest / 127, {}), x.shape());
}

namespace {

/// An input in `shape`. Files differ in which of its axes they merge.
Value inputAs(Node &node, size_t index, const Shape &shape) {
  Value x = node.input(index);
  if (product(x.shape()) != product(shape))
    invalid("expected the elements of {0} in input {1}, found {2}", str(shape),
            index, x.type().str());
  return reshape(x, shape);
}

int64_t blockSize(Node &node) {
  int64_t block = countAttr(node, "block_size");
  if (block < 16 || !std::has_single_bit(static_cast<uint64_t>(block)))
    invalid("attribute 'block_size' must be a power of two from 16, found {0}",
            block);
  return block;
}

/// The first input in f32, with a last axis of `depth`.
Value leftOperand(Node &node, int64_t depth) {
  Value x = cast(node.input(0), F32);
  if (x.dim(-1).isConstant() && x.dim(-1) != depth)
    invalid("expected a last axis of K = {0} in input 0, found {1}", depth,
            str(x.shape()));
  return reshape(x, join({subShape(x.shape(), 0, x.rank() - 1), {depth}}));
}

/// For each of the weights' columns, the block whose scale and zero point it
/// takes.
Value groupIndices(Node &node, int64_t depth, int64_t blocks, int64_t block) {
  Value groups = mergeFrom(node.input(4), 0);
  Dim padded = Dim(blocks) * block;
  if (!isInteger(groups.dtype()) ||
      (groups.dim(0) != depth && groups.dim(0) != padded))
    invalid("expected {0} group indices in input 4, found {1}", depth,
            node.input(4).type().str());
  groups = checkedIndices(node, slice(groups, 0, 0, depth), blocks,
                          /*fromEnd=*/false);
  return reshape(pad(groups, Shape(1, 0), Shape(1, padded - depth)),
                 {blocks, block});
}

Value matMulNBits(Node &node) {
  if (node.flag("weight_prepacked"))
    unsupported("prepacked weights are not supported");
  int64_t depth = countAttr(node, "K"), outputs = countAttr(node, "N");
  int64_t block = blockSize(node);
  int64_t blocks = ceilDiv(depth, block).value();
  int64_t padded = (Dim(blocks) * block).value();
  DType dtype = unsignedOfBits(node.attr("bits", 4));
  Shape perBlock{outputs, blocks, 1};

  Value steps = reshape(unpack(node, node.input(1), 1, dtype, outputs, padded),
                        {outputs, blocks, block});
  bool hasFloatZeros = node.has(3) && isFloat(node.input(3).dtype());
  Value zero;
  if (hasFloatZeros)
    zero = inputAs(node, 3, perBlock);
  else if (node.has(3))
    zero = reshape(unpack(node, node.input(3), 3, dtype, outputs, blocks),
                   perBlock);
  else
    zero = node.graph.full({F32, {}}, 1 << (bitWidth(dtype) - 1));
  Value scale = inputAs(node, 2, perBlock);
  if (node.has(4)) {
    Value groups = groupIndices(node, depth, blocks, block);
    auto perWeight = [&](Value parameter) {
      return select(reshape(cast(parameter, F32), {outputs, blocks}), 1,
                    groups);
    };
    scale = perWeight(scale);
    if (node.has(3))
      zero = perWeight(zero);
  }
  Value weights = dequantize(steps, scale, zero);
  weights = permute(reshape(weights, {outputs, padded}), {1, 0});

  Value x = leftOperand(node, depth);
  if (padded != depth) {
    Shape after(x.rank(), 0);
    after.back() = padded - depth;
    x = pad(x, Shape(x.rank(), 0), after);
  }
  // ONNX Runtime has no integer kernel for float zero points or group indices.
  if (node.attr("accuracy_level", 0) == 4 && !hasFloatZeros && !node.has(4))
    x = roundToBytes(x, block);
  Value y = matmul(x, weights);
  if (node.has(5))
    y = y + cast(inputAs(node, 5, {outputs}), F32);
  return cast(y, node.input(0).dtype());
}

/// What the codes of bitsandbytes' two formats stand for. FP4's are a sign and
/// these twelfths; NF4's are quantiles of a normal distribution.
constexpr std::array<float, 8> fp4Twelfths{0, 0.0625, 8, 12, 4, 6, 2, 3};
constexpr std::array<double, 16> nf4Levels{
    -1.000000000, -0.696192801, -0.525073051, -0.394917488,
    -0.284441382, -0.184773430, -0.091050036, 0.000000000,
    0.079580300,  0.160930201,  0.246112302,  0.337915242,
    0.440709829,  0.562617004,  0.722956836,  1.000000000};

/// The two numbers that each byte stands for, those of its high bits first.
Tensor levelsOfBytes(bool isNf4) {
  std::vector<float> levels;
  for (size_t byte = 0; byte < 256; ++byte)
    for (size_t code : {byte / 16, byte % 16}) {
      float fp4 = fp4Twelfths[code % 8] / (code < 8 ? 12.0F : -12.0F);
      levels.push_back(isNf4 ? static_cast<float>(nf4Levels[code]) : fp4);
    }
  return Tensor::from<float>({256, 2}, levels);
}

/// Blocks run through the whole of the [N, K] weights, across their rows.
Value matMulBnb4(Node &node) {
  int64_t depth = countAttr(node, "K"), outputs = countAttr(node, "N");
  int64_t block = blockSize(node), format = node.attr<int64_t>("quant_type");
  if (format != 0 && format != 1)
    invalid("expected attribute 'quant_type' to be 0 or 1, found {0}", format);
  if (node.input(1).dtype() != U8)
    invalid("expected bytes as input 1, found {0}", node.input(1).type().str());
  node.ignore("training_mode");
  Dim count = Dim(outputs) * depth, blocks = ceilDiv(count, block);
  Value bytes = inputAs(node, 1, Shape(1, ceilDiv(count, 2)));
  bytes = pad(cast(bytes, I32), Shape(1, 0),
              Shape(1, blocks * (block / 2) - bytes.dim(0)));
  Value levels = select(node.constant(levelsOfBytes(format == 1)), 0, bytes);
  Value weights = reshape(levels, {blocks, block}) *
                  cast(inputAs(node, 2, {blocks, 1}), F32);
  weights =
      reshape(slice(mergeFrom(weights, 0), 0, 0, count), {outputs, depth});
  if (node.flag("transB", true))
    weights = permute(weights, {1, 0});
  return cast(matmul(leftOperand(node, weights.dim(0).value()), weights),
              node.input(0).dtype());
}

/// The numbers in each byte of the last axis, from its low bits up.
Value fieldsOf(Node &node, Value bytes, int64_t bits) {
  if (bits == 8)
    return bytes;
  Value wide = cast(reshape(bytes, join({bytes.shape(), {1}})), I32);
  Value fields =
      apply(Function::RightShift, wide, countUp(node, 8 / bits, 0, I32) * bits);
  return mergeFrom(apply(Function::And, fields, (1 << bits) - 1),
                   bytes.rank() - 1);
}

/// Each block's parameter, for each of the `size` elements on `axis`.
Value spread(Value perBlock, int64_t axis, int64_t block, const Dim &size) {
  Shape before = subShape(perBlock.shape(), 0, axis);
  Shape after = subShape(perBlock.shape(), axis + 1, perBlock.rank());
  Dim blocks = perBlock.dim(axis);
  Value all = expand(reshape(perBlock, join({before, {blocks, 1}, after})),
                     join({before, {blocks, block}, after}));
  return slice(reshape(all, join({before, {blocks * block}, after})), axis, 0,
               size);
}

/// An index that is out of range gives zeros, as the op's schema says.
Value gatherBlockQuantized(Node &node) {
  Value data = node.input(0), indices = cast(node.input(1), I64);
  Value scales = node.input(2), zeros = node.optionalInput(3);
  int64_t axis = normalizeAxis(node.attr("gather_axis", 0), data.rank());
  int64_t along = normalizeAxis(node.attr("quantize_axis", 1), data.rank());
  int64_t bits = node.attr("bits", 4), block = node.attr("block_size", 128);
  bool isPacked = data.dtype() == U8;
  if (isPacked && (unsignedOfBits(bits) != U8) && axis == data.rank() - 1)
    invalid("packed numbers cannot be gathered along their own axis");
  if (block < 0 || (block == 0 && !isFloat(data.dtype())))
    invalid("attribute 'block_size' must be positive, found {0}", block);
  block = block ? block : data.dim(along).value();

  Value steps = select(data, axis, indices);
  steps = isPacked ? fieldsOf(node, steps, bits) : steps;
  Value rows =
      where(indices < 0, indices + node.operand(data.dim(axis)), indices);
  Value isValid = isWithin(node, rows, data.dim(axis));
  int64_t moved = along + (along > axis ? indices.rank() - 1 : 0);
  auto parameter = [&](Value table, bool hasFields) {
    Value picked = along == axis          ? rows / block
                   : table.dim(axis) == 1 ? rows * 0
                                          : rows;
    table = select(table, axis, picked);
    table = cast(hasFields ? fieldsOf(node, table, bits) : table, F32);
    return along == axis ? table
                         : spread(table, moved, block, steps.dim(moved));
  };
  Value x = cast(steps, F32);
  if (zeros || isPacked)
    x = zeros ? x - parameter(zeros, isPacked) : x - (1 << (bits - 1));
  x = where(alignAt(isValid, axis, x.rank()), x * parameter(scales, false), 0);
  return cast(x, scales.dtype());
}

} // namespace

std::vector<Handler> matMulNBitsHandlers() {
  return {{"com.microsoft.GatherBlockQuantized", gatherBlockQuantized},
          {"com.microsoft.MatMulBnb4", matMulBnb4},
          {"com.microsoft.MatMulNBits", matMulNBits}};
}

} // namespace rlx::importer
