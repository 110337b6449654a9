// RUN: rlx-opt %s --rlx-recognize-softmax | FileCheck %s

!m = tensor<4x4xf32>
!rows = tensor<4x1xf32>

// CHECK-LABEL: @stable
// CHECK-NEXT: rlx.softmax %arg0 axis 1
// CHECK-NEXT: return
func.func @stable(%x: !m) -> !m {
  %0 = rlx.reduce %x <max> [1] : (!m) -> !rows
  %1 = rlx.sub %x, %0 : (!m, !rows) -> !m
  %2 = rlx.exp %1 : (!m) -> !m
  %3 = rlx.reduce %2 <sum> [1] : (!m) -> !rows
  %4 = rlx.div %2, %3 : (!m, !rows) -> !m
  return %4 : !m
}

// CHECK-LABEL: @overflows
// CHECK-NOT: rlx.softmax
func.func @overflows(%x: !m) -> !m {
  %0 = rlx.exp %x : (!m) -> !m
  %1 = rlx.reduce %0 <sum> [1] : (!m) -> !rows
  %2 = rlx.div %0, %1 : (!m, !rows) -> !m
  return %2 : !m
}

// CHECK-LABEL: @sum_is_used
// CHECK-NOT: rlx.softmax
func.func @sum_is_used(%x: !m) -> (!m, !rows) {
  %0 = rlx.reduce %x <max> [1] : (!m) -> !rows
  %1 = rlx.sub %x, %0 : (!m, !rows) -> !m
  %2 = rlx.exp %1 : (!m) -> !m
  %3 = rlx.reduce %2 <sum> [1] : (!m) -> !rows
  %4 = rlx.div %2, %3 : (!m, !rows) -> !m
  return %4, %3 : !m, !rows
}
