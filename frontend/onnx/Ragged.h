// A sequence whose length only a run knows, and whose elements may differ in
// size. It is all their values in one vector, and a matrix of their shapes.

#ifndef RLX_FRONTEND_ONNX_RAGGED_H
#define RLX_FRONTEND_ONNX_RAGGED_H

#include "frontend/onnx/Node.h"
#include "frontend/onnx/Scope.h"

namespace rlx::importer::ragged {

/// With no elements, for those of `type`.
Item empty(Node &node, const TensorType &type);
/// Any sequence as a ragged one, unless it is an empty list or mixes ranks.
std::optional<Item> from(Node &node, const Item &sequence);
/// `x`, cut along `axis` into parts of the given lengths.
Item split(Node &node, Value x, int64_t axis, Value lengths);

Dim length(const Item &sequence);
Value element(Node &node, const Item &sequence, const Dim &place);
/// Puts `added` in the place of `removed` elements.
Item splice(Node &node, const Item &sequence, const Dim &place, int64_t removed,
            const Values &added);
/// These fail the run unless the elements agree where they must.
Value stack(Node &node, const Item &sequence);
Value concat(Node &node, const Item &sequence, int64_t axis);

/// Forgets the sizes of `sequence` that `other` does not share. Returns whether
/// there were any.
bool generalize(Item &sequence, const Item &other);

} // namespace rlx::importer::ragged

#endif // RLX_FRONTEND_ONNX_RAGGED_H
