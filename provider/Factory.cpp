// The library's two entry points, and the factory that they give out.

#include "provider/Provider.h"
#include "provider/Status.h"
#include "provider/names.h"
#include "rlx/Version.h"

using namespace rlx;
using namespace rlx::ort;
using namespace rlx::provider;

static OrtStatus *findCpu(OrtEpFactory *factory,
                          const OrtHardwareDevice *const *devices, size_t count,
                          OrtEpDevice **found, size_t room,
                          size_t *foundCount) noexcept {
  *foundCount = 0;
  for (const OrtHardwareDevice *device : std::span(devices, count))
    if (room > 0 &&
        api().HardwareDevice_Type(device) == OrtHardwareDeviceType_CPU) {
      *foundCount = 1;
      return api().GetEpApi()->CreateEpDevice(factory, device, nullptr, nullptr,
                                              found);
    }
  return nullptr;
}

static OrtEpFactory makeFactory() {
  OrtEpFactory factory{RLX_PROVIDER_API};
  factory.GetName = [](const OrtEpFactory *) noexcept {
    return RLX_PROVIDER_NAME;
  };
  factory.GetVendor = [](const OrtEpFactory *) noexcept { return "rlx"; };
  factory.GetVendorId = [](const OrtEpFactory *) noexcept { return 0U; };
  factory.GetVersion = [](const OrtEpFactory *) noexcept {
    static const std::string text(version());
    return text.c_str();
  };
  factory.GetSupportedDevices = findCpu;
  factory.CreateEp = [](OrtEpFactory *, const OrtHardwareDevice *const *,
                        const OrtKeyValuePairs *const *, size_t,
                        const OrtSessionOptions *session, const OrtLogger *,
                        OrtEp **made) noexcept {
    return statusOf(
        [&] { *made = std::make_unique<Provider>(session).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory *, OrtEp *made) noexcept {
    delete static_cast<Provider *>(made);
  };
  // The CPU's memory needs none of these, but ONNX Runtime asks.
  factory.CreateAllocator = [](OrtEpFactory *, const OrtMemoryInfo *,
                               const OrtKeyValuePairs *,
                               OrtAllocator **none) noexcept -> OrtStatus * {
    *none = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory *, OrtAllocator *) noexcept {};
  factory.CreateDataTransfer =
      [](OrtEpFactory *, OrtDataTransferImpl **none) noexcept -> OrtStatus * {
    *none = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory *) noexcept { return false; };
  return factory;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" OrtStatus *CreateEpFactories(const char *, const OrtApiBase *base,
                                        const OrtLogger *,
                                        OrtEpFactory **factories, size_t room,
                                        size_t *count) {
  adopt(base);
  *count = std::min<size_t>(room, 1);
  return statusOf([&] {
    if (room > 0)
      *factories = new OrtEpFactory(makeFactory());
  });
}

extern "C" OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) {
  delete factory;
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)
