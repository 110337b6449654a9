// Loads and stores. An address is a Dim in elements; how it depends on the lane
// decides between a scalar, a vector and a gathered access.

#ifndef RLX_CODEGEN_EMITTER_MEMORY_H
#define RLX_CODEGEN_EMITTER_MEMORY_H

#include "codegen/emitter/Emitter.h"

namespace rlx {

/// Elements of one type in memory.
struct Buffer {
  Val base;
  DType dtype;

  /// Gives a scalar if all lanes would read the same. Reads nothing, and gives
  /// zero, outside `bounds` and in the lanes from `count` on.
  Val load(const Dim &address, const Dim &count, Bounds bounds = {}) const;
  /// A whole vector, or one element, as the address says.
  Val load(const Dim &address) const;

  /// The four bytes from an element on as one i32, or zero outside `bounds`.
  Val loadWord(const Dim &address, Bounds bounds = {}) const;

  void store(Val value, const Dim &address, const Dim &count) const;
  void store(Val value, const Dim &address) const;

  /// The buffer from `address` on.
  Buffer at(const Dim &address) const { return orZeros(address, {}, 0); }
  /// The same if `bounds` hold, and otherwise `size` zeros.
  Buffer orZeros(const Dim &address, const Bounds &bounds, int64_t size) const;

  /// Asks for the cache line at `address`, which need not be valid.
  void prefetch(const Dim &address) const;
};

/// Entry `number` of an array of pointers.
Val loadPointer(Val array, int64_t number);
void storePointer(Val pointer, Val array, int64_t number);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_MEMORY_H
