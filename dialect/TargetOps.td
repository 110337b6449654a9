// Ops that appear on the way from a portable graph to kernels.

#ifndef RLX_TARGETOPS_TD
#define RLX_TARGETOPS_TD

include "dialect/Anchor.td"

def Rlx_Space : Rlx_Enum<"Space", [
  I32EnumAttrCase<"Input", 0, "input">, I32EnumAttrCase<"Output", 1, "output">,
  I32EnumAttrCase<"Slot", 2, "slot">, I32EnumAttrCase<"Weights", 3, "weights">,
  I32EnumAttrCase<"Buffer", 4, "buffer">]>;

def Rlx_PlaceAttr : AttrDef<Rlx_Dialect, "Place"> {
  let mnemonic = "place";
  let summary = "Where a tensor lies in memory";
  let description = [{
    `index` says which output, slot or buffer, and for weights is the offset in
    bytes. A part of a cat lies inside the cat's result, at an `offset` and with
    `strides` in elements. Where memory has to be found during the run, the
    first tensor to be written to it `opens` it, for a whole of that shape.
  }];
  let parameters = (ins EnumParameter<Rlx_Space>:$space, "int64_t":$index,
                        OptionalParameter<"::rlx::DimsAttr">:$offset,
                        OptionalParameter<"::rlx::DimsAttr">:$strides,
                        OptionalParameter<"::rlx::DimsAttr">:$opens);
  let assemblyFormat = [{
    `<` $space `=` $index (`,` struct($offset, $strides, $opens)^)? `>`
  }];
}

def Rlx_GuardOp : Rlx_Op<"guard", [MemoryEffects<[MemWrite]>]> {
  let summary = "A relation between two sizes that the code relies on";
  let description = [{
    With `bet`, the left size was taken to have the value on the right, and an
    importer that is given its true value under that number can build the graph
    for it. What follows a bet may make no sense unless it holds.
  }];
  let arguments = (ins Rlx_RelationAttr:$relation, Rlx_DimsAttr:$sides,
                       StrAttr:$subject, Rlx_DimsAttr:$lhs_shape,
                       Rlx_DimsAttr:$rhs_shape, OptionalAttr<Rlx_Int>:$bet);
  let assemblyFormat = [{
    $relation $sides $subject `in` $lhs_shape `and` $rhs_shape attr-dict
  }];
  let hasVerifier = 1;
}

def Rlx_PackOp : Rlx_TensorOp<"pack", "`width` $width",
                              [Rlx_Indexing, Rlx_Reads<"Once">]> {
  let summary = "[..., K, N] as panels [..., ceil(N / width), K, width]";
  let description = "The last panel is filled up with zeros.";
  let arguments = (ins Rlx_Tensor:$input, Rlx_Int:$width);
}

defvar Rlx_PackedProduct = Rlx_Anchor<"Addressed", "Stored", ["flops"]>;

def Rlx_PackedMatmulOp
    : Rlx_TensorOp<"packed_matmul", "", [Rlx_PackedProduct]> {
  let summary = "A matmul whose right operand is packed";
  let description = "With panels of width 1, the lanes lie along the sums.";
  let arguments = (ins Rlx_Tensor:$lhs, Rlx_Tensor:$panels);
}

def Rlx_WordMatmulOp
    : Rlx_TensorOp<"word_matmul", "`bits` $bits `short` $short_steps",
                   [Rlx_PackedProduct]> {
  let summary = "A packed matmul with several narrow weights in each i32 word";
  let description = [{
    A word holds the weights of consecutive steps of the sum, the first in its
    low bits. The left operand's type says what they are:

    - u8: signed bytes, and the sums are i32. The products of any `short` words
      of a column, from a multiple of `short` on, are known to sum within 16
      bits in each half of the word. Zero promises nothing.
    - i16: two signed bytes in a word of i16, and the sums are i32.
    - bf16: bf16, and the sums are f32.
    - f32: signed integers. The sum is cut into equal blocks, and `scales` has
      the packed matrix of each block's factors.
    - i8: unsigned 4-bit integers less 8, with the first four in the low halves
      of the bytes and the rest in the high halves. `scales` has the same
      matrix, and then the factors and the sums [M, blocks] of the left
      operand's blocks.
  }];
  let arguments = (ins Rlx_Tensor:$lhs, Rlx_Tensor:$panels,
                       Variadic<Rlx_Tensor>:$scales, Rlx_Int:$bits,
                       Rlx_Int:$short_steps);
}

def Rlx_DepthwiseConvOp : Rlx_TensorOp<"depthwise_conv", "`window` `` $window",
    [Rlx_Anchor<"Repeated", own = ["wantsChannelsTogether", "flops"]>]> {
  let summary = "A channels-last conv of each channel, or of a few together";
  let description = [{
    The weights are the packed matrix [kernel positions * G, C]. Each group has
    G inputs and G outputs, and G divides the width of a panel.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_Tensor:$panels,
                       Rlx_WindowAttr:$window);
}

// `tile` is short for tiles of that side under a 3x3 window.
defvar Rlx_WinogradForm = (ins OptionalAttr<Rlx_Int>:$tile,
                               OptionalAttr<DenseI64ArrayAttr>:$tiles,
                               OptionalAttr<DenseI64ArrayAttr>:$points);
defvar Rlx_WinogradSyntax =
    "(`tile` $tile^)? (`tiles` $tiles^)? (`points` $points^)? ";

def Rlx_WinogradPackOp
    : Rlx_TensorOp<"winograd_pack", Rlx_WinogradSyntax #
                   "`width` $width (`window` `` $window^)?",
                   [Rlx_Anchor<"Stored">]> {
  let summary = "Constant weights [taps, C, outputs], transformed and packed";
  let description = [{
    The result is [points, ceil(outputs / width), segments * C, width]: one
    packed matrix for each point. The window is 3x3 if there is none.
  }];
  let arguments = !con((ins Rlx_Tensor:$input), Rlx_WinogradForm,
                       (ins Rlx_Int:$width,
                            OptionalAttr<Rlx_WindowAttr>:$window));
}

def Rlx_WinogradConvOp
    : Rlx_TensorOp<"winograd_conv", Rlx_WinogradSyntax # "`window` `` $window",
    [Rlx_Anchor<"Stored", own = ["wantsChannelsTogether", "flops"]>]> {
  let summary = "A channels-last conv, by Winograd's method";
  let description = [{
    Along each axis, so many `points` give so many outputs as `tiles` says. If
    the panels have fewer channels than the input, it has groups, and each group
    has whole panels.
  }];
  let arguments = !con((ins Rlx_Tensor:$input, Rlx_Tensor:$panels),
                       Rlx_WinogradForm, (ins Rlx_WindowAttr:$window));
}

def Rlx_KernelOp : Rlx_Op<"kernel", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "Ops that run as one loop nest; only the results are stored";
  let description = "The ops keep the contract in Anchor.td.";
  let arguments = (ins Variadic<Rlx_Tensor>:$inputs);
  let results = (outs Variadic<Rlx_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $inputs attr-dict-with-keyword `:` functional-type(operands, results)
    $region
  }];
  let hasRegionVerifier = 1;
}

def Rlx_YieldOp : Rlx_Op<"yield", [Pure, Terminator]> {
  let summary = "The results of a region";
  let arguments = (ins Variadic<Rlx_Tensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // RLX_TARGETOPS_TD
