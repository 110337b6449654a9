#ifndef RLX_BUILDER_SHAPEFOLDER_H
#define RLX_BUILDER_SHAPEFOLDER_H

#include "builder/DimFacts.h"
#include "rlx/Graph.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace rlx {

/// Works out an importer's shape arithmetic. The importer builds that from
/// ordinary ops, like the rest; this class evaluates them over Dims when asked,
/// and in the end removes the ops that served no other purpose. No pipeline may
/// run on the graph in the meantime.
class ShapeFolder {
public:
  explicit ShapeFolder(Graph &graph);
  ~ShapeFolder();

  /// A formula of more parts gets a symbol, or is left to the run. Each layer
  /// may multiply its length.
  static constexpr size_t maxComplexity = 100;

  DimFacts &facts();
  /// `retract` takes back the facts from `mark` on, and what they have proved.
  struct Mark {
    size_t facts, values;
  };
  Mark mark() const;
  void retract(Mark mark);

  /// An i64 tensor of `shape` that holds `sizes`, which are sizes of `source`.
  Value sizesOf(Value source, const Shape &sizes, const Shape &shape);
  /// If `result` is arithmetic on `sizesOf` values, by way of one of
  /// `operands`, a single op with its elements. Otherwise `result` itself.
  /// A Dim neither wraps nor rounds, so `fits` must vouch for each that has a
  /// symbol, or the arithmetic is left to the run.
  Value fold(Value result, std::span<const Value> operands,
             llvm::function_ref<bool(const Dim &)> fits);

  /// The elements of a small tensor, if they are whole numbers that no run-time
  /// data affects. An input whose default they rely on becomes a constant.
  std::optional<Shape> dims(Value value);
  /// The same, if they rely on no default.
  std::optional<Shape> peek(Value value);
  /// As `dims`, for elements of any type that hold no symbol; or else null.
  Tensor constant(Value value);
  /// The only element of a constant op. Nothing is evaluated.
  std::optional<Scalar> literal(Value value);

  /// Has the op of `value` removed in the end, if nothing uses it.
  void discard(Value value);
  /// For a value that is about to be erased.
  void forget(Value value);

  /// Call this once the graph has its outputs. It invalidates all values. What
  /// the removed ops needed of their sizes stays, as guards.
  void finish();

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace rlx

#endif // RLX_BUILDER_SHAPEFOLDER_H
