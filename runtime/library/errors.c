// A session's faults, as the statuses and messages of the C ABI.

#include "model.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const rlx_program *const program = &rlxModel.program;

enum { maxRank = 32 };

int rlx_fail(rlx_error *error, int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (error)
    vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return status;
}

__attribute__((format(printf, 2, 3))) static void
append(rlx_error *error, const char *format, ...) {
  if (!error)
    return;
  size_t used = strlen(error->message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message + used, sizeof error->message - used, format,
            arguments);
  va_end(arguments);
}

/// Those of the inputs, and those from data that `guard` mentions.
static void appendSymbols(rlx_error *error, const rlx_session *session,
                          const char *guard) {
  const char *separator = "; here";
  size_t count = program->symbol_count;
  for (size_t i = 0; i < count + program->data_symbol_count; ++i) {
    const char *name = i < count ? program->inputs[program->symbols[i].input]
                                       .size_names[program->symbols[i].axis]
                                 : rlxModel.dataSymbolNames[i - count];
    if (i >= count && !strstr(guard, name))
      continue;
    append(error, "%s %s = %" PRId64, separator, name, session->symbols[i]);
    separator = ",";
  }
}

static int wrongShape(rlx_error *error, const rlx_port *port,
                      const rlx_tensor *tensor) {
  rlx_fail(error, 0, "input \"%s\" should have shape [", port->name);
  for (size_t axis = 0; axis < port->rank; ++axis)
    append(error, "%s%s", axis ? ", " : "", port->size_names[axis]);
  if (tensor->rank > maxRank || (tensor->rank && !tensor->shape)) {
    append(error, "], but has none");
    return RLX_ERROR_ARGUMENT;
  }
  append(error, "], but has [");
  for (size_t axis = 0; axis < tensor->rank; ++axis)
    append(error, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
  append(error, "]");
  return RLX_ERROR_ARGUMENT;
}

int rlx_report(rlx_error *error, rlx_fault fault, const rlx_session *session,
               const rlx_tensor *inputs, const rlx_buffer *buffers) {
  const rlx_port *in = program->inputs, *out = program->outputs;
  size_t i = fault.index;
  switch (fault.kind) {
  case RLX_FAULT_NONE:
    break;
  case RLX_FAULT_INPUT_TYPE:
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "input \"%s\" should have ONNX's element type %" PRId64
                    ", but has %" PRId64,
                    in[i].name, in[i].type, inputs[i].type);
  case RLX_FAULT_INPUT_RANK:
  case RLX_FAULT_INPUT_ELEMENTS:
    return wrongShape(error, &in[i], &inputs[i]);
  case RLX_FAULT_INPUT_SIZE:
    wrongShape(error, &in[i], &inputs[i]);
    appendSymbols(error, session, "");
    return RLX_ERROR_ARGUMENT;
  case RLX_FAULT_INPUT_BYTES:
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "input \"%s\" needs %zu bytes, but has %zu", in[i].name,
                    fault.bytes, inputs[i].bytes);
  case RLX_FAULT_INPUT_ADDRESS:
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "the data of input \"%s\" is NULL or not aligned",
                    in[i].name);
  case RLX_FAULT_OUTPUT_UNPLACED:
    return rlx_fail(error, RLX_ERROR_RESOURCES,
                    "out of memory: output \"%s\" needs %zu bytes", out[i].name,
                    fault.bytes);
  case RLX_FAULT_OUTPUT_BYTES:
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "output \"%s\" needs %zu bytes, but has %zu", out[i].name,
                    fault.bytes, buffers ? buffers[i].capacity : 0);
  case RLX_FAULT_OUTPUT_ADDRESS:
    return rlx_fail(error, RLX_ERROR_ARGUMENT, "output \"%s\" is not aligned",
                    out[i].name);
  case RLX_FAULT_OUTPUT_OVERLAP:
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "output \"%s\" overlaps an input or another output",
                    out[i].name);
  case RLX_FAULT_GUARD:
    rlx_fail(error, 0, "%s", rlxModel.guards[i]);
    appendSymbols(error, session, rlxModel.guards[i]);
    return RLX_ERROR_GUARD;
  case RLX_FAULT_TOO_LARGE:
    return rlx_fail(error, RLX_ERROR_RESOURCES,
                    "out of memory: these inputs make a tensor that is too "
                    "large to address");
  case RLX_FAULT_NO_ARENA:
    return rlx_fail(error, RLX_ERROR_RESOURCES,
                    "out of memory: these inputs need %zu bytes of work space",
                    fault.bytes);
  case RLX_FAULT_NO_BUFFER:
    return rlx_fail(error, RLX_ERROR_RESOURCES,
                    "out of memory for a tensor whose size depends on data");
  case RLX_FAULT_DEVICE:
    // The caller has the stream, and so the words.
    return RLX_ERROR_DEVICE;
  }
  return RLX_OK;
}
