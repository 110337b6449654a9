// A node's inputs and attributes, checked against the sizes that they must
// have.

#ifndef RLX_FRONTEND_ONNX_SIZES_H
#define RLX_FRONTEND_ONNX_SIZES_H

#include "builder/compose/Sizes.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {

/// The sizes in an input, which must have `count` of them.
inline Shape inputSizes(Node &node, size_t index, int64_t count) {
  if (product(node.input(index).shape()) != count)
    invalid("expected {0} element(s) in input {1}, found {2}", count, index,
            node.input(index).type().str());
  return bindSizes(node.input(index));
}

inline Value inputOfRank(Node &node, size_t index, int64_t rank) {
  if (node.input(index).rank() != rank)
    invalid("expected input {0} to have rank {1}, found {2}", index, rank,
            node.input(index).type().str());
  return node.input(index);
}

/// An input that must have `shape`, as far as that is known.
inline Value inputOfShape(Node &node, size_t index, const Shape &shape) {
  Value x = inputOfRank(node, index, std::ssize(shape));
  for (auto [found, wanted] : llvm::zip(x.shape(), shape))
    if ((found - wanted).isConstant() && found != wanted)
      invalid("expected input {0} to have the shape {1}, found {2}", index,
              str(shape), str(x.shape()));
  return reshape(x, shape);
}

/// An attribute that counts something. It is required unless it has a fallback.
inline int64_t countAttr(Node &node, const char *name, int fallback = 0) {
  int64_t count =
      fallback ? node.attr(name, fallback) : node.attr<int64_t>(name);
  if (count < 1)
    invalid("attribute '{0}' must be at least 1, found {1}", name, count);
  return count;
}

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_SIZES_H
