#include "provider/adding.h"

#include "provider/names.h"

static const OrtEpDevice *findDevice(const OrtApi *api, const OrtEnv *env,
                                     const char *name) {
  const OrtEpDevice *const *devices = NULL;
  size_t count = 0;
  api->ReleaseStatus(api->GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; ++i)
    if (strcmp(api->EpDevice_EpName(devices[i]), name) == 0)
      return devices[i];
  return NULL;
}

static OrtStatus *append(const OrtApi *api, const OrtEnv *env,
                         OrtSessionOptions *options, const char *name) {
  const OrtEpDevice *device = findDevice(api, env, name);
  if (!device)
    return api->CreateStatus(ORT_FAIL, "ONNX Runtime has found no CPU");
  return api->SessionOptionsAppendExecutionProvider_V2(
      options, (OrtEnv *)env, &device, 1, NULL, NULL, 0);
}

OrtStatus *rlx_add_provider(const OrtApi *api, const OrtEnv *env,
                            const char *path, OrtSessionOptions *options) {
  OrtStatus *status = NULL;
  if (!findDevice(api, env, RLX_PROVIDER_NAME))
    status = api->RegisterExecutionProviderLibrary((OrtEnv *)env,
                                                   RLX_PROVIDER_NAME, path);
  int isChosen = 0;
  if (!status)
    status = api->HasSessionConfigEntry(options, RLX_SPINNING_ENTRY, &isChosen);
  if (!status && !isChosen)
    status = api->AddSessionConfigEntry(options, RLX_SPINNING_ENTRY, "0");
  if (!status)
    status = append(api, env, options, RLX_PROVIDER_NAME);
  // Unless it is named, ONNX Runtime warns of the nodes that it runs itself.
  return status ? status : append(api, env, options, "CPUExecutionProvider");
}
