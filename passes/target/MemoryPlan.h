// Where each tensor lives, as rlx-plan-memory records it in attributes.

#ifndef RLX_PASSES_TARGET_MEMORYPLAN_H
#define RLX_PASSES_TARGET_MEMORYPLAN_H

#include "dialect/Ops.h"

namespace rlx {

/// The alignment of each slot of the arena and of each weight, in bytes.
constexpr int64_t bufferAlignment = 64;

struct Place {
  enum class Space : uint8_t { Input, Output, Slot, Weights };
  Space space;
  /// Which input, output or slot; for weights, the offset in bytes.
  int64_t index;
  /// In elements. A part of a cat lies inside the cat's result.
  Dim offset;
  Shape strides;

  static Place dense(Space space, int64_t index, mlir::Value value);
};

bool hasPlace(mlir::Value value);
/// Throws if memory has not been planned.
Place placeOf(mlir::Value value);
void setPlace(mlir::Value value, const Place &place);

/// For each slot of the arena, sizes in bytes of which it needs the largest.
std::vector<Shape> slotsOf(mlir::func::FuncOp function);
void setSlots(mlir::func::FuncOp function, llvm::ArrayRef<Shape> slots);

} // namespace rlx

#endif // RLX_PASSES_TARGET_MEMORYPLAN_H
