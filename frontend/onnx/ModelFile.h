#ifndef RLX_FRONTEND_ONNX_MODELFILE_H
#define RLX_FRONTEND_ONNX_MODELFILE_H

#include "rlx/Tensor.h"

#include "llvm/Support/MemoryBuffer.h"

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace rlx::importer {

/// A parsed model and the data of its tensors. Large data stays out of the
/// messages: it is copied once, when it is first read, unless it is external.
class ModelFile {
public:
  /// As for OnnxModel.
  ModelFile(std::shared_ptr<llvm::MemoryBuffer> contents, std::string name,
            std::filesystem::path folder, const std::filesystem::path &path);

  const onnx::ModelProto &model() const { return proto; }
  Tensor read(const onnx::TensorProto &tensor) const;
  /// As a dense tensor.
  Tensor read(const onnx::SparseTensorProto &tensor) const;
  /// The most bytes that the tensors and the nodes may take, once sparse ones,
  /// functions and unrolled loops are written out.
  uint64_t allowance() const;

  /// As for OnnxModel.
  std::vector<std::string_view> allContents() const;
  void detach(std::shared_ptr<llvm::MemoryBuffer> copy);
  /// Of those files of external data that exist.
  std::map<std::string, std::filesystem::path> dataPaths() const;

  /// The offset and the length of some raw data in the contents.
  using Span = std::pair<uint64_t, uint64_t>;

private:
  Tensor copyOf(Span span) const;
  const std::shared_ptr<llvm::MemoryBuffer> &
  dataFile(const std::string &location) const;
  Tensor readExternal(const onnx::TensorProto &tensor) const;
  std::filesystem::path locate(const std::string &location) const;

  std::string name;
  std::filesystem::path folder;
  /// Where the model's own file is, once links are followed.
  std::filesystem::path realFolder;
  std::shared_ptr<llvm::MemoryBuffer> contents;
  uint64_t contentBytes;
  /// Whether nothing can change the contents.
  bool isLasting = false;
  onnx::ModelProto proto;
  /// These two have all that the model names, with null for what is unread.
  mutable std::map<Span, Tensor> copies;
  mutable std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> dataFiles;
  mutable uint64_t dataFileBytes = 0;
};

/// Throws for a number of TensorProto.DataType that rlx has no type for.
DType elementType(int64_t number);

/// The elements in `raw`, or without that the ones in the message's own fields.
/// Given an `owner`, the result uses `raw` in place where it can.
Tensor decodeTensor(const onnx::TensorProto &proto,
                    std::optional<llvm::StringRef> raw = {},
                    std::shared_ptr<const void> owner = nullptr);

/// The length of a tensor's raw data.
uint64_t rawSize(const onnx::TensorProto &proto);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_MODELFILE_H
