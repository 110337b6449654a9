#ifndef RLX_API_OUTPUTMEMORY_H
#define RLX_API_OUTPUTMEMORY_H

#include "rlx/Tensor.h"

#include <array>

namespace rlx {

/// Makes the tensors of one output, run after run. The system clears each page
/// that it hands out, which can take longer than the model. So a large tensor
/// gets the memory of an earlier one that its holders have dropped.
class OutputMemory {
public:
  /// Its elements are not initialized.
  Tensor make(DType dtype, std::vector<int64_t> shape);

private:
  /// A caller mostly holds the last result while the next is made.
  std::array<std::shared_ptr<const Tensor>, 2> recent;
};

} // namespace rlx

#endif // RLX_API_OUTPUTMEMORY_H
