// What `rlx exec` preloads. When the program asks for ONNX Runtime's table of
// functions, this changes a few of its entries, so that each session gets the
// provider. It needs only libc, as each child of the program loads it too.

#include "provider/adding.h"
#include "provider/names.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef const OrtApiBase *Entry(void);
typedef void *LookUp(void *, const char *);

static const char entryName[] = "OrtGetApiBase";
static const char addedEntry[] = "rlx.has_added_initializers";
/// ONNX Runtime may call its own entry point, and so ours, as it loads a
/// plugin.
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
/// The start of the table as it was: all that release 1.23 has.
static OrtApi real;
static char providerPath[PATH_MAX];

/// The arguments of any of the four functions that create a session.
typedef struct Request {
  const OrtEnv *env;
  const char *path;
  const void *bytes;
  size_t size;
  OrtPrepackedWeightsContainer *shared;
} Request;

static OrtStatus *createAsAsked(Request r, const OrtSessionOptions *options,
                                OrtSession **session) {
  if (r.path && r.shared)
    return real.CreateSessionWithPrepackedWeightsContainer(
        r.env, r.path, options, r.shared, session);
  if (r.path)
    return real.CreateSession(r.env, r.path, options, session);
  if (r.shared)
    return real.CreateSessionFromArrayWithPrepackedWeightsContainer(
        r.env, r.bytes, r.size, options, r.shared, session);
  return real.CreateSessionFromArray(r.env, r.bytes, r.size, options, session);
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static void setOption(OrtSessionOptions *options, const char *key,
                      const char *value) {
  if (value)
    real.ReleaseStatus(real.AddSessionConfigEntry(options, key, value));
}

static bool hasAdded(const OrtSessionOptions *options) {
  int has = 0;
  real.ReleaseStatus(real.HasSessionConfigEntry(options, addedEntry, &has));
  return has;
}

static OrtStatus *addInitializer(OrtSessionOptions *options, const char *name,
                                 const OrtValue *value) {
  if (!hasAdded(options))
    setOption(options, addedEntry, "1");
  return real.AddInitializer(options, name, value);
}

static OrtStatus *createWithProvider(Request request,
                                     const OrtSessionOptions *given,
                                     OrtSession **session) {
  if (given && hasAdded(given))
    return real.CreateStatus(
        ORT_FAIL,
        "a provider is not shown the initializers that a program adds");
  OrtSessionOptions *options = NULL;
  OrtStatus *status = given ? real.CloneSessionOptions(given, &options)
                            : real.CreateSessionOptions(&options);
  if (status)
    return status;
  setOption(options, RLX_PROVIDER_PREFIX "notes", "1");
  setOption(options, RLX_PROVIDER_PREFIX "threads", variable("RLX_THREADS"));
  setOption(options, RLX_PROVIDER_PREFIX "precision",
            variable("RLX_PRECISION"));
  setOption(options, RLX_PROVIDER_PREFIX "summary", variable("RLX_SUMMARY"));
  pthread_mutex_lock(&mutex);
  status = rlx_add_provider(&real, request.env, providerPath, options);
  pthread_mutex_unlock(&mutex);
  if (!status)
    status = createAsAsked(request, options, session);
  real.ReleaseSessionOptions(options);
  return status;
}

static OrtStatus *create(Request request, const OrtSessionOptions *options,
                         OrtSession **session) {
  OrtStatus *refusal = createWithProvider(request, options, session);
  if (!refusal)
    return NULL;
  OrtStatus *status = createAsAsked(request, options, session);
  const char *reason = real.GetErrorMessage(refusal);
  if (!status)
    fprintf(stderr, "rlx: %s runs in ONNX Runtime: %.*s\n",
            request.path ? request.path : "a model in memory",
            (int)strcspn(reason, "\n"), reason);
  real.ReleaseStatus(refusal);
  return status;
}

static OrtStatus *fromFile(const OrtEnv *env, const char *path,
                           const OrtSessionOptions *options,
                           OrtSession **session) {
  return create((Request){env, path}, options, session);
}

static OrtStatus *fromBytes(const OrtEnv *env, const void *bytes, size_t size,
                            const OrtSessionOptions *options,
                            OrtSession **session) {
  return create((Request){env, NULL, bytes, size}, options, session);
}

static OrtStatus *fromFileSharing(const OrtEnv *env, const char *path,
                                  const OrtSessionOptions *options,
                                  OrtPrepackedWeightsContainer *shared,
                                  OrtSession **session) {
  return create((Request){env, path, NULL, 0, shared}, options, session);
}

static OrtStatus *fromBytesSharing(const OrtEnv *env, const void *bytes,
                                   size_t size,
                                   const OrtSessionOptions *options,
                                   OrtPrepackedWeightsContainer *shared,
                                   OrtSession **session) {
  return create((Request){env, NULL, bytes, size, shared}, options, session);
}

/// A provider cannot see this count, so it is given as an option too.
static OrtStatus *setThreads(OrtSessionOptions *options, int count) {
  char text[16];
  snprintf(text, sizeof text, "%d", count > 0 ? count : 0);
  if (!variable("RLX_THREADS"))
    setOption(options, RLX_PROVIDER_PREFIX "threads", text);
  return real.SetIntraOpNumThreads(options, count);
}

/// A copy of the table could not serve a program that asks for a later one than
/// our header has, so the library's own is changed.
static const char *changeTable(const OrtApiBase *base) {
  const char *minor = strchr(base->GetVersionString(), '.');
  if (!minor || strtol(minor + 1, NULL, 10) < RLX_PROVIDER_API)
    return "it is older than 1.23, and takes no plugin";
  OrtApi *table = (OrtApi *)base->GetApi(RLX_PROVIDER_API);
  if (table->CreateSession == fromFile)
    return NULL;
  if (real.CreateSession)
    return "the program has a second copy of it";
  size_t bytes = offsetof(OrtApi, TensorTypeAndShape_HasShape);
  uintptr_t lead = (uintptr_t)table % (uintptr_t)sysconf(_SC_PAGESIZE);
  if (mprotect((char *)table - lead, lead + bytes, PROT_READ | PROT_WRITE) != 0)
    return "its table of functions cannot be changed";
  memcpy(&real, table, bytes);
  table->CreateSession = fromFile;
  table->CreateSessionFromArray = fromBytes;
  table->CreateSessionWithPrepackedWeightsContainer = fromFileSharing;
  table->CreateSessionFromArrayWithPrepackedWeightsContainer = fromBytesSharing;
  table->AddInitializer = addInitializer;
  table->SetIntraOpNumThreads = setThreads;

  Dl_info self;
  dladdr(providerPath, &self);
  snprintf(providerPath, sizeof providerPath, "%.*s/librlx_provider.so",
           (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
           self.dli_fname);
  return NULL;
}

static void adopt(Entry *entry) {
  static bool hasNoted = false;
  pthread_mutex_lock(&mutex);
  const char *obstacle = changeTable(entry());
  if (obstacle && !hasNoted)
    fprintf(stderr, "rlx: ONNX Runtime %s runs without rlx: %s\n",
            entry()->GetVersionString(), obstacle);
  hasNoted |= obstacle != NULL;
  pthread_mutex_unlock(&mutex);
}

/// The sanitizers call dlsym before they are ready for code that they check.
__attribute__((disable_sanitizer_instrumentation)) static LookUp *
libcLookUp(void) {
  return (LookUp *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
}

// NOLINTNEXTLINE(readability-identifier-naming)
const OrtApiBase *OrtGetApiBase(void) {
  // A module that was loaded at run time has its libraries to itself.
  Dl_info caller;
  void *module = dladdr(__builtin_return_address(0), &caller)
                     ? dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                     : NULL;
  Entry *entry = module ? (Entry *)libcLookUp()(module, entryName) : NULL;
  if (!entry || entry == OrtGetApiBase)
    entry = (Entry *)libcLookUp()(RTLD_NEXT, entryName);
  if (module)
    dlclose(module);
  if (!entry)
    return NULL;
  adopt(entry);
  return entry();
}

/// C#, Go and Rust programs load the library and look the function up.
__attribute__((disable_sanitizer_instrumentation)) void *
dlsym(void *restrict handle, const char *restrict name) {
  if (strcmp(name, entryName) != 0)
      // What RTLD_NEXT means depends on the return address.
      __attribute__
    ((musttail)) return libcLookUp()(handle, name);
  Entry *entry = (Entry *)libcLookUp()(handle, name);
  // A program that probes for ONNX Runtime must not find this library instead.
  if (entry == OrtGetApiBase)
    entry = (Entry *)libcLookUp()(RTLD_NEXT, name);
  if (entry)
    adopt(entry);
  return (void *)entry;
}
