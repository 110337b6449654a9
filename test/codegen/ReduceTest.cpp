#include "test/codegen/Property.h"

namespace rlx::test {
namespace {

Shape randomShape(Property &p) {
  Shape shape(p.between(1, 4));
  int64_t room = 4000;
  for (Dim &size : shape) {
    int64_t count = shape.size() == 1 && p.oneIn(2) ? 1000 : p.edge(room);
    room /= count;
    size = p.size(count);
  }
  return shape;
}

RLX_PROPERTY(Reduce, 48) {
  using enum ReduceKind;
  ReduceKind kind = oneOf({Sum, Mean, Prod, Max, Min});
  Source source = sprinkled(oneOf({NAN, INFINITY, -INFINITY}), 200);
  // A long product of other numbers would overflow in some orders only.
  if (kind == Prod)
    source = [this](DType dtype) -> Scalar {
      return oneIn(300)                                      ? 2
             : kindOf(dtype) == ScalarKind::UInt || oneIn(2) ? 1
                                                             : -1;
    };
  Value x = input({numberType(), randomShape(*this)}, source);
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (oneIn(2) || (axes.empty() && axis == x.rank() - 1))
      axes.push_back(axis);
  Value y = reduce(oneIn(3) ? x * x : x, kind, axes);
  expect(oneIn(2) ? y : oneIn(2) ? y + 1 : x - y);
}

RLX_PROPERTY(Softmax, 24) {
  Scalar special = oneOf({-INFINITY, -INFINITY, INFINITY, NAN, 3e4F, -3e4F});
  Value x = input({floatType(), randomShape(*this)}, sprinkled(special, 20));
  int64_t axis = oneIn(2) ? -1 : between(0, x.rank() - 1);
  Value y = softmax(oneIn(2) ? x * 2 : x, axis);
  expect(oneIn(3) ? y * 3 : y);
}

RLX_PROPERTY(Norm, 32) {
  Value x = input({floatType(), randomShape(*this)}, sprinkled(NAN, 1000));
  int64_t axis = oneIn(2) ? x.rank() - 1 : between(0, x.rank() - 1);
  if (oneIn(2))
    x = x + input(x.type());
  if (oneIn(4))
    expect(x);
  Value y = epilogue((oneIn(2) ? layerNorm : rmsNorm)(x, axis, 1e-5), axis);
  expect(y, {roundingOf(y.dtype()), 4 * roundingOf(y.dtype())});
}

// The mean of the squares less the square of the mean would cancel here.
RLX_PROPERTY(LayerNormFarFromZero, 4) {
  Value x = input({DType::F32, {3, 65}}) + 1000;
  expect(layerNorm(x, 1, 1e-5), {0, 1e-3});
}

} // namespace
} // namespace rlx::test
