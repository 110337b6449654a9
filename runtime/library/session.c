#include "session.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { maxThreads = 1024 };

const rlx_model *rlx_get_model(void) { return &rlxProgram.model; }

int rlx_fail(rlx_error *error, int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (error)
    vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return status;
}

static void release(const rlx_session *session, rlx_arena arena) {
  if (!session->options.release)
    rlx_arena_release(&arena);
  else if (arena.data)
    session->options.release(session->options.host, arena.data);
}

void *rlx_session_grow(const rlx_session *session, rlx_arena *arena,
                       size_t size, size_t kept) {
  if (!session->options.allocate)
    return rlx_arena_grow(arena, size, kept);
  if (arena->data && size <= arena->size)
    return arena->data;
  if (size > SIZE_MAX / 2)
    return NULL;
  // A multiple of the alignment, as aligned_alloc wants, and never 0.
  size = (size / 2 < arena->size ? 2 * arena->size : size) / 64 * 64 + 64;
  void *data = session->options.allocate(session->options.host, size);
  if (!data)
    return NULL;
  if (arena->data)
    memcpy(data, arena->data, kept);
  release(session, *arena);
  *arena = (rlx_arena){data, size};
  return data;
}

/// The library's file has small pages, so sessions share a copy on huge ones.
static struct {
  pthread_mutex_t mutex;
  rlx_arena copy;
  size_t users;
} weights = {PTHREAD_MUTEX_INITIALIZER, {NULL, 0}, 0};

static const void *takeWeights(void) {
  pthread_mutex_lock(&weights.mutex);
  if (weights.users++ == 0 &&
      rlx_arena_reserve(&weights.copy, rlxProgram.weightBytes) == 0)
    memcpy(weights.copy.data, rlxProgram.weights, rlxProgram.weightBytes);
  const void *data = weights.copy.data;
  pthread_mutex_unlock(&weights.mutex);
  return data ? data : rlxProgram.weights;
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

static size_t arenaCount(void) {
  return 2 * rlxProgram.model.output_count + rlxProgram.bufferCount;
}

void rlx_session_destroy(rlx_session *session) {
  if (!session)
    return;
  rlx_pool_destroy(session->pool);
  if (!session->options.allocate)
    dropWeights();
  for (size_t i = 0; i < arenaCount(); ++i)
    release(session, session->outputMemory[i]);
  release(session, session->arena);
  release(session, session->self);
}

static rlx_session *allocateSession(rlx_options options) {
  const Program *p = &rlxProgram;
  size_t symbolCount = p->symbolCount + p->dataSymbolCount;
  size_t bytes = sizeof(rlx_session) + arenaCount() * sizeof(rlx_arena) +
                 (symbolCount + 2 * p->sizeCount) * sizeof(int64_t) +
                 (p->codeInputCount + p->model.output_count) * sizeof(void *);
  rlx_session start = {.options = options};
  rlx_session *s = rlx_session_grow(&start, &start.self, bytes, 0);
  if (!s)
    return NULL;
  memset(s, 0, bytes);
  *s = start;
  s->outputMemory = (rlx_arena *)(s + 1);
  s->call.buffers = s->outputMemory + 2 * p->model.output_count;
  s->call.symbols = (int64_t *)(s->call.buffers + p->bufferCount);
  s->sizeMemory = s->call.symbols + symbolCount;
  s->inputData = (const void **)(s->sizeMemory + 2 * p->sizeCount);
  s->call.inputs = s->inputData;
  s->call.outputs = s->outputData = (void **)(s->inputData + p->codeInputCount);
  return s;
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

int rlx_session_create(const rlx_options *given, rlx_session **result,
                       rlx_error *error) {
  if (!result)
    return rlx_fail(error, RLX_ERROR_ARGUMENT, "the session's place is NULL");
  *result = NULL;
  for (const char *const *name = rlxProgram.features; *name; ++name)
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

  rlx_session *session = allocateSession(options);
  if (!session)
    return rlx_fail(error, RLX_ERROR_RESOURCES, "out of memory for a session");
  rlx_call *call = &session->call;
  call->weights = options.allocate ? rlxProgram.weights : takeWeights();
  call->threads = (int64_t)options.threads;
  if (options.parallel) {
    call->launch = launchOnHost;
    call->pool = (rlx_pool *)session;
  } else {
    call->launch = rlx_launch;
    call->pool = session->pool = rlx_pool_create((unsigned)options.threads);
  }
  if (!call->pool) {
    rlx_session_destroy(session);
    return rlx_fail(error, RLX_ERROR_RESOURCES,
                    "%zu threads could not be started", options.threads);
  }
  *result = session;
  return RLX_OK;
}
