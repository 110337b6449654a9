// Trees as ONNX describes them, and their way to the tables of rlx.trees.

#ifndef RLX_FRONTEND_ONNX_ML_FOREST_H
#define RLX_FRONTEND_ONNX_ML_FOREST_H

#include "frontend/onnx/Node.h"

namespace rlx::importer {

struct TreeNode {
  /// In the order of TreeEnsemble's numbers.
  enum Mode : uint8_t { Leq, Lt, Gte, Gt, Eq, Neq, Member, Leaf };

  Mode mode = Leaf;
  bool missingIsTrue = false;
  /// What messages call it.
  int64_t id = 0;
  int64_t feature = 0;
  /// Positions among the forest's nodes.
  size_t ifTrue = 0, ifFalse = 0;
  /// A threshold, or the members of a set.
  llvm::SmallVector<double, 1> values;
  /// A leaf's targets, and what it adds to each.
  llvm::SmallVector<std::pair<int64_t, double>, 1> weights;
};

struct Forest {
  std::vector<TreeNode> nodes;
  std::vector<size_t> roots;
  int64_t targets = 1;
};

/// The fold over the trees, as [rows, targets] in the type of `x`, which is a
/// matrix of f32 or f64. A target that no leaf on the way has is 0. Throws for
/// a cycle, and for a feature or a target that is out of range.
Value scoreForest(Node &node, Value x, const Forest &forest, ReduceKind kind);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_ML_FOREST_H
