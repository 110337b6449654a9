#include "builder/Shapes.h"

#include "ir/DimTerms.h"
#include "ir/Fail.h"

#include <numeric>

using namespace rlx;

int64_t rlx::normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    invalid("axis {0} is out of range for rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

std::vector<int64_t> rlx::normalizeAxes(std::vector<int64_t> axes,
                                        int64_t rank) {
  std::set<int64_t> seen;
  for (int64_t &axis : axes) {
    axis = normalizeAxis(axis, rank);
    if (!seen.insert(axis).second)
      invalid("axis {0} is given twice", axis);
  }
  return axes;
}

std::vector<int64_t> rlx::axisRange(int64_t first, int64_t end) {
  std::vector<int64_t> axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape rlx::subShape(const Shape &shape, int64_t first, int64_t end) {
  if (first >= end)
    return {};
  return {shape.begin() + first, shape.begin() + end};
}

Shape rlx::join(std::initializer_list<Shape> parts) {
  Shape shape;
  for (const Shape &part : parts)
    llvm::append_range(shape, part);
  return shape;
}

/// Whether `other` is 1 whenever `size` is, as min(length, 512) is for length.
/// Then `size` is what the two broadcast to.
static bool prevails(const Dim &size, const Dim &other) {
  std::optional<std::string> name = size.symbolName();
  return name && other.substitute({{*name, 1}}) == 1;
}

Shape rlx::broadcastShapes(const Shape &a, const Shape &b) {
  const Shape &shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  for (auto [size, other] :
       llvm::zip(llvm::reverse(result), llvm::reverse(shorter))) {
    if (other == 1 || other == size || prevails(size, other))
      continue;
    if (size == 1 || prevails(other, size))
      size = other;
    else if (size.isConstant() && other.isConstant())
      invalid("the shapes {0} and {1} do not broadcast", str(a), str(b));
    else
      size = broadcast(size, other);
  }
  return result;
}

Value rlx::alignAt(Value x, int64_t axis, int64_t rank) {
  if (axis < 0 || axis > rank - x.rank())
    invalid("the shape {0} has too many axes for a result of rank {1}",
            str(x.shape()), rank);
  return reshape(
      x, join({Shape(axis, 1), x.shape(), Shape(rank - axis - x.rank(), 1)}));
}

Value rlx::stretchFor(Value x, const Shape &shape) {
  x = alignAt(x, std::ssize(shape) - x.rank(), std::ssize(shape));
  Shape target = x.shape();
  for (auto [size, wanted] : llvm::zip(target, shape))
    if (size != 1)
      size = wanted;
  return expand(x, target);
}

Window rlx::completeWindow(Window window, int64_t rank) {
  if (rank < 1)
    invalid("the input needs a batch axis, a channel axis and a spatial axis");
  auto complete = [&](const char *what, auto &list, int64_t least) {
    if (list.empty())
      list.assign(rank, least);
    if (std::ssize(list) != rank)
      invalid("expected a {0} for each of {1} spatial axes, found {2}", what,
              rank, list.size());
    for (const Dim &entry : Shape(list.begin(), list.end()))
      if (entry.isConstant() && entry.value() < least)
        invalid("a {0} must be at least {1}, found {2}", what, least,
                entry.value());
  };
  if (window.kernel.empty())
    invalid("the window has no kernel size");
  complete("kernel size", window.kernel, 1);
  complete("stride", window.strides, 1);
  complete("dilation", window.dilations, 1);
  complete("padding", window.padBefore, 0);
  complete("padding", window.padAfter, 0);
  return window;
}
