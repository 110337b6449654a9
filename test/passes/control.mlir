// RUN: rlx-opt %s --split-input-file --rlx-plan | FileCheck %s

!late = tensor<?xf32, #rlx.dims<size>>
!three = tensor<3xf32>

// A size that depends on data may or may not stretch, and lives in a buffer.
// CHECK-LABEL: @late_broadcast
// CHECK: rlx.bind_sizes
// CHECK: rlx.guard {{.*}} "the number of elements is above the limit"
// CHECK: rlx.kernel {{.*}}#rlx.place<buffer = 1, opens = <size>>
// CHECK: rlx.softmax
// CHECK: rlx.guard <equal> {{.*}} "the shapes do not broadcast"
// CHECK: rlx.select
func.func @late_broadcast(%size: tensor<1xi64>) -> !three {
  rlx.bind_sizes %size to <size> : tensor<1xi64>
  %0 = rlx.arange : tensor<?xi64, #rlx.dims<size>>
  %1 = rlx.cast %0 : (tensor<?xi64, #rlx.dims<size>>) -> !late
  %2 = rlx.softmax %1 axis 0 : (!late) -> !late
  %3 = rlx.expand %2 : (!late) -> !three
  return %3 : !three
}

// -----

!m = tensor<2x2xf32>

// A default that is not fed moves into the body, where it is packed as weights.
// CHECK-LABEL: @repeat
// CHECK-SAME: rlx.buffers = 3
// CHECK: rlx.loop @step carrying 1(%arg0, %arg1, %arg2)
// CHECK: func.func private @step(%arg{{.}}: tensor<i64>, %arg{{.}}: tensor<2x2xf32>)
// CHECK: rlx.pack {{.*}}weights = 0
func.func @repeat(%n: tensor<i64>, %c: tensor<i1>, %x: !m,
                  %w: !m {rlx.default = dense<[[1.0, 2.0], [3.0, 4.0]]> : !m}) -> !m {
  %0 = rlx.loop @step carrying 1(%n, %c, %x, %w) : (tensor<i64>, tensor<i1>, !m, !m) -> !m
  return %0 : !m
}
func.func private @step(%i: tensor<i64>, %v: !m, %w: !m) -> (tensor<i1>, !m) {
  %true = rlx.constant dense<true> : tensor<i1>
  %0 = rlx.matmul %v, %w : (!m, !m) -> !m
  return %true, %0 : tensor<i1>, !m
}
