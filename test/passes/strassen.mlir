// RUN: rlx-opt %s --rlx-strassen | FileCheck %s
// RUN: rlx-opt %s --rlx-optimize=level=2 | FileCheck %s --check-prefix=PLAIN

// PLAIN-NOT: rlx.cat

// CHECK-LABEL: @large
// CHECK-COUNT-7: rlx.matmul {{.*}} (tensor<64x192xf32>, tensor<192x256xf32>)
// CHECK-NOT: rlx.matmul
// CHECK: rlx.cat
func.func @large(%x: tensor<2x64x384xf32>) -> tensor<2x64x512xf32> {
  %w = rlx.constant dense<1.0> : tensor<1x384x512xf32>
  %y = rlx.matmul %x, %w : (tensor<2x64x384xf32>, tensor<1x384x512xf32>) -> tensor<2x64x512xf32>
  return %y : tensor<2x64x512xf32>
}

// CHECK-LABEL: @odd
// CHECK: rlx.matmul %arg0
func.func @odd(%x: tensor<129x384xf32>) -> tensor<129x512xf32> {
  %w = rlx.constant dense<1.0> : tensor<384x512xf32>
  %y = rlx.matmul %x, %w : (tensor<129x384xf32>, tensor<384x512xf32>) -> tensor<129x512xf32>
  return %y : tensor<129x512xf32>
}

// CHECK-LABEL: @weights_as_input
// CHECK: rlx.matmul %arg0, %arg1
func.func @weights_as_input(%x: tensor<128x384xf32>, %w: tensor<384x512xf32>) -> tensor<128x512xf32> {
  %y = rlx.matmul %x, %w : (tensor<128x384xf32>, tensor<384x512xf32>) -> tensor<128x512xf32>
  return %y : tensor<128x512xf32>
}
