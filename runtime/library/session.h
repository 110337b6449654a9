// A library's session, and what it needs from the host or the system.

#ifndef RLX_RUNTIME_LIBRARY_SESSION_H
#define RLX_RUNTIME_LIBRARY_SESSION_H

#include "program.h"

/// The arrays follow it, in the same memory.
struct rlx_session {
  rlx_options options;
  rlx_pool *pool;
  /// The part that every run has in common.
  rlx_call call;
  rlx_arena self, arena;
  /// Two for each output, so that one can feed the run that fills the other.
  rlx_arena *outputMemory;
  /// Room for rlx_sizes_fn's results, twice for the same reason.
  int64_t *sizeMemory;
  size_t arenaBytes;
  const void **inputData;
  void **outputData;
};

/// Sets the message, and returns `status`.
__attribute__((format(printf, 3, 4))) int rlx_fail(rlx_error *error, int status,
                                                   const char *format, ...);

/// rlx_arena_grow, with the host's memory if it supplies any.
void *rlx_session_grow(const rlx_session *session, rlx_arena *arena,
                       size_t size, size_t kept);

#endif // RLX_RUNTIME_LIBRARY_SESSION_H
