#ifndef RLX_CODEGEN_TARGETPASS_H
#define RLX_CODEGEN_TARGETPASS_H

#include "codegen/Target.h"
#include "passes/ModelPass.h"

namespace rlx {

/// The base of a ModelPass that depends on the CPU.
template <typename Derived>
class TargetPass : public ModelPass<Derived> {
public:
  static std::unique_ptr<Derived> create(const TargetName &name,
                                         bool bf16 = false) {
    auto pass = std::make_unique<Derived>();
    pass->cpu = name.cpu;
    pass->triple = name.triple;
    pass->bf16 = bf16;
    return pass;
  }

  Target target() const { return Target::of({cpu, triple}); }
  bool usesBf16() const { return bf16 && target().hasBf16Dot; }

private:
  friend Derived;
  TargetPass() = default;
  TargetPass(const TargetPass &other) : ModelPass<Derived>(other) {}

  mlir::Pass::Option<std::string> cpu{
      *this, "cpu", llvm::cl::desc("The CPU; the host by default")};
  mlir::Pass::Option<std::string> triple{
      *this, "target",
      llvm::cl::desc("The triple; by default the code is for this process")};
  mlir::Pass::Option<bool> bf16{
      *this, "bf16", llvm::cl::desc("Whether products take bf16 operands")};
};

} // namespace rlx

#endif // RLX_CODEGEN_TARGETPASS_H
