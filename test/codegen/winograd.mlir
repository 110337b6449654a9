// RUN: rlx-opt %s --rlx-winograd=cpu=znver3 | FileCheck %s
// RUN: split-file %s %t
// RUN: rlx-opt %t/large.mlir --rlx-plan | FileCheck %s --check-prefix=ON
// RUN: rlx-opt %t/large.mlir --rlx-plan=winograd=false | FileCheck %s --check-prefix=OFF
// RUN: rlx-opt %t/large.mlir --rlx-plan=level=1 | FileCheck %s --check-prefix=OFF
// RUN: rlx profile %t/large.mlir --runs 1 | FileCheck %s --check-prefix=ON
// RUN: rlx profile %t/large.mlir --runs 1 --no-winograd | FileCheck %s --check-prefix=OFF

// ON: winograd_conv
// OFF-NOT: winograd_conv
// OFF: packed_matmul

//--- large.mlir
// CHECK-LABEL: @many_pixels
// CHECK: %[[PANELS:.*]] = rlx.winograd_pack {{.*}} tile 4 {{.*}} -> tensor<36x
// CHECK: rlx.winograd_conv %arg0, %[[PANELS]] tile 4
func.func @many_pixels(%x: tensor<1x18x18x16xf32>) -> tensor<1x16x16x16xf32> {
  %w = rlx.constant dense<1.0> : tensor<16x16x3x3xf32>
  %y = rlx.conv %x, %w groups 1 window<kernel [3, 3]> {channels_last} : (tensor<1x18x18x16xf32>, tensor<16x16x3x3xf32>) -> tensor<1x16x16x16xf32>
  return %y : tensor<1x16x16x16xf32>
}

//--- others.mlir
// With few pixels, reading the transformed weights is what takes the time.
// CHECK-LABEL: @few_pixels
// CHECK: rlx.winograd_conv {{.*}} tile 2
func.func @few_pixels(%x: tensor<1x8x8x97xf32>) -> tensor<1x6x6x65xf32> {
  %w = rlx.constant dense<1.0> : tensor<65x97x3x3xf32>
  %y = rlx.conv %x, %w groups 1 window<kernel [3, 3]> {channels_last} : (tensor<1x8x8x97xf32>, tensor<65x97x3x3xf32>) -> tensor<1x6x6x65xf32>
  return %y : tensor<1x6x6x65xf32>
}

// CHECK-LABEL: @few_channels
// CHECK: rlx.conv
func.func @few_channels(%x: tensor<1x18x18x3xf32>) -> tensor<1x16x16x8xf32> {
  %w = rlx.constant dense<1.0> : tensor<8x3x3x3xf32>
  %y = rlx.conv %x, %w groups 1 window<kernel [3, 3]> {channels_last} : (tensor<1x18x18x3xf32>, tensor<8x3x3x3xf32>) -> tensor<1x16x16x8xf32>
  return %y : tensor<1x16x16x8xf32>
}

// CHECK-LABEL: @weights_as_input
// CHECK: rlx.conv
func.func @weights_as_input(%x: tensor<1x18x18x16xf32>, %w: tensor<16x16x3x3xf32>) -> tensor<1x16x16x16xf32> {
  %y = rlx.conv %x, %w groups 1 window<kernel [3, 3]> {channels_last} : (tensor<1x18x18x16xf32>, tensor<16x16x3x3xf32>) -> tensor<1x16x16x16xf32>
  return %y : tensor<1x16x16x16xf32>
}
