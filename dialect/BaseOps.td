// Ops that make or move elements without computing on them. Where an op's
// shape is a choice, its result type states it.

#ifndef RLX_BASEOPS_TD
#define RLX_BASEOPS_TD

include "dialect/Anchor.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"

def Rlx_ConstantOp : Rlx_TensorOp<"constant", "",
                                  [AllTypesMatch<["value", "result"]>]> {
  let summary = "Fixed elements: a few inline, or many in a resource blob";
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
}

class Rlx_SourceOp<string mnemonic, string attributes, list<Trait> traits = []>
    : Rlx_TensorOp<mnemonic, "", traits # [Rlx_Indexing, Rlx_View]> {
  let assemblyFormat = attributes # " attr-dict `:` type($result)";
}

def Rlx_FullOp : Rlx_SourceOp<"full", "`(` qualified($value) `)`"> {
  let summary = "One value everywhere";
  let arguments = (ins Rlx_ScalarAttr:$value);
}

def Rlx_ArangeOp : Rlx_SourceOp<"arange", ""> {
  let summary = "The i64 vector 0, 1, 2, ...";
}

def Rlx_DimsOp : Rlx_SourceOp<"dims", "$values"> {
  let summary = "An i64 tensor of static shape that holds symbolic values";
  let arguments = (ins Rlx_DimsAttr:$values);
}

class Rlx_ViewOp<string mnemonic, string attributes, list<Trait> traits = []>
    : Rlx_TensorOp<mnemonic, attributes, traits # [Rlx_Indexing, Rlx_View]>;

def Rlx_ReshapeOp : Rlx_ViewOp<"reshape", "",
    [Rlx_Rearranging, Rlx_Reads<"InStep", own = ["indexGrowth"]>]> {
  let summary = "The same elements in the same order, in another shape";
  let arguments = (ins Rlx_Tensor:$input);
}

def Rlx_PermuteOp : Rlx_ViewOp<"permute", "$axes",
    [Rlx_Rearranging, Rlx_Reads<"InStep", own = ["keepsRows"]>]> {
  let summary = "Axis `i` of the result is axis `axes[i]` of the input";
  let arguments = (ins Rlx_Tensor:$input, DenseI64ArrayAttr:$axes);
}

def Rlx_ExpandOp : Rlx_ViewOp<"expand", "", [Rlx_Transposable,
    Rlx_Reads<"Repeated", own = ["accessOf", "keepsRows"]>]> {
  let summary = "Stretches axes of size 1";
  let description = [{
    The rank stays. A symbolic size that differs from the result's must be 1 or
    equal to it at run time.
  }];
  let arguments = (ins Rlx_Tensor:$input);
}

def Rlx_SliceOp : Rlx_ViewOp<"slice", "`from` $starts `by` $steps",
    [Rlx_HasAxes, Rlx_Reads<"Once", own = ["keepsRows"]>]> {
  let summary = "Element `i` of an axis is the input's `start + i * step`";
  let arguments = (ins Rlx_Tensor:$input, Rlx_DimsAttr:$starts,
                       DenseI64ArrayAttr:$steps);
}

def Rlx_CatOp : Rlx_TensorOp<"cat", "`axis` $axis",
                             [Rlx_Indexing, Rlx_Joining, Rlx_HasAxes]> {
  let summary = "Joins tensors along an axis";
  let arguments = (ins Variadic<Rlx_Tensor>:$parts, Rlx_Int:$axis);
}

def Rlx_PadOp : Rlx_TensorOp<"pad",
    "$mode `before` $before `after` $after "
    "`with` `(` qualified($value) `)`",
    [Rlx_Indexing, Rlx_HasAxes, Rlx_Reads<"Once", own = ["indexGrowth"]>]> {
  let summary = "Adds elements at the ends of each axis; a negative count crops";
  let arguments = (ins Rlx_Tensor:$input, Rlx_DimsAttr:$before,
                       Rlx_DimsAttr:$after, Rlx_PadModeAttr:$mode,
                       Rlx_ScalarAttr:$value);
}

class Rlx_LookupOp<string mnemonic, list<string> own = []>
    : Rlx_TensorOp<mnemonic, "`axis` $axis",
                   [Rlx_Indexing, Rlx_Reads<"Repeated", own = own>]> {
  let description = [{
    A negative index counts from the end. An index out of range reads as zero.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_Tensor:$indices, Rlx_Int:$axis);
}

def Rlx_SelectOp : Rlx_LookupOp<"select", ["wantsChannelsTogether"]> {
  let summary = "Takes whole slices: `axis` is replaced by the indices' axes";
}

def Rlx_GatherOp : Rlx_LookupOp<"gather"> {
  let summary = "Takes single elements, into the shape of the indices";
}

#endif // RLX_BASEOPS_TD
