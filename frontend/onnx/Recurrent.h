// The loop of the ops that carry a state along a sequence.

#ifndef RLX_FRONTEND_ONNX_RECURRENT_H
#define RLX_FRONTEND_ONNX_RECURRENT_H

#include "frontend/onnx/Node.h"

namespace rlx::importer {

/// Picks the current step from a value whose first axis is time.
using Now = llvm::function_ref<Value(Value)>;
/// Updates the state, and returns the step's output.
using Step = llvm::function_ref<Value(Now, Values &state)>;

/// Runs `step` for each time, and returns the outputs in order of time.
Value recur(Node &node, const Dim &length, bool backward, Values &state,
            Step step);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_RECURRENT_H
