#include "builder/Serial.h"
#include "test/codegen/Property.h"

#include "llvm/Support/MathExtras.h"

namespace rlx::test {
namespace {

using enum DType;
using enum ReduceKind;

Shape randomShape(Property &p) {
  Shape shape(p.between(1, 3));
  for (Dim &size : shape)
    size = p.size(p.edge(shape.size() == 3 ? 9 : 65));
  return shape;
}

RLX_PROPERTY(Cumulative, 16) {
  ReduceKind kind = oneOf({Sum, Prod, Max, Min});
  DType dtype = kind == Prod ? oneOf({F64, I32, U8}) : numberType();
  Value x = input({dtype, randomShape(*this)}, sprinkled(NAN, 100));
  Value y = cumulative(x, kind, between(0, x.rank() - 1));
  expect(oneIn(2) ? y : y + x);
}

RLX_PROPERTY(ArgSort, 24) {
  Value x = input({numberType(), randomShape(*this)},
                  sprinkled(oneOf({NAN, INFINITY, -0.0F}), 10));
  int64_t axis = between(0, x.rank() - 1);
  Value order = argSort(x, axis, oneIn(2));
  expect(oneIn(2) ? order : order * 2);
}

// Long enough for the list to be cut back often, and for several digits.
RLX_PROPERTY(Selection, 28) {
  DType dtype = std::array{F32, F64, I64, U64, U32, I8, Bool}[GetParam() / 4];
  int64_t spread = oneOf({3, 100, 1 << 30}), rising = oneOf({0, 0, 1});
  Source scattered = [=, this, next = 0](DType) mutable -> Scalar {
    if (dtype == Bool || dtype == I8 || (isFloat(dtype) && oneIn(50)))
      return sprinkled(oneOf({NAN, -INFINITY, -0.0F}), 1)(dtype);
    int64_t value = between(-spread, spread) + rising * next++;
    if (isFloat(dtype))
      return double(value) / 8;
    return dtype == I64
               ? Scalar(value)
               : Scalar(uint64_t(value) & llvm::maxUIntN(bitWidth(dtype)));
  };
  Value x = input({dtype, {2, size(oneOf({70, 1000, 3001}))}}, scattered);
  for (int64_t most : {0, 1, 7, 40, 2000})
    expect(argSort(x, 1, oneIn(2), min(x.dim(1), most)));
  expect(argSort(permute(x, {1, 0}), 0, oneIn(2), min(x.dim(1), 5)));
}

RLX_PROPERTY(Suppress, 16) {
  Dim batch = size(between(1, 2)), count = size(oneOf({5, 33, 300}));
  int64_t field = oneOf({2, 12, 99});
  Value lows = input({F32, {batch, count, 2}},
                     [=, this](DType) { return between(0, field); });
  Value sides = input(lows.type(), [this](DType) {
    return oneIn(99) ? NAN : double(between(0, 9));
  });
  Value boxes = cat({lows, lows + sides}, 2);
  Value scores = input({F32, {batch, size(3), count}}, sprinkled(NAN, 4));
  Value overlap = graph.full({F32, {1}}, oneOf({0.0, 0.25, 0.5}));
  for (int64_t most : {0, 3, 1000})
    expect(suppress(scores, boxes, overlap, min(count, most)));
}

RLX_PROPERTY(Scatter, 32) {
  Value x = input({oneOf({F32, F64, I64, U8}), randomShape(*this)});
  int64_t axis = between(0, x.rank() - 1);
  Shape shape = x.shape();
  for (Dim &size : shape)
    size = oneIn(3) ? size / 2 : size;
  shape[axis] = size(edge(17));
  // Some repeat, and some are out of range.
  Shape distinct = shape;
  if (oneIn(2))
    distinct.back() = 1;
  Value indices = input({oneOf({I64, I32, U8}), distinct}, [this](DType dtype) {
    return between(dtype == U8 ? 0 : -12, 12);
  });
  indices = expand(indices, shape);
  auto update = oneOf<std::optional<ReduceKind>>({{}, {}, Sum, Prod, Max, Min});
  Value y = scatter(x, axis, indices, input({x.dtype(), shape}), update);
  expect(oneIn(2) ? y : y + 1);
}

RLX_PROPERTY(Bitcast, 4) {
  for (auto [a, b] : {std::pair{F32, I32},
                      {F64, U64},
                      {F16, I16},
                      {BF16, F16},
                      {F8E4M3FN, U8},
                      {F4E2M1, I4}}) {
    expect(bitcast(input({a, {size(edge())}}), b), {});
    expect(bitcast(input({b, {size(edge())}}), a), {});
  }
}

// Every code, and every tie between two codes with the floats on both sides.
RLX_PROPERTY(SmallFloats, 6) {
  DType dtype = std::array{F8E4M3FN,   F8E4M3FNUZ, F8E5M2,
                           F8E5M2FNUZ, F8E8M0,     F4E2M1}[GetParam()];
  DType bits = dtype == F4E2M1 ? U4 : U8;
  Value codes = input({bits, {256}}, [next = 0U](DType type) mutable {
    return next++ % (1U << bitWidth(type));
  });
  expect(cast(bitcast(codes, dtype), F32), {});
  Value x = input({F32, {3 << 13}}, [next = 0U](DType) mutable {
    ++next;
    return std::bit_cast<float>((next / 3 << 19) + next % 3 - 1);
  });
  expect(cast(x, dtype), {});
  expect(cast(cast(x, F64) * (1 + 0x1p-40), dtype), {});
}

} // namespace
} // namespace rlx::test
