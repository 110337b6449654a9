// Opens Vulkan's loader, lists the devices, and opens those.

#include "internal.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct Functions rlxVk;

enum { maxDevices = 32 };

static struct {
  pthread_once_t once;
  pthread_mutex_t opening;
  pid_t process;
  uint32_t count;
  Adapter adapters[maxDevices];
  rlx_gpu_info infos[maxDevices];
  rlx_gpu *opened[maxDevices];
  /// Why there are none.
  rlx_error error;
} devices = {PTHREAD_ONCE_INIT, PTHREAD_MUTEX_INITIALIZER};

bool rlx_gpu_fail(rlx_error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return false;
}

bool rlx_gpu_check(rlx_gpu *gpu, VkResult result, const char *action,
                   rlx_error *error) {
  switch (result) {
  case VK_SUCCESS:
    return true;
  case VK_ERROR_DEVICE_LOST:
    if (gpu)
      gpu->isLost = true;
    return rlx_gpu_fail(error, "the Vulkan device was lost while %s", action);
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return rlx_gpu_fail(error, "out of memory on the Vulkan device while %s",
                        action);
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return rlx_gpu_fail(error, "out of memory while %s", action);
  default:
    return rlx_gpu_fail(error, "Vulkan's driver gave the error %d while %s",
                        result, action);
  }
}

bool rlx_is_forked(void) { return getpid() != devices.process; }

bool rlx_gpu_is_usable(const rlx_gpu *gpu, rlx_error *error) {
  if (rlx_is_forked())
    return rlx_gpu_fail(error, "Vulkan cannot be used after a fork from a "
                               "process that has used it; spawn a new one");
  return !gpu || !gpu->isLost ||
         rlx_gpu_fail(error, "the Vulkan device was lost; open the model anew");
}

static int byRank(const void *first, const void *second) {
  return ((const Adapter *)first)->rank - ((const Adapter *)second)->rank;
}

static bool listDevices(rlx_error *error) {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  PFN_vkGetInstanceProcAddr find = NULL;
  if (loader)
    *(void **)&find = dlsym(loader, "vkGetInstanceProcAddr");
  if (!find)
    return rlx_gpu_fail(error, "Vulkan's loader cannot be opened: %s",
                        dlerror());
  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pEngineName = "rlx",
                                   .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo request = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = NULL;
  VkResult result = ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(
      &request, NULL, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return rlx_gpu_fail(error, "there is no Vulkan device: no driver is "
                               "installed, or none could be loaded");
  if (!rlx_gpu_check(NULL, result, "starting", error))
    return false;
#define FUNCTION(name)                                                         \
  if (!(rlxVk.name = (PFN_vk##name)find(instance, "vk" #name)))                \
    return rlx_gpu_fail(error, "Vulkan's loader is too old: it lacks "         \
                               "vk" #name);
#include "functions.def"

  VkPhysicalDevice physical[maxDevices];
  uint32_t count = maxDevices;
  if (rlxVk.EnumeratePhysicalDevices(instance, &count, physical) < 0 || !count)
    return rlx_gpu_fail(error, "there is no Vulkan device: no driver has one");
  for (uint32_t i = 0; i < count; ++i) {
    Adapter *adapter = &devices.adapters[i];
    adapter->physical = physical[i];
    rlx_describe_adapter(
        adapter,
        find(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    adapter->rank = adapter->rank * maxDevices + (int)i;
  }
  qsort(devices.adapters, count, sizeof(Adapter), byRank);
  for (uint32_t i = 0; i < count; ++i)
    devices.infos[i] = devices.adapters[i].info;
  devices.count = count;
  return true;
}

static void start(void) {
  devices.process = getpid();
  listDevices(&devices.error);
}

const rlx_gpu_info *rlx_gpu_list(size_t *count, rlx_error *error) {
  pthread_once(&devices.once, start);
  *count = devices.count;
  if (devices.count)
    return devices.infos;
  *error = devices.error;
  return NULL;
}

static rlx_gpu *openDevice(const Adapter *adapter, rlx_error *error) {
  rlx_gpu *gpu = calloc(1, sizeof *gpu);
  VkResult result = gpu ? rlx_create_device(adapter, &gpu->device)
                        : VK_ERROR_OUT_OF_HOST_MEMORY;
  if (result == VK_SUCCESS) {
    VkPushConstantRange words = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 RLX_PUSHED_WORDS * sizeof(uint64_t)};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .pushConstantRangeCount = 1, .pPushConstantRanges = &words};
    result =
        rlxVk.CreatePipelineLayout(gpu->device, &layout, NULL, &gpu->layout);
    if (result != VK_SUCCESS)
      rlxVk.DestroyDevice(gpu->device, NULL);
  }
  if (result != VK_SUCCESS) {
    rlx_gpu_check(NULL, result, "opening the device", error);
    free(gpu);
    return NULL;
  }
  gpu->adapter = adapter;
  rlxVk.GetDeviceQueue(gpu->device, adapter->family, 0, &gpu->queue);
  pthread_mutex_init(&gpu->mutex, NULL);
  return gpu;
}

rlx_gpu *rlx_gpu_open(size_t number, rlx_error *error) {
  size_t count = 0;
  const rlx_gpu_info *infos = rlx_gpu_list(&count, error);
  if (!infos || !rlx_gpu_is_usable(NULL, error))
    return NULL;
  if (number >= count) {
    rlx_gpu_fail(error, "there is no device vulkan:%zu; the last is vulkan:%zu",
                 number, count - 1);
    return NULL;
  }
  if (infos[number].lack) {
    rlx_gpu_fail(error, "vulkan:%zu (%.100s) lacks %s, which rlx needs", number,
                 infos[number].name, infos[number].lack);
    return NULL;
  }
  pthread_mutex_lock(&devices.opening);
  rlx_gpu *gpu = devices.opened[number];
  if (!gpu || gpu->isLost)
    devices.opened[number] = gpu = openDevice(&devices.adapters[number], error);
  pthread_mutex_unlock(&devices.opening);
  return gpu;
}
