#include "provider/Messages.h"

#include "ir/Fail.h"
#include "rlx/Interop.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace rlx::ort;

namespace rlx::provider {
namespace {

/// Older releases give a tensor of unknown rank no sizes, as they do a scalar.
/// The importer lets such an input have any rank.
bool hasRank(const OrtTensorTypeAndShapeInfo *info) {
  constexpr unsigned firstToTell = 24;
  return release() < firstToTell || api().TensorTypeAndShape_HasShape(info);
}

template <typename T>
std::vector<T> elementsOf(const OrtOpAttr *attribute, OrtOpAttrType type) {
  size_t bytes = 0;
  // This fails for want of room, and tells how much it needs.
  api().ReleaseStatus(api().ReadOpAttr(attribute, type, nullptr, 0, &bytes));
  std::vector<T> elements(bytes / sizeof(T));
  if (bytes)
    check(api().ReadOpAttr(attribute, type, elements.data(), bytes, &bytes));
  return elements;
}

template <typename T>
T scalarOf(const OrtOpAttr *attribute, OrtOpAttrType type) {
  T value{};
  get<size_t>(api().ReadOpAttr, attribute, type, &value, sizeof(value));
  return value;
}

} // namespace

onnx::ValueInfoProto declarationOf(const OrtValueInfo *value) {
  onnx::ValueInfoProto proto;
  proto.set_name(get<const char *>(api().GetValueInfoName, value));
  const OrtTypeInfo *type = nullptr;
  api().ReleaseStatus(api().GetValueInfoTypeInfo(value, &type));
  if (!type ||
      get<ONNXType>(api().GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR)
    return proto;
  const auto *info = get<const OrtTensorTypeAndShapeInfo *>(
      api().CastTypeInfoToTensorInfo, type);
  std::optional<DType> dtype = info ? ort::dtypeOf(info) : std::nullopt;
  if (!dtype)
    return proto;
  auto &tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(toOnnx(*dtype));
  if (!hasRank(info))
    return proto;
  onnx::TensorShapeProto &shape = *tensor.mutable_shape();
  for (auto [size, name] : llvm::zip(sizesOf(info), sizeNamesOf(info)))
    if (size >= 0)
      shape.add_dim()->set_dim_value(size);
    else
      shape.add_dim()->set_dim_param(name);
  return proto;
}

std::string_view describeTensor(const OrtValue *tensor,
                                onnx::TensorProto &proto) {
  auto info = make(api().ReleaseTensorTypeAndShapeInfo,
                   api().GetTensorTypeAndShape, tensor);
  std::optional<DType> dtype = ort::dtypeOf(info.get());
  if (!dtype)
    unsupported("rlx lacks the element type of a constant");
  proto.set_data_type(toOnnx(*dtype));
  for (int64_t size : sizesOf(info.get()))
    proto.add_dims(size);
  return {
      static_cast<const char *>(get<const void *>(api().GetTensorData, tensor)),
      get<size_t>(api().GetTensorSizeInBytes, tensor)};
}

std::string_view describeInitializer(const OrtValueInfo *value,
                                     onnx::TensorProto &proto) {
  proto.set_name(get<const char *>(api().GetValueInfoName, value));
  return describeTensor(
      get<const OrtValue *>(api().ValueInfo_GetInitializerValue, value), proto);
}

onnx::AttributeProto attributeOf(const OrtOpAttr *attribute) {
  using Proto = onnx::AttributeProto;
  Proto proto;
  proto.set_name(get<const char *>(api().OpAttr_GetName, attribute));
  switch (auto type = get<OrtOpAttrType>(api().OpAttr_GetType, attribute)) {
  case ORT_OP_ATTR_INT:
    proto.set_type(Proto::INT);
    proto.set_i(scalarOf<int64_t>(attribute, type));
    break;
  case ORT_OP_ATTR_FLOAT:
    proto.set_type(Proto::FLOAT);
    proto.set_f(scalarOf<float>(attribute, type));
    break;
  case ORT_OP_ATTR_INTS:
    proto.set_type(Proto::INTS);
    for (int64_t element : elementsOf<int64_t>(attribute, type))
      proto.add_ints(element);
    break;
  case ORT_OP_ATTR_FLOATS:
    proto.set_type(Proto::FLOATS);
    for (float element : elementsOf<float>(attribute, type))
      proto.add_floats(element);
    break;
  case ORT_OP_ATTR_STRING: {
    std::vector<char> text = elementsOf<char>(attribute, type);
    proto.set_type(Proto::STRING);
    proto.set_s(text.data(), text.size());
    break;
  }
  case ORT_OP_ATTR_STRINGS: {
    // Each ends with a zero.
    std::vector<char> texts = elementsOf<char>(attribute, type);
    proto.set_type(Proto::STRINGS);
    for (llvm::StringRef rest(texts.data(), texts.size()), text; !rest.empty();
         proto.add_strings(text.str()))
      std::tie(text, rest) = rest.split('\0');
    break;
  }
  case ORT_OP_ATTR_TENSOR: {
    auto tensor = make(api().ReleaseValue,
                       api().OpAttr_GetTensorAttributeAsOrtValue, attribute);
    std::string_view data = describeTensor(tensor.get(), *proto.mutable_t());
    proto.set_type(Proto::TENSOR);
    proto.mutable_t()->set_raw_data(data.data(), data.size());
    break;
  }
  case ORT_OP_ATTR_GRAPH:
    proto.set_type(Proto::GRAPH);
    break;
  case ORT_OP_ATTR_UNDEFINED:
    unsupported("attribute '{0}' has no type", proto.name());
  }
  return proto;
}

} // namespace rlx::provider
