// The emitter's loops and branches.

#include "codegen/emitter/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace rlx {
namespace {

llvm::SmallVector<mlir::Value> unwrap(const Vals &values) {
  return llvm::to_vector(llvm::map_range(values, std::mem_fn(&Val::value)));
}

} // namespace

Emitter::Emitter(mlir::Block *entry, mlir::Location location)
    : builder(mlir::OpBuilder::atBlockEnd(entry)), location(location),
      laneCount(1), indexType(builder.getI32Type()) {
  scopes.emplace_back().block = entry;
}

Emitter::Emitter(mlir::Block *entry, mlir::Location location, int64_t width)
    : Emitter(entry, location) {
  laneCount = width;
  indexType = builder.getI64Type();
  auto numbers = llvm::to_vector(llvm::seq(width));
  bind(make<mlir::arith::ConstantOp>(builder.getI64VectorAttr(numbers)),
       lane().str());
}

void Emitter::inScope(mlir::Block *block, llvm::function_ref<void()> body) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  block->clear();
  builder.setInsertionPointToEnd(block);
  scopes.emplace_back().block = block;
  body();
  scopes.pop_back();
}

void Emitter::loop(const Dim &begin, const Dim &end, Vals &carried,
                   llvm::function_ref<void(const Dim &)> body) {
  if ((begin - end).isNonNegative())
    return;
  if (end - begin == 1)
    return body(begin);
  if (isShader())
    return loopTestingLast(begin, end, carried, body);
  auto loop = mlir::scf::ForOp::create(builder, location, index(begin).value,
                                       index(end).value, index(1).value,
                                       unwrap(carried));
  inScope(loop.getBody(), [&] {
    for (auto [value, argument] : llvm::zip(carried, loop.getRegionIterArgs()))
      value = wrap(argument);
    body(bind(wrap(loop.getInductionVar())));
    mlir::scf::YieldOp::create(builder, location, unwrap(carried));
  });
  for (auto [value, result] : llvm::zip(carried, loop.getResults()))
    value = wrap(result);
}

void Emitter::loop(const Dim &begin, const Dim &end,
                   llvm::function_ref<void(const Dim &)> body) {
  Vals none;
  loop(begin, end, none, body);
}

/// MLIR 22 leaves the results of an scf.for unset in SPIR-V if it makes no
/// trip, and lavapipe runs some loads of its body once more after the last.
void Emitter::loopTestingLast(const Dim &begin, const Dim &end, Vals &carried,
                              llvm::function_ref<void(const Dim &)> body) {
  auto run = [&] {
    Vals state = carried;
    state.push_back(index(begin));
    repeat(state, [&] {
      Val counter = state.pop_back_val();
      carried = state;
      body(bind(counter));
      state = carried;
      state.push_back(counter + 1);
      return state.back() < index(end);
    });
    state.pop_back();
    carried = state;
  };
  if ((end - begin - 1).isNonNegative())
    run();
  else
    when(index(begin) < index(end), carried, run);
}

void Emitter::repeat(Vals &carried, llvm::function_ref<Val()> body) {
  llvm::SmallVector<mlir::Value> first = unwrap(carried);
  auto loop = mlir::scf::WhileOp::create(builder, location,
                                         mlir::ValueRange(first).getTypes(),
                                         first, nullptr, nullptr);
  inScope(loop.getBeforeBody(), [&] {
    for (auto [value, argument] : llvm::zip(carried, loop.getBeforeArguments()))
      value = wrap(argument);
    mlir::Value goesOn = body().value;
    mlir::scf::ConditionOp::create(builder, location, goesOn, unwrap(carried));
  });
  inScope(loop.getAfterBody(), [&] {
    mlir::scf::YieldOp::create(builder, location, loop.getAfterArguments());
  });
  for (auto [value, result] : llvm::zip(carried, loop.getResults()))
    value = wrap(result);
}

