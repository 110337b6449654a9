// The driver's code for each shader. It is made when the shader is first
// launched, since most sizes use only one of a kernel's shaders.

#include "internal.h"

#include <search.h>
#include <stdlib.h>

int rlx_compare_pipelines(const void *a, const void *b) {
  int64_t first = ((const Pipeline *)a)->hash;
  int64_t second = ((const Pipeline *)b)->hash;
  return (first > second) - (first < second);
}

static VkResult compile(rlx_gpu *gpu, const rlx_dispatch *dispatch,
                        VkPipeline *pipeline) {
  VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = (size_t)dispatch->code_bytes,
                                   .pCode = dispatch->code};
  VkShaderModule module = NULL;
  VkResult result = rlxVk.CreateShaderModule(gpu->device, &code, NULL, &module);
  if (result != VK_SUCCESS)
    return result;
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size = {
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = (uint32_t)gpu->adapter->info.traits.subgroup};
  VkComputePipelineCreateInfo request = {
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                gpu->adapter->takesSubgroupSize ? &size : NULL,
                VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                VK_SHADER_STAGE_COMPUTE_BIT, module, "main"},
      .layout = gpu->layout};
  result = rlxVk.CreateComputePipelines(gpu->device, NULL, 1, &request, NULL,
                                        pipeline);
  rlxVk.DestroyShaderModule(gpu->device, module, NULL);
  return result;
}

/// The one that equals `wanted`. With `adds`, that may be `wanted` itself.
static Pipeline *share(rlx_gpu *gpu, Pipeline *wanted, bool adds) {
  pthread_mutex_lock(&gpu->mutex);
  Pipeline **found = (Pipeline **)(adds ? tsearch(wanted, &gpu->pipelines,
                                                  rlx_compare_pipelines)
                                        : tfind(wanted, &gpu->pipelines,
                                                rlx_compare_pipelines));
  Pipeline *pipeline = found ? *found : NULL;
  if (pipeline)
    ++pipeline->users;
  pthread_mutex_unlock(&gpu->mutex);
  return pipeline;
}

Pipeline *rlx_pipeline_take(rlx_gpu *gpu, const rlx_dispatch *dispatch,
                            rlx_error *error) {
  Pipeline wanted = {dispatch->code_hash, .serial = ++gpu->serial};
  Pipeline *shared = share(gpu, &wanted, false);
  if (shared || !rlx_gpu_check(gpu, compile(gpu, dispatch, &wanted.handle),
                               "compiling a shader", error))
    return shared;
  Pipeline *own = malloc(sizeof *own);
  if (own) {
    *own = wanted;
    shared = share(gpu, own, true);
  }
  // Another thread may have been quicker.
  if (!shared || shared != own) {
    rlxVk.DestroyPipeline(gpu->device, wanted.handle, NULL);
    free(own);
  }
  if (!shared)
    rlx_gpu_fail(error, "out of memory");
  return shared;
}

void rlx_pipeline_drop(rlx_gpu *gpu, Pipeline *pipeline) {
  pthread_mutex_lock(&gpu->mutex);
  bool isLast = --pipeline->users == 0;
  if (isLast)
    tdelete(pipeline, &gpu->pipelines, rlx_compare_pipelines);
  pthread_mutex_unlock(&gpu->mutex);
  if (isLast) {
    rlxVk.DestroyPipeline(gpu->device, pipeline->handle, NULL);
    free(pipeline);
  }
}
