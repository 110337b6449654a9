// Ops whose elements along one axis depend on each other, in order.

#ifndef RLX_SERIALOPS_TD
#define RLX_SERIALOPS_TD

include "dialect/Anchor.td"

def Rlx_CumulativeOp : Rlx_TensorOp<"cumulative", "$kind `axis` $axis",
                                    [Rlx_Anchor<"Stored">]> {
  let summary = "The running sum, product, maximum or minimum along an axis";
  let arguments = (ins Rlx_Tensor:$input, Rlx_ReduceKindAttr:$kind,
                       Rlx_Int:$axis);
}

def Rlx_ArgSortOp
    : Rlx_TensorOp<"arg_sort", "`axis` $axis", [Rlx_Anchor<"Stored">]> {
  let summary = "The i64 positions that put an axis in order";
  let description = [{
    The sort is stable, and NaN counts as the highest value. With `count`, which
    is one size, only the first so many are found.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_Int:$axis, UnitAttr:$descending,
                       OptionalAttr<Rlx_DimsAttr>:$count);
}

def Rlx_SuppressOp : Rlx_TensorOp<"suppress", "`count` $count",
                                  [Rlx_Anchor<"Once", "Stored">]> {
  let summary = "The i64 positions of the boxes that no better one overlaps";
  let description = [{
    `scores` is [batch, classes, n], `boxes` is [batch, n, 4] with the lower ends
    first, and `overlap` is [1], all f32. In each batch and class, boxes are
    taken from the highest score down, the first of equals first, and those with
    NaN never. One is kept unless its intersection over union with one that was
    kept is above `overlap`. The result is [batch, classes, count], filled up
    with -1.
  }];
  let arguments = (ins Rlx_Tensor:$scores, Rlx_Tensor:$boxes,
                       Rlx_Tensor:$overlap, Rlx_DimsAttr:$count);
}

def Rlx_ScatterOp : Rlx_TensorOp<"scatter", "`axis` $axis",
    [Rlx_Anchor<"Once", "Stored", own = ["takesEpilogue"]>]> {
  let summary = "The input, with `values` put where rlx.gather would read them";
  let description = [{
    Values replace the elements in order of position or, with `update`, are
    folded into them. One whose index is out of range is dropped.
  }];
  let arguments = (ins Rlx_Tensor:$input, Rlx_Tensor:$indices,
                       Rlx_Tensor:$values, Rlx_Int:$axis,
                       OptionalAttr<Rlx_ReduceKindAttr>:$update);
}

#endif // RLX_SERIALOPS_TD
