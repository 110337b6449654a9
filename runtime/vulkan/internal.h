// What the files of this folder share.

#ifndef RLX_RUNTIME_VULKAN_INTERNAL_H
#define RLX_RUNTIME_VULKAN_INTERNAL_H

#include "gpu.h"

#define VK_NO_PROTOTYPES
#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <vulkan/vulkan_core.h>

/// The loader's functions, once rlx_gpu_list has found a device.
extern struct Functions {
#define FUNCTION(name) PFN_vk##name name;
#include "functions.def"
} rlxVk;

/// Sets the message, and returns false.
__attribute__((format(printf, 2, 3))) bool
rlx_gpu_fail(rlx_error *error, const char *format, ...);
/// The same unless `result` is a success. `gpu` may be NULL.
bool rlx_gpu_check(rlx_gpu *gpu, VkResult result, const char *action,
                   rlx_error *error);

/// A device that was found, with what opening it takes.
typedef struct Adapter {
  rlx_gpu_info info;
  VkPhysicalDevice physical;
  VkPhysicalDeviceMemoryProperties memory;
  uint64_t largestBlock;
  /// Of the queue.
  uint32_t family, timestampBits;
  double secondsPerTick;
  bool takesSubgroupSize;
  /// Sorts the list.
  int rank;
} Adapter;

/// `matrixQuery` is vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, or NULL.
void rlx_describe_adapter(Adapter *adapter, PFN_vkVoidFunction matrixQuery);
VkResult rlx_create_device(const Adapter *adapter, VkDevice *device);

struct rlx_gpu {
  const Adapter *adapter;
  VkDevice device;
  VkQueue queue;
  VkPipelineLayout layout;
  /// Guards the queue and the two trees.
  pthread_mutex_t mutex;
  void *blocks, *pipelines;
  /// Tells apart objects that have had one handle.
  _Atomic uint64_t serial;
  _Atomic bool isLost;
};

/// A driver's threads do not survive a fork, and its locks may be held.
bool rlx_is_forked(void);
bool rlx_gpu_is_usable(const rlx_gpu *gpu, rlx_error *error);

typedef struct Buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceAddress address;
  uint64_t serial;
  size_t bytes;
  /// Null unless the host can reach it.
  char *mapped;
} Buffer;

bool rlx_buffer_create(rlx_gpu *gpu, size_t bytes, bool isMapped,
                       Buffer *buffer, rlx_error *error);
void rlx_buffer_destroy(rlx_gpu *gpu, Buffer *buffer);

/// The part of a block from some address on.
typedef struct Part {
  Buffer buffer;
  size_t offset, bytes;
  bool isMirror;
} Part;

/// Of at most `bytes`. It has none if `data` is in no block.
Part rlx_gpu_find(rlx_gpu *gpu, const void *data, size_t bytes);

typedef struct Pipeline {
  int64_t hash;
  VkPipeline handle;
  uint64_t serial;
  size_t users;
} Pipeline;

int rlx_compare_pipelines(const void *a, const void *b);
/// Streams share it, and each drops it in the end.
Pipeline *rlx_pipeline_take(rlx_gpu *gpu, const rlx_dispatch *dispatch,
                            rlx_error *error);
void rlx_pipeline_drop(rlx_gpu *gpu, Pipeline *pipeline);

/// An entry of a stream's log: a dispatch, or else a copy. It has no padding,
/// so equal work has equal bytes. Its words follow it, and then the bytes of
/// its tensors.
typedef struct Command {
  VkPipeline pipeline;
  uint64_t groups;
  VkBuffer from, to;
  VkBufferCopy region;
  uint64_t serials[2];
  /// The tensors from `readCount` on are written.
  uint64_t readCount, tensorCount, wordCount;
} Command;

static inline size_t bytesOfCommand(const Command *command) {
  return sizeof *command +
         (command->wordCount + command->tensorCount) * sizeof(uint64_t);
}

/// A command buffer, and the log that it was made from.
typedef struct Recording {
  VkCommandBuffer commands;
  char *log;
  size_t logBytes;
  /// Holds the words that are not pushed.
  Buffer words;
  VkQueryPool clock;
  uint64_t lastUse;
} Recording;

/// With a `clock`, its two timestamps enclose the work.
bool rlx_record(rlx_gpu *gpu, Recording *recording, const char *log,
                size_t logBytes, VkQueryPool clock, rlx_error *error);
void rlx_recording_clear(rlx_gpu *gpu, Recording *recording);

/// Memory from malloc that only grows.
typedef struct List {
  char *data;
  size_t bytes, capacity;
} List;

/// A model with branches and loops takes a few for one run.
enum { keptRecordings = 16 };

struct rlx_stream {
  rlx_stream_state state;
  rlx_gpu *gpu;
  VkCommandPool pool;
  VkFence fence;
  VkQueryPool clock;
  void *pipelines;
  Recording recordings[keptRecordings];
  /// The Commands, and the reads that end with them.
  List log, reads;
  /// All copies to and from the host pass through it.
  Buffer staging;
  size_t stagedBytes;
  /// Stands in for an empty tensor, whose first element a shader may read.
  Buffer nothing;
  /// Each is an array of rlx_arena.
  List buffers, ports;
  rlx_arena arena;
  /// The run that is going on.
  struct Visit *visit;
};

/// Room for `bytes` more, as zeros. NULL fails the stream.
void *rlx_append(rlx_stream *stream, List *list, size_t bytes);
/// Forgets the work that has piled up, and any failure.
void rlx_stream_restart(rlx_stream *stream);

#endif // RLX_RUNTIME_VULKAN_INTERNAL_H
