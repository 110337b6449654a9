// The portable passes. Pipeline.cpp gives their order.

include "passes/PassBase.td"

def EliminateCommonSubexpressions : Rlx_Pass<"rlx-cse"> {
  let summary =
      "Replace each pure op that repeats an earlier one; leaves dead ops";
}

def EliminateDeadCode : Rlx_Pass<"rlx-dce"> {
  let summary =
      "Erase the pure ops, branches and loops that no output depends on";
}

def FoldBatchNorm : Rlx_Pass<"rlx-fold-batch-norm"> {
  let summary =
      "Move constant per-channel multipliers after a conv into its weights, "
      "and merges the constant adds; run it after folding";
}

def FoldConstants : Rlx_Pass<"rlx-fold-constants"> {
  let summary =
      "Evaluate the ops whose operands are constants, within caps on size and "
      "work";
}

def HoistPools : Rlx_Pass<"rlx-hoist-pools"> {
  let summary = "Move a strided mean pool above the 1x1 conv that it reads";
}

def HoistProjections : Rlx_Pass<"rlx-hoist-projections"> {
  let summary =
      "Multiply all rows at once, ahead of a loop that multiplies one row with "
      "constant weights on each trip";
}

def HoistSlices : Rlx_Pass<"rlx-hoist-slices"> {
  let summary =
      "Compute only the rows that are read, where a slice picks one index";
}

def RecognizeAttention : Rlx_Pass<"rlx-recognize-attention"> {
  let summary = "Turn softmax(query * key * scale + mask) * value into one op";
}

def RecognizeGelu : Rlx_Pass<"rlx-recognize-gelu"> {
  let summary =
      "Turn GELU's erf form into one op, and its tanh form into a sigmoid";
}

def RecognizeNorms : Rlx_Pass<"rlx-recognize-norms"> {
  let summary = "Turn decomposed layer norms and RMS norms into one op each";
}

def RecognizeQuantization : Rlx_Pass<"rlx-recognize-quantization"> {
  let summary =
      "Turn the elementwise spellings of quantize and dequantize into those ops";
  let options = [
    Option<"relax", "relax", "bool", "false",
           "Let rlx-lower-quantization regroup the arithmetic around them">
  ];
}

def RecognizeSoftmax : Rlx_Pass<"rlx-recognize-softmax"> {
  let summary = "Turn exp(x - max) / sum into a softmax";
}

def Simplify : Rlx_Pass<"rlx-simplify"> {
  let summary = "Apply local rewrites that keep NaN, infinity and -0.0";
}

def StackAppends : Rlx_Pass<"rlx-stack-appends"> {
  let summary =
      "Stack what a loop only appends to a carried tensor, which each trip "
      "would otherwise copy whole";
}

def Strassen : Rlx_Pass<"rlx-strassen"> {
  let summary =
      "Replace each large f32 matmul of static, even sizes and constant "
      "weights by Strassen's seven products of its quarters";
}

def WidenFloats : Rlx_Pass<"rlx-widen-floats"> {
  let summary =
      "Do the arithmetic of f16 and bf16 in f32, and rounds only where the "
      "narrow type is asked for";
}
