#ifndef RLX_PROVIDER_PART_H
#define RLX_PROVIDER_PART_H

#include "api/OrtCalls.h"
#include "provider/Summary.h"
#include "rlx/Executable.h"

namespace rlx::provider {

/// A compiled part of a graph, as the node that ONNX Runtime has put in its
/// place.
class Part : public OrtNodeComputeInfo {
public:
  Part(Executable executable, const OrtNode *fused,
       std::shared_ptr<Tally> tally);

private:
  void run(OrtKernelContext *context) const;

  Executable executable;
  /// For each port, its position in the node; none for an output that the node
  /// lacks.
  std::vector<size_t> inputSlots;
  std::vector<std::optional<size_t>> outputSlots;
  std::shared_ptr<Tally> tally;
};

} // namespace rlx::provider

#endif // RLX_PROVIDER_PART_H
