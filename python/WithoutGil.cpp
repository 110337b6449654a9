#include "python/Bindings.h"

#include <pthread.h>

namespace rlx::python {
namespace {

/// It prefers the fork, which busy threads would otherwise put off for ever.
constexpr pthread_rwlock_t openGate =
    PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = openGate;

} // namespace

void WithoutGil::watchForks() {
  pthread_atfork([] { pthread_rwlock_wrlock(&gate); },
                 [] { pthread_rwlock_unlock(&gate); }, [] { gate = openGate; });
}

WithoutGil::WithoutGil() { pthread_rwlock_rdlock(&gate); }

WithoutGil::~WithoutGil() { pthread_rwlock_unlock(&gate); }

} // namespace rlx::python
