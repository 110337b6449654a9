// The weights of a planned model, each in the layout that its kernels read. An
// image starts with a table of i64, which has each weight's distance from that
// start. Code finds them by nothing else, so a host may keep them anywhere.

#ifndef RLX_CODEGEN_WEIGHTIMAGE_H
#define RLX_CODEGEN_WEIGHTIMAGE_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

namespace rlx {

/// One entry of the table.
struct WeightSpan {
  int64_t offset, bytes;
  /// Packed weights are read whole. Others may be tables of which a run looks
  /// up a few rows.
  bool isPacked;
};

/// The ops whose results the image holds, in the order of their places.
std::vector<mlir::Operation *> storedWeights(mlir::func::FuncOp model);

/// Holds on to no op, so it can write on another thread while the model is
/// being lowered.
class WeightWriter {
public:
  explicit WeightWriter(mlir::func::FuncOp model);
  /// Lets go of each source once it has been written.
  Tensor write() &&;

  std::vector<WeightSpan> spans;

private:
  /// Each writes one weight, at an offset in the image.
  std::vector<std::pair<int64_t, std::function<void(void *)>>> jobs;
  int64_t imageBytes = 0;
};

} // namespace rlx

#endif // RLX_CODEGEN_WEIGHTIMAGE_H
