// rlx format 1
module attributes {rlx.metadata = {"not \FF text" = "\00", producer = "a test"}} {
  func.func @main(%arg0: tensor<2xf32> {rlx.name = "input_0"}, %arg1: tensor<2xui8> {rlx.name = "input_1"}, %arg2: tensor<2xi1> {rlx.name = "input_2"}, %arg3: tensor<?x4xf32, #rlx.dims<n>> {rlx.name = "input_3"}, %arg4: tensor<2x2xi64> {rlx.name = "input_4"}, %arg5: tensor<?xf32, #rlx.dims<"past length">> {rlx.name = "input_5"}, %arg6: tensor<4xf32> {rlx.name = "input_6"}, %arg7: tensor<4xi64> {rlx.name = "input_7"}, %arg8: tensor<?x4xf32, #rlx.dims<n>> {rlx.name = "input_8"}, %arg9: tensor<4x4xf32> {rlx.name = "input_9"}, %arg10: tensor<1x2x8xf32> {rlx.name = "input_10"}, %arg11: tensor<2x1x3xf32> {rlx.name = "input_11"}, %arg12: tensor<1x4x8xf32> {rlx.name = "input_12"}, %arg13: tensor<?xf32, #rlx.dims<n>> {rlx.name = "input_13"}, %arg14: tensor<2xf32> {rlx.default = dense<[1.500000e+00, -0.000000e+00]> : tensor<2xf32>, rlx.name = "bias"}) -> (tensor<2xf32> {rlx.name = "sum"}, tensor<?xf32, #rlx.dims<found>> {rlx.name = "gr\C3\B6\C3\9Fe"}) {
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
    %71 = rlx.constant dense<[1, 2]> : tensor<2xi32>
    %72 = rlx.full(#rlx.scalar<bool true>) : tensor<?xi1, #rlx.dims<"past length">>
    %73 = rlx.arange : tensor<?xi64, #rlx.dims<n>>
    %74 = rlx.dims <2 * n, 3> : tensor<2xi64>
    %75 = rlx.reshape %arg3 : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?xf32, #rlx.dims<4 * n>>
    %76 = rlx.permute %arg3 [1, 0] : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<4x?xf32, #rlx.dims<n>>
    %77 = rlx.expand %arg3 : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<3x4xf32>
    %78 = rlx.slice %arg3 from <n - 1, 3> by [1, -2] : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<1x2xf32>
    %79 = rlx.cat %arg3, %arg3 axis 0 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<2 * n>>
    %80 = rlx.pad %arg3 <reflect> before <1, 0> after <0, -1> with(#rlx.scalar<int 0>) : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x3xf32, #rlx.dims<n + 1>>
    %81 = rlx.select %arg3, %arg4 axis 0 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<2x2xi64>) -> tensor<2x2x4xf32>
    %82 = rlx.gather %arg3, %arg4 axis 0 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<2x2xi64>) -> tensor<2x2xf32>
    %83 = rlx.cumulative %arg6 <sum> axis 0 : (tensor<4xf32>) -> tensor<4xf32>
    %84 = rlx.arg_sort %arg6 axis 0 {descending} : (tensor<4xf32>) -> tensor<4xi64>
    %85 = rlx.scatter %arg6, %arg7, %arg6 axis 0 : (tensor<4xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<4xf32>
    %86 = rlx.scatter %arg6, %arg7, %arg6 axis 0 {update = #rlx.reduce_kind<max>} : (tensor<4xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<4xf32>
    %87 = rlx.reduce %arg8 <mean> [0, 1] : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<1x1xf32>
    %88 = rlx.softmax %arg8 axis 1 : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<n>>
    %89 = rlx.layer_norm %arg8 axis 1 epsilon(#rlx.scalar<float 5.000000e-01>) : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<n>>
    %90 = rlx.rms_norm %arg8 axis 1 epsilon(#rlx.scalar<float 5.000000e-01>) : (tensor<?x4xf32, #rlx.dims<n>>) -> tensor<?x4xf32, #rlx.dims<n>>
    %91 = rlx.matmul %arg8, %arg9 : (tensor<?x4xf32, #rlx.dims<n>>, tensor<4x4xf32>) -> tensor<?x4xf32, #rlx.dims<n>>
    %92 = rlx.attention %arg9, %arg9, %arg9 scale(#rlx.scalar<float 5.000000e-01>) : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %93 = rlx.attention %arg9, %arg9, %arg9, %arg9 scale(#rlx.scalar<float 5.000000e-01>) {zero_nan} : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %94 = rlx.conv %arg10, %arg11 groups 2 window<kernel [3], strides [2], dilations [2], before [1], after [2]> : (tensor<1x2x8xf32>, tensor<2x1x3xf32>) -> tensor<1x2x4xf32>
    %95 = rlx.pool %arg10 <mean> window<kernel [3], strides [2]> {ceil_mode, count_include_pad} : (tensor<1x2x8xf32>) -> tensor<1x2x4xf32>
    %96 = rlx.im2col %arg10 window<kernel [2]> {channels_last} : (tensor<1x2x8xf32>) -> tensor<1x16xf32>
    %97 = rlx.pack %arg9 width 8 : (tensor<4x4xf32>) -> tensor<1x4x8xf32>
    %98 = rlx.packed_matmul %arg9, %arg12 : (tensor<4x4xf32>, tensor<1x4x8xf32>) -> tensor<4x4xf32>
    %99 = rlx.depthwise_conv %arg10, %arg12 window<kernel [4], before [2]> : (tensor<1x2x8xf32>, tensor<1x4x8xf32>) -> tensor<1x1x8xf32>
    rlx.guard <at_least> <n, 2> "too short" in <n> and <2>
    %100 = rlx.kernel %arg13 : (tensor<?xf32, #rlx.dims<n>>) -> tensor<?xf32, #rlx.dims<n>> {
    ^bb0(%arg15: tensor<?xf32, #rlx.dims<n>>):
      rlx.yield %arg15 : tensor<?xf32, #rlx.dims<n>>
    }
    %101 = rlx.constant dense_resource<w2> : tensor<9x2x4xf32>
    %102 = rlx.winograd_pack %101 tile 2 width 4 : (tensor<9x2x4xf32>) -> tensor<16x1x2x4xf32>
    %103 = rlx.full(#rlx.scalar<float 0x7FF0000000000123>) : tensor<1x4x4x2xf32>
    %104 = rlx.winograd_conv %103, %102 tile 2 window<kernel [3, 3]> : (tensor<1x4x4x2xf32>, tensor<16x1x2x4xf32>) -> tensor<1x2x2x4xf32>
    %105 = rlx.full(#rlx.scalar<float -0.000000e+00>) : tensor<f64>
    %106 = rlx.full(#rlx.scalar<float 0xFFF0000000000000>) : tensor<f64>
    %107 = rlx.full(#rlx.scalar<uint 18446744073709551615>) : tensor<ui64>
    %108 = rlx.full(#rlx.scalar<int -9223372036854775808>) : tensor<i64>
    %109 = rlx.dims <(n + 1) / 2, min(n, 3), max(n - 2, 0), broadcast(n, "past length"), n * n> : tensor<5xi64>
    %110 = rlx.constant dense<2> : tensor<1xi64>
    rlx.bind_sizes %110 to <found> : tensor<1xi64>
    %111 = rlx.full(#rlx.scalar<float 1.000000e+00>) : tensor<?xf32, #rlx.dims<found>>
    %112 = rlx.full(#rlx.scalar<bool true>) : tensor<i1>
    %113 = rlx.full(#rlx.scalar<int 3>) : tensor<i64>
    %114 = rlx.if @body0 else @body1(%112, %arg14) : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
    %115 = rlx.loop @body2 carrying 1(%113, %112, %114) : (tensor<i64>, tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
    %116 = rlx.constant dense<[true, false]> : tensor<2xi1>
    %117 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf64>
    %118 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
    %119 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf16>
    %120 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xbf16>
    %121 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf8E4M3FN>
    %122 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf8E4M3FNUZ>
    %123 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf8E5M2>
    %124 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf8E5M2FNUZ>
    %125 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf8E8M0FNU>
    %126 = rlx.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf4E2M1FN>
    %127 = rlx.constant dense<[1, -2]> : tensor<2xi64>
    %128 = rlx.constant dense<[1, -2]> : tensor<2xi32>
    %129 = rlx.constant dense<[1, -2]> : tensor<2xi16>
    %130 = rlx.constant dense<[1, -2]> : tensor<2xi8>
    %131 = rlx.constant dense<[1, -2]> : tensor<2xi4>
    %132 = rlx.constant dense<[1, -2]> : tensor<2xi2>
    %133 = rlx.constant dense<[0, 1]> : tensor<2xui64>
    %134 = rlx.constant dense<[0, 1]> : tensor<2xui32>
    %135 = rlx.constant dense<[0, 1]> : tensor<2xui16>
    %136 = rlx.constant dense<[0, 1]> : tensor<2xui8>
    %137 = rlx.constant dense<[0, 1]> : tensor<2xui4>
    %138 = rlx.constant dense<[0, 1]> : tensor<2xui2>
    return %115, %111 : tensor<2xf32>, tensor<?xf32, #rlx.dims<found>>
  }
  func.func private @body0(%arg0: tensor<2xf32>) -> tensor<2xf32> {
    %0 = rlx.neg %arg0 : (tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
  func.func private @body1(%arg0: tensor<2xf32>) -> tensor<2xf32> {
    return %arg0 : tensor<2xf32>
  }
  func.func private @body2(%arg0: tensor<i64>, %arg1: tensor<2xf32>) -> (tensor<i1>, tensor<2xf32>) {
    %0 = rlx.full(#rlx.scalar<bool true>) : tensor<i1>
    %1 = rlx.add %arg1, %arg1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    return %0, %1 : tensor<i1>, tensor<2xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      w2: "0x400000000000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E0000803E"
    }
  }
#-}
