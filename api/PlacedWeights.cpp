#include "api/PlacedWeights.h"
#include "passes/target/MemoryPlan.h"

#include "llvm/ADT/DenseSet.h"

namespace rlx {

/// Weights that differ mostly do so within so many bytes.
static constexpr size_t telltaleBytes = 256;

PlacedWeights::PlacedWeights(const Tensor &image,
                             llvm::ArrayRef<WeightSpan> spans,
                             llvm::ArrayRef<const PlacedWeights *> earlier)
    : distances(spans.size()) {
  auto keyOf = [](llvm::StringRef bytes) {
    return std::pair(bytes.size(), bytes.take_front(telltaleBytes));
  };
  std::multimap<std::pair<size_t, llvm::StringRef>, const Weight *> known;
  llvm::DenseSet<const char *> listed;
  for (const PlacedWeights *variant : earlier)
    for (const Weight &weight : variant->weights)
      if (listed.insert(weight.bytes.data()).second)
        known.emplace(keyOf(weight.bytes), &weight);

  auto whole = std::make_shared<const Tensor>(image);
  size_t ownBytes = 0;
  for (const WeightSpan &span : spans) {
    llvm::StringRef bytes(static_cast<const char *>(image.data()) + span.offset,
                          span.bytes);
    auto [first, last] = known.equal_range(keyOf(bytes));
    auto same = std::find_if(
        first, last, [&](auto &entry) { return entry.second->bytes == bytes; });
    weights.push_back(same == last ? Weight{bytes, whole} : *same->second);
    ownBytes += same == last ? llvm::alignTo(span.bytes, bufferAlignment) : 0;
  }
  if (llvm::any_of(weights, [&](auto &each) { return each.owner != whole; }))
    gather(whole, ownBytes);
  for (auto [distance, weight] : llvm::zip(distances, weights))
    distance = reinterpret_cast<intptr_t>(weight.bytes.data()) -
               reinterpret_cast<intptr_t>(table());
}

void PlacedWeights::mirrorOn(const Device &device) {
  // Any device gives so much in one piece, and few pieces cost it least.
  constexpr ptrdiff_t blockBytes = 256 << 20;
  std::vector<Weight *> own;
  for (Weight &weight : weights)
    if (!weight.mirror && !weight.bytes.empty())
      own.push_back(&weight);
  for (auto first = own.begin(), end = first; first != own.end(); first = end) {
    const char *start = (*first)->bytes.begin();
    end = std::find_if(first + 1, own.end(), [&](const Weight *weight) {
      return weight->bytes.end() - start > blockBytes;
    });
    auto mirror = device.mirror({start, end[-1]->bytes.end()});
    for (Weight *weight : llvm::make_range(first, end))
      weight->mirror = mirror;
  }
}

/// Copies the weights that lie in `from`, so that the rest of it can go.
void PlacedWeights::gather(const std::shared_ptr<const Tensor> &from,
                           size_t bytes) {
  auto copy = std::make_shared<const Tensor>(
      Tensor::uninitialized(DType::U8, {int64_t(bytes)}));
  auto *next = static_cast<char *>(copy->data());
  for (Weight &weight : weights)
    if (weight.owner == from) {
      llvm::copy(weight.bytes, next);
      weight = {{next, weight.bytes.size()}, copy};
      next += llvm::alignTo(weight.bytes.size(), bufferAlignment);
    }
}

} // namespace rlx
