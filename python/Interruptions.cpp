#include "python/Interruptions.h"

#include "ir/Fail.h"

#include <atomic>
#include <pthread.h>

namespace rlx::python {
namespace {

/// Looking for signals takes the GIL, for which a busy thread makes one wait 5
/// ms.
constexpr int64_t millisecondsBetweenLooks = 200;

unsigned long mainThread = 0;

/// The coarse clock is a mere load, and this is read after each kernel.
int64_t milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

[[noreturn]] void terminated() {
  invalid("the run was stopped, as RunOptions.terminate is set");
}

} // namespace

void Interruptions::findMainThread() {
  mainThread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr,
                 [] { mainThread = PyThread_get_thread_ident(); });
}

Interruptions::Interruptions(nb::handle options) {
  if (options.is_none())
    return;
  if (nb::bool_(options.attr("terminate")))
    terminated();
  if (nb::object bytes = nb::getattr(options, "_stop", nb::none());
      nb::isinstance<nb::bytearray>(bytes))
    flag = bytes;
  else
    foreign = nb::borrow(options);
}

bool Interruptions::lookInPython(PyThreadState *state) {
  int64_t now = milliseconds();
  if (lastLook == 0)
    lastLook = now;
  if (now - lastLook < millisecondsBetweenLooks)
    return false;
  lastLook = now;
  takeGil(state);
  if (PyErr_CheckSignals() != 0)
    raised.emplace();
  bool isTerminated =
      foreign && nb::getattr(foreign, "terminate", nb::none()).ptr() == Py_True;
  PyEval_SaveThread();
  return raised || isTerminated;
}

void Interruptions::around(
    llvm::function_ref<void(llvm::function_ref<bool()>)> run) {
  char *stop = flag ? PyByteArray_AsString(flag.ptr()) : nullptr;
  bool isMain = PyThread_get_thread_ident() == mainThread;
  bool isStopped = false;
  try {
    WithoutGil unlocked;
    run([&] {
      return isStopped = isStopped ||
                         (stop && std::atomic_ref(*stop).load(
                                      std::memory_order_relaxed)) ||
                         ((isMain || foreign) && lookInPython(unlocked.state));
    });
  } catch (const Error &) {
    if (raised)
      throw std::move(*raised);
    if (isStopped)
      terminated();
    throw;
  }
}

} // namespace rlx::python
