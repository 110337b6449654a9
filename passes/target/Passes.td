// The passes that shape a graph for one processor. codegen/Pipeline.cpp gives
// their order.

include "passes/PassBase.td"

def ChannelsLast : Rlx_TargetPass<"rlx-channels-last"> {
  let summary =
      "Make every conv and pool channels-last, and move permutes down the "
      "graph until they cancel";
}

def Fuse : Rlx_TargetPass<"rlx-fuse"> {
  let summary =
      "Group ops into kernels. Only weights, guards, control ops and cats "
      "stay outside, and each output or part of a cat is the result of its "
      "own kernel or cat";
}

def Im2col : Rlx_TargetPass<"rlx-im2col"> {
  let summary =
      "Rewrite each channels-last conv, unless it is depthwise, as im2col and "
      "matmul";
}

def Pack : Rlx_ProductPass<"rlx-pack"> {
  let summary =
      "Give each matmul, and each channels-last depthwise conv, its right "
      "operand in panels as wide as the CPU's register tile";
}

def PlanMemory : Rlx_TargetPass<"rlx-plan-memory"> {
  let summary =
      "After rlx-fuse, give each tensor its place: an output, a slot of the "
      "arena, a buffer that grows, or an offset in the weights. Parts of a "
      "cat lie in its result";
}

def Specialize : Rlx_Pass<"rlx-specialize"> {
  let summary =
      "Pin symbols and freeze unfed defaults. Afterwards only a size that the "
      "run decides is a broadcast, and guards state all that the ops assume "
      "of the symbols";
  let options = [
    ListOption<"dims", "dims", "std::string", "Symbols to pin, as NAME=SIZE">,
    ListOption<"fed", "fed", "std::string",
               "Inputs whose default is not to be used">
  ];
}

def Winograd : Rlx_ProductPass<"rlx-winograd"> {
  let summary =
      "Use Winograd's method for each channels-last 3x3 conv with constant "
      "weights for which it is expected to be faster";
}
