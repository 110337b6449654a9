// The emitter of one compute shader. Its code is that of one thread, so all its
// values are scalars, and its indices have 32 bits.

#ifndef RLX_CODEGEN_GPU_SHADER_H
#define RLX_CODEGEN_GPU_SHADER_H

#include "codegen/emitter/Kernel.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace rlx {

/// An array that the threads of a workgroup share.
struct SharedArray {
  Val load(const Dim &index) const;
  void store(Val value, const Dim &index) const;
  mlir::Value pointerTo(const Dim &index) const;

  Val array;
  /// What each access must say of itself. It may be null.
  mlir::spirv::MemoryAccessAttr access;
};

class Shader final : public Emitter, public Site {
public:
  /// Emits into a function that `startShader` made.
  Shader(const Kernel &kernel, mlir::spirv::FuncOp function);

  /// Of `count` scalars.
  SharedArray share(mlir::Type type, int64_t count);
  /// Waits for the workgroup, and sees what it has shared.
  void barrier();
  /// What `x` is in another lane of the subgroup.
  Val fromLane(Val x, const Dim &other);
  /// Folds `x` with the lanes whose numbers differ only in the bits from
  /// `first` up to `end`, which are powers of two. Each gets the result.
  Val acrossSubgroup(Val x, int64_t first, int64_t end,
                     llvm::function_ref<Val(Val, Val)> fold);

  Val wideIndex(const Dim &dim) override;
  Dim bindWide(Val value) override;
  Val disguise(Val x) override;
  Val loadScalar(const Buffer &buffer, const Dim &address,
                 const Bounds &bounds) override;
  void storeScalar(Val value, const Buffer &buffer,
                   const Dim &address) override;

  const Gpu &gpu;
  /// The number of this workgroup; and in it, of this thread, of its subgroup,
  /// and of its lane in that.
  Dim group, thread, subgroup, subgroupLane;
  /// The numbers that the host passes after the tensors' addresses.
  Shape arguments;
  /// An i32 that no driver can know to be 0.
  Val unknownZero;

private:
  Val precomputed(const Dim &dim) override;
  bool isKnownToHost(const Dim &dim) const;
  Val argument(const Dim &dim);
  Val givenWord(size_t number);
  Val variable(mlir::Type type, mlir::spirv::StorageClass storage,
               std::optional<mlir::spirv::BuiltIn> builtIn = {});
  Val pointerAt(Val address, mlir::Type type);
  Val addressOf(const Buffer &buffer, const Dim &address);

  mlir::spirv::ModuleOp module;
  bool hasVulkanMemoryModel;
  size_t tensorCount, variableCount = 0;
  std::set<std::string> hostSymbols;
  Val pushed;
};

} // namespace rlx

#endif // RLX_CODEGEN_GPU_SHADER_H
