// What the emitter does with single lanes, and across them.

#include "codegen/emitter/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace rlx {

/// An i64 with one bit for each lane.
static Val bitsOf(Val mask) {
  Emitter &e = *mask.emitter;
  Val bits = e.make<mlir::LLVM::BitcastOp>(e.builder.getIntegerType(e.width()),
                                           e.splat(mask).value);
  return e.make<mlir::arith::ExtUIOp>(e.builder.getI64Type(), bits.value);
}

Val Emitter::any(Val mask) { return 0 < bitsOf(mask); }

Val Emitter::laneOf(Val x, const Dim &lane) {
  return x.isVector()
             ? make<mlir::LLVM::ExtractElementOp>(x.value, index(lane).value)
             : x;
}

void Emitter::forEachLane(Val mask, Vals &carried,
                          llvm::function_ref<void(const Dim &)> body) {
  Vals state = carried;
  state.push_back(bitsOf(mask));
  Dim count = bind(unary<mlir::math::CtPopOp>(state.back()));
  loop(0, count, state, [&](const Dim &) {
    Val left = state.pop_back_val();
    carried = state;
    body(bind(unary<mlir::math::CountTrailingZerosOp>(left)));
    state = carried;
    state.push_back(left & (left - 1));
  });
  state.pop_back();
  carried = state;
}

Val Emitter::vectorOf(llvm::ArrayRef<Val> scalars) {
  return make<mlir::vector::FromElementsOp>(
      mlir::VectorType::get(laneCount, scalars[0].elementType()),
      llvm::map_to_vector(scalars, std::mem_fn(&Val::value)));
}

Val Emitter::pick(llvm::ArrayRef<Val> vectors, llvm::ArrayRef<int64_t> lanes) {
  Val result = splat(vectors[0]);
  llvm::SmallVector<int64_t> from(lanes.size());
  for (auto [place, lane] : llvm::zip(from, lanes))
    place = lane < laneCount ? lane : -1;
  for (size_t next = std::min<size_t>(1, vectors.size() - 1);
       next < vectors.size(); ++next) {
    for (auto [place, lane] : llvm::zip(from, lanes))
      if (next > 0 && lane / laneCount == int64_t(next))
        place = laneCount + lane % laneCount;
    result = make<mlir::vector::ShuffleOp>(result.value,
                                           splat(vectors[next]).value, from);
    for (auto [number, place] : llvm::enumerate(from))
      place = place < 0 ? place : int64_t(number);
  }
  return result;
}

void Emitter::transpose(llvm::MutableArrayRef<Val> rows) {
  // Each round swaps the blocks off the diagonal, at one size of block.
  for (int64_t size = 1; size < laneCount; size *= 2) {
    llvm::SmallVector<int64_t> upper, lower;
    for (int64_t lane : llvm::seq(laneCount)) {
      upper.push_back(lane & size ? laneCount + lane - size : lane);
      lower.push_back(upper.back() + size);
    }
    for (int64_t row : llvm::seq(laneCount))
      if (!(row & size)) {
        std::array pair{rows[row], rows[row + size]};
        rows[row] = pick(pair, upper);
        rows[row + size] = pick(pair, lower);
      }
  }
}

Val Emitter::acrossLanes(Val x, llvm::function_ref<Val(Val, Val)> fold) {
  for (int64_t distance = laneCount / 2; distance > 0; distance /= 2) {
    llvm::SmallVector<int64_t> partners;
    for (int64_t i = 0; i < laneCount; ++i)
      partners.push_back(i ^ distance);
    x = fold(x, pick(x, partners));
  }
  return make<mlir::vector::ExtractOp>(x.value, 0);
}

} // namespace rlx
