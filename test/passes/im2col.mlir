// RUN: rlx-opt %s --rlx-im2col | FileCheck %s

!batch = tensor<?x5x32xf32, #rlx.dims<n>>
!x = tensor<1x5x32xf32>

// CHECK-LABEL: @dense
// CHECK-NEXT: %[[PATCHES:.*]] = rlx.im2col %arg0 window<kernel [3], after [2]> {{.*}} -> tensor<?x96xf32, #rlx.dims<5 * n>>
// CHECK: rlx.matmul %[[PATCHES]], {{.*}} -> tensor<?x32xf32, #rlx.dims<5 * n>>
func.func @dense(%x: !batch, %w: tensor<32x32x3xf32>) -> !batch {
  %0 = rlx.conv %x, %w groups 1 window<kernel [3], after [2]> {channels_last} : (!batch, tensor<32x32x3xf32>) -> !batch
  return %0 : !batch
}

// CHECK-LABEL: @grouped
// CHECK: rlx.matmul {{.*}} : (tensor<2x5x48xf32>, tensor<2x48x16xf32>)
func.func @grouped(%x: !x, %w: tensor<32x16x3xf32>) -> !x {
  %0 = rlx.conv %x, %w groups 2 window<kernel [3], after [2]> {channels_last} : (!x, tensor<32x16x3xf32>) -> !x
  return %0 : !x
}

// CHECK-LABEL: @few_channels
// CHECK-NEXT: rlx.pad %arg0 <constant> before <0, 0, 0> after <0, 2, 0>
// CHECK-NEXT: rlx.im2col %0 window<kernel [3]>
func.func @few_channels(%x: tensor<1x5x3xf32>, %w: tensor<32x3x3xf32>) -> !x {
  %0 = rlx.conv %x, %w groups 1 window<kernel [3], after [2]> {channels_last} : (tensor<1x5x3xf32>, tensor<32x3x3xf32>) -> !x
  return %0 : !x
}

// CHECK-LABEL: @depthwise
// CHECK-NEXT: rlx.conv
func.func @depthwise(%x: !x, %w: tensor<32x1x3xf32>) -> !x {
  %0 = rlx.conv %x, %w groups 32 window<kernel [3], after [2]> {channels_last} : (!x, tensor<32x1x3xf32>) -> !x
  return %0 : !x
}
