// ONNX's messages for ONNX Runtime's types, tensors and attributes.

#ifndef RLX_PROVIDER_MESSAGES_H
#define RLX_PROVIDER_MESSAGES_H

#include "api/OrtCalls.h"

#include <onnx/onnx_pb.h>

namespace rlx::provider {

/// It has no type unless it is a tensor of one of rlx's element types.
onnx::ValueInfoProto declarationOf(const OrtValueInfo *value);

/// Fills in all but the data, which it returns. Throws for a type that rlx
/// lacks.
std::string_view describeTensor(const OrtValue *tensor,
                                onnx::TensorProto &proto);
std::string_view describeInitializer(const OrtValueInfo *value,
                                     onnx::TensorProto &proto);

/// That of a graph has only its name and its type.
onnx::AttributeProto attributeOf(const OrtOpAttr *attribute);

} // namespace rlx::provider

#endif // RLX_PROVIDER_MESSAGES_H
