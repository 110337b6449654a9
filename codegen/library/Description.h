#ifndef RLX_CODEGEN_LIBRARY_DESCRIPTION_H
#define RLX_CODEGEN_LIBRARY_DESCRIPTION_H

#include "codegen/Program.h"

namespace rlx {

/// A model's inputs and outputs, as its code numbers them.
struct Interface {
  struct Port {
    std::string name;
    TensorType type;
    /// It keeps its default, and callers do not see it.
    bool isFrozen = false;
  };
  std::vector<Port> inputs, outputs;

  static Interface of(mlir::func::FuncOp model);
};

/// The section of the weights, which holds only a stand-in for them.
llvm::StringRef weightsSection(const llvm::Module &module);

/// Defines what runtime/library/program.h declares, in a module that has the
/// runtime and the program's code.
void describeProgram(llvm::Module &module, const Program &program,
                     const Interface &interface,
                     llvm::ArrayRef<std::string> features);

} // namespace rlx

#endif // RLX_CODEGEN_LIBRARY_DESCRIPTION_H
