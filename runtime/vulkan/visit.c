// Takes one run of a session to a device: its inputs there, its work space from
// there, and its outputs back.

#include "internal.h"

typedef struct Visit {
  const rlx_call *onHost;
  const rlx_tensor *outputs;
  size_t outputCount;
  /// For each output, the block that stands in for the host's memory, or NULL.
  void **standIns;
} Visit;

static void *grow(void *self, rlx_arena *arena, size_t size, size_t kept) {
  rlx_stream *stream = self;
  rlx_error *error = &stream->state.error;
  if (stream->state.has_failed)
    return NULL;
  if (arena->data && size <= arena->size)
    return arena->data;
  rlx_arena grown = {NULL, 2 * arena->size};
  if (size < grown.size)
    grown.data = rlx_gpu_allocate(stream->gpu, grown.size, error);
  if (!grown.data)
    grown = (rlx_arena){rlx_gpu_allocate(stream->gpu, size, error), size};
  if (!grown.data) {
    stream->state.has_failed = true;
    return NULL;
  }
  if (arena->data) {
    rlx_stream_copy(stream, grown.data, arena->data, (int64_t)kept);
    rlx_stream_wait(stream);
    rlx_gpu_free(stream->gpu, arena->data);
  }
  *arena = grown;
  return stream->state.has_failed ? NULL : grown.data;
}

static void release(rlx_gpu *gpu, rlx_arena *arenas, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof *arenas; ++i) {
    rlx_gpu_free(gpu, arenas[i].data);
    arenas[i] = (rlx_arena){NULL, 0};
  }
}

void rlx_stream_trim(rlx_stream *stream) {
  if (rlx_is_forked())
    return;
  rlx_gpu *gpu = stream->gpu;
  release(gpu, &stream->arena, sizeof stream->arena);
  release(gpu, (rlx_arena *)stream->buffers.data, stream->buffers.bytes);
  release(gpu, (rlx_arena *)stream->ports.data, stream->ports.bytes);
  rlx_buffer_destroy(gpu, &stream->staging);
}

static void lengthen(rlx_stream *stream, List *arenas, size_t count) {
  size_t bytes = count * sizeof(rlx_arena);
  if (bytes > arenas->bytes)
    rlx_append(stream, arenas, bytes - arenas->bytes);
}

/// The outputs' come first.
static void *portBlock(rlx_stream *stream, size_t number, size_t bytes) {
  return grow(stream, (rlx_arena *)stream->ports.data + number, bytes, 0);
}

static void *inputOnDevice(rlx_stream *stream, size_t number, const void *data,
                           size_t bytes) {
  if (rlx_gpu_find(stream->gpu, data, bytes).bytes)
    return (void *)data;
  void *block = portBlock(stream, stream->visit->outputCount + number, bytes);
  rlx_stream_write(stream, block, data, (int64_t)bytes);
  return block;
}

/// For one that the host has placed.
static void *outputOnDevice(rlx_stream *stream, size_t number) {
  const rlx_tensor *output = &stream->visit->outputs[number];
  if (rlx_gpu_find(stream->gpu, output->data, output->bytes).bytes)
    return (void *)output->data;
  return stream->visit->standIns[number] =
             portBlock(stream, number, output->bytes);
}

static void *allocateOutput(void *self, int64_t number, const int64_t *shape) {
  rlx_stream *stream = self;
  const rlx_call *onHost = stream->visit->onHost;
  return onHost->allocate_output(onHost->host, number, shape)
             ? outputOnDevice(stream, (size_t)number)
             : NULL;
}

void rlx_stream_finish(rlx_stream *stream) {
  Visit *visit = stream->visit;
  for (size_t i = 0; i < visit->outputCount; ++i) {
    if (visit->standIns[i])
      rlx_stream_read(stream, (void *)visit->outputs[i].data,
                      visit->standIns[i], (int64_t)visit->outputs[i].bytes);
    visit->standIns[i] = NULL;
  }
  rlx_stream_wait(stream);
}

static size_t usedBytes(const rlx_port *port, const rlx_tensor *tensor) {
  size_t bytes = port->element_bytes;
  for (size_t axis = 0; axis < tensor->rank; ++axis)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

int64_t rlx_stream_run(void *self, const rlx_session *session,
                       const rlx_request *request, const rlx_call *onHost) {
  rlx_stream *stream = self;
  const rlx_program *program = session->program;
  size_t inputCount = program->input_count, outputCount = program->output_count;
  rlx_stream_restart(stream);
  lengthen(stream, &stream->buffers, program->buffer_count);
  lengthen(stream, &stream->ports, outputCount + inputCount + 1);
  if (stream->state.has_failed)
    return RLX_DEVICE_FAILED;

  void *standIns[outputCount + 1];
  Visit visit = {onHost, request->outputs, outputCount, standIns};
  stream->visit = &visit;
  rlx_call call = *onHost;
  call.arena = grow(stream, &stream->arena, (size_t)session->sizes[0], 0);
  call.buffers = (rlx_arena *)stream->buffers.data;
  call.grow = grow;
  call.allocate_output = allocateOutput;
  call.host = stream;
  for (size_t i = 0; i < outputCount; ++i) {
    standIns[i] = NULL;
    if (request->outputs[i].data)
      session->output_data[i] = outputOnDevice(stream, i);
  }
  for (size_t i = 0; i < inputCount; ++i) {
    const rlx_tensor *input = &request->inputs[i];
    session->input_data[program->input_numbers[i]] = inputOnDevice(
        stream, i, input->data, usedBytes(&program->inputs[i], input));
  }
  session->input_data[program->code_input_count] =
      inputOnDevice(stream, inputCount, request->nonce, sizeof request->nonce);

  int64_t status = stream->state.has_failed ? 0 : program->run(&call);
  if (status == 0 && !*call.stopped)
    rlx_stream_finish(stream);
  stream->visit = NULL;
  return stream->state.has_failed ? RLX_DEVICE_FAILED : status;
}
