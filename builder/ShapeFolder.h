#ifndef RLX_BUILDER_SHAPEFOLDER_H
#define RLX_BUILDER_SHAPEFOLDER_H

#include "builder/DimFacts.h"
#include "rlx/Graph.h"

namespace rlx {

/// Works out an importer's shape arithmetic. The importer builds that from
/// ordinary ops, like the rest; this class evaluates them over Dims when asked,
/// and in the end removes the ops that served no other purpose. No pipeline may
/// run on the graph in the meantime.
class ShapeFolder {
public:
  explicit ShapeFolder(Graph &graph);
  ~ShapeFolder();

  DimFacts &facts();

  /// An i64 tensor of `shape` that holds `sizes`, which are sizes of `source`.
  Value sizesOf(Value source, const Shape &sizes, const Shape &shape);
  /// If `result` is arithmetic on `sizesOf` values, by way of one of
  /// `operands`, a single op with its elements. Otherwise `result` itself.
  Value fold(Value result, std::span<const Value> operands);

  /// The elements of a small tensor, if they are whole numbers that no run-time
  /// data affects. An input whose default they rely on becomes a constant.
  std::optional<Shape> dims(Value value);
  /// The same for elements of any type that hold no symbol; or else null.
  Tensor constant(Value value);
  /// The only element of a constant op. Nothing is evaluated.
  std::optional<Scalar> literal(Value value);

  /// Has the op of `value` removed in the end, if nothing uses it.
  void discard(Value value);
  /// For a value that is about to be erased.
  void forget(Value value);

  /// Call this once the graph has its outputs. It invalidates all values.
  void finish();

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace rlx

#endif // RLX_BUILDER_SHAPEFOLDER_H
