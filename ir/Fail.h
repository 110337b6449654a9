// Throws each kind of Error with a message in llvm::formatv's syntax. Users'
// text belongs in the arguments, never in the format.

#ifndef RLX_IR_FAIL_H
#define RLX_IR_FAIL_H

#include "rlx/Error.h"

#include "llvm/Support/FormatVariadic.h"

namespace rlx {

template <typename... Args>
[[noreturn]] void invalid(const char *format, const Args &...args) {
  throw Error(Error::Kind::Invalid, llvm::formatv(format, args...).str());
}

template <typename... Args>
[[noreturn]] void unsupported(const char *format, const Args &...args) {
  throw Error(Error::Kind::Unsupported, llvm::formatv(format, args...).str());
}

template <typename... Args>
[[noreturn]] void internalError(const char *format, const Args &...args) {
  throw Error(Error::Kind::Internal, llvm::formatv(format, args...).str());
}

} // namespace rlx

#endif // RLX_IR_FAIL_H
