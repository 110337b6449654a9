// Where a generator emits a region of a kernel's result.

#ifndef RLX_CODEGEN_EMITTER_SITE_H
#define RLX_CODEGEN_EMITTER_SITE_H

#include "codegen/emitter/Formula.h"
#include "codegen/emitter/Memory.h"

namespace rlx {

/// Values for a formula's variables.
class Bindings {
public:
  Bindings with(const Dim &variable, const Dim &value) const;
  Bindings with(const Nest &variables, llvm::ArrayRef<Dim> values) const;
  /// `variable` runs across the lanes.
  Bindings with(const Dim &variable, const Lanes &lanes) const;

  /// `dim` with these values in place of the variables.
  Dim of(const Dim &dim) const { return dim.substitute(values); }

  std::map<std::string, Dim> values;
  /// How many lanes are in use, if any variable runs across them.
  std::optional<Dim> count;
};

/// The numbers from `begin` up to `end`.
struct Span {
  Dim begin, end;
};

/// An emitter, and the memory that stands for the kernel's tensors there. Code
/// that is given only this knows nothing of tasks, so it can emit any region
/// into any buffer.
class Site {
public:
  Site(Emitter &emitter, const Formula &formula)
      : e(emitter), formula(formula) {}

  Val value(const Element *element, const Bindings &at, Val anchored = {});
  /// Runs `store`, given the anchor's result at that point.
  void finish(const Element *store, const Bindings &at, Val anchored = {});
  /// The four bytes from `element` on along `variable`, as one i32. Null unless
  /// they lie together in memory.
  Val word(const Element *element, const Bindings &at, const Dim &variable);
  /// `element`, which was traced within `bounds`, or `fill` outside of them.
  Val valueOr(const Element *element, const Bindings &at, const Bounds &bounds,
              Scalar fill);

  Buffer bufferOf(const Element *access) const {
    return {tensors[access->buffer], access->dtype};
  }

  /// Runs `body` at each point of `nest`.
  void loops(const Nest &nest, const Bindings &outer, Vals &carried,
             llvm::function_ref<void(const Bindings &)> body);

  Emitter &e;
  const Formula &formula;
  /// The addresses of the kernel's operands, and then of its result.
  Vals tensors;
  /// Memory that no other thread uses.
  Val scratch;
};

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_SITE_H
