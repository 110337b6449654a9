// A kernel that is being generated, and the functions that it becomes.

#ifndef RLX_CODEGEN_EMITTER_KERNEL_H
#define RLX_CODEGEN_EMITTER_KERNEL_H

#include "codegen/Schedule.h"
#include "codegen/emitter/Site.h"
#include "target/Target.h"

namespace rlx {

/// One generated function, and how to launch it.
struct Stage {
  mlir::func::FuncOp function;
  Dim tasks, grain;
  /// The bytes of scratch memory for each thread.
  Dim scratch;
  /// It is skipped if this operand has the result's address.
  std::optional<unsigned> copiedOperand;
};

/// How a stage's work is cut into tasks.
struct Grid {
  /// The tasks are the points of a grid with these counts, one at least.
  Shape counts;
  /// Roughly how many vector operations one task takes.
  Dim cost;
  Dim scratchBytes;
};

/// The site of one task of a stage.
class Task : public Site {
public:
  using Site::Site;

  /// Gives `outer` the first entries of the index.
  Bindings at(const Nest &outer) const { return Bindings().with(outer, index); }

  /// Tasks that differ only in the last entry of their index are a group. Runs
  /// `fill` unless this thread's last task was of the same group, and so left
  /// in the scratch memory what `fill` would put there.
  void onNewGroup(llvm::function_ref<void()> fill);

  /// The rlx_stream of a run on a GPU.
  Val stream() const;

  /// Which task this is, with one entry for each of the grid's counts.
  Shape index;

private:
  friend class Kernel;
  /// Holds if this thread's last task was of the same group.
  Bound continuesGroup;
  Val args;
};

class Kernel {
public:
  /// The functions will be added to `module`, with names that start with the
  /// routine's.
  Kernel(const Schedule::Routine &routine, const Target &target,
         mlir::ModuleOp module);

  /// Emits a stage. Stages run in order, and tasks in any order on any thread.
  void addStage(const Grid &grid, llvm::function_ref<void(Task &)> body);

  /// Whether so much memory may be too much to have stayed in L2, which it
  /// shares with the kernel's other tensors.
  bool outgrowsCache(const Dim &bytes) const {
    return !(target.l2Bytes / 2 - bytes).isNonNegative();
  }

  const Schedule::Routine &routine;
  KernelOp op;
  const Target &target;
  Formula formula;
  /// The lanes of a vector.
  int64_t width;
  std::vector<Stage> stages;

private:
  mlir::ModuleOp module;
};

/// Whether `count` is 1, and whether it is more, each as 0 or 1. Multiplied
/// into their counts of tasks, they choose between two stages.
std::pair<Dim, Dim> oneOrSeveral(const Dim &count);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_KERNEL_H
