// RUN: rlx-opt %s --rlx-split-pools=cpu=znver4 | FileCheck %s

// CHECK-LABEL: @large_window
// CHECK-NEXT: %[[ROWS:.*]] = rlx.pool %arg0 <max> window<kernel [9, 1]{{.*}} -> tensor<1x64x12x20xf32>
// CHECK-NEXT: rlx.pool %[[ROWS]] <max> window<kernel [1, 9]{{.*}} -> tensor<1x64x12x12xf32>
func.func @large_window(%x: tensor<1x64x20x20xf32>) -> tensor<1x64x12x12xf32> {
  %0 = rlx.pool %x <max> window<kernel [9, 9]> : (tensor<1x64x20x20xf32>) -> tensor<1x64x12x12xf32>
  return %0 : tensor<1x64x12x12xf32>
}

// CHECK-LABEL: @one_channel
// CHECK: rlx.pool {{.*}}channels_last{{.*}} (tensor<1x20x30xf32>) -> tensor<1x18x30xf32>
// CHECK: rlx.pool {{.*}}channels_last{{.*}} (tensor<1x30x18xf32>) -> tensor<1x28x18xf32>
func.func @one_channel(%x: tensor<1x1x20x30xf32>) -> tensor<1x1x18x28xf32> {
  %0 = rlx.pool %x <mean> window<kernel [3, 3]> : (tensor<1x1x20x30xf32>) -> tensor<1x1x18x28xf32>
  return %0 : tensor<1x1x18x28xf32>
}

// CHECK-LABEL: @small_window
// CHECK-NEXT: rlx.pool %arg0 <max> window<kernel [3, 3]
// CHECK-NEXT: return
func.func @small_window(%x: tensor<1x64x20x20xf32>) -> tensor<1x64x18x18xf32> {
  %0 = rlx.pool %x <max> window<kernel [3, 3]> : (tensor<1x64x20x20xf32>) -> tensor<1x64x18x18xf32>
  return %0 : tensor<1x64x18x18xf32>
}

// CHECK-LABEL: @narrow_mean
// CHECK-NEXT: rlx.pool %arg0 <mean> window<kernel [9, 9]
// CHECK-NEXT: return
func.func @narrow_mean(%x: tensor<1x64x20x20xf16>) -> tensor<1x64x12x12xf16> {
  %0 = rlx.pool %x <mean> window<kernel [9, 9]> : (tensor<1x64x20x20xf16>) -> tensor<1x64x12x12xf16>
  return %0 : tensor<1x64x12x12xf16>
}
