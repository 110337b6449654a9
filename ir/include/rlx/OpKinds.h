// The choices that tell apart the members of one family of ops.

#ifndef RLX_OPKINDS_H
#define RLX_OPKINDS_H

#include <cstdint>

namespace rlx {

/// What an elementwise op computes. docs/dialect.md gives the corner cases.
enum class Function : uint8_t {
  // One operand.
  Abs,
  Neg,
  Sign,
  Recip,
  Sqrt,
  Exp,
  Log,
  Log1p,
  Erf,
  Sigmoid,
  Gelu,
  Sin,
  Cos,
  Tan,
  Sinh,
  Cosh,
  Tanh,
  ArcSin,
  ArcCos,
  ArcTan,
  ArcSinh,
  ArcCosh,
  ArcTanh,
  Round,
  Floor,
  Ceil,
  Trunc,
  IsNan,
  IsInf,
  Not,
  Cast,
  Bitcast,
  // Two operands.
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  Fmod,
  Pow,
  Maximum,
  Minimum,
  Equal,
  Greater,
  GreaterEqual,
  Lower,
  LowerEqual,
  And,
  Or,
  Xor,
  LeftShift,
  RightShift,
  // Three operands.
  MaskWhere,
};

enum class ReduceKind : uint8_t { Sum, Mean, Prod, Max, Min };

enum class PoolKind : uint8_t { Max, Mean };

enum class PadMode : uint8_t { Constant, Edge, Reflect, Wrap };

} // namespace rlx

#endif // RLX_OPKINDS_H
