// RUN: rlx-opt %s --split-input-file --rlx-stack-appends | FileCheck %s

!part = tensor<2x3xf32>
!during = tensor<?x3xf32, #rlx.dims<k>>
!next = tensor<?x3xf32, #rlx.dims<k + 2>>
!after = tensor<?x3xf32, #rlx.dims<m>>
// CHECK-LABEL: @appends
// CHECK: rlx.loop @body carrying 0{{.*}} -> tensor<?x2x3xf32, #rlx.dims<k>>
// CHECK: rlx.cat %arg2, {{.*}}#rlx.dims<2 * k + 2>>
// CHECK: rlx.bind_sizes {{.*}} to <m>
func.func @appends(%n: tensor<i64>, %go: tensor<i1>, %x: !part) -> !after {
  %0 = rlx.loop @body carrying 1(%n, %go, %x, %x) : (tensor<i64>, tensor<i1>, !part, !part) -> !after
  return %0 : !after
}
func.func private @body(%i: tensor<i64>, %all: !during, %x: !part) -> (tensor<i1>, !next) {
  %go = rlx.constant dense<true> : tensor<i1>
  %0 = rlx.cat %all, %x axis 0 : (!during, !part) -> !next
  return %go, %0 : tensor<i1>, !next
}

// -----

!part = tensor<1xi64>
!during = tensor<?xi64, #rlx.dims<k>>
!next = tensor<?xi64, #rlx.dims<k + 1>>
!after = tensor<?xi64, #rlx.dims<m>>
// CHECK-LABEL: @asks_for_the_height
// CHECK: rlx.loop @body carrying 1
func.func @asks_for_the_height(%n: tensor<i64>, %go: tensor<i1>, %x: !part) -> !after {
  %0 = rlx.loop @body carrying 1(%n, %go, %x) : (tensor<i64>, tensor<i1>, !part) -> !after
  return %0 : !after
}
func.func private @body(%i: tensor<i64>, %all: !during) -> (tensor<i1>, !next) {
  %go = rlx.constant dense<true> : tensor<i1>
  %height = rlx.dims <k> : !part
  %0 = rlx.cat %all, %height axis 0 : (!during, !part) -> !next
  return %go, %0 : tensor<i1>, !next
}
