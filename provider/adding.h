// Adds the provider to the options of a session, for the fallback and for `rlx
// exec`.

#ifndef RLX_PROVIDER_ADDING_H
#define RLX_PROVIDER_ADDING_H

#include <onnxruntime_c_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Registers the library at `path` unless `env` has the provider. It needs
/// RLX_PROVIDER_API, and one thread at a time.
OrtStatus *rlx_add_provider(const OrtApi *api, const OrtEnv *env,
                            const char *path, OrtSessionOptions *options);

#ifdef __cplusplus
}
#endif

#endif // RLX_PROVIDER_ADDING_H
