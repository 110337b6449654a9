// From a stream's log to a command buffer. A barrier stands only ahead of a
// command that shares memory with one since the last barrier, if either writes
// it.

#include "internal.h"

#include <stdlib.h>
#include <string.h>

/// Bounds the search. So many tensors are in work that fills any device.
enum { mostOpenRanges = 512 };
enum { pushedAtOnce = RLX_PUSHED_WORDS - 1 };

typedef struct Range {
  uint64_t start, end;
  bool isWritten;
} Range;

typedef struct Recorder {
  VkCommandBuffer commands;
  VkPipelineLayout layout;
  Buffer words;
  size_t wordCount;
  Range open[mostOpenRanges];
  size_t openCount;
  /// Whether some did not fit.
  bool isOverfull;
} Recorder;

static const VkPipelineStageFlags workStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
static const VkAccessFlags writes =
    VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
static const VkAccessFlags reads =
    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

static void barrier(Recorder *r, VkPipelineStageFlags stages,
                    VkAccessFlags accesses) {
  VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, writes,
                            accesses};
  rlxVk.CmdPipelineBarrier(r->commands, workStages, stages, 0, 1, &memory, 0,
                           NULL, 0, NULL);
  r->openCount = 0;
  r->isOverfull = false;
}

static const uint64_t *wordsOf(const Command *command) {
  return (const uint64_t *)(command + 1);
}

static Range rangeOf(const Command *command, size_t tensor) {
  uint64_t start = wordsOf(command)[tensor];
  return (Range){start, start + wordsOf(command)[command->wordCount + tensor],
                 tensor >= command->readCount};
}

static void order(Recorder *r, const Command *command) {
  bool depends = r->isOverfull;
  for (size_t i = 0; i < command->tensorCount; ++i) {
    Range own = rangeOf(command, i);
    for (const Range *other = r->open; other < r->open + r->openCount; ++other)
      depends |= (own.isWritten || other->isWritten) &&
                 own.start < other->end && other->start < own.end;
  }
  if (depends)
    barrier(r, workStages, reads | writes);
  for (size_t i = 0; i < command->tensorCount; ++i)
    if (r->openCount < mostOpenRanges)
      r->open[r->openCount++] = rangeOf(command, i);
    else
      r->isOverfull = true;
}

static size_t unpushedCount(const Command *command) {
  return command->wordCount > pushedAtOnce ? command->wordCount - pushedAtOnce
                                           : 0;
}

static void dispatch(Recorder *r, const Command *command) {
  uint64_t pushed[RLX_PUSHED_WORDS] = {0};
  size_t left = unpushedCount(command), size = sizeof *pushed;
  memcpy(pushed, wordsOf(command), (command->wordCount - left) * size);
  if (left) {
    pushed[pushedAtOnce] = r->words.address + r->wordCount * size;
    memcpy(r->words.mapped + r->wordCount * size,
           wordsOf(command) + pushedAtOnce, left * size);
    r->wordCount += left;
  }
  rlxVk.CmdBindPipeline(r->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                        command->pipeline);
  rlxVk.CmdPushConstants(r->commands, r->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         sizeof pushed, pushed);
  uint64_t rows = (command->groups - 1) / RLX_GROUPS_IN_ROW + 1;
  rlxVk.CmdDispatch(r->commands,
                    rows > 1 ? RLX_GROUPS_IN_ROW : (uint32_t)command->groups,
                    (uint32_t)rows, 1);
}

void rlx_recording_clear(rlx_gpu *gpu, Recording *recording) {
  free(recording->log);
  rlx_buffer_destroy(gpu, &recording->words);
  *recording = (Recording){.commands = recording->commands};
}

bool rlx_record(rlx_gpu *gpu, Recording *recording, const char *log,
                size_t logBytes, VkQueryPool clock, rlx_error *error) {
  rlx_recording_clear(gpu, recording);
  const char *end = log + logBytes;
  size_t wordCount = 0;
  for (const char *at = log; at < end; at += bytesOfCommand((Command *)at))
    wordCount += unpushedCount((const Command *)at);
  if (wordCount && !rlx_buffer_create(gpu, wordCount * sizeof(uint64_t), true,
                                      &recording->words, error))
    return false;
  VkCommandBufferBeginInfo begin = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  Recorder r = {recording->commands, gpu->layout, recording->words};
  if (!rlx_gpu_check(gpu, rlxVk.BeginCommandBuffer(r.commands, &begin),
                     "recording", error))
    return false;

  // For what earlier submissions wrote.
  barrier(&r, workStages, reads | writes);
  VkPipelineStageFlagBits whenDone = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
  if (clock) {
    rlxVk.CmdResetQueryPool(r.commands, clock, 0, 2);
    rlxVk.CmdWriteTimestamp(r.commands, whenDone, clock, 0);
  }
  for (const char *at = log; at < end; at += bytesOfCommand((Command *)at)) {
    const Command *command = (const Command *)at;
    order(&r, command);
    if (command->pipeline)
      dispatch(&r, command);
    else
      rlxVk.CmdCopyBuffer(r.commands, command->from, command->to, 1,
                          &command->region);
  }
  if (clock)
    rlxVk.CmdWriteTimestamp(r.commands, whenDone, clock, 1);
  barrier(&r, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  if (!rlx_gpu_check(gpu, rlxVk.EndCommandBuffer(r.commands), "recording",
                     error))
    return false;

  recording->log = malloc(logBytes + 1);
  if (!recording->log)
    return rlx_gpu_fail(error, "out of memory");
  memcpy(recording->log, log, logBytes);
  recording->logBytes = logBytes;
  recording->clock = clock;
  return true;
}
