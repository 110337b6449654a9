// Products of bytes, of bf16 and of blocks of narrow weights.

#include "builder/Attention.h"
#include "builder/Quantize.h"
#include "test/codegen/Property.h"

namespace rlx::test {
namespace {

using enum DType;
using enum Function;

struct Narrow : Property {
  Narrow() {
    options.level = oneOf({0U, 2U, 2U, 2U, 2U, 3U});
    options.cpu = oneOf({"", "", "znver3", "znver5", "nehalem", "x86-64"});
  }

  /// Integers within `limit` of the middle of their range, half of them at the
  /// ends.
  Source extremes(int64_t limit = 128) {
    return [=, this](DType dtype) -> Scalar {
      int64_t half = int64_t{1} << (bitWidth(dtype) - 1);
      int64_t low = -std::min(limit, half), high = std::min(limit, half - 1);
      return (kindOf(dtype) == ScalarKind::Int ? 0 : half) +
             (oneIn(2) ? between(low, high) : oneOf({low, high}));
    };
  }

  Value constant(const TensorType &type, const Source &source) {
    return graph.constant(tensor(type, source));
  }

  Value zeroPoint(DType dtype, const Shape &shape) {
    return constant({dtype, shape}, extremes(oneOf({0, 0, 128})));
  }

  /// Near `size`, and no power of two.
  Value scale(const Shape &shape, double size) {
    return constant({F32, shape}, [&](DType) {
      return size * static_cast<double>(between(700, 1400)) / 997;
    });
  }

  /// Bytes less their zero point, which may be known only at run time.
  Value activations(const Shape &shape, DType as) {
    DType dtype = oneOf({U8, I8});
    Value zero = oneIn(4)   ? input({dtype, {}}, extremes())
                 : oneIn(2) ? zeroPoint(dtype, {})
                            : constant({dtype, {}}, [](DType of) {
                                return of == U8 ? 0 : -128;
                              });
    return cast(input({dtype, shape}, extremes()), as) - cast(zero, as);
  }

  /// The limits lie on both sides of what keeps two and four products short.
  Value weightsOf(const Shape &shape, const Shape &perOutput, DType as) {
    DType dtype = oneOf({I8, I8, I8, U8, I4});
    Source source = extremes(oneOf({32, 33, 64, 65, 128}));
    return cast(constant({dtype, shape}, source), as) -
           cast(zeroPoint(dtype, oneIn(2) ? perOutput : Shape()), as);
  }

  /// A matmul or a conv in `as`. In f32 its size is about 1.
  Value product(DType as) {
    auto scaled = [&](Value x, const Shape &shape) {
      return as == I32 ? x : x * scale(oneIn(2) ? shape : Shape(), 0.004);
    };
    int64_t outputs = edge(33);
    if (oneIn(2)) {
      int64_t depth = oneOf({1, 3, 4, 8, 12, 30, 64, 104});
      Value x = scaled(
          activations({size(between(1, 2)), size(edge(17)), depth}, as), {});
      bool transposed = oneIn(2);
      Shape shape{depth, outputs}, perOutput{1, outputs};
      if (transposed)
        shape = {outputs, depth}, perOutput = {outputs, 1};
      Value w = scaled(weightsOf(shape, perOutput, as), perOutput);
      return matmul(x, transposed ? permute(w, {1, 0}) : w);
    }
    int64_t channels = oneOf({1, 1, 3, 4, 6, 8, 12, 16});
    int64_t groups = channels == 1 ? edge(17) : oneOf({1, 1, 2});
    if (groups > 1)
      outputs = groups * (channels == 1 ? between(1, 2) : edge(9));
    Window window{.kernel = {oneOf({1, 3}), oneOf({1, 3, 5})},
                  .strides = {between(1, 2), between(1, 2)},
                  .dilations = {1, oneOf({1, 1, 2})},
                  .padBefore = {between(0, 1), between(0, 2)},
                  .padAfter = {between(0, 1), between(0, 2)}};
    Shape image{size(between(1, 2), 1), size(between(3, 6), 3), between(9, 12),
                groups * channels};
    Value x = oneIn(3)
                  ? activations({image[0], image[3], image[1], image[2]}, as)
                  : permute(activations(image, as), {0, 3, 1, 2});
    Shape perOutput{outputs, 1, 1, 1};
    Value w = weightsOf({outputs, channels, window.kernel[0], window.kernel[1]},
                        perOutput, as);
    return conv(scaled(x, {}), scaled(w, perOutput), {}, window, groups);
  }

