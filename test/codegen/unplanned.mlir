// Each pass that a generator needs is named when it has been left out.

// RUN: split-file %s %t
// DEFINE: %{generate} = --rlx-fuse --rlx-plan-memory --rlx-generate-kernels=cpu=znver3 2>&1
// RUN: not rlx-opt %t/pool.mlir --rlx-fuse --rlx-generate-kernels 2>&1 | FileCheck %s --check-prefix=MEMORY
// RUN: not rlx-opt %t/pool.mlir %{generate} | FileCheck %s --check-prefix=LAYOUT
// RUN: not rlx-opt %t/conv.mlir %{generate} | FileCheck %s --check-prefix=UNPACKED
// RUN: not rlx-opt %t/conv.mlir --rlx-pack=cpu=x86-64 %{generate} | FileCheck %s --check-prefix=CPU

// MEMORY: error: {{.*}}run rlx-plan-memory first
// LAYOUT: error: {{.*}}run rlx-channels-last first
// UNPACKED: error: {{.*}}rlx.conv has no generator
// CPU: error: {{.*}}the weights were packed for another CPU

//--- pool.mlir
!x = tensor<1x3x5xf32>
func.func @main(%x: !x) -> !x {
  %0 = rlx.pool %x <max> window<kernel [2], dilations [2], after [2]> : (!x) -> !x
  return %0 : !x
}

//--- conv.mlir
!x = tensor<1x5x32xf32>
func.func @main(%x: !x, %w: tensor<32x1x2xf32>) -> !x {
  %0 = rlx.conv %x, %w groups 32 window<kernel [2], after [1]> {channels_last} : (!x, tensor<32x1x2xf32>) -> !x
  return %0 : !x
}
