// One function for each op. It writes `result`, which starts out as zeros and
// is not empty.

#ifndef RLX_DIALECT_EVALUATOR_FAMILIES_H
#define RLX_DIALECT_EVALUATOR_FAMILIES_H

#include "dialect/Ops.h"
#include "dialect/evaluator/Array.h"

namespace rlx::evaluator {

using Operands = llvm::ArrayRef<Array>;

// Elementwise.cpp
void compute(ElementwiseOp op, Operands operands, Array &result);

// Indexing.cpp
void compute(FullOp op, Operands operands, Array &result);
void compute(ArangeOp op, Operands operands, Array &result);
void compute(DimsOp op, Operands operands, Array &result);
void compute(PermuteOp op, Operands operands, Array &result);
void compute(ExpandOp op, Operands operands, Array &result);
void compute(SliceOp op, Operands operands, Array &result);
void compute(CatOp op, Operands operands, Array &result);
void compute(PadOp op, Operands operands, Array &result);
void compute(SelectOp op, Operands operands, Array &result);
void compute(GatherOp op, Operands operands, Array &result);
void compute(ScatterOp op, Operands operands, Array &result);
void compute(PackOp op, Operands operands, Array &result);

// Reductions.cpp
void compute(ReduceOp op, Operands operands, Array &result);
void compute(CumulativeOp op, Operands operands, Array &result);
void compute(ArgSortOp op, Operands operands, Array &result);
void compute(SoftmaxOp op, Operands operands, Array &result);
void compute(LayerNormOp op, Operands operands, Array &result);
void compute(RmsNormOp op, Operands operands, Array &result);
/// Of one vector; `result` may be `input`.
void softmax(const Array &input, Array result);

// Products.cpp
void compute(MatmulOp op, Operands operands, Array &result);
void compute(PackedMatmulOp op, Operands operands, Array &result);
void compute(AttentionOp op, Operands operands, Array &result);

// Windows.cpp
void compute(ConvOp op, Operands operands, Array &result);
void compute(DepthwiseConvOp op, Operands operands, Array &result);
void compute(PoolOp op, Operands operands, Array &result);
void compute(Im2colOp op, Operands operands, Array &result);

} // namespace rlx::evaluator

#endif // RLX_DIALECT_EVALUATOR_FAMILIES_H
