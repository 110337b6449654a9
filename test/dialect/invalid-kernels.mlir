// RUN: rlx-opt %s --split-input-file --verify-diagnostics

!m = tensor<4x4xf32>
func.func @a_view_before_and_an_epilogue_after(%x: !m) -> !m {
  %0 = rlx.kernel %x : (!m) -> !m {
  ^bb0(%a: !m):
    %1 = rlx.permute %a [1, 0] : (!m) -> !m
    %2 = rlx.cumulative %1 <sum> axis 0 : (!m) -> !m
    %3 = rlx.exp %2 : (!m) -> !m
    rlx.yield %3 : !m
  }
  return %0 : !m
}

// -----

!m = tensor<4x4xf32>
func.func @main(%x: !m) -> !m {
  %0 = rlx.kernel %x : (!m) -> !m {
  ^bb0(%a: !m):
    %1 = rlx.softmax %a axis 0 : (!m) -> !m
    // expected-error @+1 {{is a second anchor in the kernel of rlx.softmax}}
    %2 = rlx.cumulative %1 <sum> axis 0 : (!m) -> !m
    rlx.yield %2 : !m
  }
  return %0 : !m
}

// -----

!m = tensor<4x4xf32>
func.func @main(%x: !m) -> !m {
  %0 = rlx.kernel %x : (!m) -> !m {
  ^bb0(%a: !m):
    // expected-error @+1 {{cannot be in the kernel of rlx.cumulative, which reads operand #0 from memory}}
    %1 = rlx.exp %a : (!m) -> !m
    %2 = rlx.cumulative %1 <sum> axis 0 : (!m) -> !m
    rlx.yield %2 : !m
  }
  return %0 : !m
}

// -----

!m = tensor<4x4xf32>
func.func @main(%x: !m) -> tensor<2x4xf32> {
  %0 = rlx.kernel %x : (!m) -> tensor<2x4xf32> {
  ^bb0(%a: !m):
    %1 = rlx.softmax %a axis 0 : (!m) -> !m
    // expected-error @+1 {{cannot follow rlx.softmax in a kernel}}
    %2 = rlx.slice %1 from <0, 0> by [1, 1] : (!m) -> tensor<2x4xf32>
    rlx.yield %2 : tensor<2x4xf32>
  }
  return %0 : tensor<2x4xf32>
}

// -----

!v = tensor<4xf32>
!i = tensor<4xi64>
func.func @main(%x: !v, %y: !i) -> !v {
  %0 = rlx.kernel %x, %y : (!v, !i) -> !v {
  ^bb0(%a: !v, %b: !i):
    %1 = rlx.scatter %a, %b, %a axis 0 : (!v, !i, !v) -> !v
    // expected-error @+1 {{cannot follow rlx.scatter in a kernel}}
    %2 = rlx.exp %1 : (!v) -> !v
    rlx.yield %2 : !v
  }
  return %0 : !v
}

// -----

!v = tensor<4xf32>
func.func @main(%x: !v) -> tensor<8xf32> {
  %0 = rlx.kernel %x : (!v) -> tensor<8xf32> {
  ^bb0(%a: !v):
    // expected-error @+1 {{cannot be inside a kernel}}
    %1 = rlx.cat %a, %a axis 0 : (!v, !v) -> tensor<8xf32>
    rlx.yield %1 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// -----

func.func @main() {
  // expected-error @+1 {{needs a place that fits each result}}
  %0 = rlx.constant {rlx.places = []} dense<1.0> : tensor<4xf32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{needs a place that fits each result}}
  %0 = rlx.constant {rlx.places = [#rlx.place<slot = 0, strides = <4, 1>>]} dense<1.0> : tensor<4xf32>
  return
}
