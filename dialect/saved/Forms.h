// A model as text, bytecode and JSON, and its hash; docs/formats.md specifies
// them. Each reader gives a verified model, or throws.

#ifndef RLX_DIALECT_SAVED_FORMS_H
#define RLX_DIALECT_SAVED_FORMS_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

#include "llvm/Support/MemoryBuffer.h"

namespace rlx {

class Canonical;
class JsonView;

using OwnedModule = mlir::OwningOpRef<mlir::ModuleOp>;

std::string toText(const Canonical &model);
/// `name` stands for the text in messages.
OwnedModule fromText(mlir::MLIRContext &context, llvm::StringRef text,
                     llvm::StringRef name);
mlir::Attribute attributeFromText(mlir::MLIRContext &context,
                                  llvm::StringRef text);

constexpr llvm::StringLiteral bytecodeMagic = "ML\xefR";

/// Whether `file` starts as bytecode that `toBytecode` wrote.
bool isSavedBytecode(llvm::StringRef file);
std::string toBytecode(const Canonical &model);
/// Checks the version and the checksum. Gives `file` back, or a copy if it is
/// not aligned for the weights.
std::unique_ptr<llvm::MemoryBuffer>
checkedBytecode(std::unique_ptr<llvm::MemoryBuffer> file);
/// The weights stay where they are, and keep `file` alive.
OwnedModule fromBytecode(mlir::MLIRContext &context,
                         std::unique_ptr<llvm::MemoryBuffer> file);

/// The JSON names the model's weights, but does not hold them.
std::string toJson(const Canonical &model);
OwnedModule fromJson(mlir::MLIRContext &context, const JsonView &root,
                     llvm::function_ref<Tensor(const std::string &)> weight);

/// 64 hexadecimal digits.
std::string structuralHash(mlir::ModuleOp model);

} // namespace rlx

#endif // RLX_DIALECT_SAVED_FORMS_H
