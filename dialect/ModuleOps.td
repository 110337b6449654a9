// Ops that combine many elements into each element of their result.

#ifndef RLX_MODULEOPS_TD
#define RLX_MODULEOPS_TD

include "dialect/Anchor.td"

def Rlx_ReduceOp : Rlx_TensorOp<"reduce", "$kind $axes",
                                [Rlx_HasAxes, Rlx_Anchor<"Once">]> {
  let summary = "Reduces the ascending `axes` to size 1";
  let description = [{
    Max and min pass NaN on. Over no elements they give the lowest and the
    highest value of the type, which is an infinity for floats.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_ReduceKindAttr:$kind,
                       DenseI64ArrayAttr:$axes);
}

def Rlx_SoftmaxOp : Rlx_TensorOp<"softmax", "`axis` $axis",
                                 [Rlx_HasAxes, Rlx_Anchor<"Once">]> {
  let summary = "exp(x - max) / sum(exp(x - max)) along an axis";
  let arguments = (ins Rlx_Tensor:$input, Rlx_Int:$axis);
}

class Rlx_NormOp<string mnemonic>
    : Rlx_TensorOp<mnemonic,
                   "`axis` $axis `epsilon` `(` qualified($epsilon) `)`",
                   [Rlx_HasAxes, Rlx_Anchor<"Once">]> {
  let arguments = (ins Rlx_Tensor:$input, Rlx_Int:$axis,
                       Rlx_ScalarAttr:$epsilon);
}

def Rlx_LayerNormOp : Rlx_NormOp<"layer_norm"> {
  let summary = "(x - mean) / sqrt(variance + epsilon) along an axis";
}

def Rlx_RmsNormOp : Rlx_NormOp<"rms_norm"> {
  let summary = "x / sqrt(mean(x * x) + epsilon) along an axis";
}

def Rlx_MatmulOp
    : Rlx_TensorOp<"matmul", "", [Rlx_Anchor<"Addressed", "Repeated", ["flops"]>]> {
  let summary = "[..., M, K] times [..., K, N]";
  let description = [{
    Ranks are equal; leading axes of constant size 1 stretch. Here and in a
    conv, u8 times i8 gives i32.
  }];
  let arguments = (ins Rlx_Tensor:$lhs, Rlx_Tensor:$rhs);
}

def Rlx_AttentionOp
    : Rlx_TensorOp<"attention", "`scale` `(` qualified($scale) `)`",
                   [Rlx_Anchor<"Stored", own = ["flops"]>]> {
  let summary = "softmax(query * transpose(key) * scale + bias) * value";
  let description = [{
    The operands are [..., M, D], [..., N, D], [..., N, E] and [..., M, N], of
    equal rank. Leading axes of constant size 1 stretch, and so do the last two
    of the bias. With `zero_nan`, weights that the softmax makes NaN, as it does
    in a row that is all -inf, count as zero. Beside bf16 operands the bias may
    be f32.
  }];
  let arguments = (ins Rlx_Tensor:$query, Rlx_Tensor:$key, Rlx_Tensor:$value,
                       Optional<Rlx_Tensor>:$bias, Rlx_ScalarAttr:$scale,
                       UnitAttr:$zero_nan);
}

def Rlx_SpanAttentionOp
    : Rlx_TensorOp<"span_attention",
                   "`scale` `(` qualified($scale) `)` `cap` `(` qualified($cap) `)`",
                   [Rlx_Anchor<"Stored", own = ["flops"]>]> {
  let summary = "Attention in which each query sees one run of the keys";
  let description = [{
    As rlx.attention, but a query reads only the keys and values from the first
    of its i64 `spans`, which are [..., M, 2], up to the second. With none it
    gives zeros. Unless `cap` is 0, a scaled score s becomes cap * tanh(s / cap)
    before the bias is added. Each of `sinks`, which are [..., M, 1], is one more
    score, whose value is zero. Beside f32 queries, the keys and the values may
    be f16 or bf16.
  }];
  let arguments = (ins Rlx_Tensor:$query, Rlx_Tensor:$key, Rlx_Tensor:$value,
                       Rlx_Tensor:$bias, Rlx_Tensor:$spans, Rlx_Tensor:$sinks,
                       Rlx_ScalarAttr:$scale, Rlx_ScalarAttr:$cap,
                       UnitAttr:$zero_nan);
}

// The input is [N, C, spatial...], or with `channels_last` [N, spatial..., C].
class Rlx_WindowOp<string mnemonic, string attributes, list<Trait> traits = []>
    : Rlx_TensorOp<mnemonic, attributes # " `window` `` $window", traits>;

def Rlx_ConvOp
    : Rlx_WindowOp<"conv", "`groups` $groups",
    [Rlx_Anchor<"Stored", own = ["wantsChannelsTogether", "flops"]>]> {
  let summary = "Cross-correlation with zero padding, and no bias";
  let description = "Weights are [outputs, C / groups, kernel...] in any layout.";
  let arguments = (ins Rlx_Tensor:$input, Rlx_Tensor:$weights,
                       Rlx_WindowAttr:$window, Rlx_Int:$groups,
                       UnitAttr:$channels_last);
}

def Rlx_PoolOp : Rlx_WindowOp<"pool", "$kind",
    [Rlx_Anchor<"Repeated", own = ["wantsChannelsTogether"]>]> {
  let summary = "The maximum or the mean of each window";
  let description = [{
    A maximum ignores padding and passes NaN on. A mean divides by the count of
    input elements or, with `count_include_pad`, of input and padding elements;
    what `ceil_mode` lets hang over the padding never counts.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_PoolKindAttr:$kind,
                       Rlx_WindowAttr:$window, UnitAttr:$ceil_mode,
                       UnitAttr:$count_include_pad, UnitAttr:$channels_last);
}

def Rlx_Im2colOp : Rlx_WindowOp<"im2col", "", [Rlx_Indexing, Rlx_Addressing,
    Rlx_Reads<"Repeated", own = ["wantsChannelsTogether"]>]> {
  let summary = "The patch matrix, with one row for each position of the window";
  let description = [{
    Rows run over [N, positions...]. Columns run over [C, kernel...], or with
    `channels_last` over [kernel..., C]. Padding reads as zero.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_WindowAttr:$window,
                       UnitAttr:$channels_last);
}

#endif // RLX_MODULEOPS_TD
