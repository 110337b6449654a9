// Finds the node at which generated code departs from the evaluator.

#ifndef RLX_TOOLS_RLX_DEBUG_SEARCH_H
#define RLX_TOOLS_RLX_DEBUG_SEARCH_H

#include "rlx/Executable.h"
#include "tools/rlx/debug/Difference.h"
#include "tools/rlx/debug/Piece.h"

namespace rlx::cli {

struct Finding {
  enum Kind : uint8_t {
    Alone,    ///< The node is wrong on the evaluator's inputs.
    Together, ///< The nodes are, but only when they are compiled as one.
    Rounding, ///< The node carries its inputs' small errors past the tolerance.
    Trips,    ///< The loop departs, but its first trip is not seen to.
    Nowhere,  ///< Only the whole model shows the difference.
  };
  Kind kind;
  /// Their titles.
  std::vector<std::string> nodes;
  Difference difference;
};

class Search {
public:
  /// Runs the evaluator once, and keeps the result of every node.
  Search(const Graph &model, llvm::ArrayRef<Tensor> inputs,
         CompileOptions options, double tolerance);

  /// The evaluator's.
  std::vector<Tensor> outputs() const;

  /// For a model whose outputs depart.
  Finding findDeparture() const;
  /// Names the earliest of the nodes and inputs that hand a NaN on to an
  /// output.
  std::string findNan(size_t output) const;
  /// Null for an input or a weight.
  const Node *makerOf(mlir::Value value) const { return makers.lookup(value); }

private:
  using Nodes = llvm::ArrayRef<Node>;

  /// The first node that is wrong by itself, or else null.
  std::pair<const Node *, Difference> checkEachNode() const;
  bool movesOutputs(const Node &node, const Tensors &results) const;
  Finding blame(const Node &node, const Difference &difference) const;
  Finding bisect() const;
  Nodes upToFirstDeparture() const;
  bool amplifies(const Node &node, const Tensors &operands) const;

  /// The nodes on the evaluator's inputs, giving what later ones read.
  Piece cutOut(Nodes part) const;
  Tensors run(Nodes part) const;
  /// The result that is furthest from the evaluator's.
  std::pair<mlir::Value, Difference> worstOf(Nodes part,
                                             const Tensors &results) const;
  /// The evaluator's values, with `changes` in the place of some.
  Tensors changed(const Tensors &changes) const;

  const Graph &model;
  std::vector<Tensor> inputs;
  CompileOptions options;
  double tolerance;
  mlir::Block &block;
  std::vector<Node> nodes;
  llvm::DenseMap<mlir::Value, const Node *> makers;
  Tensors reference;
};

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_DEBUG_SEARCH_H
