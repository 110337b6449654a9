// RUN: rlx-opt %s --rlx-channels-last | FileCheck %s

!x = tensor<2x6x5xf32>
!joined = tensor<2x12x5xf32>

// CHECK-LABEL: @axes_follow
// CHECK-NEXT: rlx.permute %arg0 [0, 2, 1]
// CHECK-NEXT: rlx.pool {{.*}} {channels_last}
// CHECK-NEXT: rlx.softmax {{.*}} axis 2
// CHECK-NEXT: rlx.cat {{.*}} axis 2
// CHECK-NEXT: rlx.reduce {{.*}} [1]
// CHECK-NEXT: rlx.permute {{.*}} [0, 2, 1]
// CHECK-NEXT: return
func.func @axes_follow(%x: !x) -> tensor<2x12x1xf32> {
  %0 = rlx.pool %x <max> window<kernel [2], after [1]> : (!x) -> !x
  %1 = rlx.softmax %0 axis 1 : (!x) -> !x
  %2 = rlx.cat %0, %1 axis 1 : (!x, !x) -> !joined
  %3 = rlx.reduce %2 <sum> [2] : (!joined) -> tensor<2x12x1xf32>
  return %3 : tensor<2x12x1xf32>
}

// CHECK-LABEL: @channel_shuffle
// CHECK: rlx.pool
// CHECK-NEXT: rlx.reshape {{.*}} -> tensor<2x5x2x3xf32>
// CHECK-NEXT: rlx.permute {{.*}} [0, 1, 3, 2]
// CHECK-NEXT: rlx.reshape {{.*}} -> tensor<2x5x6xf32>
// CHECK-NEXT: rlx.pool
func.func @channel_shuffle(%x: !x) -> !x {
  %0 = rlx.pool %x <max> window<kernel [2], after [1]> : (!x) -> !x
  %1 = rlx.reshape %0 : (!x) -> tensor<2x2x3x5xf32>
  %2 = rlx.permute %1 [0, 2, 1, 3] : (tensor<2x2x3x5xf32>) -> tensor<2x3x2x5xf32>
  %3 = rlx.reshape %2 : (tensor<2x3x2x5xf32>) -> !x
  %4 = rlx.pool %3 <max> window<kernel [2], after [1]> : (!x) -> !x
  return %4 : !x
}
