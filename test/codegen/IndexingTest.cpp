#include "test/codegen/Property.h"

#include <numeric>

namespace rlx::test {
namespace {

/// Random ops that move elements, mixed with some that compute. Each takes
/// and gives sizes of at least 1.
class Chain {
public:
  Chain(Property &p, Value start) : values{start}, p(p) {}

  void grow() {
    int64_t newest = std::ssize(values) - 1;
    Value x = values[p.oneIn(4) ? p.between(0, newest) : newest];
    values.push_back(step(x, p.between(0, x.rank() - 1)));
  }

  std::vector<Value> values;

private:
  Value step(Value x, int64_t axis) {
    switch (p.between(0, 9)) {
    case 0:
      return permuted(x);
    case 1:
      return reshaped(x, axis);
    case 2:
      return sliced(x, axis);
    case 3:
      return padded(x, axis);
    case 4:
      return p.oneIn(2) ? cat({x, sliced(x, axis) + 1}, axis)
                        : cat({sliced(x, axis), p.weights(x.type()), x}, axis);
    case 5:
      return select(x, axis, indices({p.edge(9)}));
    case 6: {
      Shape shape = x.shape();
      shape[axis] = p.edge(9);
      return gather(x, axis, indices(shape));
    }
    case 7:
      return expand(slice(x, axis, x.dim(axis) - 1, 1), x.shape());
    default:
      return combined(x);
    }
  }

  Value permuted(Value x) {
    std::vector<int64_t> axes(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
    for (int64_t axis = 1; axis < x.rank(); ++axis)
      std::swap(axes[axis], axes[p.between(0, axis)]);
    return permute(x, axes);
  }

  /// Merges two axes, splits one, or does both.
  Value reshaped(Value x, int64_t axis) {
    Shape shape = x.shape();
    if (axis + 1 < x.rank() && !p.oneIn(3)) {
      shape[axis] = shape[axis] * shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    }
    int64_t factor = p.oneOf({1, 2, 3, 4, 8});
    if (shape.size() < 5 && shape[axis] % factor == 0) {
      shape[axis] = shape[axis] / factor;
      shape.insert(shape.begin() + axis + p.between(0, 1), factor);
    }
    return reshape(x, shape);
  }

  Value sliced(Value x, int64_t axis) {
    int64_t step = p.oneOf({1, 1, 2, 3});
    Dim last = x.dim(axis) - 1,
        skipped = p.oneIn(3) ? 0 : last / p.between(2, 4);
    Dim count = (last - skipped) / step + 1;
    return p.oneIn(3) ? slice(x, axis, last - skipped, count, -step)
                      : slice(x, axis, skipped, count, step);
  }

  Value padded(Value x, int64_t axis) {
    using enum PadMode;
    Shape before(x.rank(), 0), after = before;
    before[axis] = p.between(0, 3);
    after[p.between(0, x.rank() - 1)] = p.between(0, 3);
    if (x.dim(axis).isConstant() && x.dim(axis) != 1 && p.oneIn(4))
      before[axis] = -1;
    PadMode mode = p.oneOf({Constant, Constant, Edge, Reflect, Wrap});
    return pad(x, before, after, mode, p.between(0, 1));
  }

  /// Some are negative, and some out of range.
  Value indices(const Shape &shape) {
    return p.weights({p.oneOf({DType::I64, DType::I32}), shape});
  }

  Value combined(Value x) {
    for (Value other : values)
      if (other != x && other.shape() == x.shape() && p.oneIn(2))
        return p.oneIn(2) ? x - other : where(x < other, x + 1, other);
    return p.oneIn(2) ? x + p.weights({x.dtype(), {x.dim(-1)}}) : relu(x) * 2;
  }

  Property &p;
};

// Rows that end one lane into a register, which LLVM loads on its own.
RLX_PROPERTY(PaddedRows, 16) {
  DType dtype = std::array{DType::F32, DType::F64, DType::I32,
                           DType::I64}[GetParam() / 4];
  for (int64_t length : {3, 5, 9, 13, 17})
    for (int64_t after : {0, 1, 2})
      expect(pad(input({dtype, {3, length - after}}, [](DType) { return 7; }),
                 {2, 0}, {0, after}));
  expect(pad(input({dtype, {9, 6}}), {2, 0}, {0, 3}));
}

RLX_PROPERTY(Indexing, 80) {
  Shape shape(between(1, 4));
  for (Dim &dim : shape)
    dim = size(&dim == &shape.back() ? edge(33) : between(1, 6), 1);
  Chain chain(*this, input({numberType(), shape}));
  for (int64_t steps = between(2, 7); steps > 0; --steps)
    chain.grow();
  for (Value value : chain.values)
    if (value == chain.values.back() || oneIn(5))
      expect(value);
}

// Whole and partial tiles, and rows short enough to interleave.
RLX_PROPERTY(Transposes, 24) {
  DType dtype = oneIn(8) ? DType::Bool : numberType();
  for (int64_t rows : {oneOf<int64_t>({2, 3, 4, 5}), edge(), int64_t{80}}) {
    Value x =
        input({dtype, {2, oneIn(2) ? rows : size(rows), size(edge() + 15)}});
    Value y = permute(x, {0, 2, 1});
    expect(y);
    expect(permute(input(y.type()), {0, 2, 1}));
    if (dtype != DType::Bool)
      expect(cat({y * weights({dtype, {y.dim(2)}}), input(y.type())}, 2));
  }
}

// Lanes that lie near each other, and vectors between the ends of a row.
RLX_PROPERTY(LongRows, 12) {
  using enum PadMode;
  Value x = input({numberType(), {2, size(between(60, 140), 1)}});
  for (int64_t step : {2, 3, 4, 5}) {
    Dim count = (x.dim(1) - 1) / step + 1;
    expect(slice(x, 1, 0, count, step));
    expect(slice(x, 1, x.dim(1) - 1, x.dim(1) / (step - 1), 1 - step));
  }
  for (PadMode mode : {Edge, Reflect, Wrap})
    expect(pad(x, {1, between(0, 20)}, {0, between(1, 20)}, mode));
}

RLX_PROPERTY(EmptyParts, 8) {
  symbolic = true;
  Dim width = edge();
  Value past = input({DType::F32, {2, size(3), width}});
  Value next = input({DType::F32, {2, size(2), width}});
  Value joined = cat({past, next * 2}, 1);
  expect(joined);
  expect(pad(permute(joined, {2, 0, 1}), {0, 0, 1}, {0, 1, 0}));
  expect(select(past, 1, input({DType::I64, {size(4)}})));
}

RLX_PROPERTY(Sources, 4) {
  Value x = input({DType::I64, {size(edge()), size(edge())}});
  expect(x + graph.arange(x.dim(1)));
  expect(graph.dims({x.dim(0) * 2, x.dim(1) + 1, 7}));
  expect(graph.full(x.type(), 5));
  expect(graph.constant(tensor({DType::F32, {edge(), 3}})));
  expect(x);
  expect(x);
}

} // namespace
} // namespace rlx::test
