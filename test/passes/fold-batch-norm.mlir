// RUN: rlx-opt %s --rlx-fold-batch-norm | FileCheck %s

!in = tensor<?x1x2xf32, #rlx.dims<n>>
!out = tensor<?x2x2xf32, #rlx.dims<n>>
!w = tensor<2x1x1xf32>
!c = tensor<1x2x1xf32>

// CHECK-LABEL: @bias_scale_shift
// CHECK-NEXT: %0 = rlx.constant dense<{{\[+}}3.000000e+00]], {{\[+}}8.000000e+00]]]>
// CHECK-NEXT: %1 = rlx.conv %arg0, %0
// CHECK-NEXT: %2 = rlx.constant dense<{{\[+}}3.500000e+01], [8.600000e+01]]]>
// CHECK-NEXT: %3 = rlx.add %1, %2
// CHECK-NEXT: return %3
func.func @bias_scale_shift(%x: !in) -> !out {
  %w = rlx.constant dense<[[[1.0]], [[2.0]]]> : !w
  %bias = rlx.constant dense<[[[10.0], [20.0]]]> : !c
  %scale = rlx.constant dense<[[[3.0], [4.0]]]> : !c
  %shift = rlx.constant dense<[[[5.0], [6.0]]]> : !c
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!in, !w) -> !out
  %1 = rlx.add %0, %bias : (!out, !c) -> !out
  %2 = rlx.mul %scale, %1 : (!c, !out) -> !out
  %3 = rlx.add %2, %shift : (!out, !c) -> !out
  return %3 : !out
}

// The other conv keeps the weights as they were.
// CHECK-LABEL: @literal_and_shared_weights
// CHECK-NEXT: %0 = rlx.constant dense<2.000000e+00>
// CHECK-NEXT: %1 = rlx.constant dense<6.000000e+00>
// CHECK-NEXT: %2 = rlx.conv %arg0, %1
// CHECK-NEXT: %3 = rlx.conv %arg0, %0
// CHECK-NEXT: return %2, %3
func.func @literal_and_shared_weights(%x: !in) -> (!out, !out) {
  %w = rlx.constant dense<2.0> : !w
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!in, !w) -> !out
  %1 = rlx.mul_scalar %0 rhs(#rlx.scalar<float 3.0>) : (!out) -> !out
  %2 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!in, !w) -> !out
  return %1, %2 : !out, !out
}

// CHECK-LABEL: @conv_has_another_use
// CHECK: rlx.mul_scalar
func.func @conv_has_another_use(%x: !in) -> (!out, !out) {
  %w = rlx.constant dense<2.0> : !w
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!in, !w) -> !out
  %1 = rlx.mul_scalar %0 rhs(#rlx.scalar<float 3.0>) : (!out) -> !out
  return %0, %1 : !out, !out
}

// CHECK-LABEL: @weights_would_overflow
// CHECK: rlx.mul_scalar
func.func @weights_would_overflow(%x: !in) -> !out {
  %w = rlx.constant dense<1.0e30> : !w
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!in, !w) -> !out
  %1 = rlx.mul_scalar %0 rhs(#rlx.scalar<float 1.0e30>) : (!out) -> !out
  return %1 : !out
}

// CHECK-LABEL: @not_per_channel
// CHECK: rlx.mul
func.func @not_per_channel(%x: !in) -> !out {
  %w = rlx.constant dense<2.0> : !w
  %scale = rlx.constant dense<[[[3.0, 4.0]]]> : tensor<1x1x2xf32>
  %0 = rlx.conv %x, %w groups 1 window<kernel [1]> : (!in, !w) -> !out
  %1 = rlx.mul %0, %scale : (!out, tensor<1x1x2xf32>) -> !out
  return %1 : !out
}
