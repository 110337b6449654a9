// RUN: rlx-opt %s --rlx-generate-kernels | FileCheck %s

// A plan as rlx 0.1 printed it, with dictionaries for places. The second part of
// the cat starts 16 bytes into the output.
// CHECK-LABEL: func.func @rlx_run
// CHECK: llvm.call
// CHECK: %[[OUTPUTS:.*]] = llvm.getelementptr %{{.*}}[%c16_i64]
// CHECK-NEXT: %[[LIST:.*]] = llvm.load %[[OUTPUTS]]
// CHECK-NEXT: %[[OUTPUT:.*]] = llvm.load %[[LIST]]
// CHECK-NEXT: llvm.getelementptr %[[OUTPUT]][%c16_i64]
// CHECK: llvm.call
module {
  func.func @main(%arg0: tensor<4xf32>) -> tensor<8xf32> attributes {rlx.slots = []} {
    %0 = rlx.constant {rlx.place = {weights = 0 : i64}} dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
    %1 = rlx.kernel %arg0, %0 attributes {rlx.place = {output = 0 : i64}} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%arg1: tensor<4xf32>, %arg2: tensor<4xf32>):
      %4 = rlx.add %arg1, %arg2 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
      rlx.yield %4 : tensor<4xf32>
    }
    %2 = rlx.kernel %arg0 attributes {rlx.place = {offset = #rlx.dims<4>, output = 0 : i64}} : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%arg1: tensor<4xf32>):
      %4 = rlx.exp %arg1 : (tensor<4xf32>) -> tensor<4xf32>
      rlx.yield %4 : tensor<4xf32>
    }
    %3 = rlx.cat %1, %2 axis 0 {rlx.place = {output = 0 : i64}} : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
    return %3 : tensor<8xf32>
  }
}
