// The steps that build a layer, as the importers spell it.

#include "builder/Attention.h"
#include "builder/Quantize.h"
#include "test/random/Generator.h"

#include <cmath>
#include <numeric>

namespace rlx::test {

using enum DType;
using enum Function;

static Bounded transposed(Bounded x) {
  std::vector<int64_t> axes(x.value.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.end()[-2], axes.back());
  return moved(x, [&](Value all) { return permute(all, axes); });
}

Bounded Generator::epilogue(Bounded y, int64_t channelAxis) {
  TensorType perChannel{y.value.dtype(), Shape(y.value.rank(), 1)};
  perChannel.shape[channelAxis] = y.value.dim(channelAxis);
  for (int64_t count = oneOf({0, 1, 1, 2, 3}); count > 0; --count) {
    Function function = oneOf({Add, Add, Mul});
    y = apply(function, y, weights(perChannel));
  }
  if (oneIn(4))
    y = apply(Add, y, partner(y));
  if (quantizes && oneIn(8))
    y = cast(cast(y, I32), F32);
  if (oneIn(3))
    y = apply(Maximum, y, 0);
  if (oneIn(6))
    y = apply(Minimum, y, 6);
  return quantizes && oneIn(2) && isFloat(y.value.dtype()) ? quantized(y) : y;
}

Bounded Generator::dequantized(Bounded integers, DType dtype,
                               const Shape &parameters) {
  DType narrow = integers.value.dtype();
  int64_t count = int64_t{1} << bitWidth(narrow);
  double low = kindOf(narrow) == ScalarKind::Int ? double(-count) / 2 : 0;
  Range zeros = oneIn(2) ? Range{low, 1, count}
                         : Range{low + double(oneIn(3) ? 0 : count / 2), 1, 1};
  double step = (oneIn(12) ? -2.0 : 2.0) / double(count);
  Bounded zero, scale;
  if (!oneIn(8))
    zero = weights({narrow, oneIn(4) ? Shape() : parameters}, zeros);
  if (isFloat(dtype))
    scale = weights({dtype, parameters}, Range{step, step / 97, 97});
  auto spelled = [&] {
    Bounded y = cast(integers, dtype);
    if (zero.value)
      y = apply(Sub, y, cast(zero, dtype));
    // The zero point may be scaled and subtracted later.
    return scale.value ? loosened(apply(Mul, y, scale), scale.value,
                                  double(count) * 0x1p-20)
                       : y;
  };
  if ((dtype != F32 && dtype != I32) || oneIn(2))
    return spelled();
  return sameAs(dequantize(integers.value, scale.value, zero.value, dtype),
                integers, spelled);
}

/// Gives the bytes, or the floats that they stand for.
Bounded Generator::quantized(Bounded x) {
  DType dtype = x.value.dtype(), bytes = oneOf({U8, I8});
  double step = oneOf({0.0213, 0.0731, 0.25});
  double zero = oneOf({0, 128, 37, 255}) - (bytes == I8 ? 128 : 0);
  auto spelled = [&] {
    Bounded steps = apply(Div, x, step);
    // The zero point may be added before the rounding.
    if (analyses)
      steps = loosened(steps, graph.full({F64, {}}, 256), 0x1p-22);
    return cast(apply(Add, apply(Round, steps), zero), bytes);
  };
  Bounded y = dtype != F32 || oneIn(2)
                  ? spelled()
                  : sameAs(quantize(x.value, graph.full({F32, {}}, step),
                                    graph.full({bytes, {}}, zero), bytes),
                           x, spelled);
  if (oneIn(4))
    return y;
  y = apply(Mul, apply(Sub, cast(y, dtype), zero), step);
  return analyses ? loosened(y, graph.full({F64, {}}, 256 * step), 0x1p-22) : y;
}

Bounded Generator::quantizedWeights(DType dtype, const Shape &shape,
                                    const Shape &parameters) {
  DType narrow = oneOf({I8, I8, I8, U8, U4, I4, U2});
  int64_t all = int64_t{1} << bitWidth(narrow);
  int64_t count = std::min<int64_t>(all, oneOf({256, 128, 64}));
  int64_t middle = kindOf(narrow) == ScalarKind::Int ? 0 : all / 2;
  int64_t low = middle - count / 2;
  Range range = oneIn(3) ? Range{double(low), double(count - 1), 2}
                         : Range{double(low), 1, count};
  return dequantized(constant({narrow, shape}, range), dtype,
                     oneIn(4) ? Shape() : parameters);
}

Bounded Generator::requantized() {
  Bounded x = earlier([](Bounded each) {
    return each.value.rank() > 0 && bitWidth(each.value.dtype()) == 8;
  });
  if (!x.value)
    x = input({oneOf({U8, I8}), {size(edge(9)), size(edge())}});
  x = dequantized(x, F32, {});
  for (int64_t count = between(0, 3); count > 0; --count) {
    Function function = oneOf({Add, Sub, Mul, Div, Maximum, Minimum});
    if (oneIn(2))
      x = apply(function, x, literal(F32));
    else if (oneIn(2))
      x = apply(function, x, weights({F32, {x.value.dim(-1)}}));
    else
      x = apply(function,
                dequantized(input({oneOf({U8, I8}), x.value.shape()}), F32, {}),
                x);
  }
  return quantized(x);
}

Bounded Generator::linear() {
  // Large enough to be cut into blocks for the cache and for the threads.
  bool isLarge = oneIn(30);
  Bounded x = numbers(2);
  if (oneIn(3) || isLarge || !isSmall(x, 2)) {
    Shape shape{size(edge(17)), oneOf({8, 3, 16, 30, 32, 64, 96, 130, 520})};
    if (isLarge)
      shape.back() = oneOf({768, 1030});
    else if (oneIn(3))
      shape.insert(shape.begin(), size(between(1, 3)));
    x = input({quantizes && !oneIn(3) ? oneOf({U8, I8}) : floatType(), shape});
  }
  if (quantizes && bitWidth(x.value.dtype()) == 8)
    x = dequantized(x, oneIn(5) ? I32 : floatType(), {});
  DType dtype = x.value.dtype();
  Dim depth = x.value.dim(-1);
  int64_t rows =
      most(product(x.value.shape())) / std::max<int64_t>(most(depth), 1);
  int64_t outputs = edge(rows > 100 || most(depth) == 0 ? 5 : 65);
  if (isLarge)
    outputs += 130;
  bool isTransposed = oneIn(2);
  Shape shape{depth, outputs}, perOutput{1, outputs};
  if (isTransposed) {
    shape = {outputs, depth};
    perOutput = {outputs, 1};
  }
  Bounded w;
  if (quantizes && depth.isConstant() && (isFloat(dtype) || dtype == I32)) {
    int64_t block = oneOf({8, 16, 32, 4});
    if (oneIn(3) && depth % block == 0) {
      Dim blocks = depth / block;
      w = isTransposed ? quantizedWeights(dtype, {outputs, blocks, block},
                                          {outputs, blocks, 1})
                       : quantizedWeights(dtype, {blocks, block, outputs},
                                          {blocks, 1, outputs});
      w = moved(w, [&](Value all) { return reshape(all, shape); });
      if (oneIn(3) && isFloat(dtype)) {
        Dim count = size(edge(9));
        x = cast(input({I8, {count, blocks, block}}), dtype);
        x = apply(Mul, x,
                  input({dtype, {count, blocks, 1}}, Range{0, 1e-4, 200}));
        x = moved(x, [&](Value all) { return reshape(all, {count, depth}); });
      }
    } else {
      w = quantizedWeights(dtype, shape, perOutput);
    }
  } else {
    if (oneIn(4))
      for (int64_t axis = x.value.rank() - 3; axis >= 0; --axis)
        shape.insert(shape.begin(), oneIn(3) ? 1 : x.value.dim(axis));
    w = weights({dtype, shape});
  }
  Bounded y = matmul(x, isTransposed ? transposed(w) : w, productError);
  if (oneIn(12) && rows < 100)
    y = matmul(y, transposed(y), productError);
  return epilogue(y, y.value.rank() - 1);
}

Bounded Generator::image() {
  Bounded x = earlier([&](Bounded each) {
    Shape shape = each.value.shape();
    return shape.size() >= 3 && shape.size() <= 5 && shape[1].isConstant() &&
           least(product(std::span(shape).subspan(1))) > 0 &&
           isSmall(each, 3) &&
           (isFloat(each.value.dtype()) ||
            (quantizes && bitWidth(each.value.dtype()) == 8));
  });
  if (!x.value || oneIn(6)) {
    Shape shape{size(oneOf({1, 1, 2})), oneOf({1, 3, 4, 6, 8, 16, 17, 32})};
    for (int64_t axes = oneOf({2, 2, 2, 2, 1, 3}), i = 0; i < axes; ++i)
      shape.push_back(size(between(1, axes == 3 ? 4 : 11), 1));
    if (oneIn(10))
      shape = {1, oneOf({16, 32}), size(between(12, 20), 1), between(12, 20)};
    x = input({quantizes && !oneIn(4) ? oneOf({U8, I8}) : floatType(), shape});
  }
  return isFloat(x.value.dtype()) ? x : dequantized(x, floatType(), {});
}

Window Generator::windowOver(Bounded x) {
  Window window;
  bool isPlain = oneIn(3);
  for (int64_t axis = 2; axis < x.value.rank(); ++axis) {
    int64_t kernel = isPlain ? 3 : oneOf({1, 1, 2, 3, 3, 5});
    int64_t dilation = isPlain ? 1 : oneOf({1, 1, 1, 2});
    int64_t reach = (kernel - 1) * dilation;
    int64_t before = isPlain ? 1 : between(0, std::min<int64_t>(reach, 2));
    int64_t after = isPlain ? 1 : between(0, std::min<int64_t>(reach, 2));
    if (oneIn(8))
      before = after = reach;
    // Then a window holds nothing but padding.
    if (oneIn(16))
      before = reach + 1;
    window.kernel.push_back(kernel);
    window.strides.push_back(isPlain ? 1 : oneOf({1, 1, 2, 3}));
    window.dilations.push_back(dilation);
    window.padBefore.emplace_back(before);
    window.padAfter.emplace_back(
        std::max(after, reach + 1 - before - least(x.value.dim(axis))));
  }
  return window;
}

Bounded Generator::convolution() {
  Bounded x = image();
  DType dtype = x.value.dtype();
  int64_t channels = x.value.dim(1).value();
  int64_t groups = oneOf<int64_t>({1, 1, 1, channels, channels, 2});
  if (channels % groups != 0)
    groups = 1;
  int64_t pixels = most(product(x.value.shape())) / channels;
  int64_t outputs =
      groups * (groups > 2 ? oneOf({1, 1, 2}) : edge(pixels > 400 ? 5 : 33));
  Window window = windowOver(x);
  Shape shape{outputs, channels / groups}, perOutput(x.value.rank(), 1);
  shape.insert(shape.end(), window.kernel.begin(), window.kernel.end());
  perOutput[0] = outputs;
  Bounded w = quantizes && !oneIn(6)
                  ? quantizedWeights(dtype, shape, perOutput)
                  : weights({dtype, shape}, Range{-0.5, 1.0 / 61, 62});
  return epilogue(conv(x, w, window, groups, productError), 1);
}

Bounded Generator::pooling() {
  Bounded x = image();
  Window window = windowOver(x);
  bool ceilMode = oneIn(4), countsPadding = oneIn(2);
  Bounded y = folded(x, oneOf({ReduceKind::Max, ReduceKind::Mean}),
                     [&](Value all, ReduceKind kind) {
                       bool isMax = kind == ReduceKind::Max;
                       return pool(all, isMax ? PoolKind::Max : PoolKind::Mean,
                                   window, ceilMode, countsPadding && !isMax);
                     });
  return quantizes && oneIn(2) ? quantized(y) : y;
}

Bounded Generator::spelledSoftmax(Bounded x, int64_t axis) {
  Bounded powers =
      apply(Exp, apply(Sub, x, reduce(x, ReduceKind::Max, {axis})));
  return apply(Div, powers, reduce(powers, ReduceKind::Sum, {axis}));
}

Bounded Generator::normalized() {
  Bounded x = oneIn(4) ? convolution() : Bounded();
  if (!x.value || !isFloat(x.value.dtype())) {
    x = floats(1);
    int64_t axis = oneIn(3) ? axisOf(x) : x.value.rank() - 1;
    return normalizedAlong(x, axis, between(0, 2));
  }
  Shape shape = x.value.shape();
  Dim groups = oneOf<Dim>({shape[1], 1, shape[1] % 2 == 0 ? 2 : shape[1]});
  Shape rows{shape[0], groups,
             shape[1] / groups * product(std::span(shape).subspan(2))};
  x = moved(x, [&](Value all) { return reshape(all, rows); });
  return moved(normalizedAlong(x, 2, 2),
               [&](Value all) { return reshape(all, shape); });
}

/// A softmax, an RMS norm or a layer norm, as `kind` is 0, 1 or 2.
Bounded Generator::normalizedAlong(Bounded x, int64_t axis, int64_t kind) {
  constexpr double epsilon = 0x1p-7;
  bool isSpelled = oneIn(2);
  std::vector<int64_t> axes(isSpelled ? x.value.rank() - axis : 1);
  std::iota(axes.begin(), axes.end(), axis);
  auto spelled = [&] {
    if (kind == 0)
      return spelledSoftmax(x, axis);
    Bounded d =
        kind == 1 ? x : apply(Sub, x, reduce(x, ReduceKind::Mean, axes));
    Bounded variance = reduce(apply(Mul, d, d), ReduceKind::Mean, axes);
    return apply(Div, d, apply(Sqrt, apply(Add, variance, epsilon)));
  };
  if (isSpelled)
    return spelled();
  return sameAs(kind == 0   ? softmax(x.value, axis)
                : kind == 1 ? rmsNorm(x.value, axis, epsilon)
                            : layerNorm(x.value, axis, epsilon),
                x, spelled);
}

Bounded Generator::attended() {
  Bounded query = floats(2);
  if (!isSmall(query, 17))
    query = input({floatType(), {size(2), size(edge(17)), edge(33)}});
  TensorType keys = query.value.type();
  for (Dim &each : std::span(keys.shape).first(keys.shape.size() - 2))
    if (oneIn(4))
      each = 1;
  keys.shape.end()[-2] = size(edge(33), 1);
  TensorType values = keys, scores = keys;
  values.shape.back() = edge(17);
  scores.shape.back() = keys.shape.end()[-2];
  scores.shape.end()[-2] = oneIn(2) ? query.value.dim(-2) : 1;
  Bounded key = weights(keys), value = weights(values);
  Bounded bias = oneIn(2) ? weights(scores) : Bounded();
  double scale = oneOf({0.25, 0.125, 1.0});
  bool hasOneSoftmax = oneIn(2);
  auto spelled = [&] {
    Bounded s = apply(Mul, matmul(query, transposed(key), productError), scale);
    if (bias.value)
      s = apply(Add, s, bias);
    auto parts = [&] { return spelledSoftmax(s, s.value.rank() - 1); };
    return matmul(hasOneSoftmax ? sameAs(softmax(s.value, -1), s, parts)
                                : parts(),
                  value, productError);
  };
  if (oneIn(2))
    return spelled();
  return sameAs(
      attention(query.value, key.value, value.value, bias.value, scale), query,
      spelled);
}

} // namespace rlx::test
