// Vulkan's devices, and the streams that generated code sends its work down.
//
// Each block of a device's memory stands behind a range of the host's
// addresses. So a schedule works out places as it does for the CPU, and a
// kernel that stays on the CPU finds room for its tensors at those very
// addresses.

#ifndef RLX_RUNTIME_VULKAN_GPU_H
#define RLX_RUNTIME_VULKAN_GPU_H

#include "../session.h"

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

/// What shaders may rely on, as in target/Gpu.h.
typedef struct rlx_gpu_traits {
  int64_t subgroup, threads, shared_bytes, busy_groups;
  int64_t types, special_widths, rounds_to_even;
  int64_t matrix_rows, matrix_columns, matrix_depth;
} rlx_gpu_traits;

typedef struct rlx_gpu_info {
  char name[256], driver[512];
  /// "discrete", "integrated", "virtual" or "software".
  const char *kind;
  /// The first thing that rlx needs and the device lacks, or NULL.
  const char *lack;
  uint64_t memory_bytes;
  rlx_gpu_traits traits;
} rlx_gpu_info;

/// The devices, with the most promising first. NULL if there are none. They and
/// each one that is opened last as long as the process.
const rlx_gpu_info *rlx_gpu_list(size_t *count, rlx_error *error);

/// Any thread may use it.
typedef struct rlx_gpu rlx_gpu;

/// Takes the place of one that was lost. Each function here that fails gives
/// NULL or false, and says why.
rlx_gpu *rlx_gpu_open(size_t number, rlx_error *error);

/// A block, whose addresses hold nothing of use until it is read to them.
void *rlx_gpu_allocate(rlx_gpu *gpu, size_t bytes, rlx_error *error);
/// Makes a block of memory that does not change while it is one.
bool rlx_gpu_mirror(rlx_gpu *gpu, const void *data, size_t bytes,
                    rlx_error *error);
/// For either. No stream may still have work on it.
void rlx_gpu_free(rlx_gpu *gpu, const void *data);
bool rlx_gpu_holds(rlx_gpu *gpu, const void *data);

/// Work for one device, from one thread at a time. It piles up until a wait,
/// and what was piled up before in just that way is not recorded again.
typedef struct rlx_stream rlx_stream;

/// The start of a stream.
typedef struct rlx_stream_state {
  /// If it is set, the stream drops its work until the next run starts.
  bool has_failed;
  /// Whether each dispatch runs by itself, and adds its time to `seconds`.
  bool is_timed;
  double seconds;
  uint64_t submissions, recordings;
  rlx_error error;
} rlx_stream_state;

rlx_stream *rlx_stream_create(rlx_gpu *gpu, rlx_error *error);
/// Takes NULL too.
void rlx_stream_destroy(rlx_stream *stream);
/// Frees the memory that runs have left.
void rlx_stream_trim(rlx_stream *stream);

static inline rlx_stream_state *rlx_state_of(rlx_stream *stream) {
  return (rlx_stream_state *)stream;
}

/// For rlx_request. Inputs and outputs that are not in a block are copied.
int64_t rlx_stream_run(void *stream, const rlx_session *session,
                       const rlx_request *request, const rlx_call *call);

// Generated code calls the rest.

/// One launch of a shader. The words follow it: the addresses of the operands
/// and of the result, then numbers. After those come each tensor's bytes.
typedef struct rlx_dispatch {
  const uint32_t *code;
  int64_t code_bytes, code_hash;
  int64_t groups;
  /// The most elements of a tensor, stored or not.
  int64_t elements;
  int64_t tensor_count, word_count;
} rlx_dispatch;

/// A shader has so many words as push constants, which any device has room for.
/// The last is the address of those that are left.
enum { RLX_PUSHED_WORDS = 16 };
/// The groups of one row of a dispatch, which any device allows.
enum { RLX_GROUPS_IN_ROW = 65535 };

void rlx_stream_dispatch(rlx_stream *stream, const rlx_dispatch *dispatch);

// These stop at the end of a block.
/// To the host, by the end of the next wait.
void rlx_stream_read(rlx_stream *stream, void *to, const void *from,
                     int64_t bytes);
/// From the host, whose memory is free at once.
void rlx_stream_write(rlx_stream *stream, void *to, const void *from,
                      int64_t bytes);
void rlx_stream_copy(rlx_stream *stream, void *to, const void *from,
                     int64_t bytes);
void rlx_stream_wait(rlx_stream *stream);
/// Reads the run's outputs, and waits.
void rlx_stream_finish(rlx_stream *stream);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif // RLX_RUNTIME_VULKAN_GPU_H
