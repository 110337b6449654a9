// RUN: rlx-opt %s --rlx-multiply-integers | FileCheck %s
// RUN: rlx-opt %s --rlx-fold-constants | FileCheck %s --check-prefix=FOLD

!x = tensor<2x3xf32>
!w = tensor<3x2xf32>
!y = tensor<2x2xf32>

// The three steps are padded to a word. The zero point's share of the sums is
// 5 times the columns' totals.
// CHECK-LABEL: @matmul
// CHECK: %[[X:.*]] = rlx.pad %arg0 {{.*}} -> tensor<2x4xui8>
// CHECK-NEXT: %[[W:.*]] = rlx.constant dense<{{\[}}[1, 2], [3, 4], [5, -6], [0, 0]]> : tensor<4x2xi8>
// CHECK-NEXT: rlx.matmul %[[X]], %[[W]] {{.*}} -> tensor<2x2xi32>
// CHECK: rlx.constant dense<{{\[}}[9, 0]]> : tensor<1x2xi32>
// CHECK-NOT: rlx.matmul
// FOLD-LABEL: @matmul
// FOLD: rlx.constant {{.*}} : tensor<3x2xi8>
func.func @matmul(%bytes: tensor<2x3xui8>) -> !y {
  %0 = rlx.cast %bytes : (tensor<2x3xui8>) -> !x
  %1 = rlx.sub_scalar %0 rhs(#rlx.scalar<float 5.0>) : (!x) -> !x
  %2 = rlx.constant dense<[[1, 2], [3, 4], [5, -6]]> : tensor<3x2xi8>
  %3 = rlx.cast %2 : (tensor<3x2xi8>) -> !w
  %4 = rlx.mul_scalar %3 rhs(#rlx.scalar<float 0.5>) : (!w) -> !w
  %5 = rlx.matmul %1, %4 : (!x, !w) -> !y
  return %5 : !y
}

// A scale that changes along the sum cannot be taken out of it.
// CHECK-LABEL: @scaled_steps
// CHECK: rlx.matmul {{.*}} -> tensor<2x2xf32>
// FOLD-LABEL: @scaled_steps
// FOLD-NOT: xi8>
// FOLD: return
func.func @scaled_steps(%bytes: tensor<2x3xui8>) -> !y {
  %0 = rlx.cast %bytes : (tensor<2x3xui8>) -> !x
  %1 = rlx.constant dense<[[1, 2], [3, 4], [5, -6]]> : tensor<3x2xi8>
  %2 = rlx.cast %1 : (tensor<3x2xi8>) -> !w
  %3 = rlx.constant dense<[[0.5], [2.0], [3.0]]> : tensor<3x1xf32>
  %4 = rlx.mul %2, %3 : (!w, tensor<3x1xf32>) -> !w
  %5 = rlx.matmul %0, %4 : (!x, !w) -> !y
  return %5 : !y
}

// CHECK-LABEL: @fractional_zero_point
// CHECK: rlx.matmul {{.*}} -> tensor<2x2xf32>
func.func @fractional_zero_point(%bytes: tensor<2x3xui8>) -> !y {
  %0 = rlx.cast %bytes : (tensor<2x3xui8>) -> !x
  %1 = rlx.sub_scalar %0 rhs(#rlx.scalar<float 0.5>) : (!x) -> !x
  %2 = rlx.constant dense<[[1, 2], [3, 4], [5, -6]]> : tensor<3x2xi8>
  %3 = rlx.cast %2 : (tensor<3x2xi8>) -> !w
  %4 = rlx.matmul %1, %3 : (!x, !w) -> !y
  return %4 : !y
}
