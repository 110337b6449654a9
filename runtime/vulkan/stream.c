// Logs a stream's work, and submits it.

#include "internal.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/// More than this is submitted unasked, as a long loop would never stop to.
enum { mostLogBytes = 2 << 20 };
/// Longer copies go in pieces.
enum { mostStagedBytes = 128 << 20, stagingAlignment = 64 };
/// Shaders count in 32 bits, and their last tiles reach past the end.
static const int64_t mostElements = INT32_MAX - (1 << 16);

/// What the host is still to get from the staging buffer.
typedef struct Read {
  void *to;
  size_t offset, bytes;
} Read;

static bool succeeds(rlx_stream *stream, VkResult result, const char *action) {
  if (!rlx_gpu_check(stream->gpu, result, action, &stream->state.error))
    stream->state.has_failed = true;
  return !stream->state.has_failed;
}

void *rlx_append(rlx_stream *stream, List *list, size_t bytes) {
  if (list->bytes + bytes >= list->capacity) {
    size_t capacity = 2 * (list->bytes + bytes) + 1;
    char *data = realloc(list->data, capacity);
    if (!data) {
      succeeds(stream, VK_ERROR_OUT_OF_HOST_MEMORY, "running");
      return NULL;
    }
    *list = (List){data, list->bytes, capacity};
  }
  list->bytes += bytes;
  return memset(list->data + list->bytes - bytes, 0, bytes);
}

static VkResult equip(rlx_stream *stream) {
  VkDevice device = stream->gpu->device;
  VkCommandPoolCreateInfo pool = {
      VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
      VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
      stream->gpu->adapter->family};
  VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkQueryPoolCreateInfo clock = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = 2};
  VkResult result = rlxVk.CreateCommandPool(device, &pool, NULL, &stream->pool);
  if (result == VK_SUCCESS)
    result = rlxVk.CreateFence(device, &fence, NULL, &stream->fence);
  if (result == VK_SUCCESS && stream->gpu->adapter->timestampBits)
    result = rlxVk.CreateQueryPool(device, &clock, NULL, &stream->clock);
  return result;
}

rlx_stream *rlx_stream_create(rlx_gpu *gpu, rlx_error *error) {
  if (!rlx_gpu_is_usable(gpu, error))
    return NULL;
  rlx_stream *stream = calloc(1, sizeof *stream);
  if (stream)
    stream->gpu = gpu;
  if (rlx_gpu_check(gpu, stream ? equip(stream) : VK_ERROR_OUT_OF_HOST_MEMORY,
                    "starting a session", error) &&
      rlx_buffer_create(gpu, sizeof(uint64_t), false, &stream->nothing, error))
    return stream;
  rlx_stream_destroy(stream);
  return NULL;
}

void rlx_stream_destroy(rlx_stream *stream) {
  if (!stream || rlx_is_forked())
    return;
  rlx_gpu *gpu = stream->gpu;
  // The validation layer still uses a command buffer after its fence is set.
  pthread_mutex_lock(&gpu->mutex);
  rlxVk.QueueWaitIdle(gpu->queue);
  pthread_mutex_unlock(&gpu->mutex);
  rlxVk.DestroyCommandPool(gpu->device, stream->pool, NULL);
  rlxVk.DestroyFence(gpu->device, stream->fence, NULL);
  rlxVk.DestroyQueryPool(gpu->device, stream->clock, NULL);
  rlx_stream_trim(stream);
  rlx_buffer_destroy(gpu, &stream->nothing);
  for (size_t i = 0; i < keptRecordings; ++i)
    rlx_recording_clear(gpu, &stream->recordings[i]);
  while (stream->pipelines) {
    Pipeline *root = *(Pipeline **)stream->pipelines;
    tdelete(root, &stream->pipelines, rlx_compare_pipelines);
    rlx_pipeline_drop(gpu, root);
  }
  free(stream->log.data);
  free(stream->reads.data);
  free(stream->buffers.data);
  free(stream->ports.data);
  free(stream);
}

static void forgetWork(rlx_stream *stream) {
  stream->log.bytes = stream->reads.bytes = stream->stagedBytes = 0;
}

void rlx_stream_restart(rlx_stream *stream) {
  forgetWork(stream);
  stream->state.has_failed =
      !rlx_gpu_is_usable(stream->gpu, &stream->state.error);
}

