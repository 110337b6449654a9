// What a device offers, and what rlx turns on.

#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// VK_KHR_cooperative_matrix, which is newer than Debian 12's headers.
static const char *const matrixExtension = "VK_KHR_cooperative_matrix";
enum { matrixFeaturesType = 1000506000, matrixShapeType = 1000506001 };
enum { subgroupScope = 3 };
/// The values of VkComponentTypeKHR.
enum { float16 = 0, float32 = 1, float64 = 2, firstInteger = 3, integers = 8 };

typedef struct MatrixFeatures {
  int32_t type;
  void *next;
  VkBool32 matrices, robustAccess;
} MatrixFeatures;

typedef struct MatrixShape {
  int32_t type;
  void *next;
  uint32_t rows, columns, depth;
  int32_t left, right, addend, result;
  VkBool32 saturates;
  int32_t scope;
} MatrixShape;

typedef struct Features {
  VkPhysicalDeviceFeatures2 base;
  VkPhysicalDeviceVulkan11Features v11;
  VkPhysicalDeviceVulkan12Features v12;
  VkPhysicalDeviceVulkan13Features v13;
  MatrixFeatures matrix;
} Features;

#define REQUIRED_FEATURES(F)                                                   \
  F(base.features, shaderInt16)                                                \
  F(base.features, shaderInt64)                                                \
  F(v11, storageBuffer16BitAccess)                                             \
  F(v12, bufferDeviceAddress)                                                  \
  F(v12, shaderInt8)                                                           \
  F(v12, shaderSubgroupExtendedTypes)                                          \
  F(v12, storageBuffer8BitAccess)                                              \
  F(v13, computeFullSubgroups)                                                 \
  F(v13, subgroupSizeControl)

static void chain(Features *all, bool withMatrices) {
  *all = (Features){
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &all->v11},
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &all->v12},
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &all->v13},
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
       withMatrices ? &all->matrix : NULL},
      {matrixFeaturesType}};
}

static bool hasExtension(VkPhysicalDevice physical, const char *name) {
  uint32_t count = 0;
  rlxVk.EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
  VkExtensionProperties *all = calloc(count + 1, sizeof *all);
  bool found = false;
  if (all)
    rlxVk.EnumerateDeviceExtensionProperties(physical, NULL, &count, all);
  for (uint32_t i = 0; all && i < count; ++i)
    found |= strcmp(all[i].extensionName, name) == 0;
  free(all);
  return found;
}

/// The largest that multiplies f16 and sums in f32.
static void findMatrixShape(Adapter *adapter, PFN_vkVoidFunction query) {
  enum { most = 128 };
  MatrixShape shapes[most];
  uint32_t count = most;
  for (uint32_t i = 0; i < count; ++i)
    shapes[i] = (MatrixShape){matrixShapeType};
  if (((VkResult (*)(VkPhysicalDevice, uint32_t *, MatrixShape *))query)(
          adapter->physical, &count, shapes) < 0)
    return;
  rlx_gpu_traits *traits = &adapter->info.traits;
  for (const MatrixShape *s = shapes; s < shapes + count; ++s)
    if (s->left == float16 && s->right == float16 && s->addend == float32 &&
        s->result == float32 && !s->saturates && s->scope == subgroupScope &&
        (int64_t)s->rows * s->columns * s->depth > traits->matrix_rows *
                                                       traits->matrix_columns *
                                                       traits->matrix_depth) {
      traits->matrix_rows = s->rows;
      traits->matrix_columns = s->columns;
      traits->matrix_depth = s->depth;
    }
}

static void describeFeatures(Adapter *adapter, PFN_vkVoidFunction matrixQuery) {
  Features has;
  chain(&has, matrixQuery && hasExtension(adapter->physical, matrixExtension));
  rlxVk.GetPhysicalDeviceFeatures2(adapter->physical, &has.base);
#define REQUIRE(group, name)                                                   \
  if (!has.group.name)                                                         \
    adapter->info.lack = #name;
  REQUIRED_FEATURES(REQUIRE)
  adapter->info.traits.types = ((1 << integers) - 1) << firstInteger |
                               1 << float32 | has.v12.shaderFloat16 << float16 |
                               has.base.features.shaderFloat64 << float64;
  if (matrixQuery && has.matrix.matrices && has.v12.shaderFloat16 &&
      has.v12.vulkanMemoryModel && adapter->takesSubgroupSize)
    findMatrixShape(adapter, matrixQuery);
}

