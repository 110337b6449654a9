// A library with one op that rlx cannot know: tests.Cube, on floats.

#include <onnxruntime_c_api.h>

static const OrtApi *api;

static void must(OrtStatus *status) {
  if (status)
    abort();
}

static void compute(void *kernel, OrtKernelContext *context) {
  const OrtValue *input;
  OrtValue *output;
  OrtTensorTypeAndShapeInfo *info;
  int64_t shape[8];
  size_t rank, count;
  float *from, *to;
  must(api->KernelContext_GetInput(context, 0, &input));
  must(api->GetTensorTypeAndShape(input, &info));
  must(api->GetDimensionsCount(info, &rank));
  must(api->GetDimensions(info, shape, rank));
  must(api->GetTensorShapeElementCount(info, &count));
  api->ReleaseTensorTypeAndShapeInfo(info);
  must(api->KernelContext_GetOutput(context, 0, shape, rank, &output));
  must(api->GetTensorMutableData((OrtValue *)input, (void **)&from));
  must(api->GetTensorMutableData(output, (void **)&to));
  for (size_t i = 0; i < count; ++i)
    to[i] = from[i] * from[i] * from[i];
}

static void *create(const OrtCustomOp *op, const OrtApi *given,
                    const OrtKernelInfo *info) {
  return NULL;
}
static void destroy(void *kernel) {}
static const char *name(const OrtCustomOp *op) { return "Cube"; }
static const char *anyProvider(const OrtCustomOp *op) { return NULL; }
static size_t one(const OrtCustomOp *op) { return 1; }
static ONNXTensorElementDataType floats(const OrtCustomOp *op, size_t index) {
  return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp *op,
                                                     size_t index) {
  return INPUT_OUTPUT_REQUIRED;
}

// NOLINTNEXTLINE(readability-identifier-naming)
OrtStatus *RegisterCustomOps(OrtSessionOptions *options,
                             const OrtApiBase *base) {
  static const OrtCustomOp cube = {.version = 8,
                                   .CreateKernel = create,
                                   .GetName = name,
                                   .GetExecutionProviderType = anyProvider,
                                   .GetInputType = floats,
                                   .GetInputTypeCount = one,
                                   .GetOutputType = floats,
                                   .GetOutputTypeCount = one,
                                   .KernelCompute = compute,
                                   .KernelDestroy = destroy,
                                   .GetInputCharacteristic = required,
                                   .GetOutputCharacteristic = required};
  api = base->GetApi(16);
  OrtCustomOpDomain *domain;
  must(api->CreateCustomOpDomain("tests", &domain));
  must(api->CustomOpDomain_Add(domain, &cube));
  return api->AddCustomOpDomain(options, domain);
}
