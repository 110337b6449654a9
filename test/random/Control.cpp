// The steps in which data decides what runs, or how large a tensor is.

#include "builder/Control.h"
#include "test/random/Generator.h"

namespace rlx::test {

using enum DType;
using enum Function;

static Bounded reshaped(Bounded x, const Shape &shape) {
  return moved(x, [&](Value all) { return reshape(all, shape); });
}

/// Merges or adds leading axes.
static Bounded withRank(Bounded x, int64_t rank) {
  Shape shape = x.value.shape();
  for (; std::ssize(shape) > rank; shape.erase(shape.begin()))
    shape[1] = shape[0] * shape[1];
  shape.insert(shape.begin(), rank - std::ssize(shape), 1);
  return reshaped(x, shape);
}

/// The elements of `x` in order, cut short or followed by zeros.
static Bounded fitted(Bounded x, const TensorType &type) {
  x = cast(x, type.dtype);
  if (x.value.shape() == type.shape)
    return x;
  Dim found = product(x.value.shape()), wanted = product(type.shape);
  return reshaped(
      moved(reshaped(x, {found}),
            [&](Value all) { return pad(all, {0}, {wanted - found}); }),
      type.shape);
}

static Values flattened(Bounded x) {
  return x.error ? Values{x.value, x.error} : Values{x.value};
}

/// The error comes out of a body with symbols of its own.
Bounded Generator::paired(std::span<const Value> values) const {
  return {values[0],
          analyses ? reshape(values[1], values[0].shape()) : Value()};
}

void Generator::learn(const Dim &size, const std::vector<int64_t> &values) {
  std::optional<std::string> name = size.symbolName();
  if (!name || symbols[0].contains(*name))
    return;
  dataSymbols.insert(*name);
  for (size_t run = 0; run < symbols.size(); ++run)
    symbols[run][*name] = values[run];
}

Value Generator::fed(DType dtype, const std::vector<int64_t> &values) {
  Value x = input({dtype, {}}).value;
  for (size_t run = 0; run < inputs.size(); ++run)
    inputs[run].back().set(0, values[run]);
  return x;
}

std::vector<int64_t> Generator::oneForEachRun(int64_t most) {
  std::vector<int64_t> values(inputs.size());
  for (int64_t &value : values)
    value = most - between(0, most);
  return values;
}

Bounded Generator::body(Bounded x) {
  size_t outer = entries.size();
  entries.push_back({x});
  for (int64_t count = between(1, 2); count > 0; --count)
    entries.push_back({step()});
  Bounded y = entries.back().value;
  entries.resize(outer);
  return y;
}

Bounded Generator::branch() {
  Bounded x = anyValue(1);
  std::vector<int64_t> taken = oneForEachRun(1);
  std::array<Shape, 2> shapes;
  auto arm = [&](bool side) {
    Bounded y = oneIn(3) ? x : body(x);
    y = oneIn(2) ? fitted(y, x.value.type())
                 : cast(withRank(y, x.value.rank()), x.value.dtype());
    shapes[side] = y.value.shape();
    return flattened(y);
  };
  Bounded y = paired(ifElse(
      fed(Bool, taken), [&] { return arm(true); }, [&] { return arm(false); }));
  for (int64_t axis = 0; axis < y.value.rank(); ++axis) {
    std::vector<int64_t> sizes(taken.size());
    for (size_t run = 0; run < taken.size(); ++run)
      sizes[run] = valuesOf(shapes[taken[run]][axis])[run];
    learn(y.value.dim(axis), sizes);
  }
  return y;
}

Bounded Generator::repetition() {
  Bounded x = anyValue(1);
  if (!isSmall(x, 9) || x.value.rank() > 4)
    return x;
  std::vector<int64_t> trips = oneForEachRun(3);
  int64_t lastTrip = oneIn(3) ? between(0, 2) : INT64_MAX - 1;
  int64_t axis = axisOf(x);
  bool grows = oneIn(4), stacks = !grows && oneIn(2);
  Values results = loop(
      fed(I64, trips), {}, flattened(x),
      [&](Value number, const Values &carried) {
        Trip trip{.proceed = lastTrip < 3 ? number < lastTrip : Value()};
        if (grows) {
          for (size_t i = 0; i < carried.size(); ++i)
            trip.carried.push_back(cat({carried[i], flattened(x)[i]}, axis));
          return trip;
        }
        Bounded y = fitted(body(paired(carried)), x.value.type());
        trip.carried = flattened(y);
        if (stacks)
          trip.stacked = flattened(oneIn(2) ? y : paired(carried));
        return trip;
      });
  for (int64_t &count : trips)
    count = std::min(count, lastTrip + 1);
  Bounded last = paired(results);
  for (int64_t each = 0; each < x.value.rank(); ++each) {
    std::vector<int64_t> sizes = valuesOf(x.value.dim(each));
    for (size_t run = 0; grows && each == axis && run < trips.size(); ++run)
      sizes[run] *= trips[run] + 1;
    learn(last.value.dim(each), sizes);
  }
  if (!stacks)
    return last;
  entries.push_back({last});
  Bounded stack = paired(std::span(results).subspan(results.size() / 2));
  learn(stack.value.dim(0), trips);
  for (int64_t each = 0; each < x.value.rank(); ++each)
    learn(stack.value.dim(each + 1), valuesOf(x.value.dim(each)));
  return stack;
}

Bounded Generator::prefix() {
  Bounded x = anyValue(1);
  int64_t axis = axisOf(x);
  std::vector<int64_t> sizes = valuesOf(x.value.dim(axis));
  for (int64_t &size : sizes)
    size -= between(0, size);
  Dim size = bindSizes(fed(I64, sizes)).front();
  learn(size, sizes);
  return moved(x, [&](Value all) { return slice(all, axis, 0, size); });
}

} // namespace rlx::test
