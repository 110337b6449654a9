// The runtime's Vulkan devices, for C++. Failures are thrown.

#ifndef RLX_API_DEVICES_H
#define RLX_API_DEVICES_H

#include "rlx/Tensor.h"
#include "runtime/vulkan/gpu.h"
#include "target/Gpu.h"

namespace rlx {

/// Throws if there is none.
std::span<const rlx_gpu_info> listGpus();

/// One that is open.
struct Device {
  /// From a name such as "vulkan" or "vulkan:1". Empty for the CPU.
  static std::optional<Device> named(std::string_view name);

  /// Its memory is on the device, where it holds nothing yet. Only a run there
  /// and the two functions below reach it.
  Tensor allocate(DType dtype, std::vector<int64_t> shape) const;
  void read(void *to, const void *from, size_t bytes) const;
  void write(void *to, const void *from, size_t bytes) const;
  bool holds(const void *data) const { return rlx_gpu_holds(handle, data); }

  /// The device has a copy of `bytes` for as long as the result lives.
  std::shared_ptr<const void> mirror(std::string_view bytes) const;

  using Stream = std::unique_ptr<rlx_stream, void (*)(rlx_stream *)>;
  Stream startStream() const;

  size_t number;
  Gpu traits;
  rlx_gpu *handle;
};

} // namespace rlx

#endif // RLX_API_DEVICES_H
