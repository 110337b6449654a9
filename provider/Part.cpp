#include "provider/Part.h"

#include "api/Engine.h"
#include "ir/Limits.h"
#include "provider/SourceGraph.h"
#include "provider/Status.h"

#include <chrono>
#include <cstring>

using namespace rlx::ort;

namespace rlx::provider {
namespace {

llvm::StringMap<size_t> slotsOf(const std::vector<const OrtValueInfo *> &all) {
  llvm::StringMap<size_t> slots;
  for (auto [slot, value] : llvm::enumerate(all))
    slots[nameOf(value)] = slot;
  return slots;
}

bool overlap(const Tensor &a, const Tensor &b) {
  auto first = uintptr_t(a.data()), second = uintptr_t(b.data());
  return first - second < b.byteSize() || second - first < a.byteSize();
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
  // An output that is bound to an input's memory is made elsewhere first.
  llvm::SmallVector<std::pair<Tensor, void *>, 0> detours;
  auto place = [&](size_t index, std::span<const int64_t> shape) {
    DType dtype = executable.outputs()[index].type.dtype;
    std::vector<int64_t> sizes(shape.begin(), shape.end());
    void *target = nullptr;
    if (std::optional<size_t> slot = outputSlots[index]) {
      target =
          get<void *>(api().GetTensorMutableData,
                      get<OrtValue *>(api().KernelContext_GetOutput, context,
                                      *slot, shape.data(), shape.size()));
      Tensor output = Tensor::borrow(dtype, sizes, target);
      if (llvm::none_of(inputs, std::bind_front(overlap, std::cref(output))))
        return target;
    }
    return detours.emplace_back(Tensor::uninitialized(dtype, sizes), target)
        .first.data();
  };
  detail::Engine::of(executable).runPlacing(inputs, place, nullptr);
  for (const auto &[output, target] : detours)
    if (target)
      std::memcpy(target, output.data(), output.byteSize());
  ++tally->calls;
  tally->nanoseconds +=
      std::chrono::nanoseconds(std::chrono::steady_clock::now() - start)
          .count();
}

} // namespace rlx::provider
