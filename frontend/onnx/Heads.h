// What the attention ops share.

#ifndef RLX_FRONTEND_ONNX_HEADS_H
#define RLX_FRONTEND_ONNX_HEADS_H

#include "frontend/onnx/Sizes.h"

namespace rlx::importer {

/// [batch, length, heads * size] as [batch, heads, length, size].
inline Value splitHeads(Value x, const Dim &heads) {
  if (x.rank() != 3 ||
      (x.dim(2).isConstant() && heads.isConstant() && x.dim(2) % heads != 0))
    invalid("expected [batch, length, {0} heads * size], found {1}",
            heads.str(), str(x.shape()));
  return moveAxis(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), 2,
                  1);
}

inline Value mergeHeads(Value x) { return mergeFrom(moveAxis(x, 1, 2), 2); }

/// Splits axis 1 into the `groups` that share a head of the keys. One of size 1
/// stays that on both new axes.
inline Value groupHeads(Value x, const Dim &groups) {
  Shape split = x.dim(1) == 1 ? Shape{1, 1} : Shape{groups, x.dim(1) / groups};
  return reshape(x,
                 join({{x.dim(0)}, split, subShape(x.shape(), 2, x.rank())}));
}

/// Turns pairs of the first features of `heads` by angles, whose cosines and
/// sines are [batch, length, pairs].
Value rotate(Node &node, Value heads, Value cosines, Value sines,
             bool interleaved);

/// `cache` with `news` at these positions of axis 2. It can be done in place.
Value writeRows(Value cache, Value positions, Value news);

/// Attention over [batch, heads, length, size], and the bias on its scores.
class Attention {
public:
  /// A scale of 0 stands for 1 / sqrt(size).
  Attention(Node &node, Value query, Value key, Value value, double scale);

  /// `term` broadcasts to [batch, heads, queries, keys].
  void addBias(Value term);
  /// Adds `penalty` where `allowed` is false.
  void mask(Value allowed, double penalty = -HUGE_VAL);
  /// Lets each query see the `past` keys, and the others up to its own.
  void maskFuture(const Dim &past, double penalty = -HUGE_VAL);
  /// The number of each key, along the last axis.
  Value keyPositions() const { return countUp(node, key.dim(2)); }
  /// The number of each query, along the axis before that.
  Value queryPositions() const { return countUp(node, query.dim(2), 1); }

  /// The whole, as one op that stores no scores. With `zeroNan`, a query whose
  /// keys are all hidden gives zeros.
  Value fused(bool zeroNan = false);

  // Only `fused` heeds these.
  /// Lets each query see the keys from `first` up to `end`, which stretch to
  /// [batch, 1, queries, 1].
  void limit(Value first, Value end);
  /// The same, for what `maskFuture` allows.
  void limitToPast(const Dim &past);
  /// As in rlx.span_attention. The sinks are [1, heads, 1, 1], or null.
  double cap = 0;
  Value sinks;

  // Its steps, for a node that changes or returns the scores.
  Value scores() const;
  Value biased(Value scores) const { return bias ? scores + bias : scores; }
  Value weigh(Value weights) const;

private:
  Value grouped(Value x) const { return x ? groupHeads(x, key.dim(1)) : x; }
  Value ungrouped(Value x) const;

  Node &node;
  DType dtype;
  Value query, key, value, bias, spans;
  double scale;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_HEADS_H
