// rlx format 1
module {
  func.func @main(%arg0: tensor<2x8xui8> {rlx.name = "input_0"}, %arg1: tensor<2x16xf32> {rlx.name = "input_1"}, %arg2: tensor<1x2x8xi32> {rlx.name = "input_2"}, %arg3: tensor<1x1x8xf32> {rlx.name = "input_3"}) -> (tensor<2x3xi32> {rlx.name = "output_0"}, tensor<2x3xf32> {rlx.name = "output_1"}) {
    %0 = rlx.word_matmul %arg0, %arg2 bits 8 short 2 : (tensor<2x8xui8>, tensor<1x2x8xi32>) -> tensor<2x3xi32>
    %1 = rlx.word_matmul %arg1, %arg2, %arg3 bits 4 short 0 : (tensor<2x16xf32>, tensor<1x2x8xi32>, tensor<1x1x8xf32>) -> tensor<2x3xf32>
    return %0, %1 : tensor<2x3xi32>, tensor<2x3xf32>
  }
}
