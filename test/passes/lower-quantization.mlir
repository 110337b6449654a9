// RUN: split-file %s %t

// The portable passes leave the weights as they are, with no padding and no flip of a sign.
// RUN: rlx-opt %t/layer.mlir --rlx-optimize -o %t/optimized.mlir
// RUN: FileCheck %s --input-file %t/optimized.mlir --check-prefix=PORTABLE --implicit-check-not=rlx.pad --implicit-check-not=xor
// PORTABLE: module attributes {rlx.relaxed}
// PORTABLE: %[[W:.*]] = rlx.constant dense<{{\[}}[1, 2], [3, 4], [5, 250]]> : tensor<3x2xui8>
// PORTABLE: rlx.dequantize %arg0
// PORTABLE: rlx.dequantize %[[W]]
// PORTABLE: rlx.matmul {{.*}} -> tensor<2x2xf32>
// PORTABLE: rlx.quantize

// RUN: rlx-opt %t/layer.mlir --rlx-plan | FileCheck %s --check-prefix=BYTES --implicit-check-not=rlx.relaxed
// RUN: rlx-opt %t/optimized.mlir --rlx-plan=level=0 | FileCheck %s --check-prefix=BYTES
// BYTES: rlx.word_matmul {{.*}} bits 8 {{.*}}(tensor<2x4xui8>
// BYTES: rlx.quantize {{.*}} -> tensor<2x2xui8>

// RUN: rlx-opt %t/layer.mlir --rlx-plan=level=1 | FileCheck %s --check-prefix=FLOATS
// RUN: rlx-opt %t/layer.mlir --rlx-optimize=fold=false --rlx-plan=level=0 | FileCheck %s --check-prefix=FLOATS
// FLOATS: rlx.packed_matmul {{.*}} -> tensor<2x2xf32>

// Groups of two channels fill no word, so their weights are widened after all.
// RUN: rlx-opt %t/groups.mlir --rlx-optimize | FileCheck %s --check-prefix=KEPT
// RUN: rlx-opt %t/groups.mlir --rlx-optimize --rlx-lower-quantization | FileCheck %s --check-prefix=WIDENED
// KEPT: rlx.constant {{.*}} : tensor<2x2x1xi8>
// WIDENED: %[[W:.*]] = rlx.constant {{.*}} : tensor<2x2x1xf32>
// WIDENED-NEXT: rlx.conv %{{.*}}, %[[W]]

// RUN: rlx-opt %t/scores.mlir --rlx-plan | FileCheck %s --check-prefix=SCORES --implicit-check-not=rlx.attention
// SCORES: rlx.word_matmul

//--- layer.mlir
!one = tensor<1x1xf32>
!y = tensor<2x2xf32>
func.func @main(%bytes: tensor<2x3xi8>) -> tensor<2x2xi8> {
  %scale = rlx.full(#rlx.scalar<float 0.25>) : !one
  %zero = rlx.full(#rlx.scalar<float 7.0>) : !one
  %integers = rlx.constant dense<[[1, 2], [3, 4], [5, 250]]> : tensor<3x2xui8>
  %x = rlx.dequantize %bytes, %scale, %zero : (tensor<2x3xi8>, !one, !one) -> tensor<2x3xf32>
  %w = rlx.dequantize %integers, %scale, %zero : (tensor<3x2xui8>, !one, !one) -> tensor<3x2xf32>
  %y = rlx.matmul %x, %w : (tensor<2x3xf32>, tensor<3x2xf32>) -> !y
  %q = rlx.quantize %y, %scale, %zero : (!y, !one, !one) -> tensor<2x2xi8>
  return %q : tensor<2x2xi8>
}

//--- groups.mlir
func.func @main(%bytes: tensor<1x4x5xui8>) -> tensor<1x2x5xf32> {
  %integers = rlx.constant dense<[[[1], [2]], [[3], [4]]]> : tensor<2x2x1xi8>
  %x = rlx.cast %bytes : (tensor<1x4x5xui8>) -> tensor<1x4x5xf32>
  %w = rlx.cast %integers : (tensor<2x2x1xi8>) -> tensor<2x2x1xf32>
  %y = rlx.conv %x, %w groups 2 window<kernel [1]> : (tensor<1x4x5xf32>, tensor<2x2x1xf32>) -> tensor<1x2x5xf32>
  return %y : tensor<1x2x5xf32>
}

//--- scores.mlir
!m = tensor<2x2xf32>
func.func @main(%bytes: tensor<2x2xui8>, %values: !m) -> !m {
  %integers = rlx.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %x = rlx.cast %bytes : (tensor<2x2xui8>) -> !m
  %w = rlx.cast %integers : (tensor<2x2xi8>) -> !m
  %scores = rlx.matmul %x, %w : (!m, !m) -> !m
  %weights = rlx.softmax %scores axis 1 : (!m) -> !m
  %y = rlx.matmul %weights, %values : (!m, !m) -> !m
  return %y : !m
}
