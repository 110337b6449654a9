// Times a model that `rlx compile MODEL -o model.so` made. It needs nothing of
// rlx but that file:
//
//   time-library ./model.so THREADS SECONDS [SIZE_NAME=N...]

#define _POSIX_C_SOURCE 200809L
#include <rlx/library.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { warmUps = 2, maxRuns = 100000 };

static void fail(const char *message) {
  fprintf(stderr, "time-library: %s\n", message);
  exit(1);
}

static void *allocate(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (!memory)
    fail("out of memory");
  return memory;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/// The size that one of the NAME=N gives, or else 1.
static int64_t sizeOf(const char *name, char **sizes) {
  size_t length = strlen(name);
  for (; *sizes; ++sizes)
    if (strncmp(*sizes, name, length) == 0 && (*sizes)[length] == '=')
      return strtoll(*sizes + length + 1, NULL, 10);
  return 1;
}

/// Fractions for f32, ones for i64, and zeros for any other type.
static rlx_tensor makeUp(const rlx_port *port, char **sizes) {
  int64_t *shape = allocate(port->rank, sizeof *shape);
  size_t count = 1;
  for (size_t axis = 0; axis < port->rank; ++axis) {
    shape[axis] = port->shape[axis] >= 0
                      ? port->shape[axis]
                      : sizeOf(port->size_names[axis], sizes);
    count *= (size_t)shape[axis];
  }
  void *data = allocate(count, port->element_bytes);
  for (size_t i = 0; i < count; ++i)
    if (port->type == RLX_F32)
      ((float *)data)[i] = (float)(i % 251) / 251;
    else if (port->type == RLX_I64)
      ((int64_t *)data)[i] = 1;
  return (rlx_tensor){port->type, port->rank, shape, data,
                      count * port->element_bytes};
}

/// In milliseconds.
static double timeRun(const rlx_model *model, rlx_session *session,
                      const rlx_tensor *inputs, rlx_tensor *outputs) {
  rlx_error error;
  double start = now();
  if (model->run(session, inputs, NULL, outputs, &error) != RLX_OK)
    fail(error.message);
  return (now() - start) * 1e3;
}

int main(int argc, char **argv) {
  if (argc < 4)
    fail("expected LIBRARY THREADS SECONDS [SIZE_NAME=N...]");
  void *library = dlopen(argv[1], RTLD_NOW);
  void *function = library ? dlsym(library, RLX_MODEL_SYMBOL) : NULL;
  if (!function)
    fail(dlerror());
  const rlx_model *model = ((rlx_model_fn)function)();

  rlx_options options = {.size = sizeof options,
                         .threads = strtoul(argv[2], NULL, 10)};
  rlx_session *session;
  rlx_error error;
  if (model->create(&options, &session, &error) != RLX_OK)
    fail(error.message);
  rlx_tensor *inputs = allocate(model->input_count, sizeof *inputs);
  rlx_tensor *outputs = allocate(model->output_count, sizeof *outputs);
  for (size_t i = 0; i < model->input_count; ++i)
    inputs[i] = makeUp(&model->inputs[i], argv + 4);

  static double times[maxRuns];
  for (int i = 0; i < warmUps; ++i)
    timeRun(model, session, inputs, outputs);
  size_t runs = 0;
  double end = now() + strtod(argv[3], NULL);
  do
    times[runs++] = timeRun(model, session, inputs, outputs);
  while (runs < maxRuns && now() < end);
  qsort(times, runs, sizeof *times, compare);
  printf("median_ms %.4f\nmin_ms %.4f\n",
         (times[(runs - 1) / 2] + times[runs / 2]) / 2, times[0]);
  model->destroy(session);
  return 0;
}
