// Winograd's transforms along one axis. They go by the points in pairs, whose
// rows differ only in the sign of their odd terms.

#ifndef RLX_CODEGEN_GENERATORS_WINOGRADTRANSFORMS_H
#define RLX_CODEGEN_GENERATORS_WINOGRADTRANSFORMS_H

#include "codegen/emitter/Emitter.h"
#include "dialect/WinogradForm.h"

namespace rlx {

/// Both are for weights that were transformed for `packed`. They may be given
/// fewer values than that has points, and then leave out its last pairs.

/// B^T d
Vals transformInput(const WinogradAxis &packed, const Vals &d);
/// A^T m
Vals transformOutput(const WinogradAxis &packed, const Vals &m);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_WINOGRADTRANSFORMS_H
