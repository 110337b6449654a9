// The forms of shape ops whose sizes, axes or steps only a run knows. Ordinary
// ops work out the result's sizes, and those are bound to symbols.

#ifndef RLX_FRONTEND_ONNX_RUNTIMESHAPES_H
#define RLX_FRONTEND_ONNX_RUNTIMESHAPES_H

#include "frontend/onnx/Handlers.h"

namespace rlx::importer::run_time {

Value reshape(Node &node);
Value slice(Node &node);
Value range(Node &node);
Value squeeze(Node &node, Value x, Value axes);
Value unsqueeze(Node &node, Value x, Value axes);
/// Applies `formula`, which keeps the axes that it reduces.
Value reduce(Node &node, Value x, Value axes,
             llvm::function_ref<Value(Value, const Ints &)> formula);
/// Pad's counts for all axes: those before, then those after.
Shape pads(Node &node);

} // namespace rlx::importer::run_time

#endif // RLX_FRONTEND_ONNX_RUNTIMESHAPES_H
