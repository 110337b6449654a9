// Each op prints as it is written here, directly and by way of the generic form.
// RUN: grep -v '^//' %s > %t
// RUN: rlx-opt %s | grep . | diff %t -
// RUN: rlx-opt %s --mlir-print-op-generic | rlx-opt | grep . | diff %t -
module {
  func.func @elementwise(%arg0: tensor<2xf32>, %arg1: tensor<2xui8>, %arg2: tensor<2xi1>) {
    %0 = rlx.abs %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %1 = rlx.neg %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %2 = rlx.sign %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %3 = rlx.recip %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %4 = rlx.sqrt %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %5 = rlx.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %6 = rlx.log %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %7 = rlx.log1p %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %8 = rlx.erf %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %9 = rlx.sigmoid %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %10 = rlx.gelu %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %11 = rlx.sin %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %12 = rlx.cos %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %13 = rlx.tan %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %14 = rlx.sinh %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %15 = rlx.cosh %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %16 = rlx.tanh %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %17 = rlx.arc_sin %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %18 = rlx.arc_cos %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %19 = rlx.arc_tan %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %20 = rlx.arc_sinh %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %21 = rlx.arc_cosh %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %22 = rlx.arc_tanh %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %23 = rlx.round %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %24 = rlx.floor %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %25 = rlx.ceil %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %26 = rlx.trunc %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    %27 = rlx.is_nan %arg0 : (tensor<2xf32>) -> tensor<2xi1>
    %28 = rlx.is_inf %arg0 : (tensor<2xf32>) -> tensor<2xi1>
    %29 = rlx.not %arg1 : (tensor<2xui8>) -> tensor<2xui8>
    %30 = rlx.cast %arg0 : (tensor<2xf32>) -> tensor<2xui8>
    %31 = rlx.add %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %32 = rlx.add_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %33 = rlx.sub %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %34 = rlx.sub_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %35 = rlx.mul %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %36 = rlx.mul_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %37 = rlx.div %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %38 = rlx.div_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %39 = rlx.rem %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %40 = rlx.rem_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %41 = rlx.fmod %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %42 = rlx.fmod_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %43 = rlx.pow %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %44 = rlx.pow_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %45 = rlx.maximum %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %46 = rlx.maximum_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %47 = rlx.minimum %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %48 = rlx.minimum_scalar %arg0 rhs(#rlx.scalar<float 5.000000e-01>) : (tensor<2xf32>) -> tensor<2xf32>
    %49 = rlx.and %arg1, %arg1 : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
    %50 = rlx.and_scalar %arg1 rhs(#rlx.scalar<uint 3>) : (tensor<2xui8>) -> tensor<2xui8>
    %51 = rlx.or %arg1, %arg1 : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
    %52 = rlx.or_scalar %arg1 rhs(#rlx.scalar<uint 3>) : (tensor<2xui8>) -> tensor<2xui8>
    %53 = rlx.xor %arg1, %arg1 : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
    %54 = rlx.xor_scalar %arg1 rhs(#rlx.scalar<uint 3>) : (tensor<2xui8>) -> tensor<2xui8>
    %55 = rlx.left_shift %arg1, %arg1 : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
    %56 = rlx.left_shift_scalar %arg1 rhs(#rlx.scalar<uint 3>) : (tensor<2xui8>) -> tensor<2xui8>
    %57 = rlx.right_shift %arg1, %arg1 : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
    %58 = rlx.right_shift_scalar %arg1 rhs(#rlx.scalar<uint 3>) : (tensor<2xui8>) -> tensor<2xui8>
    %59 = rlx.equal %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %60 = rlx.equal_elem %arg0 rhs(#rlx.scalar<int -1>) : (tensor<2xf32>) -> tensor<2xi1>
    %61 = rlx.greater %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %62 = rlx.greater_elem %arg0 rhs(#rlx.scalar<int -1>) : (tensor<2xf32>) -> tensor<2xi1>
    %63 = rlx.greater_equal %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %64 = rlx.greater_equal_elem %arg0 rhs(#rlx.scalar<int -1>) : (tensor<2xf32>) -> tensor<2xi1>
    %65 = rlx.lower %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %66 = rlx.lower_elem %arg0 rhs(#rlx.scalar<int -1>) : (tensor<2xf32>) -> tensor<2xi1>
    %67 = rlx.lower_equal %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    %68 = rlx.lower_equal_elem %arg0 rhs(#rlx.scalar<int -1>) : (tensor<2xf32>) -> tensor<2xi1>
    %69 = rlx.mask_where %arg0, %arg2, %arg0 : (tensor<2xf32>, tensor<2xi1>, tensor<2xf32>) -> tensor<2xf32>
    %70 = rlx.bitcast %arg0 : (tensor<2xf32>) -> tensor<2xi32>
    %71 = rlx.quantize %arg0, %arg0, %arg1 : (tensor<2xf32>, tensor<2xf32>, tensor<2xui8>) -> tensor<2xui8>
    %72 = rlx.dequantize %arg1, %arg0, %arg1 : (tensor<2xui8>, tensor<2xf32>, tensor<2xui8>) -> tensor<2xf32>
    return
  }
  func.func @base(%arg0: tensor<?x4xf32, #rlx.dims<n>>, %arg1: tensor<2x2xi64>, %arg2: tensor<?xf32, #rlx.dims<"past length">>) {
    %0 = rlx.constant dense<[1, 2]> : tensor<2xi32>
    %1 = rlx.full(#rlx.scalar<bool true>) : tensor<?xi1, #rlx.dims<"past length">>
    %2 = rlx.arange : tensor<?xi64, #rlx.dims<n>>
    %3 = rlx.dims <2 * n, 3> : tensor<2xi64>
    %4 = rlx.reshape %arg0 : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?xf32, #rlx.dims<4 * n>>
    %5 = rlx.permute %arg0 [1, 0] : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<4x?xf32, #rlx.dims<n>>
    %6 = rlx.expand %arg0 : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<3x4xf32>
    %7 = rlx.slice %arg0 from <n - 1, 3> by [1, -2] : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<1x2xf32>
    %8 = rlx.cat %arg0, %arg0 axis 0 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<2 * n>>
    %9 = rlx.pad %arg0 <reflect> before <1, 0> after <0, -1> with(#rlx.scalar<int 0>) : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x3xf32, #rlx.dims<n + 1>>
    %10 = rlx.select %arg0, %arg1 axis 0 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<2x2xi64>) -> tensor<2x2x4xf32>
    %11 = rlx.gather %arg0, %arg1 axis 0 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<2x2xi64>) -> tensor<2x2xf32>
    return
  }
  func.func @selections(%arg0: tensor<1x2x4xf32>, %arg1: tensor<1x4x4xf32>, %arg2: tensor<1xf32>) {
    %0 = rlx.arg_sort %arg0 axis 2 {count = #rlx.dims<3>} : (tensor<1x2x4xf32>) -> tensor<1x2x3xi64>
    %1 = rlx.suppress %arg0, %arg1, %arg2 count <3> : (tensor<1x2x4xf32>, tensor<1x4x4xf32>, tensor<1xf32>) -> tensor<1x2x3xi64>
    return
  }
  func.func @serial(%arg0: tensor<4xf32>, %arg1: tensor<4xi64>) {
    %0 = rlx.cumulative %arg0 <sum> axis 0 : (tensor<4xf32>) -> tensor<4xf32>
    %1 = rlx.arg_sort %arg0 axis 0 {descending} : (tensor<4xf32>) -> tensor<4xi64>
    %2 = rlx.scatter %arg0, %arg1, %arg0 axis 0 : (tensor<4xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<4xf32>
    %3 = rlx.scatter %arg0, %arg1, %arg0 axis 0 {update = #rlx.reduce_kind<max>} : (tensor<4xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<4xf32>
    return
  }
  func.func @products_and_windows(%arg0: tensor<?x4xf32, #rlx.dims<n>>, %arg1: tensor<4x4xf32>, %arg2: tensor<1x2x8xf32>, %arg3: tensor<2x1x3xf32>, %arg4: tensor<1x4x8xf32>) {
    %0 = rlx.reduce %arg0 <mean> [0, 1] : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<1x1xf32>
    %1 = rlx.softmax %arg0 axis 1 : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<n>>
    %2 = rlx.layer_norm %arg0 axis 1 epsilon(#rlx.scalar<float 5.000000e-01>) : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<n>>
    %3 = rlx.rms_norm %arg0 axis 1 epsilon(#rlx.scalar<float 5.000000e-01>) : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<n>>
    %4 = rlx.matmul %arg0, %arg1 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<4x4xf32>) -> tensor<?x4xf32, #rlx.dims<n>>
    %5 = rlx.attention %arg1, %arg1, %arg1 scale(#rlx.scalar<float 5.000000e-01>) : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %6 = rlx.attention %arg1, %arg1, %arg1, %arg1 scale(#rlx.scalar<float 5.000000e-01>) {zero_nan} : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %7 = rlx.conv %arg2, %arg3 groups 2 window<kernel [3], strides [2], dilations [2], before [1], after [2]> : (tensor<1x2x8xf32>, tensor<2x1x3xf32>) -> tensor<1x2x4xf32>
    %8 = rlx.pool %arg2 <mean> window<kernel [3], strides [2]> {ceil_mode, count_include_pad} : (tensor<1x2x8xf32>) -> tensor<1x2x4xf32>
    %9 = rlx.im2col %arg2 window<kernel [2]> {channels_last} : (tensor<1x2x8xf32>) -> tensor<1x16xf32>
    %10 = rlx.pack %arg1 width 8 : (tensor<4x4xf32>) -> tensor<1x4x8xf32>
    %11 = rlx.packed_matmul %arg1, %arg4 : (tensor<4x4xf32>, tensor<1x4x8xf32>) -> tensor<4x4xf32>
    %12 = rlx.depthwise_conv %arg2, %arg4 window<kernel [4], before [2]> : (tensor<1x2x8xf32>, tensor<1x4x8xf32>) -> tensor<1x1x8xf32>
    return
  }
  func.func @spans(%arg0: tensor<2x1xf32>, %arg1: tensor<2x1xf16>, %arg2: tensor<2x2xi64>) {
    %0 = rlx.span_attention %arg0, %arg1, %arg1, %arg0, %arg2, %arg0 scale(#rlx.scalar<float 5.000000e-01>) cap(#rlx.scalar<float 2.000000e+00>) : (tensor<2x1xf32>, tensor<2x1xf16>, tensor<2x1xf16>, tensor<2x1xf32>, tensor<2x2xi64>, tensor<2x1xf32>) -> tensor<2x1xf32>
    return
  }
  func.func @tables(%arg0: tensor<4x1xi32>, %arg1: tensor<2xi64>, %arg2: tensor<2xui8>) {
    %0 = rlx.constant dense<0> : tensor<1x1x2xi32>
    %1 = rlx.constant dense<0> : tensor<1x4xi32>
    %2 = rlx.constant dense<1.000000e+00> : tensor<1x1xf32>
    %3 = rlx.trees %arg0, %0, %1, %2 <sum> : (tensor<4x1xi32>, tensor<1x1x2xi32>, tensor<1x4xi32>, tensor<1x1xf32>) -> tensor<4x1x1xf32>
    %4 = rlx.text %arg1, %arg2, %arg2 "split" setting -1 size <9> : (tensor<2xi64>, tensor<2xui8>, tensor<2xui8>) -> tensor<9xi64>
    return
  }
  func.func @kernels(%arg0: tensor<?xf32, #rlx.dims<n>>) {
    rlx.guard <at_least> <n, 2> "too short" in <n> and <2>
    %0 = rlx.kernel %arg0 : (tensor<?xf32, #rlx.dims<n>>) -> tensor<?xf32, #rlx.dims<n>> {
    ^bb0(%arg1: tensor<?xf32, #rlx.dims<n>>):
      rlx.yield %arg1 : tensor<?xf32, #rlx.dims<n>>
    }
    return
  }
}
