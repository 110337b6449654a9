// The safetensors format: the length of a JSON header, the header, the data.

#ifndef RLX_DIALECT_SAVED_SAFETENSORS_H
#define RLX_DIALECT_SAVED_SAFETENSORS_H

#include "dialect/saved/Canonical.h"

#include "llvm/Support/MemoryBuffer.h"

namespace rlx {

/// The type itself, or u8 if safetensors lacks it.
DType storedAs(DType dtype);

/// The tensors by name. Those that are aligned stay in `file`, and keep it.
std::map<std::string, Tensor>
readSafetensors(const std::shared_ptr<llvm::MemoryBuffer> &file);

/// A file to write: the header, then `data`, which points into the weights.
struct SafetensorsFile {
  explicit SafetensorsFile(std::vector<Canonical::Weight> weights);

  std::string header;
  std::vector<llvm::StringRef> data;
};

/// Whether a file is marked as the weights of a model that rlx saved.
bool isOwnSafetensors(llvm::StringRef file);

} // namespace rlx

#endif // RLX_DIALECT_SAVED_SAFETENSORS_H
