// Where each tensor lives, as rlx-plan-memory records it in attributes.

#ifndef RLX_PASSES_TARGET_MEMORYPLAN_H
#define RLX_PASSES_TARGET_MEMORYPLAN_H

#include "dialect/Ops.h"

namespace rlx {

/// The alignment of each slot of the arena and of each weight, in bytes.
constexpr int64_t bufferAlignment = 64;

/// Holds the scratch memory whose size depends on data.
constexpr int64_t scratchBuffer = 0;

/// A PlaceAttr, with what that leaves out filled in.
struct Place {
  Space space;
  int64_t index;
  Dim offset;
  Shape strides;
  std::optional<Shape> opens;

  static Place dense(Space space, int64_t index, mlir::Value value);
};

inline Dim bytesOf(const TensorType &type) {
  return product(type.shape) * static_cast<int64_t>(byteSize(type.dtype));
}

bool hasPlace(mlir::Value value);
/// Throws if memory has not been planned.
Place placeOf(mlir::Value value);
/// Takes one for each result.
void setPlaces(mlir::Operation *op, llvm::ArrayRef<Place> places);
/// Replaces the dictionaries that plans of rlx 0.1 have for places.
void upgradePlaces(mlir::Operation *op);

/// For each slot of the arena, sizes in bytes of which it needs the largest.
std::vector<Shape> slotsOf(mlir::func::FuncOp function);
void setSlots(mlir::func::FuncOp function, llvm::ArrayRef<Shape> slots);

/// The buffers of a model and its bodies.
int64_t bufferCountOf(mlir::func::FuncOp model);
void setBufferCount(mlir::func::FuncOp model, int64_t count);

} // namespace rlx

#endif // RLX_PASSES_TARGET_MEMORYPLAN_H
