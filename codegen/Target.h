#ifndef RLX_CODEGEN_TARGET_H
#define RLX_CODEGEN_TARGET_H

#include "rlx/Shape.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace rlx {

/// All that the generators know of a CPU.
struct Target {
  /// What LLVM is to emit instructions for. If this machine cannot run the
  /// named CPU's, these are the host's, and only the blocking is the other's.
  std::string cpu, features;
  int64_t vectorBytes;
  int64_t vectorRegisters;
  int64_t l2Bytes;

  /// An empty name means the host. Throws if LLVM does not know the name.
  static Target forCpu(const std::string &name);

  std::unique_ptr<llvm::TargetMachine> createMachine() const;

  /// Types narrower than 32 bits are computed in as many lanes as f32.
  int64_t lanes(DType dtype) const;

  /// How many rows of `vectors` accumulators a matmul keeps in registers.
  int64_t tileRows(int64_t vectors) const;

  /// The width, in elements, of the panels for a [depth, columns] matrix.
  int64_t panelWidth(DType dtype, const Dim &depth, const Dim &columns) const;
};

} // namespace rlx

#endif // RLX_CODEGEN_TARGET_H
