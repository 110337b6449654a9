// Linear quantization: an integer stands for `(integer - zero) * scale`.

#ifndef RLX_QUANTIZEOPS_TD
#define RLX_QUANTIZEOPS_TD

include "dialect/Anchor.td"

// The integers have at most 16 bits, and `zero` has their type or the scale's.
// The operands stretch like those of an elementwise op, so parameters for
// blocks need an axis for the inside of a block. Each step of the formula
// rounds as an op of its own would.
class Rlx_QuantizationOp<string mnemonic, list<Trait> traits = []>
    : Rlx_TensorOp<mnemonic, "", traits # [Rlx_Pointwise, Rlx_Transposable]> {
  let arguments = (ins Rlx_Tensor:$input, Rlx_Tensor:$scale, Rlx_Tensor:$zero);
}

def Rlx_QuantizeOp : Rlx_QuantizationOp<"quantize"> {
  let summary = "`cast(round(input / scale) + zero)`, from f32 to integers";
}

def Rlx_DequantizeOp : Rlx_QuantizationOp<"dequantize", [Rlx_Widening]> {
  let summary = "`(cast(input) - zero) * scale`, from integers to f32 or i32";
}

#endif // RLX_QUANTIZEOPS_TD
