// RUN: rlx-opt %s --split-input-file --verify-diagnostics

func.func @main(%sizes: tensor<2xi64>) {
  // expected-error @+1 {{one element for each symbol}}
  rlx.bind_sizes %sizes to <a> : tensor<2xi64>
  return
}

// -----

func.func @main(%c: tensor<i1>) {
  // expected-error @+1 {{calls only private functions of one block}}
  rlx.if @missing else @main(%c) : (tensor<i1>) -> ()
  return
}

// -----

func.func @main(%c: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{does not fit the type of @same}}
  %0 = rlx.if @same else @same(%c, %x) : (tensor<i1>, tensor<2xf32>) -> tensor<2x1xf32>
  return
}
func.func private @same(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

// -----

func.func @main(%n: tensor<i64>, %c: tensor<i1>) {
  // expected-error @+1 {{carries more values than it has}}
  rlx.loop @body carrying 1(%n, %c) : (tensor<i64>, tensor<i1>) -> ()
  return
}
func.func private @body(%i: tensor<i64>) {
  return
}

// -----

func.func @main(%n: tensor<i64>, %c: tensor<i1>) {
  // expected-error @+1 {{does not fit the type of @no_condition}}
  rlx.loop @no_condition carrying 0(%n, %c) : (tensor<i64>, tensor<i1>) -> ()
  return
}
func.func private @no_condition(%i: tensor<i64>) {
  return
}
