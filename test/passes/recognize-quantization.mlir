// RUN: rlx-opt %s --rlx-recognize-quantization | FileCheck %s --implicit-check-not=rlx.relaxed
// RUN: rlx-opt %s --rlx-recognize-quantization=relax | FileCheck %s --check-prefix=RELAXED

// RELAXED: module attributes {rlx.relaxed}

!f = tensor<2x4xf32>
!u = tensor<2x4xui8>
!one = tensor<1x1xf32>

// CHECK-LABEL: @dequantize
// CHECK-DAG: %[[ZERO:.*]] = rlx.full(#rlx.scalar<float 5.0{{.*}}>)
// CHECK-DAG: %[[SCALE:.*]] = rlx.full(#rlx.scalar<float 2.5{{.*}}>)
// CHECK-NEXT: %[[Y:.*]] = rlx.dequantize %arg0, %[[SCALE]], %[[ZERO]]
// CHECK-NEXT: return %[[Y]]
func.func @dequantize(%x: !u) -> !f {
  %0 = rlx.cast %x : (!u) -> !f
  %1 = rlx.sub_scalar %0 rhs(#rlx.scalar<float 5.0>) : (!f) -> !f
  %2 = rlx.mul_scalar %1 rhs(#rlx.scalar<float 2.5>) : (!f) -> !f
  return %2 : !f
}

// The zero point gets its own type back, which proves its range.
// CHECK-LABEL: @parameters_of_the_run
// CHECK-NEXT: %[[IN:.*]] = rlx.reshape %arg2 : (tensor<ui8>) -> tensor<1x1xui8>
// CHECK-NEXT: %[[BYTES:.*]] = rlx.quantize %arg0, %arg1, %[[IN]]
// CHECK-NEXT: %[[OUT:.*]] = rlx.reshape %arg2 : (tensor<ui8>) -> tensor<1x1xui8>
// CHECK-NEXT: rlx.dequantize %[[BYTES]], %arg1, %[[OUT]]
// CHECK-NEXT: return
func.func @parameters_of_the_run(%x: !f, %scale: !one, %byte: tensor<ui8>) -> !f {
  %wide = rlx.cast %byte : (tensor<ui8>) -> tensor<f32>
  %zero = rlx.reshape %wide : (tensor<f32>) -> !one
  %0 = rlx.div %x, %scale : (!f, !one) -> !f
  %1 = rlx.round %0 : (!f) -> !f
  %2 = rlx.add %1, %zero : (!f, !one) -> !f
  %3 = rlx.cast %2 : (!f) -> !u
  %4 = rlx.cast %3 : (!u) -> !f
  %5 = rlx.sub %4, %zero : (!f, !one) -> !f
  %6 = rlx.mul %5, %scale : (!f, !one) -> !f
  return %6 : !f
}

// The difference would be rounded at another size.
// CHECK-LABEL: @scaled_first
// CHECK: rlx.dequantize
// CHECK-NEXT: rlx.sub_scalar
func.func @scaled_first(%x: !u) -> !f {
  %0 = rlx.cast %x : (!u) -> !f
  %1 = rlx.mul_scalar %0 rhs(#rlx.scalar<float 0.3>) : (!f) -> !f
  %2 = rlx.sub_scalar %1 rhs(#rlx.scalar<float 5.0>) : (!f) -> !f
  return %2 : !f
}

// CHECK-LABEL: @data_is_no_scale
// CHECK: rlx.mul %{{.*}}, %arg1
func.func @data_is_no_scale(%x: !u, %y: !f) -> !f {
  %0 = rlx.cast %x : (!u) -> !f
  %1 = rlx.mul %0, %y : (!f, !f) -> !f
  return %1 : !f
}

// CHECK-LABEL: @a_mean_is_no_zero_point
// CHECK: rlx.reduce
// CHECK-NEXT: rlx.sub
func.func @a_mean_is_no_zero_point(%x: !u) -> !f {
  %0 = rlx.cast %x : (!u) -> !f
  %1 = rlx.reduce %0 <mean> [1] : (!f) -> tensor<2x1xf32>
  %2 = rlx.sub %0, %1 : (!f, tensor<2x1xf32>) -> !f
  return %2 : !f
}

// CHECK-LABEL: @truncated
// CHECK-NEXT: rlx.cast
func.func @truncated(%x: !f) -> !u {
  %0 = rlx.cast %x : (!f) -> !u
  return %0 : !u
}
