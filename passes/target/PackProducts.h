#ifndef RLX_PASSES_TARGET_PACKPRODUCTS_H
#define RLX_PASSES_TARGET_PACKPRODUCTS_H

#include "builder/Before.h"
#include "passes/StridedConstant.h"
#include "target/Target.h"

namespace rlx {

/// Chooses the form of each matmul in a function, and packs its right operand.
class ProductPacker {
public:
  /// With `bf16`, f32 products take their operands in that type.
  ProductPacker(Target target, bool bf16)
      : target(std::move(target)), bf16(bf16) {}

  /// These give what replaces the op, or null.
  mlir::Value pack(MatmulOp matmul);
  mlir::Value pack(AttentionOp attention);

private:
  /// `lhs` and `rhs` are the operands as they are to be multiplied, and `type`
  /// is their product's.
  struct Product {
    Before &b;
    Value lhs, rhs;
    TensorType type;
  };

  Value packElements(const Product &product) const;
  Value packBytes(const Product &product);
  Value packBf16(const Product &product);
  Value packBlocks(const Product &product, MatmulOp matmul) const;
  Value panelsOfWords(Before &b, Value words) const;

  /// `value` in `dtype`, converted before its views and patches, so that the
  /// kernel that makes it stores it so.
  mlir::Value storedAs(mlir::Value value, DType dtype);

  Target target;
  bool bf16;
  llvm::DenseMap<mlir::Value, mlir::Value> converted;
  /// The panels of some weights, and their short steps, by whether the left
  /// operand's words lie together.
  std::map<std::pair<Recipe, bool>, std::pair<mlir::Value, int64_t>>
      packedWords;
};

} // namespace rlx

#endif // RLX_PASSES_TARGET_PACKPRODUCTS_H
