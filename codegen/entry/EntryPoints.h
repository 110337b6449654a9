// The two functions of a compiled model that runtime.h describes.

#ifndef RLX_CODEGEN_ENTRY_ENTRYPOINTS_H
#define RLX_CODEGEN_ENTRY_ENTRYPOINTS_H

#include "codegen/emitter/Kernel.h"
#include "dialect/Bodies.h"

namespace rlx {

/// Each kernel of a model and its bodies, with the stages that were made for
/// it.
using Schedule = std::vector<std::pair<KernelOp, llvm::ArrayRef<Stage>>>;

/// Each adds its function beside `model`, whose symbols go by their numbers.
void emitSizes(mlir::func::FuncOp model, const Schedule &schedule);
void emitRun(mlir::func::FuncOp model, const Schedule &schedule);

// What the two share.

mlir::func::FuncOp addEntryPoint(mlir::func::FuncOp model, llvm::StringRef name,
                                 mlir::TypeRange arguments);
size_t symbolNumber(const Dim &symbol);

/// Whether rlx_sizes checks the guard. If not, rlx_run does, where it stands.
bool isCheckedAhead(GuardOp guard, const DataSymbols &data);
Val holds(GuardOp guard, Val lhs, Val rhs);

/// Calls `visit` with the offset in the arena of each function's each slot, and
/// returns that of the scratch memory.
Val layOutSlots(Emitter &e, mlir::func::FuncOp model,
                llvm::function_ref<Val(const Dim &)> index,
                llvm::function_ref<void(mlir::func::FuncOp, Val)> visit);

} // namespace rlx

#endif // RLX_CODEGEN_ENTRY_ENTRYPOINTS_H
