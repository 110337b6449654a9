// RUN: rlx-opt %s --rlx-hoist-slices | FileCheck %s

!m = tensor<4x4xf32>
!row = tensor<1x4xf32>

// CHECK-LABEL: @one_token
// CHECK-NEXT: %0 = rlx.slice %arg0 from <3, 0>
// CHECK-NEXT: %1 = rlx.add %0, %arg2
// CHECK-NEXT: %2 = rlx.softmax %1
// CHECK-NEXT: %3 = rlx.matmul %2, %arg1
// CHECK-NEXT: %4 = rlx.add %1, %3 {{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: return %4
func.func @one_token(%x: !m, %w: !m, %bias: !row) -> !row {
  %0 = rlx.add %x, %bias : (!m, !row) -> !m
  %1 = rlx.softmax %0 axis 1 : (!m) -> !m
  %2 = rlx.matmul %1, %w : (!m, !m) -> !m
  %3 = rlx.add %0, %2 : (!m, !m) -> !m
  %4 = rlx.slice %3 from <3, 0> by [1, 1] : (!m) -> !row
  return %4 : !row
}

// CHECK-LABEL: @two_tokens
// CHECK-NEXT: rlx.exp %arg0
func.func @two_tokens(%x: !m) -> (!row, !row) {
  %0 = rlx.exp %x : (!m) -> !m
  %1 = rlx.slice %0 from <0, 0> by [1, 1] : (!m) -> !row
  %2 = rlx.slice %0 from <1, 0> by [1, 1] : (!m) -> !row
  return %1, %2 : !row, !row
}

// CHECK-LABEL: @across_rows
// CHECK-NEXT: rlx.softmax %arg0
func.func @across_rows(%x: !m) -> !row {
  %0 = rlx.softmax %x axis 0 : (!m) -> !m
  %1 = rlx.slice %0 from <0, 0> by [1, 1] : (!m) -> !row
  return %1 : !row
}
