// The trips of a Loop, a Scan or a SequenceMap. They share one body if they
// can. While they cannot, as when a carried value changes its rank, the next
// one is built in place, on the bet that it is made.

#ifndef RLX_FRONTEND_ONNX_REPETITION_H
#define RLX_FRONTEND_ONNX_REPETITION_H

#include "frontend/onnx/Walker.h"

namespace rlx::importer {

struct Repetition {
  /// What one trip gives. `proceed` is a single bool, or null for yes.
  struct Step {
    Value proceed;
    Items carried;
    Values stacked;
  };
  /// `part` is for Call::inlined.
  using Body = llvm::function_ref<Step(Value number, const Items &carried,
                                       int64_t part)>;

  /// A single i64, and a single bool. Null sets no limit.
  Value trips, condition;
  Items initial;
  /// The body's declarations of what it stacks.
  std::vector<const onnx::ValueInfoProto *> stacks;

  /// The last carried values, then each stack.
  Items run(Call &call, Body body) const;
};

/// Asks the loop that carries a Tail to carry its whole sequence.
struct NeedsSequence {};

// The tensors that stand for `items` at the border of a body, and the reverse
// for items of the same form.
Values flatten(llvm::ArrayRef<Item> items);
Items unflatten(Items items, const Values &values);
bool haveOneForm(const Items &a, const Items &b);

/// A single bool as a Dim of 0 or 1.
Dim flagOf(Value condition);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_REPETITION_H
