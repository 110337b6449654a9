// What the dialect has no op for, and more than one importer needs.

#ifndef RLX_BUILDER_COMPOSE_COMPOSITIONS_H
#define RLX_BUILDER_COMPOSE_COMPOSITIONS_H

#include "builder/compose/Sizes.h"

namespace rlx {

/// Where each tap of each window lies on one axis, as [windows, taps].
Value tapPositions(Composer &composer, const Window &window, int64_t axis,
                   const Dim &windows, const Dim &taps);
/// Where in its plane of `x` each of a pool's `maxima` first occurs.
Value findMaxima(Composer &composer, Value x, Value maxima,
                 const Window &window);
/// Where the extreme is. A NaN counts as one, as in NumPy.
Value findExtreme(Composer &composer, Value x, ReduceKind kind, int64_t axis,
                  bool last);

/// A scatter that folds bools too.
Value scatterAnyType(Value x, int64_t axis, Value indices, Value values,
                     std::optional<ReduceKind> update);
/// These take tuples of indices, along the last axis of `indices`.
Value gatherSlices(Composer &composer, Value x, Value indices,
                   int64_t batchRank);
Value scatterSlices(Composer &composer, Value x, Value indices, Value values,
                    std::optional<ReduceKind> update);

/// A transposed conv that ignores the window's padding: all outputs that an
/// input reaches, and zeros up to a whole stride.
Value spreadByWeights(Composer &composer, Value x, Value weights,
                      const Window &window, int64_t groups);

/// What a stream of random numbers follows from, as a u64 of rank 0. It is new
/// in each run, and unless `repeats` also in each session.
Value randomKey(Composer &composer, uint64_t seed, bool repeats = false);
/// Another key for each value of `number`. Zero leaves it as it is.
Value branchKey(Value key, Value number);
/// Numbers in [0, 1) from SplitMix64, in f64 if `type` is, and else in f32.
Value uniform(Composer &composer, const TensorType &type, Value key);
/// The same, from the standard normal distribution.
Value normal(Composer &composer, const TensorType &type, Value key);

/// How to resize, in the words of ONNX's Resize. A filter may also be
/// "lanczos3".
struct Method {
  std::string filter, transform = "asymmetric";
  /// Empty before opset 11, which rounds down only when it enlarges.
  std::string rounding;
  double cubicA = 0, extrapolation = 0;
  bool antialias = false, excludeOutside = false;

  bool crops() const { return transform == "tf_crop_and_resize"; }
  /// Whether a whole-number scale only repeats each element.
  bool repeats() const {
    bool isCentered = transform != "asymmetric" &&
                      transform != "align_corners" &&
                      !transform.starts_with("tf");
    if (isCentered)
      return filter == "nearest" && rounding.starts_with("round");
    return filter == "nearest" && (rounding.empty() || rounding == "floor") &&
           transform != "align_corners" && !crops();
  }
};

/// What becomes of one axis. Values are f64 and of rank 0.
struct Stretch {
  int64_t axis;
  Dim from, to;
  /// The scale is a fraction, so that coordinates that tie do so exactly.
  Value numerator, denominator;
  /// The scale, if it is known to be a whole number.
  std::optional<int64_t> factor;
  Value roiStart, roiEnd;
  /// Whether `to` follows from the scale, and not the scale from `to`.
  bool isByScale = false;
};

Stretch stretchTo(Composer &composer, Value x, int64_t axis, const Dim &to);
Value resample(Composer &composer, Value input, const Method &method,
               std::vector<Stretch> stretches);

/// For each point, one neighbour along an axis. A null weight stands for 1.
struct Tap {
  Value index, weight;
};
using Taps = std::vector<Tap>;

Taps linearTaps(Value x);
/// Reads `pixels`, which are [axes..., C], at each combination of one tap from
/// each axis, and folds the weighted pixels into [points..., C]. A pixel
/// outside is zero.
Value sample(Composer &composer, Value pixels, const std::vector<Taps> &axes,
             Function fold = Function::Add);
/// `mode` and `padding` are in the words of ONNX's GridSample.
Value sampleGrid(Composer &composer, Value x, Value grid,
                 const std::string &mode, const std::string &padding,
                 bool alignCorners);

} // namespace rlx

#endif // RLX_BUILDER_COMPOSE_COMPOSITIONS_H
