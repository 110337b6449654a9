// Stands in for libvulkan.so.1, and passes each call on to the loader at
// REAL_LOADER. It changes what FAULT names, which a test may set at any time.

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

static VkInstance instance;

static bool has(const char *fault) {
  const char *all = getenv("FAULT");
  return all && strstr(all, fault);
}

static PFN_vkVoidFunction real(const char *name) {
  PFN_vkGetInstanceProcAddr find = NULL;
  *(void **)&find =
      dlsym(dlopen(getenv("REAL_LOADER"), RTLD_NOW), "vkGetInstanceProcAddr");
  return find(instance, name);
}

#define REAL(name) ((PFN_vk##name)real("vk" #name))

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *work,
                       VkFence fence) {
  return has("lost") ? VK_ERROR_DEVICE_LOST
                     : REAL(QueueSubmit)(queue, count, work, fence);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *request,
                         const VkAllocationCallbacks *callbacks,
                         VkDeviceMemory *memory) {
  return has("full") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                     : REAL(AllocateMemory)(device, request, callbacks, memory);
}

static void tellFeatures(VkPhysicalDevice device,
                         VkPhysicalDeviceFeatures2 *all) {
  REAL(GetPhysicalDeviceFeatures2)(device, all);
  all->features.shaderInt64 &= !has("no-i64");
  all->features.shaderFloat64 &= !has("no-f64");
}

static void tellProperties(VkPhysicalDevice device,
                           VkPhysicalDeviceProperties *all) {
  REAL(GetPhysicalDeviceProperties)(device, all);
  if (has("discrete"))
    all->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

/// As on a card of NVIDIA's or of AMD's. Such shaders can be checked, not run.
static void tellLimits(VkPhysicalDevice device,
                       VkPhysicalDeviceProperties2 *all) {
  REAL(GetPhysicalDeviceProperties2)(device, all);
  VkPhysicalDeviceVulkan11Properties *next = all->pNext;
  if (has("wide") &&
      next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)
    next->subgroupSize = has("wider") ? 64 : 32;
}

/// Prints a letter for each barrier and each dispatch.
static void noteBarrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                        VkPipelineStageFlags to, VkDependencyFlags flags,
                        uint32_t count, const VkMemoryBarrier *barriers,
                        uint32_t bufferCount,
                        const VkBufferMemoryBarrier *buffers,
                        uint32_t imageCount,
                        const VkImageMemoryBarrier *images) {
  if (has("tell"))
    fputc('|', stderr);
  REAL(CmdPipelineBarrier)(commands, from, to, flags, count, barriers,
                           bufferCount, buffers, imageCount, images);
}

static void noteDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y,
                         uint32_t z) {
  if (has("tell"))
    fputc('D', stderr);
  REAL(CmdDispatch)(commands, x, y, z);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance given, const char *name) {
  static const struct {
    const char *name;
    PFN_vkVoidFunction function;
  } own[] = {
      {"vkQueueSubmit", (PFN_vkVoidFunction)submit},
      {"vkAllocateMemory", (PFN_vkVoidFunction)allocate},
      {"vkGetPhysicalDeviceFeatures2", (PFN_vkVoidFunction)tellFeatures},
      {"vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)tellProperties},
      {"vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)tellLimits},
      {"vkCmdPipelineBarrier", (PFN_vkVoidFunction)noteBarrier},
      {"vkCmdDispatch", (PFN_vkVoidFunction)noteDispatch}};
  instance = given;
  for (size_t i = 0; i < sizeof own / sizeof *own; ++i)
    if (strcmp(name, own[i].name) == 0)
      return own[i].function;
  return real(name);
}
