// RUN: rlx-opt %s --split-input-file --rlx-hoist-projections | FileCheck %s

!steps = tensor<5x1x2xf32>
!row = tensor<1x2xf32>
// CHECK-LABEL: @by_trip
// CHECK: %[[ALL:.*]] = rlx.matmul %arg2
// CHECK: rlx.loop {{.*}}%[[ALL]])
// CHECK: @body
// CHECK-NOT: rlx.matmul
// CHECK: rlx.select %arg2, %arg0
// CHECK-NOT: rlx.matmul
func.func @by_trip(%n: tensor<i64>, %go: tensor<i1>, %x: !steps) -> !steps {
  %0 = rlx.loop @body carrying 0(%n, %go, %x) : (tensor<i64>, tensor<i1>, !steps) -> !steps
  return %0 : !steps
}
func.func private @body(%i: tensor<i64>, %x: !steps) -> (tensor<i1>, !row) {
  %go = rlx.constant dense<true> : tensor<i1>
  %w = rlx.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %0 = rlx.select %x, %i axis 0 : (!steps, tensor<i64>) -> !row
  %1 = rlx.matmul %0, %w : (!row, tensor<2x2xf32>) -> !row
  return %go, %1 : tensor<i1>, !row
}

// -----

!steps = tensor<5x1x2xf32>
!row = tensor<1x2xf32>
// Such an index may pick a few rows of a large table.
// CHECK-LABEL: @by_data
// CHECK-NEXT: rlx.loop
func.func @by_data(%n: tensor<i64>, %go: tensor<i1>, %x: !steps) -> !steps {
  %0 = rlx.loop @body carrying 0(%n, %go, %x, %n) : (tensor<i64>, tensor<i1>, !steps, tensor<i64>) -> !steps
  return %0 : !steps
}
func.func private @body(%i: tensor<i64>, %x: !steps, %j: tensor<i64>) -> (tensor<i1>, !row) {
  %go = rlx.constant dense<true> : tensor<i1>
  %w = rlx.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %0 = rlx.select %x, %j axis 0 : (!steps, tensor<i64>) -> !row
  %1 = rlx.matmul %0, %w : (!row, tensor<2x2xf32>) -> !row
  return %go, %1 : tensor<i1>, !row
}
