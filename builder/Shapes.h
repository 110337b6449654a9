// NumPy's conventions for axes and broadcasting, which the dialect leaves out.

#ifndef RLX_BUILDER_SHAPES_H
#define RLX_BUILDER_SHAPES_H

#include "rlx/Graph.h"

namespace rlx {

/// Counts a negative axis from the end; throws if there is no such axis.
int64_t normalizeAxis(int64_t axis, int64_t rank);
/// The same for each of `axes`, in their order; throws if one repeats.
std::vector<int64_t> normalizeAxes(std::vector<int64_t> axes, int64_t rank);
/// The axes `first`, ..., `end - 1`.
std::vector<int64_t> axisRange(int64_t first, int64_t end);

/// The sizes of the axes `first`, ..., `end - 1`.
Shape subShape(const Shape &shape, int64_t first, int64_t end);
Shape join(std::initializer_list<Shape> parts);

/// Throws if the shapes cannot broadcast, whatever their symbols stand for.
Shape broadcastShapes(const Shape &a, const Shape &b);

/// Surrounds the axes of `x` with ones of size 1, up to `rank`, so that its
/// first becomes `axis`.
Value alignAt(Value x, int64_t axis, int64_t rank);
/// Makes `x` fit to be an elementwise operand for a result of `shape`: on each
/// axis it has that size or the constant 1.
Value stretchFor(Value x, const Shape &shape);

/// Fills in the lists that are empty, and throws unless all then have `rank`
/// entries that make sense.
Window completeWindow(Window window, int64_t rank);

} // namespace rlx

#endif // RLX_BUILDER_SHAPES_H