static void describeLimits(Adapter *adapter) {
  VkPhysicalDeviceVulkan13Properties v13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  // The query overwrites the driver, for which zero is no value.
  VkPhysicalDeviceVulkan12Properties v12 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &v13,
      .driverID = VK_DRIVER_ID_MESA_LLVMPIPE};
  VkPhysicalDeviceVulkan11Properties v11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v12};
  VkPhysicalDeviceProperties2 base = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
  rlxVk.GetPhysicalDeviceProperties2(adapter->physical, &base);
  const VkPhysicalDeviceLimits *limits = &base.properties.limits;
  rlx_gpu_info *info = &adapter->info;
  snprintf(info->driver, sizeof info->driver, "%s %s", v12.driverName,
           v12.driverInfo);
  if (!(v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) ||
      !(v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT))
    info->lack = "shuffles in subgroups";
  adapter->largestBlock = v11.maxMemoryAllocationSize < v13.maxBufferSize
                              ? v11.maxMemoryAllocationSize
                              : v13.maxBufferSize;
  adapter->secondsPerTick = limits->timestampPeriod * 1e-9;
  adapter->takesSubgroupSize =
      v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;

  rlx_gpu_traits *traits = &info->traits;
  traits->subgroup = v11.subgroupSize;
  traits->threads = limits->maxComputeWorkGroupInvocations;
  if (limits->maxComputeWorkGroupSize[0] < traits->threads)
    traits->threads = limits->maxComputeWorkGroupSize[0];
  int64_t inSubgroups = v13.maxComputeWorkgroupSubgroups * traits->subgroup;
  if (adapter->takesSubgroupSize && inSubgroups < traits->threads)
    traits->threads = inSubgroups;
  traits->shared_bytes = limits->maxComputeSharedMemorySize;
  traits->special_widths = 16 * v12.shaderSignedZeroInfNanPreserveFloat16 |
                           32 * v12.shaderSignedZeroInfNanPreserveFloat32 |
                           64 * v12.shaderSignedZeroInfNanPreserveFloat64;
  traits->rounds_to_even = v12.shaderRoundingModeRTEFloat16 &&
                           v12.shaderRoundingModeRTEFloat32 &&
                           v12.shaderRoundingModeRTEFloat64;
}

static void findQueue(Adapter *adapter) {
  enum { most = 32 };
  VkQueueFamilyProperties families[most];
  uint32_t count = most, i = 0;
  rlxVk.GetPhysicalDeviceQueueFamilyProperties(adapter->physical, &count,
                                               families);
  while (i < count && !(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++i;
  if (i == count) {
    adapter->info.lack = "a queue for computing";
    return;
  }
  adapter->family = i;
  adapter->timestampBits = families[i].timestampValidBits;
}

void rlx_describe_adapter(Adapter *adapter, PFN_vkVoidFunction matrixQuery) {
  // Vulkan does not tell how many cores a device has, so its kind must.
  static const struct {
    VkPhysicalDeviceType type;
    const char *name;
    int64_t busyGroups;
  } kinds[] = {{VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete", 128},
               {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated", 24},
               {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual", 24},
               {VK_PHYSICAL_DEVICE_TYPE_CPU, "software", 4}};
  enum { kindCount = sizeof kinds / sizeof *kinds };
  VkPhysicalDeviceProperties basics;
  rlxVk.GetPhysicalDeviceProperties(adapter->physical, &basics);
  int kind = 0;
  while (kind + 1 < kindCount && kinds[kind].type != basics.deviceType)
    ++kind;
  rlx_gpu_info *info = &adapter->info;
  memcpy(info->name, basics.deviceName, sizeof info->name);
  info->kind = kinds[kind].name;
  info->traits.busy_groups = kinds[kind].busyGroups;

  rlxVk.GetPhysicalDeviceMemoryProperties(adapter->physical, &adapter->memory);
  for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; ++i) {
    VkMemoryHeap heap = adapter->memory.memoryHeaps[i];
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT &&
        heap.size > info->memory_bytes)
      info->memory_bytes = heap.size;
  }
  if (basics.apiVersion < VK_API_VERSION_1_3) {
    info->lack = "Vulkan 1.3";
  } else {
    findQueue(adapter);
    describeLimits(adapter);
    describeFeatures(adapter, matrixQuery);
  }
  adapter->rank = kind + (info->lack ? kindCount : 0);
}

VkResult rlx_create_device(const Adapter *adapter, VkDevice *device) {
  const rlx_gpu_traits *traits = &adapter->info.traits;
  bool hasMatrices = traits->matrix_rows > 0;
  Features wanted;
  chain(&wanted, hasMatrices);
#define TURN_ON(group, name) wanted.group.name = VK_TRUE;
  REQUIRED_FEATURES(TURN_ON)
  wanted.v12.shaderFloat16 = traits->types >> float16 & 1;
  wanted.base.features.shaderFloat64 = traits->types >> float64 & 1;
  wanted.v12.vulkanMemoryModel = wanted.matrix.matrices = hasMatrices;
  float priority = 1;
  VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = adapter->family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo request = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                &wanted.base,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = hasMatrices,
                                .ppEnabledExtensionNames = &matrixExtension};
  return rlxVk.CreateDevice(adapter->physical, &request, NULL, device);
}
