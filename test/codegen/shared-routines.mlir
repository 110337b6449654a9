// Kernels that differ only in where a slice starts, or in which size that data
// decides, have one function. Weights that several of them read have one place.

// RUN: rlx-opt %s --split-input-file --rlx-plan | FileCheck %s --check-prefix=PLACES
// RUN: rlx-opt %s --split-input-file --rlx-plan --rlx-generate-kernels | FileCheck %s

// PLACES-LABEL: @steps
// PLACES-COUNT-2: rlx.pack {{.*}}#rlx.place<weights = 0>
// CHECK: func.func private @kernel0(
// CHECK-NOT: func.func private @kernel
// CHECK: func.func @rlx_sizes
!row = tensor<1x2xf32>
func.func @steps(%x: tensor<9x2xf32>) -> (!row, !row) {
  %w = rlx.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %0 = rlx.slice %x from <3, 0> by [1, 1] : (tensor<9x2xf32>) -> !row
  %1 = rlx.matmul %0, %w : (!row, tensor<2x2xf32>) -> !row
  %2 = rlx.slice %x from <4, 0> by [1, 1] : (tensor<9x2xf32>) -> !row
  %3 = rlx.matmul %2, %w : (!row, tensor<2x2xf32>) -> !row
  return %1, %3 : !row, !row
}

// -----

// CHECK: func.func private @kernel0(
// CHECK-NOT: func.func private @kernel
!a = tensor<?xi64, #rlx.dims<a>>
!b = tensor<?xi64, #rlx.dims<b>>
func.func @sizes(%x: tensor<2xi64>) -> (!a, !b) {
  rlx.bind_sizes %x to <a, b> : tensor<2xi64>
  %0 = rlx.arange : !a
  %1 = rlx.arange : !b
  return %0, %1 : !a, !b
}
