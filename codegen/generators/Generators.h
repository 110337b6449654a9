// A generator emits the stages of the kernels with one kind of anchor. It has
// two halves: a grid of tasks, and code for a region of the result, which gets
// only a Site. docs/generators.md goes through one.

#ifndef RLX_CODEGEN_GENERATORS_GENERATORS_H
#define RLX_CODEGEN_GENERATORS_GENERATORS_H

#include "codegen/emitter/Kernel.h"

namespace rlx {

/// Each anchor has a specialization in this folder, or the link fails.
template <typename Anchor>
void generate(Kernel &kernel, Anchor op);

/// For a matmul whose panels are one column wide.
void generateDotProducts(Kernel &kernel, PackedMatmulOp op);

/// For a pool that is channels-first.
void generatePlanarPool(Kernel &kernel, PoolOp op);

/// For a kernel with no anchor, or one whose anchor is to give `copied`.
void generateMap(Kernel &kernel, mlir::Value copied = {});

/// The same with vectors on `across`, though the result's rows lie `along`
/// another variable.
void generateTransposingMap(Kernel &kernel, const Element *store,
                            const Nest &outer, const Dim &across,
                            const Dim &along);
/// Whether that takes only a few shuffles, as the rows are short and adjacent.
bool interleaves(const Formula &formula, const Element *store,
                 const Dim &across, const Dim &along);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_GENERATORS_H
