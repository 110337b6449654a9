!rows = tensor<?x4xf32, #rlx.dims<batch>>
func.func @main(%x: !rows) -> !rows {
  %square = rlx.mul %x, %x : (!rows, !rows) -> !rows
  %cube = rlx.mul %square, %x : (!rows, !rows) -> !rows
  return %cube : !rows
}
