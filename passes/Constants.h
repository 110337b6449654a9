// Values that are known at compile time.

#ifndef RLX_PASSES_CONSTANTS_H
#define RLX_PASSES_CONSTANTS_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

namespace rlx {

/// Whether the result types or the attributes of `op` hold a symbol.
bool mentionsSymbols(mlir::Operation *op);

/// If `value` is an op without operands or symbols, seen through at most a few
/// reshapes and permutes, that op. Otherwise null.
mlir::Operation *constantSource(mlir::Value value);

/// The elements of a value that has a constant source.
Tensor evaluateConstant(mlir::Value value);

/// The element of an rlx.full, or of a constant that has only one.
std::optional<Scalar> uniformValue(mlir::Value value);

} // namespace rlx

#endif // RLX_PASSES_CONSTANTS_H
