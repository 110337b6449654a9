// A device's buffers, and the host's addresses that stand for them.

#include "internal.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

/// The first type that has all the `wanted` properties, or -1.
static int typeWith(const rlx_gpu *gpu, uint32_t allowed,
                    VkMemoryPropertyFlags wanted) {
  const VkPhysicalDeviceMemoryProperties *memory = &gpu->adapter->memory;
  for (uint32_t i = 0; i < memory->memoryTypeCount; ++i)
    if (allowed >> i & 1 &&
        (memory->memoryTypes[i].propertyFlags & wanted) == wanted)
      return (int)i;
  return -1;
}

static VkResult giveMemory(rlx_gpu *gpu, bool isMapped, Buffer *buffer) {
  VkMemoryRequirements needs;
  rlxVk.GetBufferMemoryRequirements(gpu->device, buffer->handle, &needs);
  VkMemoryPropertyFlags wanted = isMapped
                                     ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                     : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  // The host reads other memory very slowly.
  int type = isMapped ? typeWith(gpu, needs.memoryTypeBits,
                                 wanted | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
                      : -1;
  if (type < 0)
    type = typeWith(gpu, needs.memoryTypeBits, wanted);
  const VkPhysicalDeviceMemoryProperties *memory = &gpu->adapter->memory;
  if (type < 0 ||
      needs.size >
          memory->memoryHeaps[memory->memoryTypes[type].heapIndex].size)
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkMemoryAllocateFlagsInfo flags = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  &flags, needs.size, (uint32_t)type};
  VkDeviceMemory given = NULL;
  VkResult result = rlxVk.AllocateMemory(gpu->device, &request, NULL, &given);
  if (result != VK_SUCCESS)
    return result;
  buffer->memory = given;
  result = rlxVk.BindBufferMemory(gpu->device, buffer->handle, given, 0);
  if (result != VK_SUCCESS || !isMapped)
    return result;
  return rlxVk.MapMemory(gpu->device, given, 0, VK_WHOLE_SIZE, 0,
                         (void **)&buffer->mapped);
}

bool rlx_buffer_create(rlx_gpu *gpu, size_t bytes, bool isMapped,
                       Buffer *buffer, rlx_error *error) {
  *buffer = (Buffer){0};
  if (!rlx_gpu_is_usable(gpu, error))
    return false;
  if (bytes > gpu->adapter->largestBlock)
    return rlx_gpu_fail(error,
                        "out of memory on the Vulkan device: %zu bytes are "
                        "needed in one piece, and it gives at most %zu",
                        bytes, (size_t)gpu->adapter->largestBlock);
  VkBufferCreateInfo request = {
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VkBuffer handle = NULL;
  VkResult result = rlxVk.CreateBuffer(gpu->device, &request, NULL, &handle);
  if (result == VK_SUCCESS) {
    buffer->handle = handle;
    result = giveMemory(gpu, isMapped, buffer);
  }
  if (!rlx_gpu_check(gpu, result, "allocating", error)) {
    rlx_buffer_destroy(gpu, buffer);
    return false;
  }
  VkBufferDeviceAddressInfo which = {
      VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = handle};
  buffer->address = rlxVk.GetBufferDeviceAddress(gpu->device, &which);
  buffer->serial = ++gpu->serial;
  buffer->bytes = bytes;
  return true;
}

void rlx_buffer_destroy(rlx_gpu *gpu, Buffer *buffer) {
  rlxVk.DestroyBuffer(gpu->device, buffer->handle, NULL);
  rlxVk.FreeMemory(gpu->device, buffer->memory, NULL);
  *buffer = (Buffer){0};
}

typedef struct Block {
  uintptr_t start, end;
  Buffer buffer;
  bool isMirror;
} Block;

static int compareBlocks(const void *first, const void *second) {
  const Block *a = first, *b = second;
  return (a->start >= b->end) - (b->start >= a->end);
}

/// The caller holds the lock.
static Block *blockAt(rlx_gpu *gpu, const void *data) {
  Block key = {(uintptr_t)data, (uintptr_t)data + 1};
  Block **found = (Block **)tfind(&key, &gpu->blocks, compareBlocks);
  return found ? *found : NULL;
}

static bool addBlock(rlx_gpu *gpu, const void *data, size_t bytes,
                     bool isMirror, rlx_error *error) {
  Buffer buffer;
  if (!rlx_buffer_create(gpu, bytes, false, &buffer, error))
    return false;
  Block *block = malloc(sizeof *block);
  pthread_mutex_lock(&gpu->mutex);
  if (block)
    *block =
        (Block){(uintptr_t)data, (uintptr_t)data + bytes, buffer, isMirror};
  bool isAdded = block && tsearch(block, &gpu->blocks, compareBlocks);
  pthread_mutex_unlock(&gpu->mutex);
  if (isAdded)
    return true;
  free(block);
  rlx_buffer_destroy(gpu, &buffer);
  return rlx_gpu_fail(error, "out of memory");
}

void *rlx_gpu_allocate(rlx_gpu *gpu, size_t bytes, rlx_error *error) {
  bytes += bytes == 0;
  // Its pages cost nothing until they are touched, and most never are.
  void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) {
    rlx_gpu_fail(error, "out of memory: %zu bytes are needed", bytes);
    return NULL;
  }
  if (addBlock(gpu, data, bytes, false, error))
    return data;
  munmap(data, bytes);
  return NULL;
}

bool rlx_gpu_mirror(rlx_gpu *gpu, const void *data, size_t bytes,
                    rlx_error *error) {
  if (bytes == 0)
    return true;
  rlx_stream *stream = rlx_stream_create(gpu, error);
  bool isDone = stream && addBlock(gpu, data, bytes, true, error);
  if (isDone) {
    rlx_stream_write(stream, (void *)data, data, (int64_t)bytes);
    rlx_stream_wait(stream);
    isDone = !stream->state.has_failed;
    if (!isDone) {
      *error = stream->state.error;
      rlx_gpu_free(gpu, data);
    }
  }
  rlx_stream_destroy(stream);
  return isDone;
}

void rlx_gpu_free(rlx_gpu *gpu, const void *data) {
  if (rlx_is_forked())
    return;
  pthread_mutex_lock(&gpu->mutex);
  Block *block = blockAt(gpu, data);
  if (block)
    tdelete(block, &gpu->blocks, compareBlocks);
  pthread_mutex_unlock(&gpu->mutex);
  if (!block)
    return;
  if (!block->isMirror)
    munmap((void *)data, block->buffer.bytes);
  rlx_buffer_destroy(gpu, &block->buffer);
  free(block);
}

Part rlx_gpu_find(rlx_gpu *gpu, const void *data, size_t bytes) {
  Part part = {0};
  pthread_mutex_lock(&gpu->mutex);
  const Block *block = blockAt(gpu, data);
  if (block) {
    size_t left = block->end - (uintptr_t)data;
    part = (Part){block->buffer, (uintptr_t)data - block->start,
                  bytes < left ? bytes : left, block->isMirror};
  }
  pthread_mutex_unlock(&gpu->mutex);
  return part;
}

bool rlx_gpu_holds(rlx_gpu *gpu, const void *data) {
  return !rlx_is_forked() && rlx_gpu_find(gpu, data, 1).bytes;
}