  struct Quantized {
    Value bytes, restored;
  };

  Quantized quantize(Value x) {
    DType dtype = oneOf({U8, I8});
    Value step = scale({}, 0.02), zero = cast(zeroPoint(dtype, {}), F32);
    Value bytes = cast(apply(Round, x / step) + zero, dtype);
    return {bytes, (cast(bytes, F32) - zero) * step};
  }

  void expectWithinOneStep(Value bytes) { expect(cast(bytes, F32), {0, 1.5}); }
};

RLX_PROPERTY_OF(Narrow, IntegerSums, 120) { expect(product(I32)); }

RLX_PROPERTY_OF(Narrow, Requantized, 60) {
  Value y = oneIn(2) ? product(F32) : cast(product(I32), F32) * scale({}, 2e-5);
  if (oneIn(2))
    y = y + constant({F32, {y.dim(-1).isConstant() ? y.dim(-1) : 1}}, {});
  if (oneIn(3))
    y = y + activations(y.shape(), F32) * scale({}, 0.01);
  if (oneIn(3))
    y = clamp(y, 0, 2);
  expectWithinOneStep(quantize(y).bytes);
}

RLX_PROPERTY_OF(Narrow, QuantizedPools, 16) {
  Value x = activations({1, edge(25), size(between(3, 9), 3), 7}, F32) *
            scale({}, oneOf({0.02, -0.02}));
  Window window{.kernel = {3, 3}, .padBefore = {1, 0}, .padAfter = {0, 1}};
  for (PoolKind kind : {PoolKind::Max, PoolKind::Mean})
    expectWithinOneStep(quantize(pool(x, kind, window)).bytes);
}

// A max of no elements is -inf, which no byte stands for.
RLX_PROPERTY_OF(Narrow, PoolsOverPaddingAlone, 6) {
  Value x = activations({1, 3, 2, 2}, F32) * scale({}, 0.002);
  Window window = GetParam() % 2 ? Window{.kernel = {1, 2}, .padBefore = {0, 2}}
                                 : Window{.kernel = {2, 1},
                                          .dilations = {3, 1},
                                          .padBefore = {1, 0},
                                          .padAfter = {1, 0}};
  Value steps = apply(Round, pool(x, PoolKind::Max, window) / 0.02);
  expectWithinOneStep(cast(steps + 128, U8));
}

RLX_PROPERTY_OF(Narrow, HugeFactors, 6) {
  Value x = cast(input({U8, {64}}, extremes(2)), F32) - 127;
  Value factor = constant({F32, {64}}, [&](DType) {
    return GetParam() % 2 ? INFINITY : 1.1e7 * double(between(5, 9));
  });
  expectWithinOneStep(cast(apply(Round, x * factor) + 100, U8));
}

RLX_PROPERTY_OF(Narrow, TruncatedDepthwiseSums, 6) {
  Value x = cast(input({U8, {1, 4, 5, 5}}), F32);
  Value w = constant({F32, {4, 1, 2, 2}}, {});
  if (GetParam() % 2)
    x = x * 0.125, w = apply(Round, w);
  Value whole = cast(cast(conv(x, w, {}, {}, 4), I32), F32);
  expectWithinOneStep(cast(apply(Round, whole * 10) + 128, U8));
}

RLX_PROPERTY_OF(Narrow, RoundingToBytes, 8) {
  Value x = input({F32, {size(200)}}, [&](DType) {
    return oneIn(4) ? oneOf<double>({NAN, INFINITY, -INFINITY, 3e9, -3e9, -0.0})
                    : static_cast<double>(between(-600, 1200)) / 4;
  });
  for (DType dtype : {U8, I8, U4, I16})
    expect(cast(apply(Round, x + bitWidth(dtype)), dtype));
  expect(cast(cast(apply(Round, x), U8), F32), {});
}

RLX_PROPERTY_OF(Narrow, QuantizeAndDequantize, 24) {
  DType dtype = oneOf({U8, U8, I8, U4, I4, U16, I16});
  Shape shape{size(edge(5)), edge()};
  auto parameter = [&](DType type, const Source &source) {
    TensorType spread{type, oneIn(2) ? Shape() : Shape{shape[1]}};
    return oneIn(4)   ? Value()
           : oneIn(3) ? input(spread, source)
                      : constant(spread, source);
  };
  Value x = input({F32, shape}, [&](DType) {
    return oneIn(6) ? oneOf<double>({NAN, INFINITY, -INFINITY, 3e9, -0.0})
                    : static_cast<double>(between(-600, 1200)) / 4;
  });
  Value step = parameter(F32, [&](DType) { return oneOf({0.5, 0.3, -2.0}); });
  Value zero = parameter(dtype, extremes());
  expect(rlx::quantize(x, step, zero, dtype));
  // Bytes that only their reader's kernel holds.
  expect(dequantize(rlx::quantize(-x, step, zero, dtype), step, zero), {});
  expect(dequantize(input({dtype, shape}, extremes()), {}, zero, I32));
}

RLX_PROPERTY_OF(Narrow, BlockedWeights, 48) {
  int64_t block = oneOf({4, 8, 16, 32, 128}), blocks = between(1, 3);
  int64_t outputs = edge();
  DType dtype = oneOf({U4, U4, I4, U8, I8, U2});
  Shape perBlock{outputs, blocks, 1};
  Value w = cast(constant({dtype, {outputs, blocks, block}}, extremes()), F32);
  w = (w - cast(zeroPoint(dtype, perBlock), F32)) *
      scale(perBlock, 1.0 / (1 << bitWidth(dtype)));
  Dim rows = size(oneOf({1, 1, 2, 7, 13, 40}));
  Value x = input({F32, {rows, blocks, block}});
  if (oneIn(2))
    x = cast(input({I8, x.shape()}, extremes()), F32) *
        (input({F32, {rows, blocks, 1}}) / 128);
  Value y = matmul(reshape(x, {rows, blocks * block}),
                   permute(reshape(w, {outputs, blocks * block}), {1, 0}));
  expect(epilogue(y, 1), {1e-4, 1e-4});
}

struct Bf16 : Property {
  Bf16() {
    options.cpu = "znver5";
    options.precision = Precision::BF16;
  }
};

// The usual numbers are exact in bf16, and their sums in f32 but not in bf16.
RLX_PROPERTY_OF(Bf16, Bf16Products, 32) {
  int64_t depth = oneOf({2, 3, 8, 34, 520}), outputs = edge();
  if (depth < 100 && oneIn(2)) {
    Window window{.padBefore = {1, 1}, .padAfter = {1, 0}};
    Value x = relu(input({F32, {1, depth, size(5, 2), 6}}));
    return expect(epilogue(
        conv(x, weights({F32, {outputs, depth, 3, 3}}), {}, window), 1));
  }
  Dim batch = between(1, 2);
  Value x = oneIn(4) ? permute(input({F32, {batch, depth, size(edge(17))}}),
                               {0, 2, 1})
                     : input({F32, {batch, size(edge(17)), depth}});
  Value w = weights({F32, {oneIn(2) ? batch : 1, depth, outputs}});
  expect(epilogue(matmul(x, w), 2));
}

RLX_PROPERTY_OF(Bf16, Bf16Attention, 16) {
  Dim heads = between(1, 3), queries = size(edge(17)), keys = size(edge(), 1);
  int64_t depth = oneOf({2, 7, 16, 34});
  Value q = input({F32, {heads, queries, depth}});
  Value k = input({F32, {heads, keys, depth}});
  Value v = input({F32, {heads, keys, edge()}});
  Value bias = oneIn(2) ? input({F32, {1, queries, keys}}) : Value();
  expect(attention(q, k, v, bias, 0.25), {1e-2, 1e-2});
}

} // namespace
} // namespace rlx::test
