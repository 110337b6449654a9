// Limits on a whole model, which it can pass although its file is small.

#ifndef RLX_DIALECT_SAVED_EXTENT_H
#define RLX_DIALECT_SAVED_EXTENT_H

#include "mlir/IR/BuiltinOps.h"

namespace rlx {

/// Of brackets in IR text, and of attributes, types and locations in any form.
constexpr size_t maxTextDepth = 200;

/// What an attribute or a type comes to when its parts are written out.
struct Extent {
  /// For a part, apart from its own text or elements.
  static constexpr double bytesOfAny = 16;

  void include(const Extent &part) {
    depth = std::max(depth, part.depth);
    bytes += part.bytes;
  }
  /// Names the limit that this is past. Empty if there is none.
  std::string excess() const;

  size_t depth = 0;
  /// A double, as it can double with each level.
  double bytes = 0;
};

/// Of inputs, and of outputs. Each new one copies the list of the others.
void checkPortCount(size_t count);

/// Of branches and loop bodies.
void checkBodyCount(size_t count);

/// Throws if `module`, which need not be valid, is past one of these, or is too
/// large with its aliases and splats written out.
void checkExtent(mlir::ModuleOp module);

} // namespace rlx

#endif // RLX_DIALECT_SAVED_EXTENT_H
