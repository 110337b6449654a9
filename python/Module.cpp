#include "api/CachedOnly.h"
#include "api/Engine.h"
#include "python/Interruptions.h"
#include "rlx/Version.h"

using namespace rlx;
using namespace rlx::python;

static const char *exceptionName(Error::Kind kind) {
  switch (kind) {
  case Error::Kind::Invalid:
    return "InvalidError";
  case Error::Kind::Unsupported:
    return "UnsupportedError";
  case Error::Kind::Internal:
    break;
  }
  return "InternalError";
}

NB_MODULE(_native, module) {
  // Sessions in global variables often outlive the interpreter, harmlessly.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *errors) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error &error) {
          nb::object type = nb::handle(static_cast<PyObject *>(errors))
                                .attr(exceptionName(error.kind()));
          PyErr_SetObject(type.ptr(), toStr(error.what()).ptr());
        } catch (const NotCached &) {
          PyErr_SetNone(nb::handle(static_cast<PyObject *>(errors))
                            .attr("NotCachedError")
                            .ptr());
        }
      },
      nb::module_::import_("rlx._errors").release().ptr());

  Interruptions::findMainThread();
  // A daemon thread may still be compiling.
  Py_AtExit(NoFork::stopOthers);
  module.def(
      "set_seed", [](int64_t seed) { setRandomSeed(seed); },
      nb::call_guard<WithoutGil>());
  module.attr("version") = toStr(version());
  bindConversions(module);
  bindDevices(module);
  bindGraph(module);
  bindSession(module);
}
