// Arrays whose elements are on a GPU. Only their addresses mean anything here.

#include "api/Devices.h"
#include "ir/Fail.h"
#include "python/Bindings.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace rlx::python {
namespace {

Device open(const std::string &name) { return Device::named(name).value(); }

nb::object allocate(const std::string &device, int type,
                    std::vector<int64_t> shape) {
  Tensor tensor;
  {
    WithoutGil unlocked;
    tensor =
        open(device).allocate(dtypeFromOnnx(type).value(), std::move(shape));
  }
  return toArray(std::move(tensor));
}

/// Moves bytes between two addresses, of which one is on the device.
template <bool ToDevice>
void move(const std::string &name, uintptr_t to, uintptr_t from, size_t bytes) {
  Device device = open(name);
  auto *target = std::bit_cast<void *>(to),
       *source = std::bit_cast<void *>(from);
  if (bytes && !device.holds(ToDevice ? target : source))
    invalid("the memory is not on the device {0}", name);
  ToDevice ? device.write(target, source, bytes)
           : device.read(target, source, bytes);
}

} // namespace

void bindDevices(nb::module_ &module) {
  module.def("allocate_on", allocate);
  module.def("is_on", [](const std::string &name, uintptr_t address) {
    return open(name).holds(std::bit_cast<void *>(address));
  });
  module.def("read_from", move<false>, nb::call_guard<WithoutGil>());
  module.def("write_to", move<true>, nb::call_guard<WithoutGil>());
}

} // namespace rlx::python
