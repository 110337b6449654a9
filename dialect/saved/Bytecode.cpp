// A .rlx file is plain MLIR bytecode. Its producer string holds the version and
// a checksum of all that follows, apart from the section with the weights.

#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "dialect/saved/Canonical.h"
#include "dialect/saved/Checksum.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/Version.h"
#include "ir/Fail.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Bytecode/Encoding.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using llvm::StringRef;

namespace rlx {
namespace {

/// The last of MLIR's encodings that stores an op's attributes by name, so that
/// an op can gain one and still read old files.
constexpr int64_t encoding = mlir::bytecode::kNativePropertiesEncoding - 1;

/// Bytecode has no lines, so messages name an op without a node by its
/// position.
void numberOps(mlir::ModuleOp module) {
  size_t count = 0;
  module.walk([&](mlir::Operation *op) {
    if (!mlir::isa<mlir::NameLoc>(op->getLoc()) ||
        nodeNameOf(op->getLoc()).empty())
      op->setLoc(standInFor(op->getContext(), op->getName().stripDialect() +
                                                  "_" + llvm::Twine(count)));
    ++count;
  });
}

/// The checksum leaves out the sizes of the weights too.
void checkWeights(mlir::ModuleOp module) {
  std::vector<mlir::ElementsAttr> resources;
  mlir::AttrTypeWalker walker;
  walker.addWalk([&](mlir::DenseResourceElementsAttr resource) {
    if (isTensorType(resource.getType()))
      resources.push_back(resource);
  });
  module.walk(
      [&](mlir::Operation *op) { walker.walk(op->getAttrDictionary()); });
  llvm::for_each(resources, toTensor);
}

} // namespace

bool isSavedBytecode(StringRef file) {
  return file.starts_with(bytecodeMagic) &&
         file.substr(producerOffset).starts_with("rlx ");
}

std::string toBytecode(const Canonical &model) {
  std::string producer = llvm::formatv("rlx {0} {1}", formatVersion,
                                       std::string(checksumDigits, '0'));
  mlir::BytecodeWriterConfig config(producer);
  config.setDesiredBytecodeVersion(encoding);
  std::string file;
  llvm::raw_string_ostream stream(file);
  if (failed(mlir::writeBytecodeToFile(model.module(), stream, config)))
    internalError("the graph could not be written as bytecode");
  stampChecksum(file);
  return file;
}

std::unique_ptr<llvm::MemoryBuffer>
checkedBytecode(std::unique_ptr<llvm::MemoryBuffer> file) {
  StringRef bytes = file->getBuffer(), rest = bytes.substr(producerOffset);
  uint64_t version = 0;
  if (!bytes.starts_with(bytecodeMagic))
    invalid("the file does not start as a .rlx file does");
  if (!rest.consume_front("rlx ") || rest.consumeInteger(10, version))
    invalid("the file has no rlx version and checksum: it is damaged, or is "
            "bytecode that rlx did not save");
  checkVersion(version);
  StringRef stated = rest.take_front(checksumDigits + 2);
  if (stated != " " + checksumOf(bytes, stated.end() - bytes.begin()) + '\0')
    invalid("the checksum does not match: the file is cut short or damaged");
  llvm::Align alignment(weightAlignment);
  if (llvm::isAddrAligned(alignment, bytes.data()))
    return file;
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      bytes.size(), file->getBufferIdentifier(), alignment);
  if (!copy)
    throw std::bad_alloc();
  llvm::copy(bytes, copy->getBufferStart());
  return copy;
}

OwnedModule fromBytecode(mlir::MLIRContext &context,
                         std::unique_ptr<llvm::MemoryBuffer> file) {
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(checkedBytecode(std::move(file)), llvm::SMLoc());
  OwnedModule module;
  throwOnFailure(context, Error::Kind::Invalid, [&] {
    module = mlir::parseSourceFile<mlir::ModuleOp>(
        sources, mlir::ParserConfig(&context, /*verifyAfterParse=*/false));
    return mlir::success(static_cast<bool>(module));
  });
  numberOps(*module);
  checkLoaded(*module);
  checkWeights(*module);
  return module;
}

} // namespace rlx
