// rlx format 1
module {
  func.func @main(%arg0: tensor<1x1x3xf32> {rlx.name = "scores"}, %arg1: tensor<1x3x4xf32> {rlx.name = "boxes"}, %arg2: tensor<1xf32> {rlx.name = "overlap"}) -> (tensor<1x1x2xi64> {rlx.name = "best"}, tensor<1x1x3xi64> {rlx.name = "kept"}) {
    %0 = rlx.arg_sort %arg0 axis 2 {count = #rlx.dims<2>, descending} : (tensor<1x1x3xf32>) -> tensor<1x1x2xi64>
    %1 = rlx.suppress %arg0, %arg1, %arg2 count <3> : (tensor<1x1x3xf32>, tensor<1x3x4xf32>, tensor<1xf32>) -> tensor<1x1x3xi64>
    return %0, %1 : tensor<1x1x2xi64>, tensor<1x1x3xi64>
  }
}
