#include "dialect/saved/Version.h"

#include "dialect/Model.h"
#include "dialect/saved/Extent.h"
#include "ir/Fail.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/IR/Verifier.h"

namespace rlx {
namespace {

/// Entry `i` takes a module from version `i + 1` to the next.
constexpr std::array<void (*)(mlir::ModuleOp), 0> upgrades{};
static_assert(upgrades.size() + 1 == formatVersion);

struct SavedVersion : mlir::DialectVersion {
  explicit SavedVersion(uint64_t number) : number(number) {}
  uint64_t number;
};

struct VersionedBytecode : mlir::BytecodeDialectInterface {
  explicit VersionedBytecode(mlir::Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(mlir::DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(formatVersion);
  }

  std::unique_ptr<mlir::DialectVersion>
  readVersion(mlir::DialectBytecodeReader &reader) const override {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    return std::make_unique<SavedVersion>(number);
  }

  mlir::LogicalResult
  upgradeFromVersion(mlir::Operation *root,
                     const mlir::DialectVersion &version) const override {
    return emitOnThrow(root->getLoc(), [&] {
      for (auto module : root->getRegion(0).getOps<mlir::ModuleOp>())
        upgrade(module, static_cast<const SavedVersion &>(version).number);
    });
  }
};

} // namespace

void checkVersion(uint64_t version) {
  if (version == 0)
    invalid("there is no format version 0");
  if (version > formatVersion)
    unsupported("the file has format version {0}, but this rlx reads up to "
                "version {1}; use a newer rlx",
                version, formatVersion);
}

void upgrade(mlir::ModuleOp module, uint64_t version) {
  checkVersion(version);
  for (auto step : llvm::drop_begin(upgrades, version - 1))
    step(module);
}

void addBytecodeVersion(RlxDialect &dialect) {
  dialect.addInterfaces<VersionedBytecode>();
}

void checkLoaded(mlir::ModuleOp module) {
  checkExtent(module);
  throwOnFailure(*module.getContext(), Error::Kind::Invalid, [&] {
    // MLIR would take a misspelt optional attribute for an annotation.
    mlir::WalkResult misspelt = module.walk([](mlir::Operation *op) {
      for (mlir::NamedAttribute attribute : op->getRawDictionaryAttrs())
        if (!attribute.getName().strref().contains('.'))
          return mlir::WalkResult(op->emitOpError("has no attribute ")
                                  << attribute.getName());
      return mlir::WalkResult::advance();
    });
    return misspelt.wasInterrupted() ? mlir::failure() : mlir::verify(module);
  });
  modelFunction(module);
}

} // namespace rlx
