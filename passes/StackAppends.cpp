// TorchScript exports `result = cat(result, part)` in a loop as it is written,
// which takes time in the square of the trips.

#include "builder/Before.h"
#include "builder/Constants.h"
#include "builder/compose/Sizes.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "passes/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_STACKAPPENDS
#include "passes/Passes.h.inc"

namespace {

using mlir::func::FuncOp;

/// Whether anything in `loop` knows `size`, but for the carried tensor `whole`
/// and the cat that extends it.
bool isKnownElsewhere(const Dim &size, mlir::BlockArgument whole, CatOp cat,
                      LoopOp loop, BodyIndex &index) {
  bool isKnown = false;
  auto note = [&](const Dim &dim) {
    isKnown |= dim.symbols().contains(*size.symbolName());
    return dim;
  };
  for (mlir::Value argument : whole.getOwner()->getArguments())
    if (argument != whole)
      llvm::for_each(shapeOf(argument), note);
  for (mlir::Operation &op : *whole.getOwner()) {
    if (&op != cat)
      replaceDims(&op, note);
    for (FuncOp body : bodiesOf(&op, index))
      for (FuncOp inner : functionsOf(body, index))
        replaceDims(inner, note);
  }
  replaceDims(loop, note);
  return isKnown;
}

/// The cat that appends a fixed count of rows to carried value `number`, if
/// that is all that the body does with it.
CatOp appendingCat(LoopOp loop, unsigned number, const DataSymbols &data,
                   BodyIndex &index) {
  mlir::Block &body = bodiesOf(loop, index)[0].front();
  mlir::BlockArgument whole = body.getArgument(number + 1);
  auto cat =
      body.getTerminator()->getOperand(number + 1).getDefiningOp<CatOp>();
  if (!cat || cat.getAxis() != 0 || cat.getParts()[0] != whole ||
      !whole.hasOneUse() || !cat->hasOneUse())
    return nullptr;
  Shape during = shapeOf(whole), after = shapeOf(loop.getResult(number));
  auto rest = [](const Shape &shape) { return llvm::ArrayRef(shape).slice(1); };
  bool isRegular =
      data.isBoundBy(loop, during[0]) && data.isBoundBy(loop, after[0]) &&
      (shapeOf(cat)[0] - during[0]).isConstant() &&
      rest(shapeOf(loop.getInputs()[number])) == rest(during) &&
      rest(shapeOf(cat)) == rest(during) && rest(after) == rest(during);
  bool sharesSize = llvm::any_of(loop.getResults(), [&](mlir::OpResult other) {
    return other.getResultNumber() != number &&
           llvm::is_contained(shapeOf(other), after[0]);
  });
  return isRegular && !sharesSize &&
                 !isKnownElsewhere(during[0], whole, cat, loop, index)
             ? cat
             : nullptr;
}

/// Returns the loop that replaces `loop`. The symbol that was the carried
/// tensor's height then counts its trips.
LoopOp stack(LoopOp loop, unsigned number, CatOp cat, FuncOp body) {
  mlir::BlockArgument whole = body.getArgument(number + 1);
  TensorType type = typeOf(whole);
  Dim trips = std::exchange(type.shape[0], 0);
  // A cat with no rows in their place still checks the other sizes.
  cat.setOperand(0, Builder(cat).full(type, 0));
  type.shape[0] = shapeOf(cat)[0] - trips;
  cat.getResult().setType(toMlir(cat.getContext(), type));
  mlir::Operation *end = body.front().getTerminator();
  end->eraseOperand(number + 1);
  end->insertOperands(end->getNumOperands(), cat.getResult());
  body.front().eraseArgument(number + 1);
  body.setType(mlir::FunctionType::get(body.getContext(),
                                       body.front().getArgumentTypes(),
                                       end->getOperandTypes()));

  Before b(loop);
  auto inputs = llvm::to_vector(loop.getInputs());
  Value initial = b(inputs[number]);
  inputs.erase(inputs.begin() + number);
  auto types = llvm::to_vector(loop.getResultTypes());
  types.erase(types.begin() + number);
  types.push_back(
      toMlir(loop.getContext(), {type.dtype, join({{trips}, type.shape})}));
  mlir::OpBuilder builder(loop);
  auto stacking = LoopOp::create(builder, loop.getLoc(), types, loop.getTrips(),
                                 loop.getCondition(), inputs, loop.getBody(),
                                 loop.getCarried() - 1);

  type.shape[0] = type.shape[0] * trips;
  Value all = rlx::cat(
      {initial, reshape(b(stacking.getResults().back()), type.shape)}, 0);
  Shape after = shapeOf(loop.getResult(number));
  BindSizesOp::create(builder, loop.getLoc(), unwrap(b.dims({all.dim(0)})),
                      Shape{after[0]});
  llvm::SmallVector<mlir::Value> results = stacking.getResults().drop_back();
  results.insert(results.begin() + number, unwrap(reshape(all, after)));
  loop.replaceAllUsesWith(results);
  loop.erase();
  return stacking;
}

struct StackAppends : impl::StackAppendsBase<StackAppends> {
  void run(FuncOp function) override {
    // The model's turn serves all bodies, with one index of them.
    if (function.isPrivate())
      return;
    BodyIndex index;
    std::optional<DataSymbols> data;
    for (FuncOp each : functionsOf(function, index))
      for (LoopOp loop : llvm::to_vector(each.getOps<LoopOp>())) {
        if (!data)
          data.emplace(function, &index);
        std::vector<std::pair<unsigned, CatOp>> found;
        for (unsigned number :
             llvm::reverse(llvm::seq<unsigned>(loop.getCarried())))
          if (CatOp cat = appendingCat(loop, number, *data, index))
            found.emplace_back(number, cat);
        for (auto [number, cat] : found)
          loop = stack(loop, number, cat, bodiesOf(loop, index)[0]);
      }
  }
};

} // namespace
} // namespace rlx
