// The ways between sizes and values, for ops that compute one from the other.

#ifndef RLX_FRONTEND_ONNX_SIZES_H
#define RLX_FRONTEND_ONNX_SIZES_H

#include "frontend/onnx/Handlers.h"

#include "llvm/ADT/Sequence.h"

namespace rlx::importer {

/// The size that a single number truncates to.
inline Dim sizeFrom(Value number) {
  return bindSizes(cast(number, DType::I64)).front();
}

/// The sizes in an input, which must have `count` of them.
inline Shape inputSizes(Node &node, size_t index, int64_t count) {
  if (product(node.input(index).shape()) != count)
    invalid("expected {0} element(s) in input {1}, found {2}", count, index,
            node.input(index).type().str());
  return bindSizes(node.input(index));
}

/// A size as a value of rank 0.
inline Value valueOf(Node &node, const Dim &size, DType dtype = DType::I64) {
  return cast(reshape(node.graph.dims({size}), {}), dtype);
}

/// 0, 1, ..., size - 1, followed by `trailing` axes of size 1.
inline Value countUp(Node &node, const Dim &size, int64_t trailing = 0,
                     DType dtype = DType::I64) {
  return cast(alignAt(node.graph.arange(size), 0, trailing + 1), dtype);
}

/// The slice at `index` of an axis, without that axis.
inline Value at(Value x, int64_t axis, const Dim &index) {
  return dropAxes(slice(x, axis, index, 1), {normalizeAxis(axis, x.rank())});
}

/// Moves one axis, and keeps the order of the others.
inline Value moveAxis(Value x, int64_t from, int64_t to) {
  from = normalizeAxis(from, x.rank());
  Ints axes = axisRange(0, x.rank());
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + normalizeAxis(to, x.rank()), from);
  return permute(x, axes);
}

/// Whether 0 <= index < size.
inline Value isWithin(Node &node, Value index, const Dim &size) {
  return apply(Function::And, index >= 0,
               index < node.operand(size, index.dtype()));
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
