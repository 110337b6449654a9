// What an rlx.dequantize tells of the tensor that a product reads.

#ifndef RLX_PASSES_QUANTIZED_H
#define RLX_PASSES_QUANTIZED_H

#include "passes/StridedConstant.h"

namespace rlx {

/// Turns casts, differences and products that spell rlx.dequantize or
/// rlx.quantize into those ops, and changes no result. It is the only code that
/// knows the spellings: a pass that may be run alone on them calls it first.
void recognizeQuantization(mlir::func::FuncOp function);

/// Constant integers of 8 bits or fewer, with constant parameters. All three
/// have the shape of the weights.
struct QuantizedWeights {
  StridedConstant integers, zeros, scales;

  static std::optional<QuantizedWeights> of(mlir::Value value);

  /// The middle of the integers' range.
  int center() const { return half - signFlip; }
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

/// Bytes with one scale, and one zero point within their range.
struct QuantizedActivations {
  DequantizeOp op;
  /// Empty if only the run tells.
  std::optional<double> scale, zero;
  /// The views and max pools after `op`, which the bytes can go through.
  llvm::SmallVector<mlir::Operation *> moves;

  static std::optional<QuantizedActivations> of(mlir::Value value);
};

/// A matmul or a conv whose integers can be summed in i32, as no parameter
/// changes along a sum.
struct IntegerProduct {
  QuantizedActivations input;
  QuantizedWeights weights;
  /// The products in one sum.
  int64_t steps;

  static std::optional<IntegerProduct> of(mlir::Operation *op);
};

/// The weights of an f32 matmul, if it can unpack them as it goes.
std::optional<QuantizedWeights> unpackableWeights(MatmulOp matmul);

/// Whether `op` dequantizes weights that one of the above wants as they are.
bool widensQuantizedWeights(mlir::Operation *op);

} // namespace rlx

#endif // RLX_PASSES_QUANTIZED_H
