// Ops for models of tables and of text.

#ifndef RLX_TABULAROPS_TD
#define RLX_TABULAROPS_TD

include "dialect/Anchor.td"

def Rlx_TreesOp : Rlx_TensorOp<"trees", "$kind", [Rlx_Anchor<"Once", "Stored">]> {
  let summary = "For each row and group, the fold of the leaves that it reaches";
  let description = [{
    `rows` is [n, columns], of i32 or i64. The other operands are constants.
    `leaves` is [count, width], and the result is [n, groups, width].

    `nodes` has the type of the rows. Each of its own rows is (column, threshold,
    low, high), perhaps with a mask as a fifth. A row of `rows` goes on to the
    node `high` if its element, under the mask, is above the threshold, and else
    to `low`. The first nodes stand for the leaves, and lead to themselves.

    `trees` is [groups, trees, 2], of i32. A tree is its root and the end of its
    inner nodes, which follow the root, each ahead of those that it leads to. A
    tree whose root is a leaf ends where it starts.
  }];
  let arguments = (ins Rlx_Tensor:$rows, Rlx_Tensor:$trees, Rlx_Tensor:$nodes,
                       Rlx_Tensor:$leaves, Rlx_ReduceKindAttr:$kind);
  let hasVerifier = 1;
}

def Rlx_TextOp : Rlx_TensorOp<"text", "$routine `setting` $setting `size` $size",
    [Rlx_Anchor<"Stored", own = ["takesEpilogue"]>]> {
  let summary = "Work on strings, by one of the runtime's routines";
  let description = [{
    The operands and the result are vectors. Each of the i64 `strings` has its
    start among the u8 `bytes` in its high half, and its length in the low one.
    The result is cut, or filled up with zeros, to `size`.
  }];
  let arguments = (ins Rlx_Tensor:$strings, Rlx_Tensor:$bytes,
                       Rlx_Tensor:$argument, StrAttr:$routine, Rlx_Int:$setting,
                       Rlx_DimsAttr:$size);
}

#endif // RLX_TABULAROPS_TD
