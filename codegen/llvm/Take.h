#ifndef RLX_CODEGEN_LLVM_TAKE_H
#define RLX_CODEGEN_LLVM_TAKE_H

#include "ir/Fail.h"

#include "llvm/Support/Error.h"

namespace rlx {

/// LLVM gets only what rlx has made, so its errors are internal ones.
inline void take(llvm::Error error) {
  if (error)
    internalError("LLVM failed: {0}", llvm::toString(std::move(error)));
}

template <typename T>
T take(llvm::Expected<T> result) {
  take(result.takeError());
  return std::move(*result);
}

} // namespace rlx

#endif // RLX_CODEGEN_LLVM_TAKE_H
