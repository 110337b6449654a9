// The functions of rlx_model: a session with threads, weights and memory for
// the outputs.

#include "model.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static const rlx_program *const program = &rlxModel.program;

enum { maxThreads = 1024 };

/// What the caller's pointer to a session points to.
typedef struct Host {
  rlx_session session;
  /// NULL if the caller lends its threads.
  rlx_pool *pool;
  const void *weights;
  /// NULL unless the code is for a GPU.
  void *stream;
  uint64_t runs, entropy;
  rlx_arena self;
  /// Two for each output, so that one can feed the run that fills the other.
  rlx_arena outputs[];
} Host;

const rlx_model *rlx_get_model(void) { return &rlxModel.abi; }

/// The library's file has small pages, so sessions share a copy on huge ones.
static struct {
  pthread_mutex_t mutex;
  rlx_arena copy;
  size_t users;
} weights = {PTHREAD_MUTEX_INITIALIZER, {NULL, 0}, 0};

static const void *takeWeights(void) {
  pthread_mutex_lock(&weights.mutex);
  if (weights.users++ == 0 &&
      rlx_arena_reserve(&weights.copy, rlxModel.weightBytes) == 0)
    memcpy(weights.copy.data, rlxModel.weights, rlxModel.weightBytes);
  const void *data = weights.copy.data;
  pthread_mutex_unlock(&weights.mutex);
  return data ? data : rlxModel.weights;
}

static bool readsWeightsInPlace(const rlx_options *options) {
  return options->allocate || rlxModel.device;
}

static void dropWeights(void) {
  pthread_mutex_lock(&weights.mutex);
  if (--weights.users == 0)
    rlx_arena_release(&weights.copy);
  pthread_mutex_unlock(&weights.mutex);
}

/// A launch on the host's threads, which take its tasks a step at a time.
typedef struct Job {
  rlx_kernel kernel;
  void *const *args;
  int64_t tasks, step;
  _Atomic int64_t next;
} Job;

static void work(void *argument, size_t worker) {
  Job *job = argument;
  int64_t begin, previousEnd = 0;
  while ((begin = atomic_fetch_add(&job->next, job->step)) < job->tasks) {
    int64_t end =
        job->tasks - begin > job->step ? begin + job->step : job->tasks;
    job->kernel(job->args, begin, end, (int64_t)worker, previousEnd);
    previousEnd = end;
  }
}

static void launchOnHost(rlx_pool *self, rlx_kernel kernel, void *const *args,
                         int64_t tasks, int64_t grain) {
  const rlx_options *options = &((rlx_session *)self)->options;
  if (options->threads == 1 || tasks < 2 || tasks / 2 < grain) {
    rlx_launch(NULL, kernel, args, tasks, grain);
    return;
  }
  // A few steps for each thread even out their speeds.
  int64_t step = (tasks - 1) / (4 * (int64_t)options->threads) + 1;
  Job job = {kernel, args, tasks, step > grain ? step : grain, 0};
  size_t steps = (size_t)((tasks - 1) / job.step + 1);
  options->parallel(options->host, work, &job,
                    steps < options->threads ? steps : options->threads);
}

void rlx_library_destroy(rlx_session *session) {
  if (!session)
    return;
  Host *host = (Host *)session;
  rlx_options options = session->options;
  rlx_pool_destroy(host->pool);
  if (host->stream)
    rlxModel.device->end(host->stream);
  if (!readsWeightsInPlace(&options))
    dropWeights();
  rlx_session_release(session);
  for (size_t i = 0; i < 2 * program->output_count; ++i)
    rlx_release(&options, &host->outputs[i]);
  rlx_arena self = host->self;
  rlx_release(&options, &self);
}

static Host *allocateHost(rlx_options options) {
  size_t bytes = sizeof(Host) + 2 * program->output_count * sizeof(rlx_arena);
  rlx_arena self = {NULL, 0};
  Host *host = rlx_grow(&options, &self, bytes, 0);
  if (!host)
    return NULL;
  memset(host, 0, bytes);
  host->session.options = options;
  host->self = self;
  // Where that is forbidden, the address still differs between processes.
  if (getentropy(&host->entropy, sizeof host->entropy) != 0)
    host->entropy = (uintptr_t)host;
  host->weights =
      readsWeightsInPlace(&options) ? rlxModel.weights : takeWeights();
  if (rlx_session_load(&host->session, program))
    return host;
  rlx_library_destroy(&host->session);
  return NULL;
}

