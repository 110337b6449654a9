// Checks a call's tensors, places its outputs, and runs the code.

#include "session.h"

#include <string.h>

/// As in the dialect, with an empty axis counted as 1.
static const int64_t maxElements = INT64_C(1) << 48;
enum { negativeSize = -1, tooManyElements = -2 };

static int64_t byteCount(const rlx_port *port, const int64_t *shape) {
  int64_t elements = 1, bytes = (int64_t)port->element_bytes;
  for (size_t axis = 0; axis < port->rank; ++axis) {
    int64_t size = shape[axis];
    if (size < 0)
      return negativeSize;
    if (__builtin_mul_overflow(elements, size ? size : 1, &elements) ||
        elements > maxElements)
      return tooManyElements;
    bytes *= size;
  }
  return bytes;
}

static rlx_fault checkTypes(const rlx_program *program,
                            const rlx_tensor *inputs) {
  for (size_t i = 0; i < program->input_count; ++i) {
    const rlx_port *port = &program->inputs[i];
    if (inputs[i].type != port->type)
      return (rlx_fault){RLX_FAULT_INPUT_TYPE, i};
    if (inputs[i].rank != port->rank || (port->rank && !inputs[i].shape))
      return (rlx_fault){RLX_FAULT_INPUT_RANK, i};
    if (byteCount(port, inputs[i].shape) < 0)
      return (rlx_fault){RLX_FAULT_INPUT_ELEMENTS, i};
  }
  return (rlx_fault){RLX_FAULT_NONE};
}

/// Against what the code has made of the symbols.
static rlx_fault checkSizes(const rlx_session *session,
                            const rlx_tensor *inputs) {
  for (size_t i = 0; i < session->program->input_count; ++i) {
    const int64_t *expected = session->sizes + session->program->input_sizes[i];
    for (size_t axis = 0; axis < inputs[i].rank; ++axis)
      if (inputs[i].shape[axis] != expected[axis])
        return (rlx_fault){RLX_FAULT_INPUT_SIZE, i, axis};
  }
  return (rlx_fault){RLX_FAULT_NONE};
}

static rlx_fault checkData(const rlx_program *program,
                           const rlx_tensor *inputs) {
  for (size_t i = 0; i < program->input_count; ++i) {
    const rlx_port *port = &program->inputs[i];
    size_t bytes = (size_t)byteCount(port, inputs[i].shape);
    if (inputs[i].bytes < bytes)
      return (rlx_fault){RLX_FAULT_INPUT_BYTES, i, .bytes = bytes};
    if (bytes &&
        (!inputs[i].data || (uintptr_t)inputs[i].data % port->element_bytes))
      return (rlx_fault){RLX_FAULT_INPUT_ADDRESS, i};
  }
  return (rlx_fault){RLX_FAULT_NONE};
}

/// What an entry point means by `status`.
static rlx_fault faultOf(int64_t status, rlx_fault_kind withoutMemory) {
  if (status > 0)
    return (rlx_fault){RLX_FAULT_GUARD, (size_t)status - 1};
  if (status == RLX_DEVICE_FAILED)
    return (rlx_fault){RLX_FAULT_DEVICE};
  return (rlx_fault){status == RLX_NO_MEMORY ? withoutMemory : RLX_FAULT_NONE};
}

bool rlx_session_is_planned(const rlx_session *session,
                            const rlx_tensor *inputs) {
  return session->is_planned && !checkTypes(session->program, inputs).kind &&
         !checkSizes(session, inputs).kind;
}

rlx_fault rlx_session_plan(rlx_session *session, const rlx_tensor *inputs) {
  const rlx_program *program = session->program;
  rlx_fault fault = checkTypes(program, inputs);
  if (fault.kind || (session->is_planned && !checkSizes(session, inputs).kind))
    return fault;
  for (size_t i = 0; i < program->symbol_count; ++i) {
    rlx_symbol symbol = program->symbols[i];
    session->symbols[i] = inputs[symbol.input].shape[symbol.axis];
  }
  int64_t status = program->sizes(
      session->symbols, (int64_t)session->options.threads, session->sizes);
  // A wrong size is the cause of any guard that fails with it.
  fault = checkSizes(session, inputs);
  if (!fault.kind)
    fault = faultOf(status, RLX_FAULT_TOO_LARGE);
  const int64_t *shape = session->sizes + 1;
  for (size_t i = 0; !fault.kind && i < program->output_count; ++i) {
    if (byteCount(&program->outputs[i], shape) == tooManyElements)
      fault.kind = RLX_FAULT_TOO_LARGE;
    shape += program->outputs[i].rank;
  }
  session->is_planned = !fault.kind;
  return fault;
}

/// The half that holds no input's shape, which may be an earlier output's.
static int64_t *roomForShapes(const rlx_session *session,
                              const rlx_tensor *inputs) {
  size_t half = session->program->size_count;
  for (size_t i = 0; i < session->program->input_count; ++i)
    if (inputs[i].rank &&
        (uintptr_t)inputs[i].shape - (uintptr_t)session->shapes <
            half * sizeof(int64_t))
      return session->shapes + half;
  return session->shapes;
}

