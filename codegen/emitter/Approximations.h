// The transcendental functions. In f32 they are vector code without branches.
// In f64 so are exp, log, log1p, sigmoid and tanh, and sin and cos up to 2^20.
// The others call libm for each lane.

#ifndef RLX_CODEGEN_EMITTER_APPROXIMATIONS_H
#define RLX_CODEGEN_EMITTER_APPROXIMATIONS_H

#include "codegen/emitter/Emitter.h"

namespace rlx {

/// The coefficients go from the constant term up.
Val polynomial(Val x, llvm::ArrayRef<double> coefficients);

Val exp(Val x);
/// exp, except that in f32 it gives 0 below -87.6 and infinity above 88.3.
Val quickExp(Val x);
Val sigmoid(Val x);
Val gelu(Val x);
Val log(Val x);
Val log1p(Val x);
Val sin(Val x);
Val cos(Val x);
Val arcTan(Val x);
Val tanh(Val x);
Val pow(Val x, Val y);

Val tan(Val x);
Val arcSin(Val x);
Val arcCos(Val x);
Val sinh(Val x);
Val cosh(Val x);
Val arcSinh(Val x);
Val arcCosh(Val x);
Val arcTanh(Val x);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_APPROXIMATIONS_H
