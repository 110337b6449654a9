// Where the form of a graph depends on a size or on data, the importer takes
// one value for granted, and guards it. A run that loses such a bet tells the
// true value, with which the model is imported again.

#ifndef RLX_FRONTEND_ONNX_BETS_H
#define RLX_FRONTEND_ONNX_BETS_H

#include "builder/Control.h"
#include "frontend/onnx/Outcomes.h"

namespace rlx::importer {

/// Asks the innermost loop to build its next trip apart from the others.
struct TripsDiffer {
  std::string reason;
};

class Bets {
public:
  Bets(Graph &graph, ShapeFolder &folder) : graph(graph), folder(folder) {}

  // Each of these numbers its bet by the site, and by the bets made there so
  // far. `claim` says what is taken for granted, given the outcome.
  using Claim = llvm::function_ref<std::string(int64_t)>;

  /// The value of `size`.
  int64_t settle(const Dim &size, int64_t usual, Claim claim);
  /// Whether `size` is not negative, as it usually is not.
  bool isNonNegative(const Dim &size, const char *claim);
  /// The value of a flag that decides a rank, so that the rest of the graph may
  /// be valid for only one. `search` tries `first`, and then the other.
  bool choose(const Dim &flag, bool first, Claim claim);

  /// Runs `build`, which makes a whole body. While that is invalid, it is built
  /// again with other choices, as a library needs a case that can run. If none
  /// is found, the first stays in the graph, up to its error, which is thrown.
  void search(llvm::function_ref<void()> build,
              llvm::function_ref<void()> undo);

  /// Stands for a place in the model, and is the same in each import.
  struct Site {
    uint64_t path = 0;
    /// That of the graph or the function call which holds the node.
    uint64_t outer = 0;
    int64_t bets = 0;

    Site inner(int64_t part) const;
  } site;

  /// Whether a lost bet will be imported again, and is not an error.
  bool canRetract = false;
  Outcomes known;
  /// Values of the inputs' symbols, in the call that the graph is for.
  std::map<std::string, Dim> hints;
  /// The numbers of the current trips, in the loops that are being built.
  Values trips;
  /// It includes those that were taken back.
  int64_t betCount = 0;

private:
  int64_t place(const Dim &size, llvm::function_ref<int64_t()> guess,
                Claim claim);

  Graph &graph;
  ShapeFolder &folder;
  /// Which choices of the current search differ from their first.
  std::vector<bool> flipped;
  size_t choicesMade = 0;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_BETS_H
