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

void closeGate() {
  if (depth == 0)
    pthread_rwlock_wrlock(&gate);
}

void reopenInParent() {
  if (depth == 0)
    pthread_rwlock_unlock(&gate);
}

void reopenInChild() {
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

void NoFork::stopOthers() {
  closeGate();
  ++depth;
}

} // namespace rlx
