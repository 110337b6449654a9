#ifndef RLX_TARGET_GPU_H
#define RLX_TARGET_GPU_H

#include "rlx/DType.h"

#include <string>

namespace rlx {

/// All that the passes and the shaders know of a Vulkan device. The defaults
/// are what Vulkan 1.3 promises, with a common size of subgroup.
struct Gpu {
  /// The threads that run in step.
  int64_t subgroup = 32;
  /// The limits of a workgroup.
  int64_t threads = 128, sharedBytes = 16384;
  /// So many workgroups keep it busy.
  int64_t busyGroups = 128;
  /// A bit for each VkComponentTypeKHR that it computes in.
  int64_t types = 0x7fa;
  /// The sum of the floats' widths in which it can be told to keep NaN,
  /// infinity and -0.0; and whether it can be told to round to even.
  int64_t specialWidths = 0, roundsToEven = 0;
  /// Of its cooperative matrices, or 0 if products are not to use f16.
  int64_t matrixRows = 0, matrixColumns = 0, matrixDepth = 0;

  /// Such as "subgroup=32/threads=1024". Throws if it makes no sense.
  static Gpu parse(std::string_view text);
  std::string str() const;

  /// A type that Vulkan's shaders lack is held in an integer.
  bool has(DType dtype) const;

  /// Of each workgroup. It is a power of two, and has whole subgroups.
  int64_t groupThreads() const;
};

} // namespace rlx

#endif // RLX_TARGET_GPU_H
