// The passes that shape a graph for one processor. codegen/Pipeline.cpp gives
// their order.

include "passes/PassBase.td"

def ChannelsLast : Rlx_TargetPass<"rlx-channels-last"> {
  let summary =
      "Make convs and pools channels-last where that pays, and move permutes "
      "down the graph until they cancel";
}

def FoldScales : Rlx_TargetPass<"rlx-fold-scales"> {
  let summary =
      "Merge the scales, biases and zero points between integers and the "
      "bytes that they are requantized to. A byte may change by one step";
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

def LowerQuantization : Pass<"rlx-lower-quantization", "::mlir::ModuleOp"> {
  let summary =
      "Recognize quantization and, if the module is relaxed, multiply its "
      "integers and fold its scales";
  let options = Rlx_TargetOptions;
}

def MultiplyIntegers : Rlx_TargetPass<"rlx-multiply-integers"> {
  let summary =
      "Multiply the integers of a quantized matmul or conv, with the signs and "
      "in the words of the CPU's dot product, and apply their zero points and "
      "scales to the sums";
}

def Pack : Rlx_ProductPass<"rlx-pack"> {
  let summary =
      "Give each matmul, and each channels-last depthwise conv, its right "
      "operand in panels as wide as the CPU's register tile";
}

def PlanMemory : Rlx_Pass<"rlx-plan-memory"> {
  let summary =
      "After rlx-fuse, give each tensor its place: an output, a slot of the "
      "arena, a buffer that grows, or an offset in the weights. Parts of a "
      "cat lie in its result";
}

def ShareTables : Rlx_Pass<"rlx-share-tables"> {
  let summary =
      "After rlx-pack, look rows up in a matmul's packed weights instead of in "
      "a table that equals them";
}

def SkipHiddenKeys : Rlx_Pass<"rlx-skip-hidden-keys"> {
  let summary =
      "Give attention the run of keys that its mask leaves to each query, and "
      "let it read narrow keys and values as they are";
}

def Specialize : Rlx_Pass<"rlx-specialize"> {
  let summary =
      "Pin symbols and freeze unfed defaults. Afterwards only a size that the "
      "run decides is a broadcast, and guards state all that the ops assume "
      "of the symbols";
  let options = [
    ListOption<"dims", "dims", "std::string", "Symbols to pin, as NAME=SIZE">,
    ListOption<"fed", "fed", "std::string",
               "Inputs whose default is not to be used">,
    ListOption<"ones", "ones", "std::string",
               "Sizes that are 1 wherever they broadcast">
  ];
}

def SplitPools : Rlx_TargetPass<"rlx-split-pools"> {
  let summary =
      "Take a pool one axis at a time, if its window is large or its channels "
      "are few";
}

def Winograd : Rlx_ProductPass<"rlx-winograd"> {
  let summary =
      "Use Winograd's method for each channels-last conv with constant "
      "weights for which it is expected to be faster";
}
