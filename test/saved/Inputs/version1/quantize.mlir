// rlx format 1
module {
  func.func @main(%arg0: tensor<4xf32> {rlx.name = "x"}) -> (tensor<4xf32> {rlx.name = "y"}) {
    %0 = rlx.full(#rlx.scalar<float 5.000000e-01>) : tensor<1xf32>
    %1 = rlx.full(#rlx.scalar<uint 3>) : tensor<1xui8>
    %2 = rlx.quantize %arg0, %0, %1 : (tensor<4xf32>, tensor<1xf32>, tensor<1xui8>) -> tensor<4xui8> loc("there")
    %3 = rlx.dequantize %2, %0, %1 : (tensor<4xui8>, tensor<1xf32>, tensor<1xui8>) -> tensor<4xf32> loc("and back")
    return %3 : tensor<4xf32>
  }
}
