// RUN: rlx-opt %s --rlx-compile -o %t
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=GONE < %t
// RUN: not rlx-opt %s --rlx-lower-to-llvm 2>&1 | FileCheck %s --check-prefix=TENSORS

// GONE-NOT: {{(arith|func|math|scf)[.][a-z]+ }}
// GONE-NOT: tanh

// TENSORS: error: failed to legalize operation

!v = tensor<100xf32>
!w = tensor<100xf64>

// The root is an instruction, tanh a polynomial, and arc_sinh in f64 a call.
// CHECK-DAG: llvm.func @rlx_sizes
// CHECK-DAG: llvm.func @rlx_run
// CHECK-DAG: llvm.intr.sqrt
// CHECK-DAG: llvm.call @asinh(
func.func @main(%x: !v) -> !w {
  %0 = rlx.sqrt %x : (!v) -> !v
  %1 = rlx.tanh %0 : (!v) -> !v
  %2 = rlx.cast %1 : (!v) -> !w
  %3 = rlx.arc_sinh %2 : (!w) -> !w
  return %3 : !w
}
