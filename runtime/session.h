// The one host of generated code. The JIT and the libraries both plan and run
// through it, and each words its faults for its own users.

#ifndef RLX_RUNTIME_SESSION_H
#define RLX_RUNTIME_SESSION_H

#include "rlx/library.h"
#include "rlx/runtime.h"

#include <stdbool.h>

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

/// The input axis that has a symbol as its size.
typedef struct rlx_symbol {
  size_t input, axis;
} rlx_symbol;

/// What the compiler tells a session of some code. codegen/Description.h writes
/// it, with eight bytes to each member.
typedef struct rlx_program {
  size_t input_count;
  const rlx_port *inputs;
  size_t output_count;
  const rlx_port *outputs;
  /// The code also counts the inputs that are frozen at their defaults. These
  /// are its number for each of the others, and the start of that one's sizes.
  const size_t *input_numbers, *input_sizes;
  size_t code_input_count, size_count;
  const rlx_symbol *symbols;
  size_t symbol_count, data_symbol_count, buffer_count;
  /// For each input and each output, as in codegen/Aliasing.h.
  const size_t *last_reads, *first_writes;
  rlx_sizes_fn sizes;
  rlx_run_fn run;
} rlx_program;

typedef enum rlx_fault_kind {
  RLX_FAULT_NONE,
  // Of the input `index`.
  RLX_FAULT_INPUT_TYPE,
  RLX_FAULT_INPUT_RANK,
  RLX_FAULT_INPUT_ELEMENTS, ///< A size is negative, or there are too many.
  RLX_FAULT_INPUT_SIZE,     ///< Its `axis` does not agree with the symbols.
  RLX_FAULT_INPUT_BYTES,    ///< It has fewer than `bytes`.
  RLX_FAULT_INPUT_ADDRESS,
  // Of the output `index`, which needs `bytes`.
  RLX_FAULT_OUTPUT_UNPLACED,
  RLX_FAULT_OUTPUT_BYTES,
  RLX_FAULT_OUTPUT_ADDRESS,
  RLX_FAULT_OUTPUT_OVERLAP,
  /// The guard `index`, counted from 0, does not hold.
  RLX_FAULT_GUARD,
  /// Some tensor has too many elements to address.
  RLX_FAULT_TOO_LARGE,
  /// There is no memory for an arena of `bytes`.
  RLX_FAULT_NO_ARENA,
  /// There is none for a tensor whose size depends on data.
  RLX_FAULT_NO_BUFFER,
  /// The request's stream tells why.
  RLX_FAULT_DEVICE,
} rlx_fault_kind;

/// Why a call failed. The session stays usable.
typedef struct rlx_fault {
  rlx_fault_kind kind;
  size_t index, axis, bytes;
} rlx_fault;

/// The memory of one call at a time. It only grows, and serves each program
/// that is loaded. Zero all but the options, of which it reads `threads`,
/// `host`, `allocate` and `release`.
struct rlx_session {
  rlx_options options;
  const rlx_program *program;
  /// Whether `symbols` and `sizes` have passed the program's guards.
  bool is_planned;
  rlx_arena arena;
  /// Holds the arrays below.
  rlx_arena tables;
  rlx_arena *buffers;
  size_t buffer_count;
  int64_t *symbols, *sizes;
  /// Room for the outputs' shapes, twice, so that one run can feed the next.
  int64_t *shapes;
  const void **input_data;
  void **output_data;
};

/// What a host brings to one run.
typedef struct rlx_request {
  const rlx_tensor *inputs;
  rlx_tensor *outputs;
  const void *weights;
  void (*launch)(rlx_pool *, rlx_kernel, void *const *, int64_t, int64_t);
  rlx_pool *pool;
  /// Gives an output its memory as soon as its shape is known, which may be in
  /// the middle of the run. NULL as the data ends the run.
  rlx_buffer (*place)(void *host, size_t index, const rlx_tensor *output);
  void *host;
  /// Whether `place` gives only new memory, which cannot overlap.
  bool places_anew;
  /// What rlx.nonce gives.
  uint64_t nonce[2];
  /// As in rlx_call, or NULL. A run that is stopped has no fault and no
  /// results.
  const char *stopped;
  /// For code that runs on a GPU: rlx_stream_run, and a stream for it.
  int64_t (*run_on_device)(void *stream, const rlx_session *,
                           const struct rlx_request *, const rlx_call *);
  void *stream;
} rlx_request;

/// Makes `program` the one to plan and run. Returns false, and leaves the
/// session with none, if there is no memory.
bool rlx_session_load(rlx_session *session, const rlx_program *program);
void rlx_session_release(rlx_session *session);

/// rlx_arena_grow and rlx_arena_release, with the memory that `options` name.
void *rlx_grow(const rlx_options *options, rlx_arena *arena, size_t size,
               size_t kept);
void rlx_release(const rlx_options *options, rlx_arena *arena);

/// Whether the `bytes` from `data` on share any with one of the tensors.
bool rlx_overlaps(const void *data, size_t bytes, const rlx_tensor *tensors,
                  size_t count);

/// Whether an output at `data` would spoil an input that the code still needs.
bool rlx_spoils_inputs(const rlx_program *program, const rlx_tensor *inputs,
                       size_t output, const void *data, size_t bytes);

/// Checks the inputs' types and shapes, binds the symbols and checks the guards
/// on those. For the shapes of the last plan it has nothing to do.
rlx_fault rlx_session_plan(rlx_session *session, const rlx_tensor *inputs);
bool rlx_session_is_planned(const rlx_session *session,
                            const rlx_tensor *inputs);

/// Fills in `outputs`, but for their data, as planned for `inputs`. A size that
/// depends on data is -1, and `bytes` is then 0. The two arrays may be one.
void rlx_session_describe(rlx_session *session, const rlx_tensor *inputs,
                          rlx_tensor *outputs);

/// Runs as planned for the request's inputs, and fills in its outputs.
rlx_fault rlx_session_run(rlx_session *session, const rlx_request *request);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif // RLX_RUNTIME_SESSION_H
