#include "api/CompoundFile.h"

#include "api/Files.h"
#include "api/Npy.h"
#include "frontend/onnx/ValueFiles.h"
#include "ir/Fail.h"
#include "rlx/TensorFile.h"

namespace rlx {
namespace {

void parseNpyValue(llvm::StringRef bytes, const Compound &compound,
                   std::span<Tensor> tensors) {
  if (compound.kind == Compound::Optional) {
    (tensors[compound.first] = Tensor(DType::Bool, {})).set(0, true);
    parseNpyValue(bytes, compound.parts[1], tensors);
  } else if (compound.kind == Compound::Strings) {
    PackedStrings strings = parseNpyStrings(bytes);
    tensors[compound.first] = strings.ends;
    tensors[compound.first + 1] = strings.bytes;
  } else {
    pack(compound, Datum::of(parseNpy(bytes)), tensors);
  }
}

} // namespace

void loadCompound(const std::filesystem::path &path, const Compound &compound,
                  std::span<Tensor> tensors) {
  if (compound.kind == Compound::Numbers) {
    tensors[compound.first] = loadTensor(path);
    return;
  }
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  llvm::StringRef bytes = file->getBuffer();
  namingFile(path, [&] {
    // An empty optional or sequence may take no bytes.
    if (!bytes.empty())
      refuseForeignContent(bytes);
    if (bytes.starts_with(npyMagic) || extensionOf(path) == ".npy")
      parseNpyValue(bytes, compound, tensors);
    else
      parseOnnxValue(bytes, compound, tensors);
  });
}

void saveCompound(const std::filesystem::path &path, const Compound &compound,
                  std::span<const Tensor> tensors) {
  const Tensor &first = tensors[compound.first];
  if (compound.kind == Compound::Numbers)
    return saveTensor(first, path, compound.port.name);
  bool isNpy =
      compound.kind == Compound::Strings && extensionOf(path) == ".npy";
  writeFile(path, {namingFile(path, [&] {
              return isNpy ? npyOfStrings({first, tensors[compound.first + 1]})
                           : serializeOnnxValue(compound, tensors);
            })});
}

} // namespace rlx
