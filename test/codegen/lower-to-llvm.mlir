// RUN: rlx-opt %s --rlx-compile -o %t
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=GONE < %t
// RUN: not rlx-opt %s --rlx-lower-to-llvm 2>&1 | FileCheck %s --check-prefix=TENSORS

// GONE-NOT: {{(arith|func|math|scf)[.][a-z]+ }}
// GONE-NOT: tanh

// TENSORS: error: failed to legalize operation

!v = tensor<100xf32>

// The root is an instruction, tanh a polynomial, and arc_sinh a call.
// CHECK-DAG: llvm.func @rlx_sizes
// CHECK-DAG: llvm.func @rlx_run
// CHECK-DAG: llvm.intr.sqrt
// CHECK-DAG: llvm.call @asinhf
func.func @main(%x: !v) -> !v {
  %0 = rlx.sqrt %x : (!v) -> !v
  %1 = rlx.tanh %0 : (!v) -> !v
  %2 = rlx.arc_sinh %1 : (!v) -> !v
  return %2 : !v
}
