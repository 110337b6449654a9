// Layers whose outputs cannot fill the lanes.

// RUN: rlx-opt %s --rlx-channels-last=cpu=znver3 --rlx-im2col=cpu=znver3 --rlx-pack=cpu=znver3 | FileCheck %s

// CHECK-LABEL: @planar
// CHECK-NEXT: rlx.conv %arg0
// CHECK-NOT: channels_last
// CHECK: return
func.func @planar(%x: tensor<1x32x100xf32>, %w: tensor<1x32x7xf32>) -> tensor<1x1x94xf32> {
  %y = rlx.conv %x, %w groups 1 window<kernel [7]> : (tensor<1x32x100xf32>, tensor<1x32x7xf32>) -> tensor<1x1x94xf32>
  return %y : tensor<1x1x94xf32>
}

// CHECK-LABEL: @along_the_sum
// CHECK: rlx.pack {{.*}} width 1 :
func.func @along_the_sum(%x: tensor<1x100x32xf32>, %w: tensor<1x32x7xf32>) -> tensor<1x94x1xf32> {
  %y = rlx.conv %x, %w groups 1 window<kernel [7]> {channels_last} : (tensor<1x100x32xf32>, tensor<1x32x7xf32>) -> tensor<1x94x1xf32>
  return %y : tensor<1x94x1xf32>
}

// CHECK-LABEL: @short_sum
// CHECK: rlx.pack {{.*}} width 8 :
func.func @short_sum(%x: tensor<100x4xf32>, %w: tensor<4x3xf32>) -> tensor<100x3xf32> {
  %y = rlx.matmul %x, %w : (tensor<100x4xf32>, tensor<4x3xf32>) -> tensor<100x3xf32>
  return %y : tensor<100x3xf32>
}

// CHECK-LABEL: @groups_of_four
// CHECK: rlx.depthwise_conv {{.*}} tensor<4x12x8xf32>)
func.func @groups_of_four(%x: tensor<1x10x32xf32>, %w: tensor<32x4x3xf32>) -> tensor<1x8x32xf32> {
  %y = rlx.conv %x, %w groups 8 window<kernel [3]> {channels_last} : (tensor<1x10x32xf32>, tensor<32x4x3xf32>) -> tensor<1x8x32xf32>
  return %y : tensor<1x8x32xf32>
}
