// rlx format 1
module {
  func.func @main(%arg0: tensor<2x1xf32> {rlx.name = "q"}, %arg1: tensor<3x1xf32> {rlx.name = "v"}, %arg2: tensor<2x2xi64> {rlx.name = "spans"}) -> (tensor<2x1xf32> {rlx.name = "y"}) {
    %0 = rlx.full(#rlx.scalar<float 0.000000e+00>) : tensor<1x1xf32>
    %1 = rlx.span_attention %arg0, %arg1, %arg1, %0, %arg2, %0 scale(#rlx.scalar<float 5.000000e-01>) cap(#rlx.scalar<float 2.000000e+00>) : (tensor<2x1xf32>, tensor<3x1xf32>, tensor<3x1xf32>, tensor<1x1xf32>, tensor<2x2xi64>, tensor<1x1xf32>) -> tensor<2x1xf32>
    return %1 : tensor<2x1xf32>
  }
}
