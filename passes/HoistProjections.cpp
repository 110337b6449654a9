// A recurrent layer that is written as a loop multiplies one step of its input
// on each trip, and so reads the weights once for each step. One product ahead
// of the loop reads them once.

#include "builder/Before.h"
#include "builder/compose/Sizes.h"
#include "dialect/Bodies.h"
#include "ir/Fail.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/StridedConstant.h"

#include "mlir/IR/IRMapping.h"

namespace rlx {

#define GEN_PASS_DEF_HOISTPROJECTIONS
#include "passes/Passes.h.inc"

namespace {

/// Whether `index` takes one step on each trip. Any other might pick a few rows
/// of a large table.
bool countsTrips(mlir::Value index, LoopOp loop) {
  while (mlir::isa_and_present<CastOp, ReshapeOp>(index.getDefiningOp()))
    index = index.getDefiningOp()->getOperand(0);
  auto argument = mlir::dyn_cast<mlir::BlockArgument>(index);
  if (!argument || argument.getArgNumber() > loop.getCarried())
    return false;
  unsigned number = argument.getArgNumber();
  if (number == 0)
    return true;
  auto next = argument.getOwner()
                  ->getTerminator()
                  ->getOperand(number)
                  .getDefiningOp<ElementwiseOp>();
  std::optional<Scalar> step = next ? next.getLiteral() : std::nullopt;
  return step && std::abs(step->as<double>()) == 1 &&
         next->getOperand(0) == argument &&
         llvm::is_contained({Function::Add, Function::Sub}, next.getFunction());
}

/// A row that is out of range is zeros, and its product must be too.
bool isFiniteMatrix(mlir::Value weights) {
  auto constant = StridedConstant::of(weights);
  return constant && rankOf(weights) == 2 &&
         constant->values.dtype() == DType::F32 &&
         llvm::all_of(constant->values.values<float>(),
                      [](float weight) { return std::isfinite(weight); });
}

void hoist(MatmulOp matmul, LoopOp loop, mlir::func::FuncOp body) {
  mlir::Value row = matmul.getLhs();
  while (auto reshape = row.getDefiningOp<ReshapeOp>())
    row = reshape.getInput();
  auto step = row.getDefiningOp<SelectOp>();
  auto table = step ? mlir::dyn_cast<mlir::BlockArgument>(step.getInput())
                    : mlir::BlockArgument();
  if (!table || table.getArgNumber() <= loop.getCarried() ||
      step.getAxis() == rankOf(table) - 1 ||
      shapeOf(table).back() != shapeOf(matmul.getLhs()).back() ||
      product(shapeOf(step.getIndices())) != 1 ||
      !countsTrips(step.getIndices(), loop) || !isFiniteMatrix(matmul.getRhs()))
    return;

  mlir::IRMapping copies;
  Before outside(loop);
  Value weights = outside(copyBefore(loop, matmul.getRhs(), copies));
  mlir::Value all = unwrap(rlx::matmul(
      outside(loop.getInputs()[table.getArgNumber() - 1]), weights));
  all.getDefiningOp()->setLoc(matmul.getLoc());
  loop.getInputsMutable().append(all);
  unsigned number = body.getNumArguments();
  if (failed(body.insertArgument(number, all.getType(), {}, matmul.getLoc())))
    internalError("a loop's body takes no further argument");

  Before inside(matmul);
  Value picked = inside.make<SelectOp>(body.getArgument(number),
                                       step.getIndices(), step.getAxis());
  replaceAndErase(matmul, unwrap(reshape(picked, shapeOf(matmul))));
}

struct HoistProjections : impl::HoistProjectionsBase<HoistProjections> {
  void run(mlir::func::FuncOp function) override {
    // The model's turn serves all bodies, with one index of them.
    if (function.isPrivate())
      return;
    BodyIndex index;
    for (mlir::func::FuncOp each : functionsOf(function, index))
      for (LoopOp loop : each.getOps<LoopOp>()) {
        mlir::func::FuncOp body = bodiesOf(loop, index)[0];
        for (MatmulOp matmul : llvm::to_vector(body.getOps<MatmulOp>()))
          hoist(matmul, loop, body);
      }
  }
};

} // namespace
} // namespace rlx
