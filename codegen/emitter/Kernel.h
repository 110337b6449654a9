// What a generator works with: the kernel that it is to emit, and the points of
// its loops.

#ifndef RLX_CODEGEN_EMITTER_KERNEL_H
#define RLX_CODEGEN_EMITTER_KERNEL_H

#include "codegen/emitter/Formula.h"
#include "codegen/emitter/Memory.h"
#include "target/Target.h"

namespace rlx {

/// One generated function, and how to launch it.
struct Stage {
  mlir::func::FuncOp function;
  Dim tasks, grain;
  /// The bytes of scratch memory for each thread.
  Dim scratch;
};

/// Values for a formula's variables.
class Bindings {
public:
  Bindings with(const Dim &variable, const Dim &value) const;
  Bindings with(const Nest &variables, llvm::ArrayRef<Dim> values) const;
  /// `variable` runs across the lanes.
  Bindings with(const Dim &variable, const Lanes &lanes) const;

  std::map<std::string, Dim> values;
  /// How many lanes are in use, if any variable runs across them.
  std::optional<Dim> count;
};

/// The code for one task of a stage.
class Task {
public:
  Task(Emitter &emitter, const Formula &formula)
      : e(emitter), formula(formula) {}

  Val value(const Element *element, const Bindings &at, Val anchored = {});
  /// Runs `store`, given the anchor's result at that point.
  void finish(const Element *store, const Bindings &at, Val anchored = {});
  /// The four bytes from `element` on along `variable`, as one i32. Null unless
  /// they lie together in memory.
  Val word(const Element *element, const Bindings &at, const Dim &variable);
  Buffer bufferOf(const Element *access) const;

  /// Runs `body` at each point of `nest`.
  void loops(const Nest &nest, const Bindings &outer, Vals &carried,
             llvm::function_ref<void(const Bindings &)> body);

  /// Tasks that differ only in the last entry of their index are a group. Runs
  /// `fill` unless this thread's last task was of the same group, and so left
  /// in the scratch memory what `fill` would put there.
  void onNewGroup(llvm::function_ref<void()> fill);

  Emitter &e;
  /// Which task this is, with one entry for each of the stage's counts.
  Shape index;
  /// This thread's scratch memory.
  Val scratch;
  Vals tensors;

private:
  friend class Kernel;
  const Formula &formula;
  /// Holds if this thread's last task was of the same group.
  Bound continuesGroup;
};

/// The shape of a stage's work.
struct Work {
  /// The tasks are the points of a grid with these counts, one at least.
  Shape counts;
  /// Roughly how many vector operations one task takes.
  Dim cost;
  Dim scratchBytes;
};

class Kernel {
public:
  /// The functions will be added to `module`, with names that start with
  /// `name`.
  Kernel(KernelOp op, llvm::ArrayRef<Place> places, const Target &target,
         mlir::ModuleOp module, std::string name);

  /// Emits a stage. Stages run in order, and tasks in any order on any thread.
  void addStage(const Work &work, llvm::function_ref<void(Task &)> body);

  /// The width of `panels`. Throws unless that is a few whole vectors.
  int64_t widthOf(mlir::Value panels) const;

  /// Whether so much memory may be too much to have stayed in L2.
  bool outgrowsCache(const Dim &bytes) const {
    return !(target.l2Bytes / 2 - bytes).isNonNegative();
  }

  KernelOp op;
  const Target &target;
  Formula formula;
  /// The lanes of a vector.
  int64_t width;
  std::vector<Stage> stages;

private:
  std::vector<size_t> symbols;
  mlir::ModuleOp module;
  std::string name;
};

/// Whether `count` is 1, and whether it is more, each as 0 or 1. Multiplied
/// into their counts of tasks, they choose between two stages.
std::pair<Dim, Dim> oneOrSeveral(const Dim &count);

/// In generated code, the model's symbols go by their numbers, so that no name
/// of the user's can clash with a loop's.
Dim numberedSymbol(size_t number);
void bindSymbols(Val array, llvm::ArrayRef<size_t> numbers);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_KERNEL_H
