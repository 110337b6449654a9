// The steps of one op or a few.

#include "builder/Serial.h"
#include "test/random/Generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rlx::test {

using enum DType;
using enum Function;

Bounded Generator::step() {
  using G = Generator;
  if (quantizes && oneIn(2))
    return (this->*oneOf({&G::linear, &G::convolution, &G::convolution,
                          &G::pooling, &G::requantized}))();
  if (oneIn(12))
    return (this->*oneOf({&G::sorted, &G::prefix, &G::branch, &G::branch,
                          &G::repetition, &G::repetition}))();
  return (this->*oneOf({&G::unary,       &G::unary,      &G::binary,
                        &G::binary,      &G::binary,     &G::binary,
                        &G::choice,      &G::conversion, &G::view,
                        &G::view,        &G::view,       &G::view,
                        &G::joined,      &G::joined,     &G::padded,
                        &G::lookup,      &G::reduction,  &G::reduction,
                        &G::linear,      &G::linear,     &G::convolution,
                        &G::convolution, &G::pooling,    &G::normalized,
                        &G::attended,    &G::source}))();
}

Bounded Generator::source() {
  Shape shape(oneOf({1, 2, 2, 3, 3, 4, 4, 0, 5}));
  int64_t room = 1500;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    int64_t count = edge(std::min<int64_t>(room, oneOf({5, 65})));
    room /= count;
    shape[axis] = size(count);
  }
  TensorType type{numberType(), shape};
  if (oneIn(8) && isStatic(shape))
    return oneIn(2) ? constant(type, rangeOf(type.dtype))
                    : cast(exact(reshape(graph.arange(product(shape)), shape)),
                           type.dtype);
  return input(type);
}

Bounded Generator::unary() {
  Bounded x = anyValue();
  DType dtype = x.value.dtype();
  if (!isFloat(dtype))
    return apply(dtype == Bool ? Not : oneOf({Neg, Abs, Sign, Not}), x);
  if (oneIn(6))
    return apply(oneOf({Sqrt, Log, Log1p, Recip}),
                 apply(Add, apply(Abs, x), 0.5));
  // These are monotonic where they are defined, as the bound assumes.
  if (oneIn(10))
    return apply(oneOf({Sinh, ArcSinh, Tan, ArcSin, ArcCos, ArcTanh}),
                 apply(Mul, apply(Tanh, x), 0.5));
  if (oneIn(10)) {
    Bounded gate = apply(Add, apply(Erf, apply(Div, x, std::sqrt(2.0))), 1);
    return apply(Mul, apply(Mul, x, gate), 0.5);
  }
  return apply(oneOf({Neg, Abs, Sign, Exp, Erf, Sigmoid, Gelu, Sin, Cos, Tanh,
                      ArcTan, Round, Floor, Ceil, Trunc, IsNan, IsInf}),
               x);
}

Bounded Generator::binary() {
  Bounded x = anyValue();
  DType dtype = x.value.dtype();
  Function function =
      dtype == Bool ? oneOf({And, Or, Xor, Equal})
      : oneIn(2) && !isFloat(dtype)
          ? oneOf({And, Or, Xor, Rem, Fmod, LeftShift, RightShift})
          : oneOf({Add, Add, Sub, Mul, Mul, Div, Maximum, Minimum});
  if (oneIn(16) && dtype != Bool)
    return apply(Pow, x, between(1, 3));
  if (oneIn(3))
    return apply(function, x, literal(dtype));
  Bounded y = partner(x);
  return oneIn(3) ? apply(function, y, x) : apply(function, x, y);
}

Bounded Generator::choice() {
  Bounded x = numbers();
  Function function = oneOf({Greater, GreaterEqual, Lower, LowerEqual, Equal});
  Bounded mask = oneIn(2) ? apply(function, x, partner(x))
                          : apply(function, x, literal(x.value.dtype()));
  if (oneIn(4))
    return mask;
  Bounded y = partner(cast(mask, x.value.dtype()));
  return oneIn(2) ? where(mask, y, x) : where(mask, x, y);
}

Bounded Generator::conversion() {
  Bounded x = anyValue();
  if (oneIn(4) && isFloat(x.value.dtype()))
    return quantized(x);
  return cast(
      x, oneOf({F32, F32, F16, BF16, F64, I32, I64, I8, U8, I16, U32, Bool}));
}

/// Merges two axes, splits one, or adds one.
Bounded Generator::regrouped(Bounded x) {
  Shape shape = x.value.shape();
  int64_t axis = axisOf(x), factor = oneOf({2, 3, 4, 8, 1});
  if (axis > 0 && (oneIn(2) || shape.size() > 4)) {
    shape[axis - 1] = shape[axis - 1] * shape[axis];
    shape.erase(shape.begin() + axis);
  } else {
    if (shape[axis] / factor * factor != shape[axis])
      factor = 1;
    shape[axis] = shape[axis] / factor;
    shape.insert(shape.begin() + axis + between(0, 1), factor);
  }
  return moved(x, [&](Value all) { return reshape(all, shape); });
}

