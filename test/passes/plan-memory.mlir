// RUN: rlx-opt %s --rlx-fuse --rlx-plan-memory | FileCheck %s
// RUN: not rlx-opt %s --rlx-plan-memory 2>&1 | FileCheck %s --check-prefix=UNFUSED

// UNFUSED: error: {{.*}} run rlx-fuse first

!m = tensor<?x4xf32, #rlx.dims<n>>
!v = tensor<4xf32>

// CHECK-LABEL: @slots_are_reused
// CHECK-SAME: rlx.slots = [#rlx.dims<16 * n>, #rlx.dims<16 * n>]
// CHECK: rlx.kernel {{.*}}slot = 0
// CHECK: rlx.kernel {{.*}}slot = 1
// CHECK: rlx.kernel {{.*}}slot = 0
// CHECK: rlx.kernel {{.*}}output = 0
func.func @slots_are_reused(%x: !m) -> !m {
  %0 = rlx.softmax %x axis 0 : (!m) -> !m
  %1 = rlx.softmax %0 axis 1 : (!m) -> !m
  %2 = rlx.softmax %1 axis 0 : (!m) -> !m
  %3 = rlx.softmax %2 axis 1 : (!m) -> !m
  return %3 : !m
}

// CHECK-LABEL: @parts_lie_in_their_cat
// CHECK-DAG: rlx.constant {{.*}}weights = 0
// CHECK-DAG: rlx.constant {{.*}}weights = 64
// CHECK: rlx.kernel {{.*}}#rlx.place<output = 0>
// CHECK: rlx.kernel {{.*}}#rlx.place<output = 0, offset = <4>>
func.func @parts_lie_in_their_cat(%x: !v) -> tensor<8xf32> {
  %a = rlx.constant dense<[1.0, 2.0, 3.0, 4.0]> : !v
  %b = rlx.constant dense<[5.0, 6.0, 7.0, 8.0]> : !v
  %0 = rlx.add %x, %a : (!v, !v) -> !v
  %1 = rlx.mul %x, %b : (!v, !v) -> !v
  %2 = rlx.cat %0, %1 axis 0 : (!v, !v) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}
