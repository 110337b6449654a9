// The thin runtime that generated code runs on: a thread pool and an arena.

#ifndef RLX_RUNTIME_H
#define RLX_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

// This is C, and named as C is.
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

/// The first entries of a kernel's `args`; its tensors follow.
enum {
  RLX_ARG_SYMBOLS,
  RLX_ARG_SCRATCH,
  RLX_ARG_NUMBER, ///< Not a pointer: the kernel's position in the model.
  RLX_ARG_STREAM, ///< Only code for a GPU has one.
  RLX_ARG_TENSORS,
};

/// Does the tasks from `begin` up to `end`. `worker` is below the pool's thread
/// count, and no two threads of one launch have the same. `previousEnd` is the
/// `end` of this worker's last call in the launch, or 0 in its first, and tells
/// what its scratch memory still holds.
typedef void (*rlx_kernel)(void *const *args, int64_t begin, int64_t end,
                           int64_t worker, int64_t previousEnd);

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

/// Like rlx_arena_reserve, for sizes that creep up, and keeps the first `kept`
/// bytes. Returns `data`, or NULL if there is no such memory.
void *rlx_arena_grow(rlx_arena *arena, size_t size, size_t kept);

/// What one run of a compiled model works on.
typedef struct rlx_call {
  /// The model's symbols, in order of their first use as an input's size, then
  /// room for those that depend on data.
  int64_t *symbols;
  /// After the last comes the run's nonce, which is two uint64_t.
  const void *const *inputs;
  void *const *outputs;
  const void *weights;
  void *arena;
  /// rlx_launch and its pool, or a host's replacements for them.
  void (*launch)(rlx_pool *, rlx_kernel, void *const *, int64_t, int64_t);
  rlx_pool *pool;

  // Only a model with control flow or sizes that depend on data uses the rest.

  /// The count that the arena was sized for.
  int64_t threads;
  /// As many as the model asks for. They may be kept for the next run.
  rlx_arena *buffers;
  /// Does as rlx_arena_grow does.
  void *(*grow)(void *host, rlx_arena *, size_t, size_t);
  /// Gives the memory for an output whose size depends on data, which is never
  /// NULL except to end the run. Its entry in `outputs` is not used.
  void *(*allocate_output)(void *host, int64_t output, const int64_t *shape);
  void *host;
  /// Once this is not 0, `launch` may skip its kernels, and the run ends before
  /// it would act on their results.
  const char *stopped;

  /// For code that runs on a GPU, its rlx_stream.
  void *stream;
} rlx_call;

/// The status if a tensor is too large to address, or if `grow` or
/// `allocate_output` gave NULL.
enum { RLX_NO_MEMORY = -1 };
/// The status of a run that has seen `stopped`.
enum { RLX_STOPPED = -2 };
/// The status of a run whose stream has failed.
enum { RLX_DEVICE_FAILED = -3 };

/// A model's first entry point. Returns the number of the first guard that
/// fails, counted from 1, or else RLX_NO_MEMORY or 0. It sets `sizes` to the
/// bytes of arena that `threads` threads need, then each output's dimensions,
/// with -1 for one that depends on data, then each input's.
typedef int64_t (*rlx_sizes_fn)(const int64_t *symbols, int64_t threads,
                                int64_t *sizes);

/// A model's second entry point, for symbols that passed the first. Returns 0,
/// RLX_NO_MEMORY, or the number of a guard that only the run could check.
typedef int64_t (*rlx_run_fn)(const rlx_call *call);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif // RLX_RUNTIME_H
