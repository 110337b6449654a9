// RUN: rlx-opt %s --rlx-fold-constants | FileCheck %s

!v = tensor<2xf32>
!i = tensor<2xi64>

// CHECK-LABEL: @chain
// CHECK-NEXT: rlx.constant dense<[0x7F800000, 0xFF800000]>
// CHECK-NEXT: rlx.add %arg0
func.func @chain(%x: !v) -> !v {
  %0 = rlx.constant dense<[-0.0, 0.0]> : !v
  %1 = rlx.neg %0 : (!v) -> !v
  %2 = rlx.recip %1 : (!v) -> !v
  %3 = rlx.add %x, %2 : (!v, !v) -> !v
  return %3 : !v
}

// CHECK-LABEL: @exact_integers
// CHECK-NEXT: rlx.constant dense<[0, 9007199254740993]>
// CHECK-NEXT: return
func.func @exact_integers() -> !i {
  %0 = rlx.dims <5, 9007199254740993> : !i
  %1 = rlx.arange : !i
  %2 = rlx.div %0, %1 : (!i, !i) -> !i
  return %2 : !i
}

// CHECK-LABEL: @uniform
// CHECK-NEXT: rlx.full(#rlx.scalar<float 3.000000e+00>)
// CHECK-NEXT: return
func.func @uniform() -> !v {
  %0 = rlx.constant dense<[3.0, -3.0]> : !v
  %1 = rlx.abs %0 : (!v) -> !v
  return %1 : !v
}

// CHECK-LABEL: @symbols
// CHECK: rlx.neg
// CHECK: rlx.slice
func.func @symbols(%x: tensor<?xf32, #rlx.dims<n>>) -> (!i, tensor<1xi64>) {
  %0 = rlx.dims <n, 2> : !i
  %1 = rlx.neg %0 : (!i) -> !i
  %2 = rlx.arange : !i
  %3 = rlx.slice %2 from <n> by [1] : (!i) -> tensor<1xi64>
  return %1, %3 : !i, tensor<1xi64>
}

// CHECK-LABEL: @growth_is_capped
// CHECK: rlx.expand
func.func @growth_is_capped() -> tensor<1000000x2xf32> {
  %0 = rlx.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %1 = rlx.expand %0 : (tensor<1x2xf32>) -> tensor<1000000x2xf32>
  return %1 : tensor<1000000x2xf32>
}

!square = tensor<512x512xf32>

// CHECK-LABEL: @work_is_capped
// CHECK: rlx.matmul
func.func @work_is_capped() -> !square {
  %0 = rlx.full(#rlx.scalar<float 1.0>) : !square
  %1 = rlx.matmul %0, %0 : (!square, !square) -> !square
  return %1 : !square
}

!wide = tensor<500x1000xf16>
!tall = tensor<1000x500xf16>

// The permute stays for its reader, and the cast folds through it.
// CHECK-LABEL: @large_views
// CHECK-NEXT: rlx.constant
// CHECK-NEXT: rlx.permute
// CHECK-NEXT: rlx.full(#rlx.scalar<float 2.000000e+00>) : tensor<1000x500xf32>
// CHECK-NEXT: return
func.func @large_views() -> (!tall, tensor<1000x500xf32>) {
  %0 = rlx.constant dense<2.0> : !wide
  %1 = rlx.permute %0 [1, 0] : (!wide) -> !tall
  %2 = rlx.cast %1 : (!tall) -> tensor<1000x500xf32>
  return %1, %2 : !tall, tensor<1000x500xf32>
}

// CHECK-LABEL: @dead_ops_stay
// CHECK: rlx.exp
func.func @dead_ops_stay(%x: !v) -> !v {
  %0 = rlx.constant dense<[1.0, 2.0]> : !v
  %dead = rlx.exp %0 : (!v) -> !v
  return %x : !v
}
