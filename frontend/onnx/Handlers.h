// The handlers that say what each ONNX op means, in terms of the Graph builder.

#ifndef RLX_FRONTEND_ONNX_HANDLERS_H
#define RLX_FRONTEND_ONNX_HANDLERS_H

#include "builder/compose/Formulas.h"
#include "frontend/onnx/Node.h"

namespace rlx::importer {

/// The newest opset that the handlers know, of the default domain and of
/// ai.onnx.ml.
constexpr int64_t newestOpset = 27, newestMlOpset = 5;

struct Handler {
  const char *op;
  std::function<Results(Node &)> import;
};

// One table for each family of ops.
std::vector<Handler> activationHandlers();
std::vector<Handler> attentionHandlers();
std::vector<Handler> castHandlers();
std::vector<Handler> einsumHandlers();
std::vector<Handler> elementwiseHandlers();
std::vector<Handler> expertHandlers();
std::vector<Handler> groupQueryAttentionHandlers();
std::vector<Handler> indexingHandlers();
std::vector<Handler> layerHandlers();
std::vector<Handler> linearAttentionHandlers();
std::vector<Handler> lossHandlers();
std::vector<Handler> matMulNBitsHandlers();
std::vector<Handler> microsoftAttentionHandlers();
std::vector<Handler> microsoftHandlers();
std::vector<Handler> microsoftQuantizationHandlers();
std::vector<Handler> normHandlers();
std::vector<Handler> optimizerHandlers();
std::vector<Handler> poolHandlers();
std::vector<Handler> preprocessingHandlers();
std::vector<Handler> quantizationHandlers();
std::vector<Handler> randomHandlers();
std::vector<Handler> recurrentHandlers();
std::vector<Handler> reductionHandlers();
std::vector<Handler> resizeHandlers();
std::vector<Handler> retiredHandlers();
std::vector<Handler> rotaryHandlers();
std::vector<Handler> runningHandlers();
std::vector<Handler> samplingHandlers();
std::vector<Handler> scatterHandlers();
std::vector<Handler> selectionHandlers();
std::vector<Handler> shapeHandlers();
std::vector<Handler> signalHandlers();
std::vector<Handler> sourceHandlers();
std::vector<Handler> transposedWindowHandlers();

// What several families use.

/// A convolution with the node's attributes; `bias` may be null.
Value convolve(Node &node, Value x, Value weights, Value bias);
Value sliceOp(Node &node);
/// Returns `indices`. The run fails unless each is below `size`, and at least 0
/// or, with `fromEnd`, at least -size.
Value checkedIndices(Node &node, Value indices, const Dim &size,
                     bool fromEnd = true);
/// An average pool with the node's attributes.
Value averagePool(Node &node, Value x);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_HANDLERS_H
