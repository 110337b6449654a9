#ifndef RLX_DIALECT_SAVED_CANONICAL_H
#define RLX_DIALECT_SAVED_CANONICAL_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace rlx {

/// A copy of a model with nothing left of its history, so that equal graphs
/// are written as equal bytes. Its only locations are the names of nodes, every
/// port has a name, bodies are numbered in the order of their calls, and
/// distinct weights in the order of their uses. It shares the model's context
/// and weights.
class Canonical {
public:
  struct Weight {
    std::string name;
    Tensor tensor;
  };

  /// Throws if `withWeights` is set and the model lacks some. If it is not set,
  /// the copy's resources are names without data.
  explicit Canonical(mlir::ModuleOp model, bool withWeights = true);

  mlir::ModuleOp module() const { return *copy; }
  /// Every tensor in an attribute, inline ones too.
  const std::vector<Weight> &weights() const { return tensors; }
  /// Null unless `attribute` is such a tensor.
  const Weight *weightOf(mlir::Attribute attribute) const;

private:
  void numberWeights(bool withWeights);

  /// The context's own would add suffixes to names that it has seen.
  mlir::DialectResourceBlobManager blobs;
  std::vector<Weight> tensors;
  llvm::DenseMap<mlir::Attribute, size_t> positions;
  mlir::OwningOpRef<mlir::ModuleOp> copy;
};

/// The alignment of weights in files.
constexpr size_t weightAlignment = 64;

inline llvm::StringRef bytesOf(const Tensor &tensor) {
  return {static_cast<const char *>(tensor.data()), tensor.byteSize()};
}

} // namespace rlx

#endif // RLX_DIALECT_SAVED_CANONICAL_H
