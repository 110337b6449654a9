// Between TensorProto and Tensor.

#include "frontend/onnx/Importer.h"
#include "frontend/onnx/ModelFile.h"
#include "ir/Fail.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace rlx;
using namespace rlx::importer;
using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little,
              "raw data is little-endian, and is used as it stands");

/// ONNX packs types narrower than a byte, the first element in the low bits.
static int64_t elementsPerByte(DType dtype) {
  return dtype == DType::Bool || bitWidth(dtype) >= 8 ? 1 : 8 / bitWidth(dtype);
}

static TensorType typeOf(const TensorProto &proto) {
  Shape shape(proto.dims().begin(), proto.dims().end());
  if (llvm::any_of(proto.dims(), [](int64_t size) { return size < 0; }))
    invalid("the shape {0} has a negative size", str(shape));
  return {elementType(proto.data_type()), shape};
}

DType importer::elementType(int64_t number) {
  if (number == TensorProto::UNDEFINED)
    invalid("the element type is undefined");
  int narrow = llvm::isInt<32>(number) ? static_cast<int>(number) : -1;
  if (std::optional<DType> dtype = dtypeFromOnnx(narrow))
    return *dtype;
  if (TensorProto::DataType_IsValid(narrow))
    unsupported("the element type {0} is not supported",
                TensorProto::DataType_Name(narrow));
  unsupported("the element type number {0} is unknown", number);
}

static uint64_t packedSize(const TensorType &type) {
  return ceilDiv(product(type.shape) *
                     static_cast<int64_t>(byteSize(type.dtype)),
                 elementsPerByte(type.dtype))
      .value();
}

uint64_t importer::rawSize(const TensorProto &proto) {
  return packedSize(typeOf(proto));
}

/// The raw form of the elements that are listed in a typed field.
static std::string listedBytes(const TensorProto &proto, DType dtype) {
  std::string bytes;
  auto append = [&](const auto &field) {
    for (auto value : field) {
      if (dtype == DType::Bool)
        value = value != 0;
      bytes.append(reinterpret_cast<const char *>(&value), byteSize(dtype));
    }
  };
  if (dtype == DType::F32)
    append(proto.float_data());
  else if (dtype == DType::F64)
    append(proto.double_data());
  else if (dtype == DType::I64)
    append(proto.int64_data());
  else if (dtype == DType::U64 || dtype == DType::U32)
    append(proto.uint64_data());
  else
    append(proto.int32_data());
  return bytes;
}

Tensor importer::decodeTensor(const TensorProto &proto,
                              std::optional<llvm::StringRef> raw,
                              std::shared_ptr<const void> owner) {
  TensorType type = typeOf(proto);
  std::string listed = listedBytes(proto, type.dtype);
  llvm::StringRef data =
      raw.value_or(proto.raw_data().empty() ? listed : proto.raw_data());
  if (data.size() != packedSize(type))
    invalid("expected {0} bytes of data for {1}, found {2}", packedSize(type),
            type.str(), data.size());

  unsigned bits = bitWidth(type.dtype);
  if (owner && bits >= 8 &&
      reinterpret_cast<uintptr_t>(data.data()) % byteSize(type.dtype) == 0)
    return Tensor::borrow(type.dtype, staticSizes(type.shape),
                          const_cast<char *>(data.data()), std::move(owner));
  Tensor tensor = Tensor::uninitialized(type.dtype, staticSizes(type.shape));
  auto *elements = static_cast<uint8_t *>(tensor.data());
  if (bits >= 8) {
    llvm::copy(data.bytes(), elements);
    return tensor;
  }
  int64_t perByte = elementsPerByte(type.dtype);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    unsigned byte = data.bytes_begin()[i / perByte];
    elements[i] = type.dtype == DType::Bool
                      ? byte != 0
                      : byte >> (i % perByte * bits) & ((1U << bits) - 1);
  }
  return tensor;
}

Tensor rlx::parseOnnxTensor(std::string_view bytes, const std::string &name) {
  TensorProto proto;
  if (bytes.size() > INT32_MAX ||
      !proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      proto.data_type() == TensorProto::UNDEFINED)
    invalid("'{0}' is cut short, or is not an ONNX tensor", name);
  if (proto.data_location() == TensorProto::EXTERNAL)
    unsupported("'{0}' keeps its data in another file", name);
  try {
    return decodeTensor(proto);
  } catch (const Error &error) {
    throw Error(error.kind(), "'" + name + "': " + error.what());
  }
}

std::string rlx::serializeOnnxTensor(const Tensor &tensor,
                                     const std::string &name) {
  TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(toOnnx(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  const auto *elements = static_cast<const char *>(tensor.data());
  std::string &raw = *proto.mutable_raw_data();
  if (int64_t perByte = elementsPerByte(tensor.dtype()); perByte == 1) {
    raw.assign(elements, tensor.byteSize());
  } else {
    raw.resize(packedSize(tensor.type()));
    for (int64_t i = 0; i < tensor.size(); ++i)
      raw[i / perByte] = static_cast<char>(
          raw[i / perByte] | elements[i]
                                 << (i % perByte * bitWidth(tensor.dtype())));
  }
  if (proto.ByteSizeLong() > INT32_MAX)
    unsupported("'{0}' is larger than the 2 GB that an ONNX tensor can hold",
                name);
  return proto.SerializeAsString();
}
