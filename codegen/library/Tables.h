// What a library's object file says of its model.

#ifndef RLX_CODEGEN_LIBRARY_TABLES_H
#define RLX_CODEGEN_LIBRARY_TABLES_H

#include "codegen/Description.h"

namespace llvm {
class Module;
} // namespace llvm

namespace rlx {

/// The section of the weights, which holds only a stand-in for them.
llvm::StringRef weightsSection(const llvm::Module &module);

/// Defines what runtime/library/model.h declares, in a module that has the
/// runtime and the program's code.
void defineModel(llvm::Module &module, const Program &program,
                 const Interface &interface,
                 llvm::ArrayRef<std::string> features,
                 const std::optional<Gpu> &gpu);

} // namespace rlx

#endif // RLX_CODEGEN_LIBRARY_TABLES_H