static const Recording *recordingOfLog(rlx_stream *stream, VkQueryPool clock) {
  const List *log = &stream->log;
  Recording *chosen = stream->recordings;
  bool isKnown = false;
  for (size_t i = 0; i < keptRecordings && !isKnown; ++i) {
    Recording *each = &stream->recordings[i];
    isKnown = each->logBytes == log->bytes && each->clock == clock &&
              memcmp(each->log, log->data, log->bytes) == 0;
    if (isKnown || each->lastUse < chosen->lastUse)
      chosen = each;
  }
  VkCommandBufferAllocateInfo one = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = stream->pool, .commandBufferCount = 1};
  if (!chosen->commands &&
      !succeeds(stream,
                rlxVk.AllocateCommandBuffers(stream->gpu->device, &one,
                                             &chosen->commands),
                "recording"))
    return NULL;
  stream->state.recordings += !isKnown;
  stream->state.has_failed =
      !isKnown && !rlx_record(stream->gpu, chosen, log->data, log->bytes, clock,
                              &stream->state.error);
  chosen->lastUse = ++stream->state.submissions;
  return stream->state.has_failed ? NULL : chosen;
}

static VkResult submit(rlx_stream *stream, const Recording *recording) {
  rlx_gpu *gpu = stream->gpu;
  VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                       .pCommandBuffers = &recording->commands};
  pthread_mutex_lock(&gpu->mutex);
  VkResult result = rlxVk.QueueSubmit(gpu->queue, 1, &work, stream->fence);
  pthread_mutex_unlock(&gpu->mutex);
  if (result != VK_SUCCESS)
    return result;
  result =
      rlxVk.WaitForFences(gpu->device, 1, &stream->fence, VK_TRUE, UINT64_MAX);
  return result != VK_SUCCESS
             ? result
             : rlxVk.ResetFences(gpu->device, 1, &stream->fence);
}

static void runLog(rlx_stream *stream, VkQueryPool clock) {
  const Recording *recording = stream->log.bytes && !stream->state.has_failed
                                   ? recordingOfLog(stream, clock)
                                   : NULL;
  if (recording && succeeds(stream, submit(stream, recording), "running"))
    for (size_t i = 0; i < stream->reads.bytes / sizeof(Read); ++i) {
      const Read *read = (const Read *)stream->reads.data + i;
      memcpy(read->to, stream->staging.mapped + read->offset, read->bytes);
    }
  forgetWork(stream);
}

void rlx_stream_wait(rlx_stream *stream) { runLog(stream, NULL); }

static void runTimed(rlx_stream *stream) {
  runLog(stream, stream->clock);
  const Adapter *adapter = stream->gpu->adapter;
  uint64_t ticks[2];
  if (stream->clock && !stream->state.has_failed &&
      succeeds(stream,
               rlxVk.GetQueryPoolResults(stream->gpu->device, stream->clock, 0,
                                         2, sizeof ticks, ticks, sizeof *ticks,
                                         VK_QUERY_RESULT_64_BIT |
                                             VK_QUERY_RESULT_WAIT_BIT),
               "reading its clock"))
    stream->state.seconds +=
        adapter->secondsPerTick *
        (double)((ticks[1] - ticks[0]) &
                 UINT64_MAX >> (64 - adapter->timestampBits));
}

/// Gives the place of its words, or NULL.
static uint64_t *addCommand(rlx_stream *stream, Command command) {
  Command *entry = rlx_append(stream, &stream->log, bytesOfCommand(&command));
  if (!entry)
    return NULL;
  *entry = command;
  return (uint64_t *)(entry + 1);
}

static const Pipeline *pipelineOf(rlx_stream *stream,
                                  const rlx_dispatch *dispatch) {
  Pipeline key = {dispatch->code_hash};
  void *known = tfind(&key, &stream->pipelines, rlx_compare_pipelines);
  if (known)
    return *(Pipeline **)known;
  Pipeline *pipeline =
      rlx_pipeline_take(stream->gpu, dispatch, &stream->state.error);
  stream->state.has_failed = !pipeline;
  if (!pipeline || tsearch(pipeline, &stream->pipelines, rlx_compare_pipelines))
    return pipeline;
  rlx_pipeline_drop(stream->gpu, pipeline);
  succeeds(stream, VK_ERROR_OUT_OF_HOST_MEMORY, "running");
  return NULL;
}

