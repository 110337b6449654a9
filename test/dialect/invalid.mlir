// RUN: rlx-opt %s --split-input-file --verify-diagnostics

func.func @main(%a: tensor<4xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{the shapes do not broadcast: [4] and [3]}}
  %0 = rlx.add %a, %b : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<?xf32, #rlx.dims<n>>, %b: tensor<4xf32>) {
  // expected-error @+1 {{the shapes do not broadcast: [n] and [4]}}
  %0 = rlx.add %a, %b : (tensor<?xf32, #rlx.dims<n>>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<4xi32>) {
  // expected-error @+1 {{the element types differ: f32 and i32}}
  %0 = rlx.add %a, %b : (tensor<4xf32>, tensor<4xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xi32>) {
  // expected-error @+1 {{expected floats, found i32}}
  %0 = rlx.exp %a : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @main(%a: tensor<2xui8>) {
  // expected-error @+1 {{300 does not fit in u8}}
  %0 = rlx.add_scalar %a rhs(#rlx.scalar<int 300>) : (tensor<2xui8>) -> tensor<2xui8>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{expected a mask of bool, found f32}}
  %0 = rlx.mask_where %a, %b, %c : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{f32[4]}}
  %0 = rlx.neg %a : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @main(%a: tensor<?xf32>) {
  // expected-error @+1 {{tensor that names each dynamic size}}
  %0 = rlx.neg %a : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{the numbers of elements differ: [4] and [2, 3]}}
  %0 = rlx.reshape %a : (tensor<4xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{axis 0 is named twice}}
  %0 = rlx.permute %a [0, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{the slice leaves its input}}
  %0 = rlx.slice %a from <1> by [1] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{a step is zero}}
  %0 = rlx.slice %a from <0> by [0] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<4x4xf32>) {
  // expected-error @+1 {{the shapes differ off the joined axis}}
  %0 = rlx.cat %a, %b axis 0 : (tensor<2x3xf32>, tensor<4x4xf32>) -> tensor<6x3xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{more is cropped than there is}}
  %0 = rlx.pad %a <constant> before <-5> after <0> with(#rlx.scalar<int 0>) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{expected integers, found f32}}
  %0 = rlx.select %a, %b axis 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{the axes must ascend}}
  %0 = rlx.reduce %a <sum> [1, 0] : (tensor<2x3xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{axis 2}}
  %0 = rlx.softmax %a axis 2 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @+1 {{the inner sizes differ: [2, 3] and [2, 3]}}
  %0 = rlx.matmul %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x4xf32>, %b: tensor<2x3x1xf32>) {
  // expected-error @+1 {{the channels of input and weights differ}}
  %0 = rlx.conv %a, %b groups 1 window<kernel [1]> : (tensor<1x2x4xf32>, tensor<2x3x1xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x4xf32>) {
  // expected-error @+1 {{the window does not fit in the padded input: [5] and [4]}}
  %0 = rlx.pool %a <max> window<kernel [5]> : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x4xf32>) {
  // expected-error @+1 {{only the padding of a window may be symbolic}}
  %0 = rlx.im2col %a window<kernel [n]> : (tensor<1x2x4xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<2xui8>) {
  // expected-error @+1 {{the value is out of range for uint}}
  %0 = rlx.add_scalar %a rhs(#rlx.scalar<uint -1>) : (tensor<2xui8>) -> tensor<2xui8>
  return
}

// -----

// expected-error @+2 {{to be one of: max, mean}}
// expected-error @+1 {{failed to parse}}
module attributes {rlx.kind = #rlx.pool_kind<sum>} {}

// -----

func.func @main(%x: tensor<4xi32>, %scale: tensor<1xf32>, %zero: tensor<1xf32>) {
  // expected-error @+1 {{expected integers of at most 16 bits, found i32}}
  %0 = rlx.dequantize %x, %scale, %zero : (tensor<4xi32>, tensor<1xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xi8>, %scale: tensor<1xf16>, %zero: tensor<1xi8>) {
  // expected-error @+1 {{expected a scale of f32 or i32, found f16}}
  %0 = rlx.dequantize %x, %scale, %zero : (tensor<4xi8>, tensor<1xf16>, tensor<1xi8>) -> tensor<4xf16>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %scale: tensor<1xf32>, %zero: tensor<1xui8>) {
  // expected-error @+1 {{expected a zero point of i8 or f32, found u8}}
  %0 = rlx.quantize %x, %scale, %zero : (tensor<4xf32>, tensor<1xf32>, tensor<1xui8>) -> tensor<4xi8>
  return
}

// -----

func.func @main(%x: tensor<4xf64>, %scale: tensor<1xf64>, %zero: tensor<1xi8>) {
  // expected-error @+1 {{expected f32, found f64}}
  %0 = rlx.quantize %x, %scale, %zero : (tensor<4xf64>, tensor<1xf64>, tensor<1xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %scale: tensor<1xf32>, %zero: tensor<2xi8>) {
  // expected-error @+1 {{the shapes do not broadcast: [4] and [2]}}
  %0 = rlx.quantize %x, %scale, %zero : (tensor<4xf32>, tensor<1xf32>, tensor<2xi8>) -> tensor<4xi8>
  return
}
