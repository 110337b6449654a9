#ifndef RLX_CODEGEN_GENERATORS_TILE_H
#define RLX_CODEGEN_GENERATORS_TILE_H

#include "codegen/emitter/Emitter.h"

namespace rlx {

/// One step of a matmul on a tile of row-major `sums`: adds to each the product
/// of its row's element and its column's vector. An element is asked for just
/// before its use, so that only one needs a register.
inline void addOuterProduct(Vals &sums, llvm::function_ref<Val(size_t)> left,
                            llvm::ArrayRef<Val> right) {
  for (size_t row = 0; row * right.size() < sums.size(); ++row) {
    Val element = right[0].emitter->splat(left(row));
    for (auto [column, vector] : llvm::enumerate(right)) {
      Val &sum = sums[row * right.size() + column];
      sum = multiplyAdd(element, vector, sum);
    }
  }
}

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_TILE_H
