// Runs each model that it is linked with, once. Standard input holds each
// input's sizes and then its bytes, and standard output gets the outputs so.

#include "rlx/library.h"

#include <stdio.h>
#include <stdlib.h>

enum { maxPorts = 8 };

/// Ends with NULL.
extern const rlx_model_fn models[];

static void *take(size_t bytes) {
  void *data = malloc(bytes + 1);
  if (!data || fread(data, 1, bytes, stdin) != bytes)
    abort();
  return data;
}

int main(void) {
  for (const rlx_model_fn *get = models; *get; ++get) {
    const rlx_model *model = (*get)();
    rlx_tensor inputs[maxPorts], outputs[maxPorts];
    for (size_t i = 0; i < model->input_count; ++i) {
      rlx_port port = model->inputs[i];
      int64_t *shape = take(port.rank * sizeof *shape);
      size_t bytes = port.element_bytes;
      for (size_t axis = 0; axis < port.rank; ++axis)
        bytes *= (size_t)shape[axis];
      inputs[i] = (rlx_tensor){port.type, port.rank, shape, take(bytes), bytes};
    }
    rlx_options options = {.size = sizeof options, .threads = 2};
    rlx_session *session;
    rlx_error error;
    int status = model->create(&options, &session, &error);
    if (status == RLX_OK)
      status = model->run(session, inputs, NULL, outputs, &error);
    if (status != RLX_OK) {
      fprintf(stderr, "%s\n", error.message);
      return status;
    }
    for (size_t i = 0; i < model->output_count; ++i) {
      fwrite(outputs[i].shape, sizeof(int64_t), outputs[i].rank, stdout);
      fwrite(outputs[i].data, 1, outputs[i].bytes, stdout);
    }
    model->destroy(session);
  }
  return 0;
}
