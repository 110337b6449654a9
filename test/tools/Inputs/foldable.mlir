!rows = tensor<?x2xi32, #rlx.dims<batch>>
func.func @main(%x: !rows {rlx.name = "x"})
    -> (!rows {rlx.name = "y"}, tensor<3xf32> {rlx.name = "negated"}) {
  %dead = rlx.abs %x : (!rows) -> !rows
  %zeros = rlx.sub %x, %x : (!rows, !rows) -> !rows
  %c = rlx.constant dense<[1.5, -2.0, 0.1]> : tensor<3xf32>
  %negated = rlx.neg %c : (tensor<3xf32>) -> tensor<3xf32>
  return %zeros, %negated : !rows, tensor<3xf32>
}
