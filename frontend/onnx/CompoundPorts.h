// Between a model's inputs and outputs and the plain tensors that carry them,
// which builder/Compound.h describes.

#ifndef RLX_FRONTEND_ONNX_COMPOUNDPORTS_H
#define RLX_FRONTEND_ONNX_COMPOUNDPORTS_H

#include "builder/Growth.h"
#include "frontend/onnx/Bets.h"
#include "frontend/onnx/Scope.h"

#include <onnx/onnx_pb.h>

namespace rlx::importer {

/// A tensor of numbers is its own only part, and so is what rlx cannot carry.
std::vector<onnx::ValueInfoProto> partsOf(const onnx::ValueInfoProto &port);

/// An input, from its parts in `scope`.
Item joinParts(Graph &graph, Bets &bets, const onnx::ValueInfoProto &input,
               Scope &scope);

std::vector<Output> splitIntoParts(Graph &graph,
                                   const onnx::ValueInfoProto &output,
                                   const Item &item);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_COMPOUNDPORTS_H
