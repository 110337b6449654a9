// How input past one of the limits in docs/limits.md is refused.

#ifndef RLX_IR_LIMITS_H
#define RLX_IR_LIMITS_H

#include "ir/Fail.h"

namespace rlx {

/// The input is past a stated limit. Wherever that shows, it is no bug in rlx.
struct PastLimit : Error {
  using Error::Error;
};

template <Error::Kind kind = Error::Kind::Unsupported, typename... Args>
[[noreturn]] void pastLimit(const char *format, const Args &...args) {
  throw PastLimit(kind, llvm::formatv(format, args...).str());
}

/// Throws `error` with other words. A PastLimit stays one.
[[noreturn]] inline void rethrowAs(const Error &error,
                                   const std::string &message) {
  if (dynamic_cast<const PastLimit *>(&error))
    throw PastLimit(error.kind(), message);
  throw Error(error.kind(), message);
}

/// An importer goes on after what is unsupported, to list all of it. It must
/// stop at this: the whole model has taken too much.
struct Exhausted : PastLimit {
  explicit Exhausted(const std::string &message)
      : PastLimit(Kind::Unsupported, message) {}
};

template <typename... Args>
[[noreturn]] void exhausted(const char *format, const Args &...args) {
  throw Exhausted(llvm::formatv(format, args...).str());
}

/// Runs `action`, and makes an Error of an allocation that fails in it.
template <typename Action>
auto reportingOutOfMemory(Action action) {
  try {
    return action();
  } catch (const std::bad_alloc &) {
    exhausted("out of memory");
  }
}

/// What a model may grow by when all that its file abbreviates is written out.
constexpr uint64_t maxExpansionBytes = uint64_t{1} << 30;

} // namespace rlx

#endif // RLX_IR_LIMITS_H
