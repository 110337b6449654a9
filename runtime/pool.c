// Each thread starts on its own contiguous share of a launch, so that it meets
// the same rows from layer to layer, and then helps with the others' shares.
// The caller never waits for a worker that has not joined: a sleeping or
// preempted one only costs its help.

#include "rlx/runtime.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  cacheLine = 64,
  /// Long enough to bridge the serial steps of a run.
  spinNanoseconds = 500000,
};

typedef struct Worker {
  _Alignas(cacheLine) _Atomic int64_t next;
  int64_t end;
  rlx_pool *pool;
  pthread_t thread;
} Worker;

struct rlx_pool {
  /// Odd while a launch is open. Workers sleep on it.
  _Alignas(cacheLine) _Atomic uint32_t epoch;
  _Atomic uint32_t sleepers;
  /// The workers that may be reading the launch.
  _Atomic uint32_t joined;
  atomic_bool stopping;
  rlx_kernel kernel;
  void *const *args;
  int64_t grain;
  unsigned threads;
  _Alignas(cacheLine) atomic_bool taken;
  /// A forked child has none of the threads.
  pid_t process;
  Worker workers[];
};

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void advance(rlx_pool *pool) {
  ++pool->epoch;
  if (pool->sleepers)
    syscall(SYS_futex, &pool->epoch, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static uint32_t awaitChange(rlx_pool *pool, uint32_t seen) {
  int64_t deadline = 0;
  for (unsigned spins = 1; pool->epoch == seen; ++spins) {
    relax();
    if (spins % 128 != 0)
      continue;
    if (!deadline) {
      deadline = now() + spinNanoseconds;
    } else if (now() > deadline) {
      ++pool->sleepers;
      syscall(SYS_futex, &pool->epoch, FUTEX_WAIT_PRIVATE, seen, NULL);
      --pool->sleepers;
    }
  }
  return pool->epoch;
}

/// Takes a third of what is left each time: few claims, and an even finish.
static void work(rlx_pool *pool, unsigned self) {
  int64_t previousEnd = 0;
  for (unsigned turn = 0; turn < pool->threads; ++turn) {
    Worker *share = &pool->workers[(self + turn) % pool->threads];
    int64_t begin = share->next;
    while (begin < share->end) {
      int64_t left = share->end - begin;
      int64_t count = left / 3 > pool->grain ? left / 3 : pool->grain;
      int64_t end = count < left ? begin + count : share->end;
      if (atomic_compare_exchange_weak(&share->next, &begin, end)) {
        pool->kernel(pool->args, begin, end, self, previousEnd);
        previousEnd = end;
        begin = share->next;
      }
    }
  }
}

static void *serve(void *argument) {
  Worker *self = argument;
  rlx_pool *pool = self->pool;
  uint32_t seen = 0;
  while (!pool->stopping) {
    seen = awaitChange(pool, seen);
    if (seen % 2 == 0)
      continue;
    ++pool->joined;
    if (pool->epoch == seen && !pool->stopping)
      work(pool, (unsigned)(self - pool->workers));
    --pool->joined;
  }
  return NULL;
}

rlx_pool *rlx_pool_create(unsigned threads) {
  size_t size = sizeof(rlx_pool) + threads * sizeof(Worker);
  rlx_pool *pool = threads ? aligned_alloc(cacheLine, size) : NULL;
  if (!pool)
    return NULL;
  memset(pool, 0, size);
  pool->process = getpid();
  // Signals are for the host's own threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (pool->threads = 1; pool->threads < threads; ++pool->threads) {
    Worker *worker = &pool->workers[pool->threads];
    worker->pool = pool;
    if (pthread_create(&worker->thread, NULL, serve, worker) != 0)
      break;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (pool->threads == threads)
    return pool;
  rlx_pool_destroy(pool);
  return NULL;
}

void rlx_pool_destroy(rlx_pool *pool) {
  if (pool && pool->process == getpid()) {
    pool->stopping = true;
    advance(pool);
    for (unsigned i = 1; i < pool->threads; ++i)
      pthread_join(pool->workers[i].thread, NULL);
  }
  free(pool);
}

void rlx_launch(rlx_pool *pool, rlx_kernel kernel, void *const *args,
                int64_t tasks, int64_t grain) {
  if (tasks <= 0)
    return;
  if (!pool || pool->threads == 1 || tasks / 2 < grain ||
      atomic_exchange(&pool->taken, true)) {
    kernel(args, 0, tasks, 0, 0);
    return;
  }
  pool->kernel = kernel;
  pool->args = args;
  pool->grain = grain > 0 ? grain : 1;
  for (unsigned i = 0; i < pool->threads; ++i) {
    Worker *share = &pool->workers[i];
    atomic_store_explicit(&share->next, tasks * i / pool->threads,
                          memory_order_relaxed);
    share->end = tasks * (i + 1) / pool->threads;
  }
  advance(pool);
  work(pool, 0);
  ++pool->epoch;
  for (unsigned spins = 1; pool->joined; ++spins) {
    relax();
    if (spins % 1024 != 0)
      continue;
    // A fork may have caught a worker on its way out, and left it behind.
    if (pool->process != getpid())
      pool->joined = 0;
    // With more threads than CPUs, the worker needs this one to finish.
    sched_yield();
  }
  atomic_store_explicit(&pool->taken, false, memory_order_release);
}
