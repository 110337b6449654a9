// A model is a module with one main function, and private ones for the bodies
// of its control ops. Each has one block. The main one's arguments and results
// carry their names, and an argument may carry a default value.

#ifndef RLX_DIALECT_MODEL_H
#define RLX_DIALECT_MODEL_H

#include "dialect/Ops.h"
#include "rlx/Error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace rlx {

/// On arguments and results: a string.
constexpr llvm::StringLiteral nameAttrName = "rlx.name";
/// On arguments: an elements attribute of the argument's type.
constexpr llvm::StringLiteral defaultAttrName = "rlx.default";
/// On the module: a dictionary of strings.
constexpr llvm::StringLiteral metadataAttrName = "rlx.metadata";

/// A single-threaded context with the rlx dialect loaded.
std::unique_ptr<mlir::MLIRContext> makeContext();

/// Throws unless `module` has the form above and holds only rlx ops, and each
/// of its symbols is the size of some input's axis.
mlir::func::FuncOp modelFunction(mlir::ModuleOp module);

/// Without a name attribute these are "input_0", "output_0" and so on.
std::string inputName(mlir::func::FuncOp function, unsigned index);
std::string outputName(mlir::func::FuncOp function, unsigned index);

/// Where a run finds the value of a symbol.
struct SymbolSource {
  std::string name;
  size_t input, axis;
};

/// The model's symbols, each with the first input axis that has it as its size.
std::vector<SymbolSource> symbolSources(mlir::func::FuncOp function);

/// A name for an op that is from no known node, such as its place in a file.
/// Messages use it as they would a node's, but it is not saved.
mlir::Location standInFor(mlir::MLIRContext *context, const llvm::Twine &name);

/// The name of the node in a location. Empty if it has none, or a stand-in.
llvm::StringRef nodeNameOf(mlir::Location location);

/// The name in a location, or else "file:line:column", or else "".
std::string describe(mlir::Location location);

/// `message`, after the node or the place that it is about.
std::string placed(mlir::Location location, const std::string &message);

/// Runs `action`, and adds the place to an Error that it throws.
void blame(mlir::Location location, llvm::function_ref<void()> action);

/// Replaces each Dim in the types and attributes under `root`.
void replaceDims(mlir::Operation *root,
                 llvm::function_ref<Dim(const Dim &)> replace);

/// Runs `action`. If that fails, throws the errors that it emitted in
/// `context`, each with its place, as one Error of `kind`.
void throwOnFailure(mlir::MLIRContext &context, Error::Kind kind,
                    llvm::function_ref<mlir::LogicalResult()> action);

/// Runs `action`, and emits an Error that it throws as a diagnostic, from which
/// `throwOnFailure` recovers its kind. Code that MLIR calls wraps itself in
/// this, as nothing may throw through MLIR's frames.
mlir::LogicalResult emitOnThrow(mlir::Location location,
                                llvm::function_ref<void()> action);

} // namespace rlx

#endif // RLX_DIALECT_MODEL_H
