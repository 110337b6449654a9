#include "frontend/onnx/ValueFiles.h"

#include "frontend/onnx/Importer.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/Strings.h"

#include <onnx/onnx-data_pb.h>

namespace rlx {
namespace {

using onnx::MapProto;
using onnx::OptionalProto;
using onnx::SequenceProto;
using onnx::TensorProto;

Datum read(const TensorProto &proto) {
  if (proto.data_location() == TensorProto::EXTERNAL)
    unsupported("a tensor keeps its data in another file");
  if (proto.data_type() != TensorProto::STRING)
    return Datum::of(importer::decodeTensor(proto));
  importer::textsOf(proto);
  return Datum::of({proto.dims().begin(), proto.dims().end()},
                   {proto.string_data().begin(), proto.string_data().end()});
}

Datum read(const SequenceProto &proto) {
  if (proto.sequence_values_size() || proto.map_values_size() ||
      proto.optional_values_size() || proto.sparse_tensor_values_size())
    invalid("expected a sequence of dense tensors");
  Datum sequence{Datum::Sequence};
  for (const TensorProto &tensor : proto.tensor_values())
    sequence.items.push_back(read(tensor));
  return sequence;
}

Datum read(const MapProto &proto, const Compound &compound) {
  Datum keys =
      proto.key_type() == TensorProto::STRING
          ? Datum::of({proto.string_keys_size()},
                      {proto.string_keys().begin(), proto.string_keys().end()})
          : Datum::of(Tensor::from<int64_t>(
                {proto.keys_size()},
                {proto.keys().begin(), proto.keys().end()}));
  std::vector<Datum> each = read(proto.values()).items;
  if (std::ssize(each) != keys.tensor.size())
    invalid("the map's keys and values differ in number");
  const Compound &wanted = compound.parts[1];
  Datum values{wanted.kind == Compound::Strings ? Datum::Strings
                                                : Datum::Numbers,
               Tensor(wanted.port.type.dtype, {std::ssize(each)})};
  for (auto [position, value] : llvm::enumerate(each)) {
    if (value.kind != values.kind || value.tensor.size() != 1)
      invalid("expected {0}", compound.typeName());
    llvm::append_range(values.strings, value.strings);
    if (value.kind == Datum::Numbers)
      values.tensor.set(int64_t(position), value.tensor.get(0));
  }
  return {.kind = Datum::Map, .items = {keys, values}};
}

Datum read(const OptionalProto &proto, const Compound &compound) {
  const Compound &held =
      compound.kind == Compound::Optional ? compound.parts[1] : compound;
  if (proto.has_map_value() && held.kind != Compound::Map)
    invalid("expected {0}, found a map", compound.typeName());
  if (proto.has_map_value())
    return read(proto.map_value(), held);
  if (proto.has_sequence_value())
    return read(proto.sequence_value());
  return proto.has_tensor_value() ? read(proto.tensor_value()) : Datum();
}

void write(const Datum &tensor, TensorProto &proto) {
  if (tensor.kind == Datum::Numbers) {
    proto.ParseFromString(serializeOnnxTensor(tensor.tensor, ""));
    return;
  }
  proto.set_data_type(TensorProto::STRING);
  proto.mutable_dims()->Add(tensor.tensor.shape().begin(),
                            tensor.tensor.shape().end());
  for (std::string_view string : tensor.strings)
    proto.add_string_data(std::string(string));
}

/// One row of the values.
void write(const Datum &map, int64_t row, MapProto &proto) {
  const Datum &keys = map.items[0], &values = map.items[1];
  bool hasTextKeys = keys.kind == Datum::Strings;
  proto.set_key_type(hasTextKeys ? TensorProto::STRING : TensorProto::INT64);
  proto.mutable_values()->set_elem_type(SequenceProto::TENSOR);
  for (int64_t i = 0, count = keys.tensor.size(); i < count; ++i) {
    if (hasTextKeys)
      proto.add_string_keys(std::string(keys.strings[i]));
    else
      proto.add_keys(keys.tensor.get(i).as<int64_t>());
    Datum value{values.kind, Tensor(values.tensor.dtype(), {})};
    if (values.kind == Datum::Strings)
      value.strings = {values.strings[row * count + i]};
    else
      value.tensor.set(0, values.tensor.get(row * count + i));
    write(value, *proto.mutable_values()->add_tensor_values());
  }
}

void write(const Datum &sequence, SequenceProto &proto) {
  bool hasMaps = sequence.kind == Datum::Map;
  proto.set_elem_type(hasMaps ? SequenceProto::MAP : SequenceProto::TENSOR);
  if (hasMaps)
    for (int64_t row : llvm::seq(sequence.items[1].tensor.shape()[0]))
      write(sequence, row, *proto.add_map_values());
  else
    for (const Datum &tensor : sequence.items)
      write(tensor, *proto.add_tensor_values());
}

/// An optional has a place for a message of each kind.
const google::protobuf::MessageLite &write(const Datum &datum,
                                           OptionalProto &proto) {
  if (datum.kind == Datum::Nothing)
    return proto;
  if (datum.kind == Datum::Numbers || datum.kind == Datum::Strings) {
    proto.set_elem_type(OptionalProto::TENSOR);
    write(datum, *proto.mutable_tensor_value());
    return proto.tensor_value();
  }
  if (datum.kind == Datum::Map && datum.items[1].tensor.shape().size() == 1) {
    proto.set_elem_type(OptionalProto::MAP);
    write(datum, 0, *proto.mutable_map_value());
    return proto.map_value();
  }
  proto.set_elem_type(OptionalProto::SEQUENCE);
  write(datum, *proto.mutable_sequence_value());
  return proto.sequence_value();
}

} // namespace

void parseOnnxValue(std::string_view bytes, const Compound &compound,
                    std::span<Tensor> tensors) {
  OptionalProto holder;
  google::protobuf::MessageLite *message = &holder;
  if (compound.kind == Compound::Sequence)
    message = holder.mutable_sequence_value();
  else if (compound.kind == Compound::Map)
    message = holder.mutable_map_value();
  else if (compound.kind != Compound::Optional)
    message = holder.mutable_tensor_value();
  if (bytes.size() > INT32_MAX ||
      !message->ParseFromArray(bytes.data(), int(bytes.size())))
    invalid("it is cut short, or is not ONNX's {0}", compound.typeName());
  pack(compound, read(holder, compound), tensors);
}

std::string serializeOnnxValue(const Compound &compound,
                               std::span<const Tensor> tensors) {
  OptionalProto holder;
  const google::protobuf::MessageLite &held =
      write(unpack(compound, tensors), holder);
  if (holder.ByteSizeLong() > INT32_MAX)
    unsupported("'{0}' is larger than the 2 GB that ONNX's messages can hold",
                compound.port.name);
  return (compound.kind == Compound::Optional ? holder : held)
      .SerializeAsString();
}

} // namespace rlx
