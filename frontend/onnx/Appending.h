// Adds initializers to a serialized model without parsing or copying it again:
// protobuf merges messages that follow each other.

#ifndef RLX_FRONTEND_ONNX_APPENDING_H
#define RLX_FRONTEND_ONNX_APPENDING_H

#include <onnx/onnx_pb.h>

namespace rlx::importer {

/// What stands between the model and the `rawBytes` of the tensor's data.
std::string initializerHeader(const onnx::TensorProto &withoutData,
                              uint64_t rawBytes);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_APPENDING_H
