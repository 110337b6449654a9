#ifndef RLX_FRONTEND_BURN_IMPORTER_H
#define RLX_FRONTEND_BURN_IMPORTER_H

#include "rlx/Graph.h"

namespace rlx {

class JsonView;

/// By tensor id, in decimal.
using BurnWeights = std::map<std::string, Tensor>;

/// Reads a stream or a graph of Burn's operations. Inputs and outputs are named
/// by their ids. `outputs`, unless it is empty, overrides the file's own.
Graph importBurn(const JsonView &root, const BurnWeights &weights,
                 std::vector<uint64_t> outputs);

} // namespace rlx

#endif // RLX_FRONTEND_BURN_IMPORTER_H
