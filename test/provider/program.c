// Uses ONNX Runtime's C API, and knows nothing of rlx.
// Usage: program MODEL [--save FILE | --provider LIBRARY | --replace NAME]
// It feeds x = [[1, -2, 3]], and prints y.

#include <onnxruntime_c_api.h>

#include <dlfcn.h>
#include <stdio.h>

static const OrtApi *api;

static void must(OrtStatus *status) {
  if (!status)
    return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(3);
}

static void addProvider(OrtEnv *env, OrtSessionOptions *options,
                        const char *library) {
  const OrtEpDevice *const *devices;
  size_t count;
  const char *keys[] = {"threads", "summary"}, *values[] = {"2", "1"};
  must(api->RegisterExecutionProviderLibrary(env, "rlx", library));
  must(api->GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; ++i)
    if (strcmp(api->EpDevice_EpName(devices[i]), "RlxExecutionProvider") == 0)
      must(api->SessionOptionsAppendExecutionProvider_V2(
          options, env, &devices[i], 1, keys, values, 2));
}

int main(int argc, char **argv) {
#ifdef LOADED_FROM
  const OrtApiBase *(*entry)(void) = (const OrtApiBase *(*)(void))dlsym(
      dlopen(LOADED_FROM, RTLD_NOW), "OrtGetApiBase");
#else
  const OrtApiBase *(*entry)(void) = OrtGetApiBase;
#endif
  // The newest table, which is longer than that of any header of ours.
  api = entry()->GetApi(strtol(entry()->GetVersionString() + 2, NULL, 10));
  OrtEnv *env;
  OrtSessionOptions *options;
  OrtSession *session;
  must(api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "program", &env));
  must(api->CreateSessionOptions(&options));
  must(api->SetIntraOpNumThreads(options, 1));
  if (argc > 3 && strcmp(argv[2], "--save") == 0)
    must(api->SetOptimizedModelFilePath(options, argv[3]));
  if (argc > 3 && strcmp(argv[2], "--provider") == 0)
    addProvider(env, options, argv[3]);

  float x[] = {1, -2, 3}, *y;
  const char *inputName = "x", *outputName = "y";
  OrtMemoryInfo *memory;
  OrtValue *input, *output = NULL;
  must(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  must(api->CreateTensorWithDataAsOrtValue(
      memory, x, sizeof x, (int64_t[]){1, 3}, 2,
      ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  if (argc > 3 && strcmp(argv[2], "--replace") == 0)
    must(api->AddInitializer(options, argv[3], input));
  must(api->CreateSession(env, argv[1], options, &session));
  must(api->Run(session, NULL, &inputName, (const OrtValue *const *)&input, 1,
                &outputName, 1, &output));
  must(api->GetTensorMutableData(output, (void **)&y));
  printf("%g %g %g\n", y[0], y[1], y[2]);
  api->ReleaseValue(output);
  api->ReleaseSession(session);
  api->ReleaseValue(input);
  api->ReleaseMemoryInfo(memory);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
  return 0;
}
