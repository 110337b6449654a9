// RUN: rlx-opt %s --rlx-simplify | FileCheck %s

!v = tensor<4xf32>
!one = tensor<1xf32>
!mask = tensor<4xi1>

// CHECK-LABEL: @literals
// CHECK-NEXT: %0 = rlx.constant
// CHECK-NEXT: rlx.sub_scalar %arg0 rhs(#rlx.scalar<float 2.000000e+00>)
// CHECK-NEXT: rlx.mul_scalar %arg0 rhs(#rlx.scalar<float 2.000000e+00>)
// CHECK-NEXT: rlx.greater_elem %arg0 rhs(#rlx.scalar<float 2.000000e+00>)
// CHECK-NEXT: rlx.sub %0, %arg0
func.func @literals(%x: !v) -> (!v, !v, !mask, !v) {
  %two = rlx.constant dense<2.0> : !one
  %0 = rlx.sub %x, %two : (!v, !one) -> !v
  %1 = rlx.mul %two, %x : (!one, !v) -> !v
  %2 = rlx.lower %two, %x : (!one, !v) -> !mask
  %3 = rlx.sub %two, %x : (!one, !v) -> !v
  return %0, %1, %2, %3 : !v, !v, !mask, !v
}

// CHECK-LABEL: @arithmetic
// CHECK-NEXT: %0 = rlx.recip %arg0
// CHECK-NEXT: %1 = rlx.mul %0, %0
// CHECK-NEXT: %2 = rlx.mul %1, %1
// CHECK-NEXT: %3 = rlx.mul %2, %1
// CHECK-NEXT: return %3
func.func @arithmetic(%x: !v) -> !v {
  %one = rlx.full(#rlx.scalar<float 1.0>) : !one
  %ones = rlx.expand %one : (!one) -> !v
  %0 = rlx.mul %ones, %x : (!v, !v) -> !v
  %1 = rlx.div %0, %one : (!v, !one) -> !v
  %2 = rlx.pow %1, %one : (!v, !one) -> !v
  %3 = rlx.add_scalar %2 rhs(#rlx.scalar<float -0.0>) : (!v) -> !v
  %4 = rlx.div %one, %3 : (!one, !v) -> !v
  %5 = rlx.pow_scalar %4 rhs(#rlx.scalar<int 2>) : (!v) -> !v
  %6 = rlx.pow_scalar %5 rhs(#rlx.scalar<float 3.0>) : (!v) -> !v
  return %6 : !v
}

// Each of these would change -0.0, NaN or an infinity.
// CHECK-LABEL: @inexact
// CHECK: rlx.add_scalar
// CHECK-NEXT: rlx.mul_scalar
// CHECK-NEXT: rlx.maximum %0,
func.func @inexact(%x: !v) -> !v {
  %zero = rlx.full(#rlx.scalar<float 0.0>) : !one
  %0 = rlx.add %x, %zero : (!v, !one) -> !v
  %1 = rlx.mul %0, %zero : (!v, !one) -> !v
  %2 = rlx.maximum %zero, %1 : (!one, !v) -> !v
  return %2 : !v
}

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !v, %empty: tensor<0xf32>) -> !v {
  %0 = rlx.reshape %x : (!v) -> tensor<2x2xf32>
  %1 = rlx.reshape %0 : (tensor<2x2xf32>) -> !v
  %2 = rlx.permute %1 [0] : (!v) -> !v
  %3 = rlx.expand %2 : (!v) -> !v
  %4 = rlx.cast %3 : (!v) -> !v
  %5 = rlx.pad %4 <edge> before <0> after <0> with(#rlx.scalar<int 0>) : (!v) -> !v
  %6 = rlx.cat %empty, %5 axis 0 : (tensor<0xf32>, !v) -> !v
  %7 = rlx.slice %6 from <3> by [-1] : (!v) -> !v
  %8 = rlx.slice %7 from <3> by [-1] : (!v) -> !v
  return %8 : !v
}

// CHECK-LABEL: @permutes
// CHECK-NEXT: rlx.permute %arg0 [1, 2, 0]
// CHECK-NEXT: return
func.func @permutes(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = rlx.permute %x [1, 0, 2] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = rlx.permute %0 [0, 2, 1] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @slices
// CHECK-NEXT: rlx.slice %arg0 from <4> by [6]
// CHECK-NEXT: return
func.func @slices(%x: tensor<20xf32>) -> tensor<2xf32> {
  %0 = rlx.slice %x from <1> by [3] : (tensor<20xf32>) -> !v
  %1 = rlx.slice %0 from <1> by [2] : (!v) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

!n = tensor<?xf32, #rlx.dims<n>>

// The first expand is needless. The second can wait, and the third may or may
// not stretch.
// CHECK-LABEL: @expands
// CHECK-NEXT: rlx.add %arg0, %arg1
// CHECK-NEXT: rlx.exp %arg1
// CHECK-NEXT: rlx.expand %1
// CHECK-NEXT: rlx.expand %arg2
func.func @expands(%x: !v, %y: !one, %z: !n) -> (!v, !v, !v) {
  %0 = rlx.expand %y : (!one) -> !v
  %1 = rlx.add %x, %0 : (!v, !v) -> !v
  %2 = rlx.expand %y : (!one) -> !v
  %3 = rlx.exp %2 : (!v) -> !v
  %4 = rlx.expand %z : (!n) -> !v
  %5 = rlx.add %x, %4 : (!v, !v) -> !v
  return %1, %3, %5 : !v, !v, !v
}

!image = tensor<1x1x4xf32>
!padded = tensor<1x1x7xf32>

// CHECK-LABEL: @pad_before_conv
// CHECK-NEXT: rlx.conv %arg0, %arg1 groups 1 window<kernel [4], before [2], after [4]>
// CHECK-NEXT: rlx.pad {{.*}} with(#rlx.scalar<int 1>)
// CHECK-NEXT: rlx.conv
func.func @pad_before_conv(%x: !image, %w: !image) -> (!padded, !image) {
  %0 = rlx.pad %x <constant> before <0, 0, 1> after <0, 0, 2> with(#rlx.scalar<int 0>) : (!image) -> !padded
  %1 = rlx.conv %0, %w groups 1 window<kernel [4], before [1], after [2]> : (!padded, !image) -> !padded
  %2 = rlx.pad %x <constant> before <0, 0, 1> after <0, 0, 2> with(#rlx.scalar<int 1>) : (!image) -> !padded
  %3 = rlx.conv %2, %w groups 1 window<kernel [4]> : (!padded, !image) -> !image
  return %1, %3 : !padded, !image
}

// CHECK-LABEL: @slice_of_cat
// CHECK: %1 = rlx.slice %0 from <3>
// CHECK-NEXT: return %arg1, %1
func.func @slice_of_cat(%a: !v, %b: !v) -> (!v, !v) {
  %0 = rlx.cat %a, %b axis 0 : (!v, !v) -> tensor<8xf32>
  %1 = rlx.slice %0 from <4> by [1] : (tensor<8xf32>) -> !v
  %2 = rlx.slice %0 from <3> by [1] : (tensor<8xf32>) -> !v
  return %1, %2 : !v, !v
}

// CHECK-LABEL: @dense_block
// CHECK-NEXT: %0 = rlx.cat %arg0, %arg1 axis
// CHECK-NEXT: %1 = rlx.cat %0, %arg2 axis
// CHECK-NEXT: %2 = rlx.cat %1, %arg3 axis
func.func @dense_block(%a: !one, %b: !one, %c: !one, %d: !one) -> (tensor<2xf32>, tensor<3xf32>, !v) {
  %0 = rlx.cat %a, %b axis 0 : (!one, !one) -> tensor<2xf32>
  %1 = rlx.cat %a, %b, %c axis 0 : (!one, !one, !one) -> tensor<3xf32>
  %2 = rlx.cat %a, %b, %c, %d axis 0 : (!one, !one, !one, !one) -> !v
  return %0, %1, %2 : tensor<2xf32>, tensor<3xf32>, !v
}

// CHECK-LABEL: @mask_that_is_always_true
// CHECK-NEXT: %0 = rlx.cast %arg0 {{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: %1 = rlx.expand %0
// CHECK-NEXT: return %1
func.func @mask_that_is_always_true(%keys: tensor<1x4xi1>) -> tensor<3x4xf32> {
  %0 = rlx.arange : tensor<3xi64>
  %1 = rlx.reshape %0 : (tensor<3xi64>) -> tensor<3x1xi64>
  %2 = rlx.greater_equal_elem %1 rhs(#rlx.scalar<int 0>) : (tensor<3x1xi64>) -> tensor<3x1xi1>
  %3 = rlx.and %2, %keys : (tensor<3x1xi1>, tensor<1x4xi1>) -> tensor<3x4xi1>
  %4 = rlx.cast %3 : (tensor<3x4xi1>) -> tensor<3x4xf32>
  return %4 : tensor<3x4xf32>
}

// CHECK-LABEL: @uniform_choice
// CHECK-NEXT: return %arg0
func.func @uniform_choice(%a: !v, %b: !v) -> !v {
  %0 = rlx.full(#rlx.scalar<bool false>) : tensor<4xi1>
  %1 = rlx.mask_where %a, %0, %b : (!v, tensor<4xi1>, !v) -> !v
  return %1 : !v
}

// CHECK-LABEL: @transpose_with_merged_batch
// CHECK-NEXT: %0 = rlx.permute %arg0 [0, 1, 3, 2]
// CHECK-NEXT: return %0
func.func @transpose_with_merged_batch(%x: tensor<2x3x4x5xf32>) -> tensor<2x3x5x4xf32> {
  %0 = rlx.reshape %x : (tensor<2x3x4x5xf32>) -> tensor<6x4x5xf32>
  %1 = rlx.permute %0 [0, 2, 1] : (tensor<6x4x5xf32>) -> tensor<6x5x4xf32>
  %2 = rlx.reshape %1 : (tensor<6x5x4xf32>) -> tensor<2x3x5x4xf32>
  return %2 : tensor<2x3x5x4xf32>
}
