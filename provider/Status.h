#ifndef RLX_PROVIDER_STATUS_H
#define RLX_PROVIDER_STATUS_H

#include "api/OrtCalls.h"

namespace rlx::provider {

/// Runs `action` for ONNX Runtime, through which nothing may be thrown.
OrtStatus *statusOf(auto action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const Error &error) {
    // At ORT_EP_FAIL, ONNX Runtime's Python package tries again without us.
    return ort::api().CreateStatus(error.kind() == Error::Kind::Invalid
                                       ? ORT_INVALID_ARGUMENT
                                       : ORT_EP_FAIL,
                                   error.what());
  } catch (const std::exception &error) {
    return ort::api().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

} // namespace rlx::provider

#endif // RLX_PROVIDER_STATUS_H
