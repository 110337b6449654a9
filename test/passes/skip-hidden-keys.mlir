// RUN: rlx-opt %s --rlx-skip-hidden-keys | FileCheck %s

!x = tensor<4x64x8xf32>
!half = tensor<4x64x8xf16>
!mask = tensor<1x64x64xf32>

// Both layers use one look at the mask.
// CHECK-LABEL: @shared_mask
// CHECK: %[[SPANS:.*]] = rlx.cat {{.*}} -> tensor<1x64x2xi64>
// CHECK: rlx.span_attention %arg0, %arg0, %arg0, %arg1, %[[SPANS]]
// CHECK: rlx.span_attention %{{.*}}, %arg1, %[[SPANS]]
func.func @shared_mask(%x: !x, %m: !mask) -> !x {
  %0 = rlx.attention %x, %x, %x, %m scale(#rlx.scalar<float 0.5>) : (!x, !x, !x, !mask) -> !x
  %1 = rlx.attention %0, %0, %0, %m scale(#rlx.scalar<float 0.5>) : (!x, !x, !x, !mask) -> !x
  return %1 : !x
}

// CHECK-LABEL: @narrow_cache
// CHECK-NOT: xf16>) -> tensor<4x64x8xf32>
// CHECK: rlx.span_attention %arg0, %arg1, %arg1
func.func @narrow_cache(%x: !x, %cache: !half, %m: !mask) -> !x {
  %k = rlx.cast %cache : (!half) -> !x
  %0 = rlx.attention %x, %k, %k, %m scale(#rlx.scalar<float 0.5>) : (!x, !x, !x, !mask) -> !x
  return %0 : !x
}

// CHECK-LABEL: @bias_for_each_head
// CHECK-NEXT: rlx.attention
func.func @bias_for_each_head(%x: !x, %m: tensor<4x64x64xf32>) -> !x {
  %0 = rlx.attention %x, %x, %x, %m scale(#rlx.scalar<float 0.5>) : (!x, !x, !x, tensor<4x64x64xf32>) -> !x
  return %0 : !x
}
