// The transcendental functions that networks spend time in. In f32 they are
// vector code without branches; f64 calls libm for each lane.

#ifndef RLX_CODEGEN_EMITTER_APPROXIMATIONS_H
#define RLX_CODEGEN_EMITTER_APPROXIMATIONS_H

#include "codegen/emitter/Emitter.h"

namespace rlx {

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

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_APPROXIMATIONS_H
