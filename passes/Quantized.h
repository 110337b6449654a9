// Finds quantized tensors in their decomposed form,
// `(cast(integers) - zero) * scale`, where the last two steps may be missing.

#ifndef RLX_PASSES_QUANTIZED_H
#define RLX_PASSES_QUANTIZED_H

#include "dialect/Builder.h"
#include "passes/StridedView.h"

namespace rlx {

/// A constant, spread over the shape of some weights.
struct SpreadConstant {
  Tensor values;
  StridedView view;

  /// Empty unless `value` is a constant, seen through exact casts and views.
  static std::optional<SpreadConstant> of(mlir::Value value);

  double at(int64_t offset) const { return values.get(offset).as<double>(); }
  bool isEverywhere(double value) const;
};

/// Constant integers of 8 bits or fewer, with constant parameters.
struct QuantizedWeights {
  SpreadConstant integers, zeros, scales;

  static std::optional<QuantizedWeights> of(mlir::Value value);

  /// The middle of the integers' range.
  int center() const;
  /// An integer less that, which fits a signed type of its width.
  int centered(int64_t offset) const {
    return (static_cast<const uint8_t *>(integers.values.data())[offset] ^
            signFlip) -
           half;
  }
  /// The length of the runs along `axis` that share their parameters.
  int64_t blockSize(size_t axis) const;

  int half, signFlip;
};

/// A single number: `value` if that is set, plus `known`.
struct Parameter {
  mlir::Value value;
  double known = 0;

  /// A tensor of `rank` axes of size 1.
  mlir::Value emit(Builder &b, DType dtype, int64_t rank) const;
};

/// Bytes with one zero point and one scale.
struct QuantizedActivations {
  mlir::Value bytes;
  Parameter zero, scale;
  /// The views and max pools after the scale, which the bytes can go through.
  llvm::SmallVector<mlir::Operation *> moves;

  static std::optional<QuantizedActivations> of(mlir::Value value);

  /// The bytes in the shape of the value.
  mlir::Value emit(Builder &b) const;
  /// Moves signed bytes and their zero point up by 128.
  void makeUnsigned(Builder &b);
};

/// Unsigned bytes as signed ones that are 128 less, and the other way around.
mlir::Value flipSign(Builder &b, mlir::Value bytes);

/// A matmul or a conv whose sums can be made exactly, of its integers.
struct IntegerProduct {
  QuantizedActivations input;
  QuantizedWeights weights;
  bool isDepthwise;

  static std::optional<IntegerProduct> of(mlir::Operation *op);
};

/// The weights of an f32 matmul, if it can unpack them as it goes.
std::optional<QuantizedWeights> unpackableWeights(MatmulOp matmul);

/// Whether `op` widens weights that one of the above wants as they are.
bool widensQuantizedWeights(mlir::Operation *op);

} // namespace rlx

#endif // RLX_PASSES_QUANTIZED_H
