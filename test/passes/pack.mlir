// RUN: rlx-opt %s --rlx-pack=cpu=x86-64 | FileCheck %s -DLANES=4
// RUN: rlx-opt %s --rlx-pack=cpu=znver3 | FileCheck %s -DLANES=8
// RUN: rlx-opt %s --rlx-pack=cpu=skylake-avx512 | FileCheck %s -DLANES=16
// RUN: not rlx-opt %s --rlx-pack=cpu=abacus 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not rlx-opt %s --rlx-pack=cpu=i486 2>&1 | FileCheck %s --check-prefix=OLD

// UNKNOWN: error: unknown CPU "abacus"
// OLD: error: the CPU "i486" cannot run 64-bit code

!x = tensor<2x5x3xf32>

// CHECK-LABEL: @batches_become_rows
// CHECK: %[[PANELS:.*]] = rlx.pack {{.*}} -> tensor<1x3x[[LANES]]xf32>
// CHECK-NEXT: rlx.packed_matmul %{{.*}}, %[[PANELS]] {{.*}} -> tensor<10x3xf32>
func.func @batches_become_rows(%x: !x, %w: tensor<1x3x3xf32>) -> !x {
  %0 = rlx.matmul %x, %w : (!x, tensor<1x3x3xf32>) -> !x
  return %0 : !x
}

// CHECK-LABEL: @batched
// CHECK-NEXT: rlx.pack %arg1 {{.*}} -> tensor<2x1x3x[[LANES]]xf32>
// CHECK-NEXT: rlx.packed_matmul %arg0, %0
func.func @batched(%x: !x, %w: tensor<2x3x3xf32>) -> !x {
  %0 = rlx.matmul %x, %w : (!x, tensor<2x3x3xf32>) -> !x
  return %0 : !x
}

// CHECK-LABEL: @depthwise
// CHECK: %[[PANELS:.*]] = rlx.pack {{.*}} width [[LANES]]
// CHECK-NEXT: rlx.depthwise_conv %arg0, %[[PANELS]]
func.func @depthwise(%x: !x, %w: tensor<3x1x2xf32>) -> !x {
  %0 = rlx.conv %x, %w groups 3 window<kernel [2], after [1]> {channels_last} : (!x, tensor<3x1x2xf32>) -> !x
  return %0 : !x
}
