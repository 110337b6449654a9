// The two ends of a shader's life in MLIR.

#ifndef RLX_CODEGEN_GPU_SPIRV_H
#define RLX_CODEGEN_GPU_SPIRV_H

#include "target/Gpu.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace rlx {

/// A module with one empty function, to be filled with arith, math and scf, and
/// with SPIR-V's own ops for memory and for threads.
mlir::OwningOpRef<mlir::spirv::ModuleOp> startShader(mlir::Location location,
                                                     bool usesMatrices);

/// Its binary form. Throws if it needs a type that the device lacks.
std::string finishShader(mlir::spirv::ModuleOp module, const Gpu &gpu,
                         mlir::Value unknownZero);

} // namespace rlx

#endif // RLX_CODEGEN_GPU_SPIRV_H
