// A library's Vulkan device. Its sessions share one copy of the weights there.

#include "../vulkan/gpu.h"
#include "model.h"

#include <pthread.h>

static struct {
  pthread_mutex_t mutex;
  rlx_gpu *gpu;
  size_t users;
} shared = {PTHREAD_MUTEX_INITIALIZER, NULL, 0};

/// Whether shaders that were made for `needs` run on a device.
static bool suits(const rlx_gpu_info *info, const rlx_gpu_traits *needs) {
  const rlx_gpu_traits *has = &info->traits;
  return !info->lack && has->subgroup == needs->subgroup &&
         has->threads >= needs->threads &&
         has->shared_bytes >= needs->shared_bytes &&
         (needs->types & ~has->types) == 0 &&
         (needs->special_widths & ~has->special_widths) == 0 &&
         has->rounds_to_even >= needs->rounds_to_even &&
         (!needs->matrix_rows ||
          (has->matrix_rows == needs->matrix_rows &&
           has->matrix_columns == needs->matrix_columns &&
           has->matrix_depth == needs->matrix_depth));
}

static rlx_gpu *openWithWeights(rlx_error *error) {
  const rlx_gpu_traits *needs = rlxModel.deviceTraits;
  size_t count = 0, number = 0;
  const rlx_gpu_info *infos = rlx_gpu_list(&count, error);
  if (!infos)
    return NULL;
  while (number < count && !suits(&infos[number], needs))
    ++number;
  if (number == count) {
    rlx_fail(error, RLX_ERROR_DEVICE,
             "no Vulkan device is like the one that the library was compiled "
             "for, with subgroups of %d; compile the model on this machine",
             (int)needs->subgroup);
    return NULL;
  }
  rlx_gpu *gpu = rlx_gpu_open(number, error);
  return gpu && rlx_gpu_mirror(gpu, rlxModel.weights, rlxModel.weightBytes,
                               error)
             ? gpu
             : NULL;
}

static void *start(rlx_error *error) {
  pthread_mutex_lock(&shared.mutex);
  if (!shared.users)
    shared.gpu = openWithWeights(error);
  rlx_stream *stream = shared.gpu ? rlx_stream_create(shared.gpu, error) : NULL;
  if (stream)
    ++shared.users;
  else if (shared.gpu && !shared.users)
    rlx_gpu_free(shared.gpu, rlxModel.weights);
  pthread_mutex_unlock(&shared.mutex);
  return stream;
}

static void end(void *stream) {
  rlx_stream_destroy(stream);
  pthread_mutex_lock(&shared.mutex);
  if (--shared.users == 0)
    rlx_gpu_free(shared.gpu, rlxModel.weights);
  pthread_mutex_unlock(&shared.mutex);
}

static const char *failureOf(void *stream) {
  return rlx_state_of(stream)->error.message;
}

const DeviceCalls rlxDeviceCalls = {start, end, rlx_stream_run, failureOf};
