// RUN: rlx-opt %s --rlx-fuse | not rlx run - 2>&1 | FileCheck %s --check-prefix=FUSED
// RUN: not rlx run %s 2>&1 | FileCheck %s --check-prefix=PACKED

// FUSED: the graph is already fused into kernels
// PACKED: already-lowered.mlir:[[@LINE+3]]:{{.*}} panels of width 5 were packed for another CPU
func.func @main(%x: tensor<2x3xf32>, %w: tensor<3x10xf32>) -> tensor<2x10xf32> {
  %p = rlx.pack %w width 5 : (tensor<3x10xf32>) -> tensor<2x3x5xf32>
  %y = rlx.packed_matmul %x, %p : (tensor<2x3xf32>, tensor<2x3x5xf32>) -> tensor<2x10xf32>
  return %y : tensor<2x10xf32>
}