void rlx_session_describe(rlx_session *session, const rlx_tensor *inputs,
                          rlx_tensor *outputs) {
  const rlx_program *program = session->program;
  int64_t *shape = roomForShapes(session, inputs);
  memcpy(shape, session->sizes + 1, (program->size_count - 1) * sizeof *shape);
  for (size_t i = 0; i < program->output_count; ++i) {
    const rlx_port *port = &program->outputs[i];
    int64_t bytes = byteCount(port, shape);
    outputs[i] = (rlx_tensor){port->type, port->rank, shape, NULL,
                              bytes < 0 ? 0 : (size_t)bytes};
    shape += port->rank;
  }
}

typedef struct Run {
  rlx_session *session;
  const rlx_request *request;
  rlx_fault fault;
} Run;

bool rlx_overlaps(const void *data, size_t bytes, const rlx_tensor *tensors,
                  size_t count) {
  uintptr_t start = (uintptr_t)data;
  for (size_t i = 0; i < count; ++i) {
    uintptr_t other = (uintptr_t)tensors[i].data;
    if (other && bytes && tensors[i].bytes &&
        (start - other < tensors[i].bytes || other - start < bytes))
      return true;
  }
  return false;
}

bool rlx_spoils_inputs(const rlx_program *program, const rlx_tensor *inputs,
                       size_t output, const void *data, size_t bytes) {
  for (size_t i = 0; i < program->input_count; ++i)
    if (rlx_overlaps(data, bytes, &inputs[i], 1) &&
        (data != inputs[i].data ||
         (int64_t)bytes != byteCount(&program->inputs[i], inputs[i].shape) ||
         program->last_reads[i] >= program->first_writes[output]))
      return true;
  return false;
}

static rlx_fault_kind checkPlace(const Run *run, size_t index, rlx_buffer place,
                                 size_t bytes) {
  const rlx_program *program = run->session->program;
  const rlx_port *port = &program->outputs[index];
  const rlx_request *request = run->request;
  if (!place.data)
    return RLX_FAULT_OUTPUT_UNPLACED;
  if (place.capacity < bytes)
    return RLX_FAULT_OUTPUT_BYTES;
  if ((uintptr_t)place.data % port->element_bytes)
    return RLX_FAULT_OUTPUT_ADDRESS;
  if (!request->places_anew &&
      (rlx_spoils_inputs(program, request->inputs, index, place.data, bytes) ||
       rlx_overlaps(place.data, bytes, request->outputs,
                    program->output_count)))
    return RLX_FAULT_OUTPUT_OVERLAP;
  return RLX_FAULT_NONE;
}

/// Gives NULL, and sets the run's fault, if the output has no memory to go to.
static void *placeOutput(void *self, int64_t number, const int64_t *shape) {
  Run *run = self;
  size_t index = (size_t)number;
  const rlx_port *port = &run->session->program->outputs[index];
  rlx_tensor *output = &run->request->outputs[index];
  memmove((int64_t *)output->shape, shape, port->rank * sizeof *shape);
  output->bytes = (size_t)byteCount(port, shape);
  rlx_buffer place = run->request->place(run->request->host, index, output);
  run->fault = (rlx_fault){checkPlace(run, index, place, output->bytes), index,
                           .bytes = output->bytes};
  if (run->fault.kind)
    return NULL;
  output->data = place.data;
  return place.data;
}

static void *grow(void *self, rlx_arena *buffer, size_t size, size_t kept) {
  return rlx_grow(&((Run *)self)->session->options, buffer, size, kept);
}

static void *reserveArena(rlx_session *session, size_t bytes) {
  if (rlx_grow(&session->options, &session->arena, bytes, 0))
    return session->arena.data;
  // With the old one gone, and no room to spare, the memory may yet suffice.
  rlx_release(&session->options, &session->arena);
  return rlx_grow(&session->options, &session->arena, bytes, 0);
}

rlx_fault rlx_session_run(rlx_session *session, const rlx_request *request) {
  const rlx_program *program = session->program;
  Run run = {session, request, checkData(program, request->inputs)};
  rlx_session_describe(session, request->inputs, request->outputs);
  for (size_t i = 0; !run.fault.kind && i < program->output_count; ++i) {
    const int64_t *shape = request->outputs[i].shape;
    if (byteCount(&program->outputs[i], shape) != negativeSize)
      session->output_data[i] = placeOutput(&run, (int64_t)i, shape);
  }
  if (run.fault.kind)
    return run.fault;
  for (size_t i = 0; i < program->input_count; ++i)
    session->input_data[program->input_numbers[i]] = request->inputs[i].data;
  session->input_data[program->code_input_count] = request->nonce;

  size_t arenaBytes = (size_t)session->sizes[0];
  rlx_call call = {.symbols = session->symbols,
                   .inputs = session->input_data,
                   .outputs = session->output_data,
                   .weights = request->weights,
                   .launch = request->launch,
                   .pool = request->pool,
                   .threads = (int64_t)session->options.threads,
                   .buffers = session->buffers,
                   .grow = grow,
                   .allocate_output = placeOutput,
                   .host = &run,
                   .stopped = request->stopped ? request->stopped : "",
                   .stream = request->stream};
  if (!call.stream)
    call.arena = reserveArena(session, arenaBytes);
  if (!call.stream && !call.arena)
    return (rlx_fault){RLX_FAULT_NO_ARENA, .bytes = arenaBytes};
  int64_t status =
      call.stream ? request->run_on_device(call.stream, session, request, &call)
                  : program->run(&call);
  return run.fault.kind ? run.fault : faultOf(status, RLX_FAULT_NO_BUFFER);
}
