#include "frontend/onnx/Appending.h"

#include "frontend/onnx/Importer.h"
#include "frontend/onnx/ModelFile.h"
#include "ir/Fail.h"

#include "llvm/Support/LEB128.h"

using namespace rlx;
using namespace rlx::importer;

/// The tag and the length of a field of bytes.
static std::string fieldHeader(int field, uint64_t bytes) {
  constexpr int lengthDelimited = 2;
  std::string header;
  llvm::raw_string_ostream out(header);
  llvm::encodeULEB128(field << 3 | lengthDelimited, out);
  llvm::encodeULEB128(bytes, out);
  return header;
}

std::string importer::initializerHeader(const onnx::TensorProto &withoutData,
                                        uint64_t rawBytes) {
  std::string header =
      withoutData.SerializeAsString() +
      fieldHeader(onnx::TensorProto::kRawDataFieldNumber, rawBytes);
  for (int field : {int(onnx::GraphProto::kInitializerFieldNumber),
                    int(onnx::ModelProto::kGraphFieldNumber)})
    header.insert(0, fieldHeader(field, header.size() + rawBytes));
  return header;
}

std::string
rlx::replacingInitializers(std::string_view model,
                           const std::map<std::string, Tensor> &tensors) {
  ModelFile file(llvm::MemoryBuffer::getMemBuffer(model, "", false),
                 "the model", {}, {});
  const onnx::GraphProto &graph = file.model().graph();
  for (const onnx::NodeProto &node : graph.node())
    if (node.op_type() == "Constant" && node.output_size() == 1 &&
        tensors.contains(node.output(0)))
      unsupported("'{0}' is a Constant node, and only an initializer can be "
                  "replaced",
                  node.output(0));
  std::string suffix;
  for (const onnx::TensorProto &old : graph.initializer()) {
    auto found = tensors.find(old.name());
    if (found == tensors.end())
      continue;
    const Tensor &tensor = found->second;
    TensorType type{elementType(old.data_type()),
                    {old.dims().begin(), old.dims().end()}};
    if (tensor.type() != type)
      invalid("the initializer '{0}' is {1}, but its replacement is {2}",
              old.name(), type.str(), tensor.type().str());
    onnx::TensorProto proto;
    proto.ParseFromString(serializeOnnxTensor(tensor, old.name()));
    std::string raw = std::move(*proto.mutable_raw_data());
    proto.clear_raw_data();
    suffix += initializerHeader(proto, raw.size()) + raw;
  }
  return suffix;
}
