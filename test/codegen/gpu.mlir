// RUN: rlx-opt %s --rlx-plan=gpu=subgroup=32/types=2047 | FileCheck %s
// RUN: rlx-opt %s --rlx-plan=gpu=subgroup=32/types=2047 --rlx-generate-kernels=gpu=subgroup=32/types=2047 | FileCheck %s --check-prefix=CODE
// RUN: not rlx-opt %s --rlx-plan=gpu=lanes=32 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not rlx-opt %s --rlx-plan=gpu=subgroup=24 2>&1 | FileCheck %s --check-prefix=ODD

// UNKNOWN: a GPU has no trait "lanes=32"; those are like subgroup=32/
// ODD: no Vulkan device has the traits subgroup=24/

// A conv's weights are stored as the rows of a matrix.
// CHECK:      rlx.pack {{.*}} width 5

// A product dequantizes as it reads.
// CHECK:      rlx.dequantize
// CHECK-NEXT: rlx.matmul
// CHECK-NEXT: rlx.yield

// What needs libm takes no neighbour to the CPU.
// CHECK:      rlx.neg
// CHECK-NEXT: rlx.yield
// CHECK:      rlx.erf
// CHECK-NEXT: rlx.yield
// CHECK:      rlx.abs

// The conv's patches are read in place, with no copy for the padding.
// CHECK-NOT:  rlx.pad
// CHECK:      rlx.im2col
// CHECK-NEXT: rlx.packed_matmul

// CODE-DAG: llvm.mlir.global internal constant @kernel0{{.*}}.spv("\03\02#\07
// CODE-DAG: llvm.call @rlx_stream_dispatch
// CODE-DAG: llvm.call @rlx_stream_read
// CODE-DAG: math.erf
// CODE-DAG: llvm.call @rlx_stream_write
func.func @main(%image: tensor<1x2x40xf32>, %x: tensor<3x4xf32>, %bytes: tensor<4x6xi8>, %wide: tensor<9xf64>)
    -> (tensor<1x5x40xf32>, tensor<3x6xf32>, tensor<9xf64>) {
  %w = rlx.constant dense<[[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]], [[1.0, 3.0], [5.0, 7.0]], [[2.0, 4.0], [6.0, 8.0]], [[9.0, 1.0], [8.0, 2.0]]]> : tensor<5x2x2xf32>
  %0 = rlx.conv %image, %w groups 1 window<kernel [2], before [1], after [0]> : (tensor<1x2x40xf32>, tensor<5x2x2xf32>) -> tensor<1x5x40xf32>
  %scale = rlx.full(#rlx.scalar<float 0.5>) : tensor<1x1xf32>
  %zero = rlx.full(#rlx.scalar<int 3>) : tensor<1x1xi8>
  %1 = rlx.dequantize %bytes, %scale, %zero : (tensor<4x6xi8>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<4x6xf32>
  %2 = rlx.matmul %x, %1 : (tensor<3x4xf32>, tensor<4x6xf32>) -> tensor<3x6xf32>
  %3 = rlx.neg %wide : (tensor<9xf64>) -> tensor<9xf64>
  %4 = rlx.erf %3 : (tensor<9xf64>) -> tensor<9xf64>
  %5 = rlx.abs %4 : (tensor<9xf64>) -> tensor<9xf64>
  return %0, %2, %5 : tensor<1x5x40xf32>, tensor<3x6xf32>, tensor<9xf64>
}
