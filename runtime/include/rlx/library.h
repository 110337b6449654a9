// The C ABI of a model that `rlx compile` made. Later versions only add members
// to the ends of rlx_options and rlx_model.

#ifndef RLX_LIBRARY_H
#define RLX_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

enum { RLX_ABI_VERSION = 1 };

/// What the functions of rlx_model return.
enum {
  RLX_OK,
  RLX_ERROR_ARGUMENT,  ///< An option, a tensor or an output's memory is wrong.
  RLX_ERROR_GUARD,     ///< The inputs break an assumption of the code.
  RLX_ERROR_CPU,       ///< The code uses instructions that this CPU lacks.
  RLX_ERROR_RESOURCES, ///< There is no memory, or no thread can be started.
  RLX_ERROR_DEVICE     ///< The GPU is missing, lost or out of memory.
};

/// Element types have the numbers of ONNX's TensorProto.DataType. These are the
/// common ones. A type narrower than a byte takes the low bits of a whole one.
enum {
  RLX_F32 = 1,
  RLX_U8 = 2,
  RLX_I8 = 3,
  RLX_U16 = 4,
  RLX_I16 = 5,
  RLX_I32 = 6,
  RLX_I64 = 7,
  RLX_BOOL = 9,
  RLX_F16 = 10,
  RLX_F64 = 11,
  RLX_U32 = 12,
  RLX_U64 = 13,
  RLX_BF16 = 16
};

typedef struct rlx_error {
  char message[1024];
} rlx_error;

/// An input or an output of a model.
typedef struct rlx_port {
  const char *name;
  int64_t type;
  size_t element_bytes;
  size_t rank;
  /// -1 where the size varies.
  const int64_t *shape;
  /// Each size as text: "3", "batch" or "length + past".
  const char *const *size_names;
} rlx_port;

/// A dense row-major array, aligned for one element.
typedef struct rlx_tensor {
  int64_t type;
  size_t rank;
  const int64_t *shape;
  const void *data;
  size_t bytes;
} rlx_tensor;

/// Where an output is to go.
typedef struct rlx_buffer {
  void *data;
  size_t capacity;
} rlx_buffer;

/// Zero is each member's default, but for the first.
typedef struct rlx_options {
  /// sizeof(rlx_options).
  size_t size;
  /// By default, one for each CPU that the process may use.
  size_t threads;
  /// The first argument of the functions below.
  void *host;
  /// Replaces the session's own threads. It calls work(job, i) once for each i
  /// below `count`, which is at most `threads`, and returns when all are done.
  /// The calls may come in any order, at once or one after another.
  void (*parallel)(void *host, void (*work)(void *job, size_t i), void *job,
                   size_t count);
  /// These two replace the session's own memory. `allocate` gives an address
  /// that is a multiple of 64, or NULL.
  void *(*allocate)(void *host, size_t bytes);
  void (*release)(void *host, void *data);
} rlx_options;

/// Threads and memory for one call at a time. Sessions share the weights.
typedef struct rlx_session rlx_session;

/// Arrays of tensors have one entry for each port. `error` may be NULL, and is
/// written only on failure; the session stays usable.
typedef struct rlx_model {
  int64_t abi_version;
  size_t input_count;
  const rlx_port *inputs;
  size_t output_count;
  const rlx_port *outputs;

  /// `options` may be NULL.
  int (*create)(const rlx_options *options, rlx_session **session,
                rlx_error *error);
  /// Takes NULL too.
  void (*destroy)(rlx_session *session);

  /// Fills in `outputs`, but for their data, from the types and shapes of
  /// `inputs`. A size that depends on data is -1, and `bytes` is then 0.
  int (*plan)(rlx_session *session, const rlx_tensor *inputs,
              rlx_tensor *outputs, rlx_error *error);

  /// Fills in `outputs`. Each goes to its entry of `buffers`, or if that or its
  /// data is NULL, to the session's memory. What the session gives, shapes
  /// included, lasts until its next call. It may feed the next run, and any
  /// plan before that. A buffer may be the memory of the cache that its output
  /// updates.
  int (*run)(rlx_session *session, const rlx_tensor *inputs,
             const rlx_buffer *buffers, rlx_tensor *outputs, rlx_error *error);
} rlx_model;

/// Each shared library also offers its model under this name, for dlsym.
#define RLX_MODEL_SYMBOL "rlx_library"
typedef const rlx_model *(*rlx_model_fn)(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif // RLX_LIBRARY_H
