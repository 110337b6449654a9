// RUN: rlx-opt %s --rlx-hoist-pools | FileCheck %s

!x = tensor<1x4x6xf32>
!w = tensor<2x4x1xf32>
!c = tensor<1x2x6xf32>
!y = tensor<1x2x3xf32>

// CHECK-LABEL: @mean
// CHECK-NEXT: rlx.pool %arg0 {{.*}} -> tensor<1x4x3xf32>
// CHECK-NEXT: rlx.conv
// CHECK-NEXT: return
func.func @mean(%x: !x, %w: !w) -> !y {
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!x, !w) -> !c
  %1 = rlx.pool %0 <mean> window<kernel [2], strides [2]> : (!c) -> !y
  return %1 : !y
}

// CHECK-LABEL: @max
// CHECK-NEXT: rlx.conv
func.func @max(%x: !x, %w: !w) -> !y {
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!x, !w) -> !c
  %1 = rlx.pool %0 <max> window<kernel [2], strides [2]> : (!c) -> !y
  return %1 : !y
}

// CHECK-LABEL: @read_twice
// CHECK-NEXT: rlx.conv
// CHECK-NOT: rlx.conv
func.func @read_twice(%x: !x, %w: !w) -> (!c, !y) {
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!x, !w) -> !c
  %1 = rlx.pool %0 <mean> window<kernel [2], strides [2]> : (!c) -> !y
  return %0, %1 : !c, !y
}

// The means of bytes are no bytes.
// CHECK-LABEL: @integer_product
// CHECK: rlx.conv
// CHECK-NEXT: rlx.pool
func.func @integer_product(%bytes: tensor<1x4x6xui8>) -> !y {
  %p = rlx.full(#rlx.scalar<float 2.0>) : tensor<1x1x1xf32>
  %q = rlx.constant dense<3> : tensor<2x4x1xi8>
  %x = rlx.dequantize %bytes, %p, %p : (tensor<1x4x6xui8>, tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> !x
  %w = rlx.dequantize %q, %p, %p : (tensor<2x4x1xi8>, tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> !w
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!x, !w) -> !c
  %1 = rlx.pool %0 <mean> window<kernel [2], strides [2]> : (!c) -> !y
  return %1 : !y
}
