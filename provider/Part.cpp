#include "provider/Part.h"

#include "api/Engine.h"
#include "ir/Limits.h"
#include "provider/SourceGraph.h"
#include "provider/Status.h"

#include <chrono>

using namespace rlx::ort;

namespace rlx::provider {
namespace {

llvm::StringMap<size_t> slotsOf(const std::vector<const OrtValueInfo *> &all) {
  llvm::StringMap<size_t> slots;
  for (auto [slot, value] : llvm::enumerate(all))
    slots[nameOf(value)] = slot;
  return slots;
}

} // namespace

Part::Part(Executable compiled, const OrtNode *fused,
           std::shared_ptr<Tally> tally)
    : OrtNodeComputeInfo{ORT_API_VERSION}, executable(std::move(compiled)),
      tally(std::move(tally)) {
  llvm::StringMap<size_t> inputs = slotsOf(inputsOf(fused));
  llvm::StringMap<size_t> outputs = slotsOf(outputsOf(fused));
  for (const Port &port : executable.inputs()) {
    if (!inputs.contains(port.name))
      internalError("the fused node has no input '{0}'", port.name);
    inputSlots.push_back(inputs.at(port.name));
  }
  for (const Port &port : executable.outputs()) {
    outputSlots.emplace_back();
    if (outputs.contains(port.name))
      outputSlots.back() = outputs.at(port.name);
    outputs.erase(port.name);
  }
  if (!outputs.empty())
    internalError("the part has no output '{0}'", outputs.begin()->first());

  CreateState = [](OrtNodeComputeInfo *, OrtNodeComputeContext *,
                   void **state) -> OrtStatus * {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo *, void *) {};
  Compute = [](OrtNodeComputeInfo *self, void *, OrtKernelContext *context) {
    return statusOf([&] { static_cast<Part *>(self)->run(context); });
  };
}

void Part::run(OrtKernelContext *context) const {
  auto start = std::chrono::steady_clock::now();
  llvm::SmallVector<Tensor, 4> inputs;
  for (auto [port, slot] : llvm::zip(executable.inputs(), inputSlots)) {
    const auto *value =
        get<const OrtValue *>(api().KernelContext_GetInput, context, slot);
    inputs.push_back(Tensor::borrow(
        port.type.dtype, sizesOf(value),
        const_cast<void *>(get<const void *>(api().GetTensorData, value))));
  }
  llvm::SmallVector<Tensor, 0> unwanted;
  auto place = [&](size_t index, std::span<const int64_t> shape) {
    if (std::optional<size_t> slot = outputSlots[index])
      return get<void *>(api().GetTensorMutableData,
                         get<OrtValue *>(api().KernelContext_GetOutput, context,
                                         *slot, shape.data(), shape.size()));
    unwanted.push_back(Tensor::uninitialized(
        executable.outputs()[index].type.dtype, {shape.begin(), shape.end()}));
    return unwanted.back().data();
  };
  detail::Engine::of(executable).runPlacing(inputs, place, nullptr);
  ++tally->calls;
  tally->nanoseconds +=
      std::chrono::nanoseconds(std::chrono::steady_clock::now() - start)
          .count();
}

} // namespace rlx::provider
