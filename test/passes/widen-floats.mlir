// RUN: rlx-opt %s --rlx-widen-floats | FileCheck %s
// RUN: rlx-opt %s --rlx-optimize | FileCheck %s --check-prefix=ALL

!h = tensor<2x2xf16>
!b = tensor<2x2xbf16>
!f = tensor<2x2xf32>

// A literal keeps the value that it had in f16.
// CHECK-LABEL: @rounds_once
// CHECK-NEXT: %0 = rlx.cast %arg0 : (tensor<2x2xf16>) -> tensor<2x2xf32>
// CHECK-NEXT: %1 = rlx.mul %0, %0
// CHECK-NEXT: %2 = rlx.permute %1
// CHECK-NEXT: %3 = rlx.add_scalar %2 rhs(#rlx.scalar<float 2.048000e+03>)
// CHECK-NEXT: %4 = rlx.cast %3 : (tensor<2x2xf32>) -> tensor<2x2xf16>
// CHECK-NEXT: %5 = rlx.greater %3, %0
// CHECK-NEXT: return %4, %5
func.func @rounds_once(%x: !h) -> (!h, tensor<2x2xi1>) {
  %0 = rlx.mul %x, %x : (!h, !h) -> !h
  %1 = rlx.permute %0 [1, 0] : (!h) -> !h
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 2049.0>) : (!h) -> !h
  %3 = rlx.greater %2, %x : (!h, !h) -> tensor<2x2xi1>
  return %2, %3 : !h, tensor<2x2xi1>
}

// CHECK-LABEL: @weights_behind_views
// CHECK-NEXT: %0 = rlx.cast %arg0
// CHECK-NEXT: %1 = rlx.constant dense<{{\[+}}1.500000e+00, -0.000000e+00], [0x7F800000, 2.560000e+02]]> : tensor<2x2xf32>
// CHECK-NEXT: %2 = rlx.permute %1
// CHECK-NEXT: %3 = rlx.matmul %0, %2
// CHECK-NEXT: return %3
func.func @weights_behind_views(%x: !b) -> !f {
  %w = rlx.constant dense<[[1.5, -0.0], [0x7F80, 256.0]]> : !b
  %0 = rlx.permute %w [1, 0] : (!b) -> !b
  %1 = rlx.matmul %x, %0 : (!b, !b) -> !b
  %2 = rlx.cast %1 : (!b) -> !f
  return %2 : !f
}

// CHECK-LABEL: @casts_still_round
// CHECK-NEXT: %0 = rlx.cast %arg0 : (tensor<2x2xf32>) -> tensor<2x2xf16>
// CHECK-NEXT: %1 = rlx.cast %0 : (tensor<2x2xf16>) -> tensor<2x2xf32>
// CHECK-NEXT: %2 = rlx.exp %1
// CHECK-NEXT: %3 = rlx.cast %2 : (tensor<2x2xf32>) -> tensor<2x2xf16>
// CHECK-NEXT: rlx.cast %3 : (tensor<2x2xf16>) -> tensor<2x2xi16>
// CHECK-NEXT: rlx.bitcast %3
func.func @casts_still_round(%x: !f) -> (tensor<2x2xi16>, tensor<2x2xi16>) {
  %0 = rlx.cast %x : (!f) -> !h
  %1 = rlx.exp %0 : (!h) -> !h
  %2 = rlx.cast %1 : (!h) -> tensor<2x2xi16>
  %3 = rlx.bitcast %1 : (!h) -> tensor<2x2xi16>
  return %2, %3 : tensor<2x2xi16>, tensor<2x2xi16>
}

// CHECK-LABEL: @tables_and_caches_stay_narrow
// CHECK-NEXT: %0 = rlx.constant {{.*}}xf16>
// CHECK-NEXT: %1 = rlx.select %0, %arg0 {{.*}}xf16>
// CHECK-NEXT: %2 = rlx.cast %1
// CHECK-NEXT: %3 = rlx.exp %2
// CHECK-NEXT: %4 = rlx.cast %3
// CHECK-NEXT: %5 = rlx.cat %arg1, %4 {{.*}} -> tensor<4x2xf16>
// CHECK-NEXT: return %5
func.func @tables_and_caches_stay_narrow(%ids: tensor<2xi64>, %past: !h) -> tensor<4x2xf16> {
  %table = rlx.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !h
  %0 = rlx.select %table, %ids axis 0 : (!h, tensor<2xi64>) -> !h
  %1 = rlx.exp %0 : (!h) -> !h
  %2 = rlx.cat %past, %1 axis 0 : (!h, !h) -> tensor<4x2xf16>
  return %2 : tensor<4x2xf16>
}

// CHECK-LABEL: @constant_joins_result
// CHECK: rlx.cat {{.*}} -> tensor<4x2xf32>
func.func @constant_joins_result(%x: !h) -> tensor<4x2xf16> {
  %token = rlx.full(#rlx.scalar<float 1.0>) : !h
  %0 = rlx.exp %x : (!h) -> !h
  %1 = rlx.cat %token, %0 axis 0 : (!h, !h) -> tensor<4x2xf16>
  return %1 : tensor<4x2xf16>
}

// CHECK-LABEL: @unused_op_survives
// CHECK: rlx.exp
// CHECK: rlx.neg
func.func @unused_op_survives(%x: !h) -> !h {
  %0 = rlx.exp %x : (!h) -> !h
  %1 = rlx.neg %0 : (!h) -> !h
  return %x : !h
}

// ALL-LABEL: @gelu_with_coarse_root_two
// ALL-NEXT: %0 = rlx.cast %arg0
// ALL-NEXT: %1 = rlx.gelu %0 : (tensor<2x2xf32>)
// ALL-NEXT: %2 = rlx.cast %1
func.func @gelu_with_coarse_root_two(%x: !h) -> !h {
  %0 = rlx.div_scalar %x rhs(#rlx.scalar<float 1.4140625>) : (!h) -> !h
  %1 = rlx.erf %0 : (!h) -> !h
  %2 = rlx.add_scalar %1 rhs(#rlx.scalar<float 1.0>) : (!h) -> !h
  %3 = rlx.mul %x, %2 : (!h, !h) -> !h
  %4 = rlx.mul_scalar %3 rhs(#rlx.scalar<float 0.5>) : (!h) -> !h
  return %4 : !h
}
