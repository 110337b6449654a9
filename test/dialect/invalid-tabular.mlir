// RUN: rlx-opt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<4x1xi32>, %given: tensor<2x1xf32>) {
  %t = rlx.constant dense<[[[2, 3]]]> : tensor<1x1x2xi32>
  %n = rlx.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [0, 5, 0, 1]]> : tensor<3x4xi32>
  %l = rlx.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  // expected-error @+1 {{must be constants}}
  %y = rlx.trees %x, %t, %n, %given <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<3x4xi32>, tensor<2x1xf32>) -> tensor<4x1x1xf32>
  return
}

// -----

func.func @main(%x: tensor<4x1xi32>, %given: tensor<2x1xf32>) {
  %t = rlx.constant dense<[[[2, 3]]]> : tensor<1x1x2xi32>
  %n = rlx.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [1, 5, 0, 1]]> : tensor<3x4xi32>
  %l = rlx.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  // expected-error @+1 {{node 2 reads a column that is not there}}
  %y = rlx.trees %x, %t, %n, %l <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<3x4xi32>, tensor<2x1xf32>) -> tensor<4x1x1xf32>
  return
}

// -----

func.func @main(%x: tensor<4x1xi32>, %given: tensor<2x1xf32>) {
  %t = rlx.constant dense<[[[2, 3]]]> : tensor<1x1x2xi32>
  %n = rlx.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [0, 5, 0, 2]]> : tensor<3x4xi32>
  %l = rlx.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  // expected-error @+1 {{node 2 cannot lead to 2}}
  %y = rlx.trees %x, %t, %n, %l <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<3x4xi32>, tensor<2x1xf32>) -> tensor<4x1x1xf32>
  return
}

// -----

func.func @main(%x: tensor<4x1xi32>, %given: tensor<2x1xf32>) {
  %t = rlx.constant dense<[[[2, 3]]]> : tensor<1x1x2xi32>
  %n = rlx.constant dense<[[0, 0, 0, 0], [0, 0, 1, 0], [0, 5, 0, 1]]> : tensor<3x4xi32>
  %l = rlx.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  // expected-error @+1 {{node 1 cannot lead to 0}}
  %y = rlx.trees %x, %t, %n, %l <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<3x4xi32>, tensor<2x1xf32>) -> tensor<4x1x1xf32>
  return
}

// -----

func.func @main(%x: tensor<4x1xi32>, %given: tensor<2x1xf32>) {
  %t = rlx.constant dense<[[[2, 4]]]> : tensor<1x1x2xi32>
  %n = rlx.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [0, 5, 0, 1]]> : tensor<3x4xi32>
  %l = rlx.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  // expected-error @+1 {{the nodes from 2 up to 4 are no tree}}
  %y = rlx.trees %x, %t, %n, %l <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<3x4xi32>, tensor<2x1xf32>) -> tensor<4x1x1xf32>
  return
}

// -----

func.func @main(%x: tensor<4x1xi32>, %given: tensor<2x1xf32>) {
  %t = rlx.constant dense<[[[2, 3]]]> : tensor<1x1x2xi32>
  %n = rlx.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [0, 5, 0, 3], [0, 6, 0, 1]]> : tensor<4x4xi32>
  %l = rlx.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  // expected-error @+1 {{the nodes from 2 up to 3 are no tree}}
  %y = rlx.trees %x, %t, %n, %l <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<4x4xi32>, tensor<2x1xf32>) -> tensor<4x1x1xf32>
  return
}

// -----

func.func @main(%s: tensor<2xi64>, %b: tensor<2xui8>) {
  // expected-error @+1 {{there is no routine 'shout'}}
  %y = rlx.text %s, %b, %b "shout" setting 0 size <2> : (tensor<2xi64>, tensor<2xui8>, tensor<2xui8>) -> tensor<2xi64>
  return
}

// -----

func.func @main(%s: tensor<2xi64>, %b: tensor<2xui8>) {
  // expected-error @+1 {{expected a vector of i32, found u8[2]}}
  %y = rlx.text %s, %b, %b "find" setting 0 size <2> : (tensor<2xi64>, tensor<2xui8>, tensor<2xui8>) -> tensor<2xi64>
  return
}
