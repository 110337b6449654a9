// The dialect's lookups give zero for an index out of range. To ONNX that is an
// error, which guards report.

#include "builder/KnownElements.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

/// No axis is longer. An index past this is reported as this.
constexpr int64_t farthest = (int64_t{1} << 48) - 1;

/// The lowest and the highest index, or what stands for them where that makes
/// no difference: 0 if none is negative, and -1 if all are.
using Range = std::pair<Dim, Dim>;

std::optional<Range> knownRange(Node &node, Value indices) {
  Range range{0, -1};
  if (Tensor values = fixedElements(indices)) {
    int64_t low = 0, high = -1;
    for (int64_t i = 0; i < values.size(); ++i) {
      int64_t index =
          std::clamp(values.get(i).as<int64_t>(), -farthest, farthest);
      low = std::min(low, index);
      high = std::max(high, index);
    }
    return Range{low, high};
  }
  std::optional<Shape> elements = node.folder.peek(indices);
  if (!elements || elements->size() > 1)
    return std::nullopt;
  return elements->empty() ? range
                           : Range{elements->front(), elements->front()};
}

Range rangeOf(Value indices) {
  auto extreme = [&](ReduceKind kind) {
    return reduce(cast(mergeFrom(indices, 0), DType::I64), kind, {0});
  };
  Shape reach =
      bindSizes(cat({-clamp(extreme(ReduceKind::Min), -farthest, 0),
                     clamp(extreme(ReduceKind::Max), -1, farthest) + 1},
                    0));
  return {-reach[0], reach[1] - 1};
}

} // namespace

Value checkedIndices(Node &node, Value indices, const Dim &size, bool fromEnd) {
  if (!isInteger(indices.dtype()))
    return indices;
  std::optional<Range> known = knownRange(node, indices);
  auto [low, high] = known ? *known : rangeOf(indices);
  auto check = [&](const Dim &index, const Dim &room) {
    require(node.graph, {Relation::AtLeast,
                         room,
                         0,
                         "an index is out of range for the size of its axis",
                         {index},
                         {size}});
  };
  check(high, size - 1 - high);
  check(low, fromEnd ? size + low : low);
  return indices;
}

} // namespace rlx::importer
