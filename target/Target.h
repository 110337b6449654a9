#ifndef RLX_TARGET_TARGET_H
#define RLX_TARGET_TARGET_H

#include "rlx/Shape.h"
#include "target/Gpu.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace rlx {

/// A CPU and a system, by LLVM's names.
///
/// Without a triple the code is for this process, and an empty `cpu` is the
/// host. If the host cannot run the named CPU's instructions, the code has the
/// host's, and only its blocking is the other's. With a triple the code has the
/// named CPU's instructions, and an empty `cpu` is the architecture's baseline.
struct TargetName {
  std::string cpu, triple;
  /// The traits of a GPU that the CPU drives, as `Gpu::str` has them, if any.
  std::string gpu;
};

/// Where one way to lay work out overtakes another. These suit CPUs whose
/// vectors lie across channels.
struct Thresholds {
  /// With fewer channels, testing each tap of a conv against the border costs
  /// more than copying the input with its padding.
  int64_t channelsPerTap = 8;
  /// From so many channels on, a conv gains more from having them side by side
  /// than a copy of its input costs.
  int64_t channelsWorthACopy = 16;
  /// A group norm with fewer channels cannot fill the lanes with them, and one
  /// with fewer elements to a group is done sooner than two more kernels start.
  int64_t groupNormChannels = 8, groupNormElements = 256;
};

/// All that the target passes and the generators know of a processor.
struct Target {
  /// What LLVM is to emit instructions for.
  std::string triple, cpu, features;
  int64_t vectorBytes;
  int64_t vectorRegisters;
  int64_t l2Bytes;
  /// Whether one instruction adds to each 32-bit lane the products of four
  /// unsigned with four signed bytes, and of two pairs of bf16.
  bool hasByteDot = false, hasBf16Dot = false;
  /// Whether one multiplies bytes, or 16-bit integers, and adds them in pairs.
  bool hasWordDot = false;
  /// Whether one adds the products of four signed bytes on both sides.
  bool hasSignedByteDot = false;
  /// Whether the instructions are those of the CPU that the above describes.
  bool isExact = true;
  /// The bytes that a dot product takes from each operand for one lane. They
  /// must lie together, and the left ones are unsigned and the right signed.
  int64_t wordBytes = 4;
  int64_t cacheLineBytes = 64;
  Thresholds thresholds;
  /// Runs the kernels that suit it.
  std::optional<Gpu> gpu;

  /// Throws if LLVM does not know a name.
  static Target of(const TargetName &name);

  std::unique_ptr<llvm::TargetMachine> createMachine() const;

  /// Types narrower than 32 bits are computed in as many lanes as f32.
  int64_t lanes(DType dtype) const;

  /// How many rows of `vectors` accumulators a matmul keeps in registers, if it
  /// needs `spare` more for other things.
  int64_t tileRows(int64_t vectors, int64_t spare = 0) const;

  /// The width, in elements, of the panels for a [depth, columns] matrix.
  int64_t panelWidth(DType dtype, const Dim &depth, const Dim &columns) const;

  /// So many rows take as long to multiply as their weights take to be read
  /// from memory.
  int64_t rowsPerWeightRead() const;

  /// The rows and the columns of a register tile whose lanes lie along the
  /// sums.
  std::pair<int64_t, int64_t> tileOfDots(int64_t columns) const;

  /// In vector multiply-adds, for one step of one row of a product. Dots are of
  /// f32, in sums of `depth` steps of which `run` lie together in memory.
  double costInPanels(DType dtype, int64_t columns) const;
  double costInDots(int64_t columns, int64_t run, int64_t depth) const;
};

} // namespace rlx

#endif // RLX_TARGET_TARGET_H
