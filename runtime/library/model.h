// What a library's C ABI knows of its one model.

#ifndef RLX_RUNTIME_LIBRARY_MODEL_H
#define RLX_RUNTIME_LIBRARY_MODEL_H

#include "../session.h"

/// Only a library for a GPU links these. They work on an rlx_stream.
typedef struct DeviceCalls {
  void *(*start)(rlx_error *error);
  void (*end)(void *stream);
  int64_t (*run)(void *stream, const rlx_session *, const rlx_request *,
                 const rlx_call *);
  const char *(*failure)(void *stream);
} DeviceCalls;

/// codegen/library/Tables.cpp writes it, with eight bytes to each member.
typedef struct Model {
  rlx_model abi;
  rlx_program program;
  const void *weights;
  size_t weightBytes;
  const char *const *dataSymbolNames;
  /// What to say when each fails.
  const char *const *guards;
  /// The names in features.def that the code uses, and then NULL.
  const char *const *features;
  /// NULL for the CPU.
  const DeviceCalls *device;
  const struct rlx_gpu_traits *deviceTraits;
} Model;

extern const Model rlxModel;

/// By its name in features.def.
int rlx_cpu_has(const char *feature);

/// Sets the message, and returns `status`.
__attribute__((format(printf, 3, 4))) int rlx_fail(rlx_error *error, int status,
                                                   const char *format, ...);

/// The same for the fault of a call with these inputs and buffers.
int rlx_report(rlx_error *error, rlx_fault fault, const rlx_session *session,
               const rlx_tensor *inputs, const rlx_buffer *buffers);

#endif // RLX_RUNTIME_LIBRARY_MODEL_H
