// The private functions that rlx.if and rlx.loop call, and the symbols that get
// their values while a model runs. Each body has one caller, so the functions
// of a model form a tree.

#ifndef RLX_DIALECT_BODIES_H
#define RLX_DIALECT_BODIES_H

#include "dialect/Ops.h"

#include "llvm/ADT/StringMap.h"

namespace rlx {

constexpr int64_t maxNesting = 32;
/// The most symbols that one op binds.
constexpr int64_t maxListedSizes = 4096;
/// The most elements in a tensor whose size depends on data. Arithmetic on such
/// counts cannot overflow.
constexpr int64_t maxBoundSize = int64_t{1} << 48;

inline bool isControl(mlir::Operation *op) {
  return mlir::isa_and_present<BindSizesOp, IfOp, LoopOp>(op);
}

// Each of the following indexes the module's functions once it meets a call.
// Whoever asks about many ops or bodies keeps the index.
using BodyIndex = mlir::SymbolTableCollection;

/// The functions that `op` calls; null for one that is missing.
llvm::SmallVector<mlir::func::FuncOp, 2> bodiesOf(mlir::Operation *op,
                                                  BodyIndex &index);
inline llvm::SmallVector<mlir::func::FuncOp, 2> bodiesOf(mlir::Operation *op) {
  BodyIndex index;
  return bodiesOf(op, index);
}

/// `model`, then the bodies under it.
std::vector<mlir::func::FuncOp> functionsOf(mlir::func::FuncOp model,
                                            BodyIndex &index);
inline std::vector<mlir::func::FuncOp> functionsOf(mlir::func::FuncOp model) {
  BodyIndex index;
  return functionsOf(model, index);
}

/// Whether `op` can fail a run.
inline bool isCheck(mlir::Operation &op) {
  return mlir::isa<GuardOp, BindSizesOp, LoopOp>(op);
}
/// Those ops, in the order that generated code numbers them.
std::vector<mlir::Operation *> checksOf(mlir::func::FuncOp model);
/// What a run reports if one of those fails; for a guard, also what it checks.
Condition conditionOf(mlir::Operation *op);

/// The symbols whose values depend on data. An rlx.if or rlx.loop binds those
/// that first appear as a size of its results or of what it carries.
class DataSymbols {
public:
  explicit DataSymbols(mlir::func::FuncOp model, BodyIndex *kept = nullptr);

  bool affect(const Dim &dim) const;
  bool affect(const Shape &shape) const;
  /// Whether `size` is a symbol that `op` gives its value.
  bool isBoundBy(mlir::Operation *op, const Dim &size) const;

  std::vector<std::string> names;

private:
  /// Null for the symbols of the inputs.
  llvm::StringMap<mlir::Operation *> binders;
};

/// The guards of `model` that the inputs' shapes decide before any kernel runs.
/// None follows a bet that only the run can check, as it might fail for want of
/// that bet.
llvm::DenseSet<mlir::Operation *> guardsAhead(mlir::func::FuncOp model,
                                              const DataSymbols &data,
                                              BodyIndex &index);

/// Gives symbols their values in `model` and its bodies. A body that cannot run
/// with them becomes one that fails the run, since it may never be called.
void pinSymbols(mlir::func::FuncOp model,
                const std::map<std::string, Dim> &values);

/// Throws unless the functions beside `model` form a tree under it, and each
/// symbol has a value wherever it is used.
void checkBodiesAndSymbols(mlir::func::FuncOp model);

} // namespace rlx

#endif // RLX_DIALECT_BODIES_H