void Emitter::branch(Bounds bounds, llvm::function_ref<void()> inside,
                     llvm::function_ref<void()> outside) {
  if (!prune(bounds))
    return outside ? outside() : void();
  if (bounds.empty())
    return inside();
  auto branch = mlir::scf::IfOp::create(builder, location, test(bounds).value,
                                        static_cast<bool>(outside));
  for (auto [region, side] :
       llvm::zip(branch->getRegions(), std::array{inside, outside}))
    if (side)
      inScope(&region.front(), [&, emit = side] {
        emit();
        mlir::scf::YieldOp::create(builder, location);
      });
}

void Emitter::when(Val condition, Vals &carried,
                   llvm::function_ref<void()> body) {
  llvm::SmallVector<mlir::Value> before = unwrap(carried);
  auto branch = mlir::scf::IfOp::create(
      builder, location, mlir::ValueRange(before).getTypes(), condition.value,
      /*withElseRegion=*/true);
  inScope(branch.thenBlock(), [&] {
    body();
    mlir::scf::YieldOp::create(builder, location, unwrap(carried));
  });
  inScope(branch.elseBlock(),
          [&] { mlir::scf::YieldOp::create(builder, location, before); });
  for (auto [value, result] : llvm::zip(carried, branch.getResults()))
    value = wrap(result);
}

void Emitter::interleave(size_t count, llvm::function_ref<void(size_t)> piece) {
  // More would spill their values from the registers.
  constexpr size_t mostAtOnce = 6;
  size_t piecesAtOnce = llvm::divideCeil(
      count, llvm::divideCeil(std::max<size_t>(count, 1), mostAtOnce));
  mlir::Block *block = builder.getBlock();
  for (size_t first = 0; first < count; first += piecesAtOnce) {
    std::multimap<size_t, mlir::Operation *> order;
    llvm::DenseMap<mlir::Operation *, size_t> turns;
    bool straight = true;
    for (size_t i = first; i < std::min(first + piecesAtOnce, count); ++i) {
      mlir::Operation *before = block->empty() ? nullptr : &block->back();
      piece(i);
      size_t turn = 0;
      for (mlir::Operation &op : llvm::make_range(
               before ? std::next(before->getIterator()) : block->begin(),
               block->end())) {
        // Pieces may share an index, which the first to need it computed.
        for (mlir::Value operand : op.getOperands())
          turn = std::max(turn, turns.lookup(operand.getDefiningOp()));
        order.emplace(turn, &op);
        turns[&op] = turn++;
        straight &= op.getNumRegions() == 0;
      }
    }
    if (straight)
      for (auto [turn, op] : order)
        op->moveBefore(block, block->end());
  }
}

void Emitter::sweep(const Dim &count, Vals &carried,
                    llvm::function_ref<void(const Lanes &)> body) {
  Dim whole = count / laneCount;
  loop(0, whole, carried,
       [&](const Dim &i) { body({i * laneCount, laneCount}); });
  loop(whole, ceilDiv(count, laneCount), carried,
       [&](const Dim &) { body({whole * laneCount, count % laneCount}); });
}

void Emitter::sweep(const Dim &count,
                    llvm::function_ref<void(const Lanes &)> body) {
  Vals none;
  sweep(count, none, body);
}

void Emitter::block(const Dim &number, int64_t size, const Dim &count,
                    llvm::function_ref<void(llvm::ArrayRef<Lanes>)> body) {
  auto cover = [&](const Dim &which, const Dim &used) {
    llvm::SmallVector<Lanes> vectors;
    for (int64_t at = 0; at < (used.isConstant() ? used.value() : size);
         at += laneCount)
      vectors.push_back({which * size + at, used.isConstant()
                                                ? min(used - at, laneCount)
                                                : used - at});
    body(vectors);
  };
  Dim whole = count / size, rest = count % size;
  if (rest == 0)
    return cover(number, size);
  branch(
      {{number, whole}}, [&] { cover(number, size); },
      [&] { cover(whole, rest); });
}

Val Emitter::masked(const Lanes &lanes, Val x, Val otherwise) {
  if (lanes.count == laneCount)
    return splat(x);
  return choose(index(lane()) < index(lanes.count), x, otherwise);
}

} // namespace rlx
