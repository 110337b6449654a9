// RUN: rlx-opt %s --rlx-recognize-gelu | FileCheck %s

!v = tensor<4xf32>

// CHECK-LABEL: @exact
// CHECK-NEXT: rlx.gelu %arg0
// CHECK-NEXT: return
func.func @exact(%x: !v) -> !v {
  %0 = rlx.div_scalar %x rhs(#rlx.scalar<float 1.4142135>) : (!v) -> !v
  %1 = rlx.erf %0 : (!v) -> !v
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 1.0>) : (!v) -> !v
  %3 = rlx.mul %x, %2 : (!v, !v) -> !v
  %4 = rlx.mul_scalar %3 rhs(#rlx.scalar<float 0.5>) : (!v) -> !v
  return %4 : !v
}

// CHECK-LABEL: @another_constant
// CHECK-NOT: rlx.gelu
func.func @another_constant(%x: !v) -> !v {
  %0 = rlx.div_scalar %x rhs(#rlx.scalar<float 1.414>) : (!v) -> !v
  %1 = rlx.erf %0 : (!v) -> !v
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 1.0>) : (!v) -> !v
  %3 = rlx.mul %x, %2 : (!v, !v) -> !v
  %4 = rlx.mul_scalar %3 rhs(#rlx.scalar<float 0.5>) : (!v) -> !v
  return %4 : !v
}

// CHECK-LABEL: @erf_is_used
// CHECK-NOT: rlx.gelu
func.func @erf_is_used(%x: !v) -> (!v, !v) {
  %0 = rlx.div_scalar %x rhs(#rlx.scalar<float 1.4142135>) : (!v) -> !v
  %1 = rlx.erf %0 : (!v) -> !v
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 1.0>) : (!v) -> !v
  %3 = rlx.mul %x, %2 : (!v, !v) -> !v
  %4 = rlx.mul_scalar %3 rhs(#rlx.scalar<float 0.5>) : (!v) -> !v
  return %4, %1 : !v, !v
}

// CHECK-LABEL: @approximate
// CHECK-NEXT: %0 = rlx.mul_scalar %arg1 rhs(#rlx.scalar<float 1.500000e+00>)
// CHECK-NEXT: %1 = rlx.sigmoid %0
// CHECK-NEXT: %2 = rlx.mul %arg0, %1
// CHECK-NEXT: return %2
func.func @approximate(%x: !v, %cubic: !v) -> !v {
  %0 = rlx.mul_scalar %x rhs(#rlx.scalar<float 0.5>) : (!v) -> !v
  %1 = rlx.mul_scalar %cubic rhs(#rlx.scalar<float 0.75>) : (!v) -> !v
  %2 = rlx.tanh %1 : (!v) -> !v
  %3 = rlx.add_scalar %2 rhs(#rlx.scalar<float 1.0>) : (!v) -> !v
  %4 = rlx.mul %0, %3 : (!v, !v) -> !v
  return %4 : !v
}
