#ifndef RLX_CODEGEN_TARGET_H
#define RLX_CODEGEN_TARGET_H

#include "rlx/Shape.h"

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
};

/// All that the generators know of a CPU.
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
  /// Whether the instructions are those of the CPU that the above describes.
  bool isExact = true;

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
};

} // namespace rlx

#endif // RLX_CODEGEN_TARGET_H
