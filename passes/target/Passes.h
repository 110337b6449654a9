// The passes that shape a portable graph for the kernel generators.

#ifndef RLX_PASSES_TARGET_PASSES_H
#define RLX_PASSES_TARGET_PASSES_H

#include "passes/ModelPass.h"
#include "target/Target.h"

namespace rlx {

#define GEN_PASS_DECL
#include "passes/target/Passes.h.inc"

/// Goes between an Rlx_TargetPass and the base that its table makes.
template <typename Base>
class ForTarget : public Base {
public:
  using Base::Base;

  /// What the options name. Throws if LLVM does not know it.
  const Target &target() {
    if (!known)
      known = Target::of({this->cpu, this->triple, this->gpu});
    return *known;
  }

private:
  std::optional<Target> known;
};

} // namespace rlx

#endif // RLX_PASSES_TARGET_PASSES_H
