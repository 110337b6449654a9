// Builds the ops through which data decides what runs, and how large tensors
// are.

#ifndef RLX_BUILDER_CONTROL_H
#define RLX_BUILDER_CONTROL_H

#include "builder/ShapeFolder.h"
#include "dialect/Conditions.h"
#include "rlx/Graph.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace rlx {

using Values = std::vector<Value>;

/// The elements of an integer tensor of static shape, as Dims. Those that are
/// not known yet become new symbols, and a negative one fails the run.
Shape bindSizes(Value sizes);
/// The same for elements that may be negative, at two symbols each.
Shape bindIntegers(Value integers);

/// `x`, with a symbol for each size whose formula has grown long.
Value withShortSizes(Value x);

/// Fails the run with `message` unless all of the bools in `holds` are true.
/// Throws if one is already known to be false.
void require(Value holds, const std::string &message);
/// The same for `lhs == rhs` and `lhs >= rhs`.
void requireEqual(Graph &graph, const Dim &lhs, const Dim &rhs,
                  const std::string &message);
void requireAtLeast(Graph &graph, const Dim &lhs, const Dim &rhs,
                    const std::string &message);
void require(Graph &graph, const Condition &condition);
/// The same for each of `sizes` being 1 or its counterpart at the end of
/// `shape`.
void requireStretches(Graph &graph, const Shape &sizes, const Shape &shape);

/// A guard on `size == value`, which stands even if that can never hold. `bet`
/// is its number, or 0.
void addGuard(Graph &graph, const Dim &size, int64_t value,
              const std::string &message, int64_t bet = 0);

// A body may read any value from outside. Values and sizes that it makes leave
// it only as its results.

/// The results of the branch that `condition`, a single bool, picks. Both must
/// give the same element types and ranks.
Values ifElse(Value condition, llvm::function_ref<Values()> ifTrue,
              llvm::function_ref<Values()> ifFalse);

/// What one trip of a loop gives.
struct Trip {
  Values carried;
  Values stacked;
  /// A single bool: whether to go on. Null means yes.
  Value proceed;
};

/// `number` is an i64 of rank 0 that counts from 0. If carried sizes turn out
/// to change, the body is built again with symbols for them.
using LoopBody = llvm::function_ref<Trip(Value number, const Values &carried)>;

/// The last carried values, then each stacked one with a new first axis. The
/// loop ends after `trips` trips, or when `condition` or a trip says so. Null
/// stands for true.
Values loop(Value trips, Value condition, const Values &initial, LoopBody body);
Values loop(Graph &graph, const Dim &trips, const Values &initial,
            LoopBody body);

/// A constant that stays valid when the body that asks for it has ended.
Value lastingConstant(Graph &graph, const Tensor &tensor);

/// Takes back the ops and the facts that came after it, in the same body.
class Checkpoint {
public:
  explicit Checkpoint(Graph &graph);
  void restore() const;

private:
  detail::GraphState *graph;
  void *last;
  ShapeFolder::Mark mark;
};

} // namespace rlx

#endif // RLX_BUILDER_CONTROL_H
