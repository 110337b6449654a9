// The passes from a planned model to LLVM, and those of a reproducer.

include "passes/PassBase.td"

def GenerateKernels : Rlx_TargetPass<"rlx-generate-kernels"> {
  let summary =
      "Replace a planned model by vector code: its distinct kernels, and the "
      "entry points rlx_sizes and rlx_run";
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect",
    "mlir::math::MathDialect", "mlir::scf::SCFDialect",
    "mlir::vector::VectorDialect"
  ];
}

def LowerToLLVM : Pass<"rlx-lower-to-llvm", "mlir::ModuleOp"> {
  let summary = "Lower generated kernels to the LLVM dialect";
  let dependentDialects = [
    "mlir::cf::ControlFlowDialect", "mlir::func::FuncDialect",
    "mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect"
  ];
}

def InventWeights : Rlx_Pass<"rlx-invent-weights"> {
  let summary =
      "Give seeded values to the weights that have no data, as in a reproducer";
}

def RunLLVM : Pass<"rlx-run-llvm", "mlir::ModuleOp"> {
  let summary = "See whether LLVM compiles a lowered module, as in a reproducer";
  let options = Rlx_TargetOptions;
}
