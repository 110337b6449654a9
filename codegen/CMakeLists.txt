# A generator is found by the linker, so a new one needs no line here.
file(GLOB generators CONFIGURE_DEPENDS generators/*.cpp)

rlx_precompile(rlx_precompiled_codegen <dialect/Ops.h> <llvm/ADT/TypeSwitch.h>
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h> <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
  <mlir/Dialect/Vector/IR/VectorOps.h> <mlir/Pass/Pass.h> <mlir/Pass/PassManager.h>)
target_link_libraries(rlx_precompiled_codegen PRIVATE rlx_ir MLIR)
add_dependencies(rlx_precompiled_codegen rlx_dialect_generated)

rlx_library(rlx_codegen
  SOURCES
    Aliasing.cpp
    Blame.cpp
    Description.cpp
    GenerateKernels.cpp
    KernelSummary.cpp
    Pipeline.cpp
    Program.cpp
    Reproducer.cpp
    Routines.cpp
    Schedule.cpp
    WeightImage.cpp
    emitter/Approximations.cpp
    emitter/Conversions.cpp
    emitter/DerivedFunctions.cpp
    emitter/Dots.cpp
    emitter/EmitterIndices.cpp
    emitter/EmitterLanes.cpp
    emitter/EmitterLoops.cpp
    emitter/EmitterValues.cpp
    emitter/Formula.cpp
    emitter/FormulaLoops.cpp
    emitter/Functions.cpp
    emitter/Kernel.cpp
    emitter/Memory.cpp
    emitter/Point.cpp
    emitter/Site.cpp
    emitter/Sums.cpp
    entry/EntryFunction.cpp
    entry/RunFunction.cpp
    entry/SizesFunction.cpp
    gpu/Attention.cpp
    gpu/Dispatch.cpp
    gpu/Map.cpp
    gpu/Product.cpp
    gpu/Rows.cpp
    gpu/Serial.cpp
    gpu/Shader.cpp
    gpu/Spirv.cpp
    gpu/Submissions.cpp
    gpu/Team.cpp
    gpu/TileChoice.cpp
    gpu/Tiles.cpp
    gpu/Windows.cpp
    llvm/Jit.cpp
    llvm/LowerToLLVM.cpp
    llvm/Objects.cpp
    ${generators}
  USES rlx_passes rlx_target_passes rlx_runtime rlx_text rlx_vulkan)
rlx_uses_mlir(rlx_codegen)
rlx_uses_precompiled(rlx_codegen rlx_precompiled_codegen)
rlx_pass_table(rlx_codegen Codegen)

# Its loops go over every weight, and the build's own level may not vectorize.
set_source_files_properties(WeightImage.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(library)
