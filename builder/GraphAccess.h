// The MLIR behind Graph and Value, for rlx's own code.

#ifndef RLX_BUILDER_GRAPHACCESS_H
#define RLX_BUILDER_GRAPHACCESS_H

#include "dialect/Builder.h"
#include "rlx/Graph.h"

#include "mlir/IR/BuiltinOps.h"

#include <mutex>

namespace rlx {
class ShapeFolder;
} // namespace rlx

namespace rlx::detail {

/// What has been put into a graph, including what was taken out again.
struct Growth : mlir::OpBuilder::Listener {
  void notifyOperationInserted(mlir::Operation *op,
                               mlir::OpBuilder::InsertPoint) override;

  uint64_t ops = 0, tensorBytes = 0;
};

/// Where the operators put their ops. That is in a model of its own, unless
/// `before` is set.
struct GraphState {
  /// For a pass, the op that it builds before. All else is then unused.
  mlir::Operation *before = nullptr;
  std::unique_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::LocationAttr location;
  /// The bodies that are being built, outermost first.
  std::vector<mlir::Block *> openBodies;
  /// For the names of new bodies and symbols.
  size_t bodyCount = 0, symbolCount = 0;
  /// The symbols that stand for data, each with the count when it was made.
  llvm::StringMap<size_t> dataSymbols;
  /// Holds while an importer is at work, which alone adds and erases bodies.
  mlir::SymbolTableCollection bodies;
  Growth growth;
  /// Null unless an importer is at work.
  ShapeFolder *folder = nullptr;
  std::mutex reading;

  /// Looked up each time, as a pipeline may replace any op.
  mlir::func::FuncOp function();
  /// That of the innermost open body, or else of the function.
  mlir::Block &block();
  /// Appends to that block, at the current location. Throws if the graph has
  /// had all the ops that it may.
  Builder builder();

  Value wrap(mlir::Value value);
  /// Throws if `value` is null or belongs to another graph.
  mlir::Value unwrap(Value value) const;
};

struct GraphAccess {
  /// The graph's model. Each graph has a context of its own.
  static mlir::ModuleOp module(const Graph &graph);

  /// Readers of a const graph take turns, as even they add to its context.
  /// Throws if its weights can no longer be read.
  static std::unique_lock<std::mutex> lock(const Graph &graph);

  /// These throw for a graph that was moved from, and for a null value.
  static GraphState &state(const Graph &graph);
  static GraphState &state(Value value);

  static Value makeValue(GraphState &graph, mlir::Value value);
  static mlir::Value handle(Value value);

  static Value value(const Operand &operand) { return operand.value; }
  static std::optional<Scalar> literal(const Operand &operand) {
    return operand.literal;
  }
};

/// Appends an op whose type follows from its first operand and `args`.
template <typename OpT, typename... Args>
Value append(Value first, Args &&...args) {
  GraphState &graph = GraphAccess::state(first);
  return graph.wrap(graph.builder().make<OpT>(graph.unwrap(first),
                                              std::forward<Args>(args)...));
}

} // namespace rlx::detail

#endif // RLX_BUILDER_GRAPHACCESS_H
