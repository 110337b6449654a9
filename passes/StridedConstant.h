#ifndef RLX_PASSES_STRIDEDCONSTANT_H
#define RLX_PASSES_STRIDEDCONSTANT_H

#include "builder/Constants.h"
#include "passes/StridedView.h"

namespace rlx {

/// The elements of a constant, read where they are stored.
struct StridedConstant {
  /// Of the source's type, which an exact cast does not change.
  Tensor values;
  StridedView view;

  /// Empty unless `value` comes from an rlx.constant, or with Spreading from an
  /// rlx.full, and strides can describe it.
  static std::optional<StridedConstant>
  of(mlir::Value value, Through through = Through::Rearranging);
  /// One f64 all over `shape`. Empty if that is symbolic or has no elements.
  static std::optional<StridedConstant> uniform(double value,
                                                const Shape &shape);

  double at(int64_t offset) const { return values.get(offset).as<double>(); }
  bool isEverywhere(double value) const;
};

/// Whether `op` is a constant or a pack of one, whose result is known at
/// compile time and is stored with the model.
bool isWeights(mlir::Operation *op);

/// Equal for two weights, or two views of constants, if the same ops made them
/// of the same data. Empty for any other value.
using Recipe = std::vector<const void *>;
Recipe recipeOf(mlir::Value value);

} // namespace rlx

#endif // RLX_PASSES_STRIDEDCONSTANT_H
