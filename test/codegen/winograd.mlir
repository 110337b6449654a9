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

// Eleven taps are three segments of four.
// CHECK-LABEL: @sequence
// CHECK: rlx.winograd_pack {{.*}} tiles [5] points [8] {{.*}} -> tensor<8x{{[0-9]+}}x192x
// CHECK: rlx.winograd_conv {{.*}} tiles [5] points [8]
func.func @sequence(%x: tensor<1x510x64xf32>) -> tensor<1x500x64xf32> {
  %w = rlx.constant dense<1.0> : tensor<64x64x11xf32>
  %y = rlx.conv %x, %w groups 1 window<kernel [11]> {channels_last} : (tensor<1x510x64xf32>, tensor<64x64x11xf32>) -> tensor<1x500x64xf32>
  return %y : tensor<1x500x64xf32>
}

// CHECK-LABEL: @short_kernel_on_a_sequence
// CHECK: rlx.conv
func.func @short_kernel_on_a_sequence(%x: tensor<1x502x128xf32>) -> tensor<1x500x128xf32> {
  %w = rlx.constant dense<1.0> : tensor<128x128x3xf32>
  %y = rlx.conv %x, %w groups 1 window<kernel [3]> {channels_last} : (tensor<1x502x128xf32>, tensor<128x128x3xf32>) -> tensor<1x500x128xf32>
  return %y : tensor<1x500x128xf32>
}

// CHECK-LABEL: @groups
// CHECK: rlx.winograd_conv {{.*}} tile 4
func.func @groups(%x: tensor<1x18x18x64xf32>) -> tensor<1x16x16x64xf32> {
  %w = rlx.constant dense<1.0> : tensor<64x32x3x3xf32>
  %y = rlx.conv %x, %w groups 2 window<kernel [3, 3]> {channels_last} : (tensor<1x18x18x64xf32>, tensor<64x32x3x3xf32>) -> tensor<1x16x16x64xf32>
  return %y : tensor<1x16x16x64xf32>
}

// Many channels say nothing of an image's size.
// CHECK-LABEL: @any_size
// CHECK: rlx.winograd_conv {{.*}} tile 4
!image = tensor<1x?x?x512xf32, #rlx.dims<h, w>>
func.func @any_size(%x: !image) -> !image {
  %w = rlx.constant dense<1.0> : tensor<512x512x3x3xf32>
  %y = rlx.conv %x, %w groups 1 window<kernel [3, 3], before [1, 1], after [1, 1]> {channels_last} : (!image, tensor<512x512x3x3xf32>) -> !image
  return %y : !image
}