void rlx_stream_dispatch(rlx_stream *stream, const rlx_dispatch *dispatch) {
  rlx_stream_state *state = &stream->state;
  if (!state->has_failed && dispatch->elements > mostElements)
    state->has_failed = !rlx_gpu_fail(
        &state->error,
        "a tensor has %jd elements, and the limit on a Vulkan device is %jd",
        (intmax_t)dispatch->elements, (intmax_t)mostElements);
  if (state->is_timed || stream->log.bytes > mostLogBytes)
    rlx_stream_wait(stream);
  const Pipeline *pipeline =
      state->has_failed ? NULL : pipelineOf(stream, dispatch);
  if (!pipeline)
    return;
  size_t tensors = (size_t)dispatch->tensor_count;
  size_t count = (size_t)dispatch->word_count;
  uint64_t *words = addCommand(
      stream, (Command){pipeline->handle, (uint64_t)dispatch->groups,
                        .serials = {pipeline->serial}, .readCount = tensors - 1,
                        .tensorCount = tensors, .wordCount = count});
  if (!words)
    return;
  void *const *addresses = (void *const *)(dispatch + 1);
  memcpy(words, dispatch + 1, (count + tensors) * sizeof *words);
  for (size_t i = 0; i < tensors; ++i) {
    Part part = rlx_gpu_find(stream->gpu, addresses[i], words[count + i]);
    words[i] = part.bytes ? part.buffer.address + part.offset
                          : stream->nothing.address;
    words[count + i] = part.bytes;
  }
  if (state->is_timed)
    runTimed(stream);
}

static void addCopy(rlx_stream *stream, Part to, Part from) {
  size_t bytes = to.bytes < from.bytes ? to.bytes : from.bytes;
  uint64_t *words =
      bytes
          ? addCommand(stream, (Command){.from = from.buffer.handle,
                                         .to = to.buffer.handle,
                                         {from.offset, to.offset, bytes},
                                         {from.buffer.serial, to.buffer.serial},
                                         .readCount = 1,
                                         .tensorCount = 2,
                                         .wordCount = 2})
          : NULL;
  if (!words)
    return;
  words[0] = from.buffer.address + from.offset;
  words[1] = to.buffer.address + to.offset;
  words[2] = words[3] = bytes;
}

/// Room for at most `bytes`, and for none only if the stream has failed. The
/// buffer grows until it holds all that one submission copies.
static Part stage(rlx_stream *stream, size_t bytes) {
  bytes = bytes < mostStagedBytes ? bytes : mostStagedBytes;
  size_t needed = stream->stagedBytes + bytes;
  if (needed > stream->staging.bytes) {
    rlx_stream_wait(stream);
    size_t size = needed + needed / 2;
    size = size < mostStagedBytes ? size : mostStagedBytes;
    if (!stream->state.has_failed && size > stream->staging.bytes) {
      rlx_buffer_destroy(stream->gpu, &stream->staging);
      stream->state.has_failed = !rlx_buffer_create(
          stream->gpu, size, true, &stream->staging, &stream->state.error);
    }
  }
  Part part = {stream->staging, stream->stagedBytes,
               stream->state.has_failed ? 0 : bytes};
  stream->stagedBytes += (bytes + stagingAlignment - 1) & -stagingAlignment;
  return part;
}

static Part partAt(rlx_stream *stream, const void *data, int64_t bytes) {
  return bytes > 0 && !stream->state.has_failed
             ? rlx_gpu_find(stream->gpu, data, (size_t)bytes)
             : (Part){0};
}

static void advance(Part *part, size_t bytes) {
  part->offset += bytes;
  part->bytes -= bytes;
}

void rlx_stream_read(rlx_stream *stream, void *to, const void *from,
                     int64_t bytes) {
  Part left = partAt(stream, from, bytes);
  if (left.isMirror && to != from)
    memcpy(to, from, left.bytes);
  while (left.bytes && !left.isMirror && !stream->state.has_failed) {
    Part staged = stage(stream, left.bytes);
    Read *read = rlx_append(stream, &stream->reads, sizeof *read);
    if (read)
      *read = (Read){to, staged.offset, staged.bytes};
    addCopy(stream, staged, left);
    to = (char *)to + staged.bytes;
    advance(&left, staged.bytes);
  }
}

void rlx_stream_write(rlx_stream *stream, void *to, const void *from,
                      int64_t bytes) {
  for (Part left = partAt(stream, to, bytes); left.bytes;) {
    Part staged = stage(stream, left.bytes);
    if (!staged.bytes)
      return;
    memcpy(staged.buffer.mapped + staged.offset, from, staged.bytes);
    addCopy(stream, left, staged);
    from = (const char *)from + staged.bytes;
    advance(&left, staged.bytes);
  }
}

void rlx_stream_copy(rlx_stream *stream, void *to, const void *from,
                     int64_t bytes) {
  if (to != from)
    addCopy(stream, partAt(stream, to, bytes), partAt(stream, from, bytes));
}
