#include "dialect/Weights.h"
#include "dialect/Model.h"
#include "ir/Fail.h"
#include "ir/FileContents.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"

namespace rlx {
namespace {

constexpr int64_t maxInlineElements = 64;

using Blob = mlir::AsmResourceBlob;

auto &ownersOf(mlir::MLIRContext *context) {
  return context->getLoadedDialect<RlxDialect>()->blobOwners;
}

mlir::DialectResourceBlobManager &blobsOf(mlir::MLIRContext *context) {
  return mlir::DenseResourceElementsHandle::getManagerInterface(context)
      .getBlobManager();
}

Blob viewOf(const Blob &blob) {
  return mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
      blob.getData(), blob.getDataAlignment());
}

/// MLIR's blobs have one owner, so the first call moves the blob into a shared
/// pointer and leaves a view in its place.
std::shared_ptr<Blob> share(mlir::DenseResourceElementsAttr attribute) {
  mlir::DenseResourceElementsHandle handle = attribute.getRawHandle();
  Blob *blob = handle.getBlob();
  if (!blob)
    invalid("the weights \"{0}\" are not in the file", handle.getKey());
  auto &owner = ownersOf(attribute.getContext())[handle.getKey()];
  if (!owner) {
    Blob view = viewOf(*blob);
    owner = std::make_shared<Blob>(std::exchange(*blob, std::move(view)));
  }
  return owner;
}

void forEachResource(
    mlir::ModuleOp module,
    llvm::function_ref<void(mlir::DenseResourceElementsAttr)> visit) {
  mlir::AttrTypeWalker walker;
  walker.addWalk(visit);
  module.walk([&](mlir::Operation *op) {
    if (auto constant = mlir::dyn_cast<ConstantOp>(op))
      walker.walk(mlir::Attribute(constant.getValue()));
    else if (!mlir::isa<ShapeRuleOp>(op))
      walker.walk(op->getAttrDictionary());
  });
}

} // namespace

mlir::ElementsAttr toAttribute(mlir::MLIRContext *context,
                               const Tensor &tensor) {
  mlir::RankedTensorType type = toMlir(context, tensor.type());
  llvm::ArrayRef bytes(static_cast<const char *>(tensor.data()),
                       tensor.byteSize());
  if (tensor.size() > maxInlineElements) {
    Blob blob(
        bytes, byteSize(tensor.dtype()), [tensor](void *, size_t, size_t) {},
        /*dataIsMutable=*/false);
    // MLIR would find a free key by trying each suffix in turn.
    size_t number = context->getLoadedDialect<RlxDialect>()->blobsMade++;
    return mlir::DenseResourceElementsAttr::get(
        type, number ? "weights_" + std::to_string(number) : "weights",
        std::move(blob));
  }
  if (tensor.dtype() == DType::Bool)
    return mlir::DenseElementsAttr::get(
        type, llvm::SmallVector<bool>(bytes.begin(), bytes.end()));
  return mlir::DenseElementsAttr::getFromRawBuffer(type, bytes);
}

Tensor toTensor(mlir::ElementsAttr attribute) {
  TensorType type = typeOf(attribute.getType());
  std::vector<int64_t> sizes = staticSizes(type.shape);
  size_t width = byteSize(type.dtype);
  if (auto dense = mlir::dyn_cast<mlir::DenseElementsAttr>(attribute)) {
    Tensor tensor = Tensor::uninitialized(type.dtype, sizes);
    auto *bytes = static_cast<char *>(tensor.data());
    if (type.dtype == DType::Bool)
      llvm::copy(dense.getValues<bool>(), bytes);
    else if (!dense.isSplat())
      llvm::copy(dense.getRawData(), bytes);
    else
      for (int64_t i = 0; i < tensor.size(); ++i)
        llvm::copy(dense.getRawData(), bytes + i * width);
    return tensor;
  }
  auto resource = mlir::cast<mlir::DenseResourceElementsAttr>(attribute);
  std::shared_ptr<Blob> blob = share(resource);
  llvm::ArrayRef<char> bytes = blob->getData();
  size_t expected = attribute.getNumElements() * width;
  if (bytes.size() != expected)
    invalid("the weights \"{0}\" have {1} bytes, but {2} takes {3}",
            resource.getRawHandle().getKey(), bytes.size(), type.str(),
            expected);
  if (!llvm::isAddrAligned(llvm::Align(width), bytes.data()))
    invalid("the weights \"{0}\" are not aligned to {1} bytes",
            resource.getRawHandle().getKey(), width);
  return Tensor::borrow(type.dtype, sizes, const_cast<char *>(bytes.data()),
                        blob);
}

Tensor constantOf(mlir::Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  return constant ? toTensor(constant.getValue()) : Tensor();
}

void checkWeightsUnchanged(mlir::ModuleOp module) {
  std::vector<const void *> addresses;
  blobsOf(module.getContext()).getBlobMap([&](const auto &entries) {
    for (const auto &entry : entries)
      if (const Blob *blob = entry.second.getBlob())
        addresses.push_back(blob->getData().data());
  });
  llvm::for_each(addresses, checkUnchanged);
}

void releaseUnusedWeights(mlir::ModuleOp module) {
  llvm::StringSet<> used;
  forEachResource(module, [&](mlir::DenseResourceElementsAttr attribute) {
    used.insert(attribute.getRawHandle().getKey());
  });
  mlir::DialectResourceBlobManager &blobs = blobsOf(module.getContext());
  std::vector<llvm::StringRef> unused;
  blobs.getBlobMap([&](const auto &entries) {
    for (llvm::StringRef key : entries.keys())
      if (!used.contains(key))
        unused.push_back(key);
  });
  for (llvm::StringRef key : unused) {
    blobs.update(key, Blob());
    ownersOf(module.getContext()).erase(key);
  }
}

mlir::OwningOpRef<mlir::ModuleOp> cloneInto(mlir::MLIRContext &context,
                                            mlir::ModuleOp module) {
  // Bytecode carries the IR across; the blobs follow by reference.
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  mlir::BytecodeWriterConfig config;
  config.setElideResourceDataFlag();
  if (failed(mlir::writeBytecodeToFile(module, stream, config)))
    internalError("the graph could not be copied");
  mlir::OwningOpRef<mlir::ModuleOp> clone;
  throwOnFailure(context, Error::Kind::Internal, [&] {
    clone = mlir::parseSourceString<mlir::ModuleOp>(
        bytes, mlir::ParserConfig(&context, /*verifyAfterParse=*/false));
    return mlir::success(static_cast<bool>(clone));
  });

  std::vector<std::shared_ptr<Blob>> blobs;
  forEachResource(module, [&](mlir::DenseResourceElementsAttr attribute) {
    blobs.push_back(share(attribute));
  });
  auto next = blobs.begin();
  forEachResource(*clone, [&](mlir::DenseResourceElementsAttr attribute) {
    mlir::DenseResourceElementsHandle handle = attribute.getRawHandle();
    handle.getResource()->setBlob(viewOf(**next));
    ownersOf(&context)[handle.getKey()] = *next++;
  });
  return clone;
}

} // namespace rlx
