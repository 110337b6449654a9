// RUN: rlx-opt %s --rlx-dce | FileCheck %s

!v = tensor<2xf32>

// CHECK-LABEL: @dead_chain
// CHECK-NEXT: rlx.neg
// CHECK-NEXT: return
func.func @dead_chain(%x: !v, %unused: !v) -> !v {
  %live = rlx.neg %x : (!v) -> !v
  %c = rlx.constant dense<[1.0, 2.0]> : !v
  %0 = rlx.add %live, %c : (!v, !v) -> !v
  %1 = rlx.exp %0 : (!v) -> !v
  return %live : !v
}

// CHECK-LABEL: @guards_and_regions
// CHECK-NEXT: rlx.guard
// CHECK-NEXT: rlx.kernel
// CHECK-NEXT: ^bb0
// CHECK-NEXT: rlx.neg
// CHECK-NEXT: rlx.yield
func.func @guards_and_regions(%x: !v, %y: tensor<?xf32, #rlx.dims<n>>) -> !v {
  rlx.guard <equal> <n, 2> "the sizes differ" in <n> and <2>
  %0 = rlx.kernel %x : (!v) -> !v {
  ^body(%a: !v):
    %dead = rlx.exp %a : (!v) -> !v
    %live = rlx.neg %a : (!v) -> !v
    rlx.yield %live : !v
  }
  return %0 : !v
}
