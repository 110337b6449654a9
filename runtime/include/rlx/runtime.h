// The thin runtime that generated code runs on: a thread pool and an arena.

#ifndef RLX_RUNTIME_H
#define RLX_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The first entries of a kernel's `args`; its tensors follow.
enum {
  RLX_ARG_SYMBOLS,
  RLX_ARG_SCRATCH,
  RLX_ARG_NUMBER, ///< Not a pointer: the kernel's position in the model.
  RLX_ARG_TENSORS,
};

/// Does the tasks from `begin` up to `end`. `worker` is below the pool's thread
/// count, and no two threads of one launch have the same.
typedef void (*rlx_kernel)(void *const *args, int64_t begin, int64_t end,
                           int64_t worker);

typedef struct rlx_pool rlx_pool;

/// The CPUs that this process may use, given its affinity and its cgroup.
unsigned rlx_available_cpus(void);

/// `threads` counts the caller. Returns NULL if they cannot be started.
rlx_pool *rlx_pool_create(unsigned threads);
void rlx_pool_destroy(rlx_pool *pool);

/// Runs tasks 0 to `tasks` - 1, and returns when all are done. No thread takes
/// fewer than `grain` at a time. While another thread has the pool, or if it is
/// NULL, the caller does all of the work itself.
void rlx_launch(rlx_pool *pool, rlx_kernel kernel, void *const *args,
                int64_t tasks, int64_t grain);

/// Memory that only grows. Zero-initialize it.
typedef struct rlx_arena {
  void *data;
  size_t size;
} rlx_arena;

/// Makes `data` at least `size` bytes, page-aligned; growing drops the
/// contents. Returns 0, or -1 with an empty arena if there is no such memory.
int rlx_arena_reserve(rlx_arena *arena, size_t size);
void rlx_arena_release(rlx_arena *arena);

/// What one run of a compiled model works on.
typedef struct rlx_call {
  /// The model's symbols, in order of their first use as an input's size.
  const int64_t *symbols;
  const void *const *inputs;
  void *const *outputs;
  const void *weights;
  void *arena;
  /// rlx_launch and its pool, or a host's replacements for them.
  void (*launch)(rlx_pool *, rlx_kernel, void *const *, int64_t, int64_t);
  rlx_pool *pool;
} rlx_call;

/// A model's first entry point. Returns the number of the first guard that
/// fails, counted from 1. If none does it returns 0, and sets `sizes` to the
/// bytes of arena that `threads` threads need, then each output's dimensions.
typedef int64_t (*rlx_sizes_fn)(const int64_t *symbols, int64_t threads,
                                int64_t *sizes);

/// A model's second entry point, for symbols that passed the first.
typedef void (*rlx_run_fn)(const rlx_call *call);

#ifdef __cplusplus
}
#endif

#endif // RLX_RUNTIME_H
