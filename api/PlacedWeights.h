#ifndef RLX_API_PLACEDWEIGHTS_H
#define RLX_API_PLACEDWEIGHTS_H

#include "api/Devices.h"
#include "codegen/WeightImage.h"

namespace rlx {

/// Where the weights of one variant lie. Those that an earlier variant has too
/// stay where that has them.
class PlacedWeights {
public:
  PlacedWeights(const Tensor &image, llvm::ArrayRef<WeightSpan> spans,
                llvm::ArrayRef<const PlacedWeights *> earlier);
  PlacedWeights(const PlacedWeights &) = delete;

  /// Uploads those that no earlier variant has.
  void mirrorOn(const Device &device);

  /// What the code takes for its image.
  const void *table() const { return distances.data(); }

private:
  struct Weight {
    llvm::StringRef bytes;
    std::shared_ptr<const Tensor> owner;
    std::shared_ptr<const void> mirror;
  };
  void gather(const std::shared_ptr<const Tensor> &from, size_t bytes);

  std::vector<Weight> weights;
  std::vector<int64_t> distances;
};

} // namespace rlx

#endif // RLX_API_PLACEDWEIGHTS_H
