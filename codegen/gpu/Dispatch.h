// On a GPU, a kernel's stages are short functions for the host. Each hands a
// shader to the run's stream, or moves tensors for a kernel on the CPU.

#ifndef RLX_CODEGEN_GPU_DISPATCH_H
#define RLX_CODEGEN_GPU_DISPATCH_H

#include "codegen/gpu/Shader.h"

namespace rlx {

/// The name and the SPIR-V of each shader in generated code.
std::vector<std::pair<llvm::StringRef, llvm::StringRef>>
shadersOf(mlir::ModuleOp generated);

/// Adds a stage of so many workgroups. `body` emits one thread.
void addShader(Kernel &kernel, const Dim &groups,
               llvm::function_ref<void(Shader &)> body,
               bool usesMatrices = false);

/// Adds one in which each point of `nest` goes to one thread, and neighbours in
/// the last variable to neighbouring threads. A thread takes so many `points`.
void forEachPoint(Kernel &kernel, const Nest &nest, int64_t points,
                  llvm::function_ref<void(Shader &, const Bindings &)> body);

/// Brings the tensors to the host ahead of the stages that `generate` adds, and
/// takes the result back.
void runOnHost(Kernel &kernel, llvm::function_ref<void()> generate);

/// The point of `nest` that is `position` steps from its first.
Bindings pointAt(Shader &s, const Nest &nest, const Dim &position,
                 const Bindings &outer = {});

/// For choosing a method: `size` if each symbol is `guess`.
int64_t estimate(const Dim &size, int64_t guess);

/// 1 if `size` is at least `least`, and else 0.
inline Dim reaches(const Dim &size, int64_t least) {
  return min(max(size - (least - 1), 0), 1);
}

} // namespace rlx

#endif // RLX_CODEGEN_GPU_DISPATCH_H
