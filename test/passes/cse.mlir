// RUN: rlx-opt %s --rlx-cse | FileCheck %s

!v = tensor<2xf32>

// CHECK-LABEL: @repeated_chain
// CHECK-NEXT: %0 = rlx.exp
// CHECK-NEXT: %1 = rlx.mul_scalar %0
// CHECK-NEXT: return %1, %1
func.func @repeated_chain(%x: !v) -> (!v, !v) {
  %0 = rlx.exp %x : (!v) -> !v loc("one")
  %1 = rlx.exp %x : (!v) -> !v loc("other")
  %2 = rlx.mul_scalar %0 rhs(#rlx.scalar<float 0x7FF8000000000000>) : (!v) -> !v
  %3 = rlx.mul_scalar %1 rhs(#rlx.scalar<float 0x7FF8000000000000>) : (!v) -> !v
  return %2, %3 : !v, !v
}

// CHECK-LABEL: @zeros_and_types_differ
// CHECK: return %0, %1, %2, %3, %4
func.func @zeros_and_types_differ() -> (!v, !v, !v, !v, tensor<3xf32>) {
  %0 = rlx.constant dense<0.0> : !v
  %1 = rlx.constant dense<-0.0> : !v
  %2 = rlx.full(#rlx.scalar<float 0.0>) : !v
  %3 = rlx.full(#rlx.scalar<float -0.0>) : !v
  %4 = rlx.full(#rlx.scalar<float -0.0>) : tensor<3xf32>
  return %0, %1, %2, %3, %4 : !v, !v, !v, !v, tensor<3xf32>
}

// CHECK-LABEL: @dead_ops_stay
// CHECK-COUNT-2: rlx.exp
func.func @dead_ops_stay(%x: !v) -> !v {
  %0 = rlx.exp %x : (!v) -> !v
  %dead = rlx.exp %x : (!v) -> !v
  return %0 : !v
}
