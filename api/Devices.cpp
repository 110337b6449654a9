#include "api/Devices.h"
#include "ir/Limits.h"

#include "llvm/ADT/StringRef.h"

#include <bit>

namespace rlx {
namespace {

/// `action` fills in its argument if it gives null or false.
auto orThrow(auto action) {
  rlx_error error{};
  auto result = action(&error);
  if (!result)
    exhausted("{0}", static_cast<const char *>(error.message));
  return result;
}

void move(const Device &device, decltype(rlx_stream_read) copy, void *to,
          const void *from, size_t bytes) {
  Device::Stream stream = device.startStream();
  copy(stream.get(), to, from, int64_t(bytes));
  rlx_stream_wait(stream.get());
  if (rlx_stream_state *state = rlx_state_of(stream.get()); state->has_failed)
    exhausted("{0}", static_cast<const char *>(state->error.message));
}

} // namespace

std::span<const rlx_gpu_info> listGpus() {
  size_t count = 0;
  const rlx_gpu_info *all =
      orThrow([&](rlx_error *error) { return rlx_gpu_list(&count, error); });
  return {all, count};
}

std::optional<Device> Device::named(std::string_view name) {
  llvm::StringRef rest = llvm::StringRef(name).trim();
  if (rest.empty() || rest.equals_insensitive("cpu"))
    return std::nullopt;
  size_t number = 0;
  if (!rest.consume_front_insensitive("vulkan") ||
      !(rest.empty() ||
        (rest.consume_front(":") && !rest.getAsInteger(10, number))))
    invalid("unknown device \"{0}\"; the devices are cpu, vulkan and vulkan:N",
            name);
  rlx_gpu *handle =
      orThrow([&](rlx_error *error) { return rlx_gpu_open(number, error); });
  return Device{number, std::bit_cast<Gpu>(listGpus()[number].traits), handle};
}

Tensor Device::allocate(DType dtype, std::vector<int64_t> shape) const {
  size_t bytes = Tensor::borrow(dtype, shape, handle).byteSize();
  void *data = orThrow(
      [&](rlx_error *error) { return rlx_gpu_allocate(handle, bytes, error); });
  return Tensor::borrow(
      dtype, std::move(shape), data,
      std::shared_ptr<void>(data, std::bind_front(rlx_gpu_free, handle)));
}

void Device::read(void *to, const void *from, size_t bytes) const {
  move(*this, rlx_stream_read, to, from, bytes);
}

void Device::write(void *to, const void *from, size_t bytes) const {
  move(*this, rlx_stream_write, to, from, bytes);
}

std::shared_ptr<const void> Device::mirror(std::string_view bytes) const {
  if (bytes.empty())
    return nullptr;
  const void *start = &bytes.front();
  orThrow([&](rlx_error *error) {
    return rlx_gpu_mirror(handle, start, bytes.size(), error);
  });
  return {start, std::bind_front(rlx_gpu_free, handle)};
}

Device::Stream Device::startStream() const {
  return {orThrow([&](rlx_error *error) {
            return rlx_stream_create(handle, error);
          }),
          rlx_stream_destroy};
}

} // namespace rlx