Bounded Generator::view() {
  Bounded x = anyValue(1);
  Shape shape = x.value.shape();
  int64_t axis = axisOf(x), kind = between(0, 6);
  if (kind < 2) {
    std::vector<int64_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    for (int64_t i = 1; i < x.value.rank(); ++i)
      std::swap(axes[i], axes[between(0, i)]);
    return moved(x, [&](Value all) { return permute(all, axes); });
  }
  if (kind < 4) {
    int64_t room = least(shape[axis]), step = oneOf({1, 1, 2, 3, -1, -2});
    int64_t skipped = between(0, std::min<int64_t>(room, 9) / 2);
    Dim count = ceilDiv(shape[axis] - skipped, std::abs(step));
    if (oneIn(2) && least(count) > 0)
      count = oneIn(2) ? 1 : between(1, least(count));
    if (least(count) == 0)
      step = std::abs(step);
    Dim first = step > 0 ? Dim(skipped) : shape[axis] - 1 - skipped;
    return moved(
        x, [&](Value all) { return slice(all, axis, first, count, step); });
  }
  if (kind < 6 || !isSmall(x, 9))
    return regrouped(x);
  if (shape[axis] != 1 && shape.size() < 5)
    shape.insert(shape.begin() + axis, 1);
  Shape stretched = shape;
  if (shape[axis] == 1)
    stretched[axis] = edge(9);
  return moved(
      x, [&](Value all) { return expand(reshape(all, shape), stretched); });
}

Bounded Generator::joined() {
  Bounded x = anyValue(1);
  if (!isSmall(x, 4))
    return x;
  int64_t axis = axisOf(x);
  std::vector<Bounded> parts{x};
  for (int64_t more = between(1, 2); more > 0; --more) {
    TensorType type = x.value.type();
    Bounded part = earlier([&](Bounded each) {
      if (each.value.rank() != type.rank())
        return false;
      type.shape[axis] = each.value.dim(axis);
      return each.value.shape() == type.shape && isSmall(each, 4);
    });
    if (!part.value || oneIn(3)) {
      type.shape[axis] = size(edge(isSmall(x, 17) ? 17 : 1));
      part = weights(type);
    }
    parts.insert(oneIn(2) ? parts.begin() : parts.end(),
                 cast(part, type.dtype));
  }
  std::vector<Value> values, errors;
  for (Bounded part : parts) {
    values.push_back(part.value);
    errors.push_back(part.error);
  }
  return {cat(values, axis), analyses ? cat(errors, axis) : Value()};
}

Bounded Generator::padded() {
  using enum PadMode;
  Bounded x = anyValue(1);
  if (!isSmall(x, 8))
    return x;
  PadMode mode = oneOf({Constant, Constant, Constant, Edge, Reflect, Wrap});
  Shape before(x.value.rank(), 0), after = before;
  for (int64_t count = between(1, 2); count > 0; --count) {
    int64_t axis = axisOf(x), room = least(x.value.dim(axis));
    int64_t low = room > 2 && mode == Constant ? -1 : 0;
    int64_t high = mode == Constant ? 2 : std::clamp<int64_t>(room - 1, 0, 3);
    before[axis] = between(low, high);
    after[axis] = between(low, high);
  }
  Scalar fill = oneIn(2) ? literal(x.value.dtype()) : 0;
  return {pad(x.value, before, after, mode, fill),
          analyses ? pad(x.error, before, after, mode) : Value()};
}

Bounded Generator::lookup() {
  Bounded x = anyValue(1);
  int64_t axis = axisOf(x), rows = most(x.value.dim(axis));
  int64_t room = isSmall(x, 9) ? 9 : 1, kind = between(0, 3);
  Shape shape = x.value.shape();
  shape[axis] = size(edge(room));
  if (kind < 2)
    shape = shape[axis].isConstant() && oneIn(3) ? Shape() : Shape{shape[axis]};
  // Some indices count from the end, and some are out of range.
  Value indices = weights({oneOf({I64, I32}), shape},
                          Range{double(-rows - 1), 1, 2 * rows + 2})
                      .value;
  if (kind < 3)
    return moved(x, [&](Value all) {
      return kind < 2 ? select(all, axis, indices) : gather(all, axis, indices);
    });
  Bounded updates = input({x.value.dtype(), shape});
  // Neither of these rounds, and the updates are exact.
  if (oneIn(3) && x.value.dtype() != Bool)
    return {scatter(x.value, axis, indices, updates.value,
                    oneOf({ReduceKind::Max, ReduceKind::Min})),
            x.error};
  return {scatter(x.value, axis, indices, updates.value),
          analyses ? scatter(x.error, axis, indices, updates.error) : Value()};
}

Bounded Generator::reduction() {
  using enum ReduceKind;
  Bounded x = numbers(1);
  ReduceKind kind = oneOf({Sum, Mean, Max, Min});
  if (oneIn(8) && kind != Mean && bitWidth(x.value.dtype()) > 16)
    return folded(x, kind, [axis = axisOf(x)](Value all, ReduceKind how) {
      return cumulative(all, how, axis);
    });
  std::set<int64_t> axes;
  for (int64_t count = oneOf({1, 1, 2, 3}); count > 0; --count)
    axes.insert(axisOf(x));
  return reduce(x, kind, {axes.begin(), axes.end()});
}

Bounded Generator::sorted() {
  Bounded x = numbers(1);
  int64_t axis = axisOf(x);
  Bounded order = dependingOnAll(argSort(x.value, axis, oneIn(2)), x, axis);
  if (oneIn(2))
    return order;
  return dependingOnAll(gather(x.value, axis, order.value), x, axis);
}

} // namespace rlx::test
