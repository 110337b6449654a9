#include "api/NoFork.h"

#include <pthread.h>

namespace rlx {
namespace {

/// It prefers the fork, which busy threads would otherwise put off for ever.
constexpr pthread_rwlock_t openGate =
    PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = openGate;
unsigned forks = 0;
thread_local unsigned depth = 0;

/// The handlers may be registered twice, and only the outer pair acts.
thread_local unsigned handlers = 0;

void closeGate() {
  if (handlers++ == 0 && depth == 0)
    pthread_rwlock_wrlock(&gate);
}

void reopenInParent() {
  if (--handlers == 0 && depth == 0)
    pthread_rwlock_unlock(&gate);
}

void reopenInChild() {
  if (--handlers > 0)
    return;
  gate = openGate;
  if (depth > 0)
    pthread_rwlock_rdlock(&gate);
  ++forks;
}

[[maybe_unused]] const int watching =
    pthread_atfork(closeGate, reopenInParent, reopenInChild);

} // namespace

NoFork::NoFork() {
  if (depth++ == 0)
    pthread_rwlock_rdlock(&gate);
}

NoFork::~NoFork() {
  if (--depth == 0)
    pthread_rwlock_unlock(&gate);
}

unsigned NoFork::generation() { return forks; }

void NoFork::closeFirst() {
  // A fork calls the handlers that were registered last first.
  [[maybe_unused]] static const int again =
      pthread_atfork(closeGate, reopenInParent, reopenInChild);
}

void NoFork::stopOthers() {
  if (depth++ == 0)
    pthread_rwlock_wrlock(&gate);
}

} // namespace rlx
