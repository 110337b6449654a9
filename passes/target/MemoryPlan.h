// Where each tensor lives, as rlx-plan-memory records it in attributes.

#ifndef RLX_PASSES_TARGET_MEMORYPLAN_H
#define RLX_PASSES_TARGET_MEMORYPLAN_H

#include "dialect/Ops.h"

namespace rlx {

/// The alignment of each slot of the arena and of each weight, in bytes.
constexpr int64_t bufferAlignment = 64;

/// Holds the scratch memory whose size depends on data.
constexpr int64_t scratchBuffer = 0;

struct Place {
  /// A buffer grows during a run. It holds what depends on data, or comes out
  /// of a body.
  enum class Space : uint8_t { Input, Output, Slot, Weights, Buffer };
  Space space;
  /// Which input, output, slot or buffer; for weights, the offset in bytes.
  int64_t index;
  /// In elements. A part of a cat lies inside the cat's result.
  Dim offset;
  Shape strides;
  /// Where memory has to be found during the run, the first tensor to be
  /// written to it has the shape of the whole.
  std::optional<Shape> opens;

  static Place dense(Space space, int64_t index, mlir::Value value);
};

inline Dim bytesOf(const TensorType &type) {
  return product(type.shape) * static_cast<int64_t>(byteSize(type.dtype));
}

bool hasPlace(mlir::Value value);
/// Throws if memory has not been planned.
Place placeOf(mlir::Value value);
void setPlace(mlir::Value value, const Place &place);

/// For each slot of the arena, sizes in bytes of which it needs the largest.
std::vector<Shape> slotsOf(mlir::func::FuncOp function);
void setSlots(mlir::func::FuncOp function, llvm::ArrayRef<Shape> slots);

/// The buffers of a model and its bodies.
int64_t bufferCountOf(mlir::func::FuncOp model);
void setBufferCount(mlir::func::FuncOp model, int64_t count);

} // namespace rlx

#endif // RLX_PASSES_TARGET_MEMORYPLAN_H
