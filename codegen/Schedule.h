// What a planned model does when it runs, as data: which kernels it launches on
// which memory, and under what conditions. A back end generates code for the
// routines and follows the sequences, and needs no op outside of a kernel.

#ifndef RLX_CODEGEN_SCHEDULE_H
#define RLX_CODEGEN_SCHEDULE_H

#include "passes/target/MemoryPlan.h"

#include <variant>

namespace rlx {

struct Schedule {
  /// Renames the symbols of `model` and its bodies after their numbers, so that
  /// no name of a user's meets one of a generator's.
  static Schedule of(mlir::func::FuncOp model);

  /// The code that equal kernels share.
  struct Routine {
    KernelOp kernel;
    /// Of its operands, then of its result.
    std::vector<Place> places;
    std::string name;
    /// Those that it uses, by their numbers.
    std::map<int64_t, std::string> symbols;
    /// It has these in place of symbols that depend on data, so that kernels
    /// which differ only in those can share it.
    Shape parameters;
  };

  /// A tensor in memory. Its place counts within its own sequence.
  struct Stored {
    Place place;
    TensorType type;
  };

  /// Symbols that take new values, all at once.
  struct Move {
    Dim size, symbol;
  };
  using Moves = std::vector<Move>;

  // The steps. A launch's `number` counts kernels from 0. Any other is the
  // status with which that step fails a run, counted from 1.

  struct Launch {
    int64_t number;
    size_t routine;
    /// The operands, then the result.
    std::vector<Stored> tensors;
    /// The values of the routine's parameters.
    Shape arguments;
  };

  struct Check {
    int64_t number;
    Relation relation;
    Dim lhs, rhs;
  };

  struct BindSizes {
    int64_t number;
    Stored values;
    Shape symbols;
    /// Whether it only asks for the values here, and is among `stepsLast` too.
    bool isLate = false;
  };

  /// A run of another sequence, and the sizes that come out of it.
  struct Call {
    size_t sequence;
    Moves after;
  };

  struct Branch {
    Stored condition;
    std::vector<Stored> inputs;
    /// The buffer of each result.
    std::vector<int64_t> buffers;
    Call ifTrue, ifFalse;
  };

  /// The first `carried` inputs and results are carried, and each later result
  /// is a stack of what the trips gave.
  struct Repeat {
    int64_t number;
    Stored trips, condition;
    std::vector<Stored> inputs;
    /// The buffer of each result. A carried one also owns the next buffer.
    std::vector<int64_t> buffers;
    int64_t carried;
    Call body;
    /// Ahead of the first trip, and after the last.
    Moves before, after;
    /// Sizes of the stacks that the first trip sets, and the others must match.
    Moves settled;
    /// The stacks' heights: symbols that count the trips, and sizes that must
    /// equal that count.
    Shape countedHeights, fixedHeights;
    /// Whether the body may give false as its condition.
    bool mayBreak;
    /// On a GPU, it holds the trip's number and then that condition.
    int64_t stateSlot = 0;
  };

  using Step = std::variant<Launch, Check, BindSizes, Branch, Repeat>;

  /// The steps of the model or of one body.
  struct Sequence {
    std::vector<Step> steps;
    /// For each slot of the arena, sizes in bytes of which it needs the
    /// largest.
    std::vector<Shape> slots;
  };

  /// Whether `size` is known only once the run has begun.
  bool dependsOnData(const Dim &size) const;

  std::vector<Routine> routines;
  /// The model's comes first, and each one ahead of those that it calls.
  std::vector<Sequence> sequences;
  bool isForGpu = false;
  /// These follow the model's, once its outputs are on the host.
  std::vector<Step> stepsLast;
  /// What the inputs' shapes alone decide.
  std::vector<Check> checksAhead;
  /// The shapes of all tensors, stored or not, that depend on those alone.
  std::vector<Shape> shapesAhead;
  /// The sizes of the model's outputs, then of its inputs.
  Shape portSizes;
  /// The position of each weight in the image's table, by its place's index.
  std::map<int64_t, int64_t> weightNumbers;
  /// Those of the inputs come first, and the parameters of routines last.
  llvm::StringMap<int64_t> symbolNumbers;
  int64_t inputSymbolCount = 0;
};

} // namespace rlx

#endif // RLX_CODEGEN_SCHEDULE_H
