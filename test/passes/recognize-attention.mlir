// RUN: rlx-opt %s --rlx-recognize-attention --rlx-simplify | FileCheck %s

!m = tensor<4x4xf32>
!half = tensor<4x4xf16>
!flags = tensor<4x4xi1>

// CHECK-LABEL: @masked
// CHECK-NEXT: rlx.attention %arg0, %arg1, %arg2, %arg3 scale(#rlx.scalar<float 1.250000e-01>) {zero_nan}
// CHECK-NEXT: return
func.func @masked(%q: !m, %k: !m, %v: !m, %mask: !m) -> !m {
  %zero = rlx.full(#rlx.scalar<float 0.0>) : !m
  %0 = rlx.mul_scalar %q rhs(#rlx.scalar<float 0.5>) : (!m) -> !m
  %1 = rlx.mul_scalar %k rhs(#rlx.scalar<float 0.5>) : (!m) -> !m
  %2 = rlx.permute %1 [1, 0] : (!m) -> !m
  %3 = rlx.matmul %0, %2 : (!m, !m) -> !m
  %4 = rlx.div_scalar %3 rhs(#rlx.scalar<float 2.0>) : (!m) -> !m
  %5 = rlx.add %mask, %4 : (!m, !m) -> !m
  %6 = rlx.softmax %5 axis 1 : (!m) -> !m
  %7 = rlx.is_nan %6 : (!m) -> !flags
  %8 = rlx.mask_where %6, %7, %zero : (!m, !flags, !m) -> !m
  %9 = rlx.matmul %8, %v : (!m, !m) -> !m
  return %9 : !m
}

// CHECK-LABEL: @scaled_query_is_used
// CHECK-NEXT: %0 = rlx.mul_scalar %arg0
// CHECK-NEXT: %1 = rlx.permute %arg1 [1, 0]
// CHECK-NEXT: rlx.attention %0, %1, %arg2 scale(#rlx.scalar<float 1.000000e+00>) :
func.func @scaled_query_is_used(%q: !m, %k: !m, %v: !m) -> (!m, !m) {
  %0 = rlx.mul_scalar %q rhs(#rlx.scalar<float 0.5>) : (!m) -> !m
  %1 = rlx.matmul %0, %k : (!m, !m) -> !m
  %2 = rlx.softmax %1 axis 1 : (!m) -> !m
  %3 = rlx.matmul %2, %v : (!m, !m) -> !m
  return %3, %0 : !m, !m
}

// CHECK-LABEL: @weights_are_used
// CHECK-NOT: rlx.attention
func.func @weights_are_used(%x: !m) -> (!m, !m) {
  %0 = rlx.matmul %x, %x : (!m, !m) -> !m
  %1 = rlx.softmax %0 axis 1 : (!m) -> !m
  %2 = rlx.matmul %1, %x : (!m, !m) -> !m
  return %2, %1 : !m, !m
}

// CHECK-LABEL: @softmax_over_queries
// CHECK-NOT: rlx.attention
func.func @softmax_over_queries(%x: !m) -> !m {
  %0 = rlx.matmul %x, %x : (!m, !m) -> !m
  %1 = rlx.softmax %0 axis 0 : (!m) -> !m
  %2 = rlx.matmul %1, %x : (!m, !m) -> !m
  return %2 : !m
}

// CHECK-LABEL: @half_precision_mask
// CHECK-NOT: rlx.attention
func.func @half_precision_mask(%x: !half, %mask: !half) -> !half {
  %0 = rlx.matmul %x, %x : (!half, !half) -> !half
  %1 = rlx.add %0, %mask : (!half, !half) -> !half
  %2 = rlx.softmax %1 axis 1 : (!half) -> !half
  %3 = rlx.matmul %2, %x : (!half, !half) -> !half
  return %3 : !half
}
