#ifndef RLX_ELEMENTWISEOPS_TD
#define RLX_ELEMENTWISEOPS_TD

include "dialect/Anchor.td"

// `accepts` is an Accepts: the element types that the op is defined for.
class Rlx_ElementwiseOp<string mnemonic, string function, string accepts,
                        bit literal = 0>
    : Rlx_Op<mnemonic,
             [Pure, Rlx_ShapeRule, Rlx_Elementwise, Rlx_Pointwise,
              Rlx_Transposable]> {
  let results = (outs Rlx_Tensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = [{
    static constexpr Function getFunction() {
      return Function::}] # function # [{;
    }
    static constexpr bool hasLiteral() { return }] # literal # [{; }
    ResultTypes inferTypes(Conditions &) {
      return inferElementwise(*this, Accepts::}] # accepts # [{);
    }
  }];
}

class Rlx_Unary<string mnemonic, string function, string accepts = "Floats">
    : Rlx_ElementwiseOp<mnemonic, function, accepts> {
  let arguments = (ins Rlx_Tensor:$input);
}

// Defines both `a op b` and `a op literal`.
multiclass Rlx_Binary<string mnemonic, string function,
                      string accepts = "Numbers", string suffix = "_scalar"> {
  def Op : Rlx_ElementwiseOp<mnemonic, function, accepts> {
    let arguments = (ins Rlx_Tensor:$lhs, Rlx_Tensor:$rhs);
  }
  def ScalarOp : Rlx_ElementwiseOp<mnemonic # suffix, function, accepts, 1> {
    let arguments = (ins Rlx_Tensor:$lhs, Rlx_ScalarAttr:$rhs);
    let assemblyFormat = [{
      $lhs `rhs` `(` qualified($rhs) `)`
      attr-dict `:` functional-type(operands, results)
    }];
  }
}

multiclass Rlx_Comparison<string mnemonic, string function,
                          string accepts = "Numbers">
    : Rlx_Binary<mnemonic, function, accepts, "_elem">;

def Rlx_AbsOp : Rlx_Unary<"abs", "Abs", "Numbers">;
def Rlx_NegOp : Rlx_Unary<"neg", "Neg", "Numbers">;
def Rlx_SignOp : Rlx_Unary<"sign", "Sign", "Numbers">;
def Rlx_RecipOp : Rlx_Unary<"recip", "Recip">;
def Rlx_SqrtOp : Rlx_Unary<"sqrt", "Sqrt">;
def Rlx_ExpOp : Rlx_Unary<"exp", "Exp">;
def Rlx_LogOp : Rlx_Unary<"log", "Log">;
def Rlx_Log1pOp : Rlx_Unary<"log1p", "Log1p">;
def Rlx_ErfOp : Rlx_Unary<"erf", "Erf">;
def Rlx_SigmoidOp : Rlx_Unary<"sigmoid", "Sigmoid">;
def Rlx_GeluOp : Rlx_Unary<"gelu", "Gelu">;
def Rlx_SinOp : Rlx_Unary<"sin", "Sin">;
def Rlx_CosOp : Rlx_Unary<"cos", "Cos">;
def Rlx_TanOp : Rlx_Unary<"tan", "Tan">;
def Rlx_SinhOp : Rlx_Unary<"sinh", "Sinh">;
def Rlx_CoshOp : Rlx_Unary<"cosh", "Cosh">;
def Rlx_TanhOp : Rlx_Unary<"tanh", "Tanh">;
def Rlx_ArcSinOp : Rlx_Unary<"arc_sin", "ArcSin">;
def Rlx_ArcCosOp : Rlx_Unary<"arc_cos", "ArcCos">;
def Rlx_ArcTanOp : Rlx_Unary<"arc_tan", "ArcTan">;
def Rlx_ArcSinhOp : Rlx_Unary<"arc_sinh", "ArcSinh">;
def Rlx_ArcCoshOp : Rlx_Unary<"arc_cosh", "ArcCosh">;
def Rlx_ArcTanhOp : Rlx_Unary<"arc_tanh", "ArcTanh">;
def Rlx_RoundOp : Rlx_Unary<"round", "Round">;
def Rlx_FloorOp : Rlx_Unary<"floor", "Floor">;
def Rlx_CeilOp : Rlx_Unary<"ceil", "Ceil">;
def Rlx_TruncOp : Rlx_Unary<"trunc", "Trunc">;
def Rlx_IsNanOp : Rlx_Unary<"is_nan", "IsNan">;
def Rlx_IsInfOp : Rlx_Unary<"is_inf", "IsInf">;
def Rlx_NotOp : Rlx_Unary<"not", "Not", "Bits">;
def Rlx_CastOp : Rlx_Unary<"cast", "Cast", "Anything">;
def Rlx_BitcastOp : Rlx_Unary<"bitcast", "Bitcast", "Anything">;

defm Rlx_Add : Rlx_Binary<"add", "Add">;
defm Rlx_Sub : Rlx_Binary<"sub", "Sub">;
defm Rlx_Mul : Rlx_Binary<"mul", "Mul">;
defm Rlx_Div : Rlx_Binary<"div", "Div">;
defm Rlx_Rem : Rlx_Binary<"rem", "Rem">;
defm Rlx_Fmod : Rlx_Binary<"fmod", "Fmod">;
defm Rlx_Pow : Rlx_Binary<"pow", "Pow">;
defm Rlx_Maximum : Rlx_Binary<"maximum", "Maximum">;
defm Rlx_Minimum : Rlx_Binary<"minimum", "Minimum">;
defm Rlx_And : Rlx_Binary<"and", "And", "Bits">;
defm Rlx_Or : Rlx_Binary<"or", "Or", "Bits">;
defm Rlx_Xor : Rlx_Binary<"xor", "Xor", "Bits">;
defm Rlx_LeftShift : Rlx_Binary<"left_shift", "LeftShift", "Integers">;
defm Rlx_RightShift : Rlx_Binary<"right_shift", "RightShift", "Integers">;

defm Rlx_Equal : Rlx_Comparison<"equal", "Equal", "Anything">;
defm Rlx_Greater : Rlx_Comparison<"greater", "Greater">;
defm Rlx_GreaterEqual : Rlx_Comparison<"greater_equal", "GreaterEqual">;
defm Rlx_Lower : Rlx_Comparison<"lower", "Lower">;
defm Rlx_LowerEqual : Rlx_Comparison<"lower_equal", "LowerEqual">;

def Rlx_MaskWhereOp : Rlx_ElementwiseOp<"mask_where", "MaskWhere", "Anything"> {
  let summary = "`value` where `mask` is true, and `tensor` elsewhere";
  let arguments = (ins Rlx_Tensor:$tensor, Rlx_Tensor:$mask, Rlx_Tensor:$value);
}

#endif // RLX_ELEMENTWISEOPS_TD
