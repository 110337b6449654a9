// A team is some threads of one workgroup that fold a line of terms together.

#ifndef RLX_CODEGEN_GPU_TEAM_H
#define RLX_CODEGEN_GPU_TEAM_H

#include "codegen/gpu/Dispatch.h"

namespace rlx {

/// Where the work of a stage's teams lies.
struct TeamWork {
  /// Each point has a team.
  Nest lines;
  /// The terms of one line.
  Dim length;
  /// Whether those lie side by side in memory, rather than the lines. Threads
  /// that are neighbours then belong to one team.
  bool isAlong;
  /// 0 leaves the stage out.
  Dim isWanted = 1;
};

class Team {
public:
  /// Adds a stage. All threads run `body`, so it may hold barriers.
  static void forEachLine(Kernel &kernel, const TeamWork &work,
                          llvm::function_ref<void(Team &)> body);

  /// Folds `count` values over the line, and gives each member the results.
  /// `step` folds the terms at one position into its second argument.
  Vals fold(ReduceKind kind, DType dtype, size_t count,
            llvm::function_ref<void(const Dim &, Vals &)> step);
  Val fold(ReduceKind kind, DType dtype,
           llvm::function_ref<Val(const Dim &)> term);

  /// These are for stores. One member runs `body`, or all share the positions.
  void once(llvm::function_ref<void()> body);
  void forEachPosition(llvm::function_ref<void(const Dim &)> body);

  Shader &s;
  /// Its line. A team past the last repeats that, and stores nothing.
  Bindings at;

private:
  Team(Shader &s, const TeamWork &work, int64_t size);
  Dim steps() const;
  void gather(Vals &values, llvm::function_ref<Val(Val, Val)> combine);

  const TeamWork &work;
  int64_t size;
  /// Between the threads of neighbouring members.
  int64_t spacing;
  Dim member;
  Bounds isReal;
};

} // namespace rlx

#endif // RLX_CODEGEN_GPU_TEAM_H
