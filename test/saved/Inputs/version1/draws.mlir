// rlx format 1
module {
  func.func @main(%arg0: tensor<?xf32, #rlx.dims<n>> {rlx.name = "x"}) -> (tensor<2xui64> {rlx.name = "nonce"}) {
    rlx.guard <equal> <n, 2> "the code bets that n is 2" in <n> and <2> {bet = 7 : i64}
    %0 = rlx.nonce : tensor<2xui64>
    return %0 : tensor<2xui64>
  }
}
