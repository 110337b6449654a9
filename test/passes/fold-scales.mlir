// RUN: rlx-opt %s --rlx-fold-scales | FileCheck %s

!f = tensor<4xf32>
!u = tensor<4xui8>

// Ties go to the even number, so only an even part of the zero point may be added first.
// CHECK-LABEL: @one_multiplication
// CHECK-NEXT: %[[SHIFT:.*]] = rlx.full(#rlx.scalar<float 6.0{{.*}}>)
// CHECK-NEXT: rlx.cast %arg0
// CHECK-NEXT: %[[SCALED:.*]] = rlx.mul_scalar %{{.*}} rhs(#rlx.scalar<float 1.250000e-01>)
// CHECK-NEXT: rlx.add %[[SCALED]], %[[SHIFT]]
// CHECK-NEXT: rlx.round
// CHECK-NEXT: rlx.add_scalar %{{.*}} rhs(#rlx.scalar<float 1.0
// CHECK-NEXT: %[[ONE:.*]] = rlx.full(#rlx.scalar<float 1.0{{.*}}>)
// CHECK-NEXT: %[[ZERO:.*]] = rlx.full(#rlx.scalar<uint 0>)
// CHECK-NEXT: rlx.quantize %{{.*}}, %[[ONE]], %[[ZERO]]
// CHECK-NEXT: return
func.func @one_multiplication(%sums: tensor<4xi32>) -> !u {
  %0 = rlx.cast %sums : (tensor<4xi32>) -> !f
  %1 = rlx.mul_scalar %0 rhs(#rlx.scalar<float 0.25>) : (!f) -> !f
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 8.0>) : (!f) -> !f
  %3 = rlx.div_scalar %2 rhs(#rlx.scalar<float 2.0>) : (!f) -> !f
  %4 = rlx.round %3 : (!f) -> !f
  %5 = rlx.add_scalar %4 rhs(#rlx.scalar<float 3.0>) : (!f) -> !f
  %6 = rlx.cast %5 : (!f) -> !u
  return %6 : !u
}

// CHECK-LABEL: @the_same_bytes
// CHECK-NEXT: return %arg0
func.func @the_same_bytes(%bytes: !u) -> !u {
  %0 = rlx.cast %bytes : (!u) -> !f
  %1 = rlx.sub_scalar %0 rhs(#rlx.scalar<float 9.0>) : (!f) -> !f
  %2 = rlx.mul_scalar %1 rhs(#rlx.scalar<float 0.75>) : (!f) -> !f
  %3 = rlx.div_scalar %2 rhs(#rlx.scalar<float 0.75>) : (!f) -> !f
  %4 = rlx.round %3 : (!f) -> !f
  %5 = rlx.add_scalar %4 rhs(#rlx.scalar<float 9.0>) : (!f) -> !f
  %6 = rlx.cast %5 : (!f) -> !u
  return %6 : !u
}

// CHECK-LABEL: @floats_are_divided_exactly
// CHECK-NEXT: %[[SCALE:.*]] = rlx.full(#rlx.scalar<float 3.0{{.*}}>)
// CHECK: rlx.quantize %arg0, %[[SCALE]]
func.func @floats_are_divided_exactly(%x: !f) -> !u {
  %0 = rlx.div_scalar %x rhs(#rlx.scalar<float 3.0>) : (!f) -> !f
  %1 = rlx.round %0 : (!f) -> !f
  %2 = rlx.cast %1 : (!f) -> !u
  return %2 : !u
}

// The zero point's product would swamp the result's steps.
// CHECK-LABEL: @huge_factor
// CHECK: %[[ZERO:.*]] = rlx.full(#rlx.scalar<float 2.01{{0*}}e+02>)
// CHECK-NEXT: rlx.dequantize %arg0, %{{.*}}, %[[ZERO]]
func.func @huge_factor(%bytes: !u) -> !u {
  %0 = rlx.cast %bytes : (!u) -> !f
  %1 = rlx.sub_scalar %0 rhs(#rlx.scalar<float 201.0>) : (!f) -> !f
  %2 = rlx.div_scalar %1 rhs(#rlx.scalar<float 3.0e-8>) : (!f) -> !f
  %3 = rlx.round %2 : (!f) -> !f
  %4 = rlx.add_scalar %3 rhs(#rlx.scalar<float 100.0>) : (!f) -> !f
  %5 = rlx.cast %4 : (!f) -> !u
  return %5 : !u
}
