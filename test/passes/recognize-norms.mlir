// RUN: rlx-opt %s --rlx-recognize-norms | FileCheck %s

!m = tensor<4x4xf32>
!rows = tensor<4x1xf32>
!columns = tensor<1x4xf32>

// CHECK-LABEL: @layer_norm
// CHECK-NEXT: rlx.layer_norm %arg0 axis 1 epsilon(#rlx.scalar<float 2.500000e-01>)
// CHECK-NEXT: return
func.func @layer_norm(%x: !m) -> !m {
  %0 = rlx.reduce %x <mean> [1] : (!m) -> !rows
  %1 = rlx.sub %x, %0 : (!m, !rows) -> !m
  %2 = rlx.mul %1, %1 : (!m, !m) -> !m
  %3 = rlx.reduce %2 <mean> [1] : (!m) -> !rows
  %4 = rlx.add_scalar %3 rhs(#rlx.scalar<float 0.25>) : (!rows) -> !rows
  %5 = rlx.sqrt %4 : (!rows) -> !rows
  %6 = rlx.div %1, %5 : (!m, !rows) -> !m
  return %6 : !m
}

// CHECK-LABEL: @mean_along_another_axis
// CHECK: %[[CENTERED:.*]] = rlx.sub
// CHECK-NEXT: rlx.rms_norm %[[CENTERED]] axis 1
// CHECK-NEXT: return
func.func @mean_along_another_axis(%x: !m) -> !m {
  %0 = rlx.reduce %x <mean> [0] : (!m) -> !columns
  %1 = rlx.sub %x, %0 : (!m, !columns) -> !m
  %2 = rlx.mul %1, %1 : (!m, !m) -> !m
  %3 = rlx.reduce %2 <mean> [1] : (!m) -> !rows
  %4 = rlx.add_scalar %3 rhs(#rlx.scalar<float 0.25>) : (!rows) -> !rows
  %5 = rlx.pow_scalar %4 rhs(#rlx.scalar<float -0.5>) : (!rows) -> !rows
  %6 = rlx.mul %5, %1 : (!rows, !m) -> !m
  return %6 : !m
}

// CHECK-LABEL: @variance_is_used
// CHECK-NOT: _norm
func.func @variance_is_used(%x: !m) -> (!m, !rows) {
  %0 = rlx.mul %x, %x : (!m, !m) -> !m
  %1 = rlx.reduce %0 <mean> [1] : (!m) -> !rows
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 0.25>) : (!rows) -> !rows
  %3 = rlx.sqrt %2 : (!rows) -> !rows
  %4 = rlx.div %x, %3 : (!m, !rows) -> !m
  return %4, %1 : !m, !rows
}