static int checkOptions(const rlx_options *options, rlx_error *error) {
  // A later header's options are longer, and fine if it sets none of the rest.
  const char *bytes = (const char *)options;
  size_t used = options->size;
  while (used > sizeof *options && used <= 4096 && bytes[used - 1] == 0)
    --used;
  if (used != sizeof *options)
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "the options have a size of %zu, but this library knows "
                    "those of size %zu",
                    options->size, sizeof *options);
  if (options->threads > maxThreads)
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "%zu threads are above the limit of %d", options->threads,
                    maxThreads);
  if (!options->allocate != !options->release)
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "the options have only one of allocate and release");
  return RLX_OK;
}

int rlx_library_create(const rlx_options *given, rlx_session **result,
                       rlx_error *error) {
  if (!result)
    return rlx_fail(error, RLX_ERROR_ARGUMENT, "the session's place is NULL");
  *result = NULL;
  for (const char *const *name = rlxModel.features; *name; ++name)
    if (!rlx_cpu_has(*name))
      return rlx_fail(error, RLX_ERROR_CPU,
                      "this CPU lacks %s, which the library uses; compile the "
                      "model with --cpu for an older one",
                      *name);
  if (given && checkOptions(given, error))
    return RLX_ERROR_ARGUMENT;
  rlx_options options = given ? *given : (rlx_options){0};
  if (options.threads == 0)
    options.threads = rlx_available_cpus();

  Host *host = allocateHost(options);
  if (!host)
    return rlx_fail(error, RLX_ERROR_RESOURCES, "out of memory for a session");
  if (!options.parallel)
    host->pool = rlx_pool_create((unsigned)options.threads);
  if (!options.parallel && !host->pool) {
    rlx_library_destroy(&host->session);
    return rlx_fail(error, RLX_ERROR_RESOURCES,
                    "%zu threads could not be started", options.threads);
  }
  rlx_error failure;
  if (rlxModel.device)
    host->stream = rlxModel.device->start(&failure);
  if (rlxModel.device && !host->stream) {
    rlx_library_destroy(&host->session);
    return rlx_fail(error, RLX_ERROR_DEVICE, "%s", failure.message);
  }
  *result = &host->session;
  return RLX_OK;
}

int rlx_library_plan(rlx_session *session, const rlx_tensor *inputs,
                     rlx_tensor *outputs, rlx_error *error) {
  if (!session || (!inputs && program->input_count) ||
      (!outputs && program->output_count))
    return rlx_fail(error, RLX_ERROR_ARGUMENT,
                    "the session, the inputs or the outputs are NULL");
  rlx_fault fault = rlx_session_plan(session, inputs);
  if (!fault.kind)
    rlx_session_describe(session, inputs, outputs);
  return rlx_report(error, fault, session, inputs, NULL);
}

typedef struct Call {
  Host *host;
  const rlx_tensor *inputs;
  const rlx_buffer *buffers;
} Call;

static rlx_buffer place(void *self, size_t index, const rlx_tensor *output) {
  const Call *call = self;
  if (call->buffers && call->buffers[index].data)
    return call->buffers[index];
  rlx_arena *own = &call->host->outputs[2 * index];
  own += rlx_overlaps(own->data, own->size, call->inputs, program->input_count);
  return (rlx_buffer){
      rlx_grow(&call->host->session.options, own, output->bytes, 0),
      output->bytes};
}

int rlx_library_run(rlx_session *session, const rlx_tensor *inputs,
                    const rlx_buffer *buffers, rlx_tensor *outputs,
                    rlx_error *error) {
  // The two arrays may be the same one.
  rlx_tensor copy[program->input_count + 1];
  if (inputs)
    inputs = memcpy(copy, inputs, program->input_count * sizeof *inputs);
  int status = rlx_library_plan(session, inputs, outputs, error);
  if (status != RLX_OK)
    return status;
  Host *host = (Host *)session;
  Call call = {host, inputs, buffers};
  rlx_request request = {.inputs = inputs,
                         .outputs = outputs,
                         .weights = host->weights,
                         .launch = host->pool ? rlx_launch : launchOnHost,
                         .pool = host->pool ? host->pool : (rlx_pool *)session,
                         .place = place,
                         .host = &call,
                         .nonce = {host->runs++, host->entropy},
                         .run_on_device =
                             host->stream ? rlxModel.device->run : NULL,
                         .stream = host->stream};
  rlx_fault fault = rlx_session_run(session, &request);
  if (fault.kind == RLX_FAULT_DEVICE)
    return rlx_fail(error, RLX_ERROR_DEVICE, "%s",
                    rlxModel.device->failure(host->stream));
  return rlx_report(error, fault, session, inputs, buffers);
}
