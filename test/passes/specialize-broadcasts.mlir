// RUN: rlx-opt %s --rlx-specialize | FileCheck %s

!a = tensor<?xf32, #rlx.dims<n>>
!b = tensor<?xf32, #rlx.dims<m>>
!both = tensor<?xf32, #rlx.dims<broadcast(m, n)>>

// No expand is left to say that the sizes were taken for equal.
// CHECK: rlx.guard <stretches> <n, m>
// CHECK-NEXT: rlx.full{{.*}}#rlx.dims<m>
func.func @main(%a: !a, %b: !b) -> !both {
  %ones = rlx.full(#rlx.scalar<float 1.0>) : !both
  return %ones : !both
}
