// RUN: rlx-opt %s --rlx-plan --rlx-generate-kernels | FileCheck %s --implicit-check-not=func.func --implicit-check-not=rlx.kernel

!m = tensor<?x40xf32, #rlx.dims<n>>

// The first and the last kernel are equal, and share their code.
// CHECK: func.func @rlx_sizes
// CHECK: func.func @rlx_run
// CHECK-COUNT-3: llvm.call
// CHECK: func.func private @kernel0
// CHECK: func.func private @kernel1
func.func @main(%x: !m) -> !m {
  %0 = rlx.softmax %x axis 1 : (!m) -> !m
  %1 = rlx.rms_norm %0 axis 1 epsilon(#rlx.scalar<float 0.5>) : (!m) -> !m
  %2 = rlx.softmax %1 axis 1 : (!m) -> !m
  return %2 : !m
}
