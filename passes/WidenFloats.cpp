// CPUs compute f16 and bf16 in f32 anyway. With the graph in f32 too, every
// later pass and kernel is the one that an f32 model gets.

#include "dialect/Builder.h"
#include "dialect/Weights.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include "llvm/ADT/APFloat.h"

namespace rlx {

#define GEN_PASS_DEF_WIDENFLOATS
#include "passes/Passes.h.inc"

namespace {

using enum DType;

bool isNarrow(mlir::Value value) {
  return dtypeOf(value) == F16 || dtypeOf(value) == BF16;
}

/// The f32 for each pattern of 16 bits.
template <const llvm::fltSemantics &(*Semantics)()>
const std::vector<float> &everyValue() {
  static const std::vector<float> values = [] {
    std::vector<float> all(1 << 16);
    for (auto [bits, value] : llvm::enumerate(all))
      value = llvm::APFloat(Semantics(), {16, bits}).convertToFloat();
    return all;
  }();
  return values;
}

Tensor widenElements(const Tensor &narrow) {
  const std::vector<float> &values = narrow.dtype() == F16
                                         ? everyValue<llvm::APFloat::IEEEhalf>()
                                         : everyValue<llvm::APFloat::BFloat>();
  Tensor wide = Tensor::uninitialized(F32, narrow.shape());
  const auto *bits = static_cast<const uint16_t *>(narrow.data());
  for (float &element : wide.values<float>())
    element = values[*bits++];
  return wide;
}

bool onlyMoves(mlir::Operation *op) {
  auto scatter = llvm::dyn_cast<ScatterOp>(op);
  return op->hasTrait<trait::Indexing>() || (scatter && !scatter.getUpdate());
}

/// Widens the ops of a function, which must be visited in order.
class Widener {
public:
  void visit(mlir::Operation *op);
  /// Erases what was replaced. Until then, its values may be keys below.
  void finish() { llvm::for_each(replaced, eraseIfUnused); }

private:
  bool shouldWiden(mlir::Operation *op) const;
  /// The f32 form of a narrow value. What that takes is put before `user`.
  mlir::Value widen(mlir::Value value, mlir::Operation *user);
  mlir::Value copyInF32(mlir::Operation *op, mlir::Operation *before);
  void replace(mlir::Operation *op, mlir::Value replacement) {
    op->getResult(0).replaceAllUsesWith(replacement);
    replaced.push_back(op);
  }

  llvm::DenseMap<mlir::Value, mlir::Value> wideForms;
  /// The narrow values that are roundings of an f32 result, and those that hold
  /// only elements of constants.
  llvm::DenseSet<mlir::Value> computed, constant;
  std::vector<mlir::Operation *> replaced;
};

bool Widener::shouldWiden(mlir::Operation *op) const {
  auto narrow = llvm::filter_to_vector(op->getOperands(), isNarrow);
  // An op that sums narrow operands into f32 is wide enough.
  if (narrow.empty() || llvm::isa<CastOp, BitcastOp>(op) ||
      dtypeOf(op->getResult(0)) == F32)
    return false;
  if (!onlyMoves(op))
    return true;
  // Tables and caches stay as small as they are stored.
  auto isComputed = [&](mlir::Value value) { return computed.contains(value); };
  return llvm::any_of(narrow, isComputed) &&
         llvm::all_of(narrow, [&](mlir::Value value) {
           return isComputed(value) || constant.contains(value);
         });
}

mlir::Value Widener::copyInF32(mlir::Operation *op, mlir::Operation *before) {
  auto operands = llvm::map_to_vector(op->getOperands(), [&](mlir::Value each) {
    return isNarrow(each) ? widen(each, before) : each;
  });
  mlir::Operation *copy = mlir::OpBuilder(before).clone(*op);
  copy->setOperands(operands);
  mlir::Value result = copy->getResult(0);
  // A literal stands for the nearest value of the op's type.
  DType narrow = dtypeOf(operands.empty() ? result : op->getOperand(0));
  for (const char *name : {"rhs", "value"})
    if (auto literal = op->getAttrOfType<ScalarAttr>(name))
      copy->setAttr(name, ScalarAttr::get(op->getContext(),
                                          literal.getValue().to(narrow)));
  if (isNarrow(result))
    result.setType(toMlir(op->getContext(), {F32, shapeOf(result)}));
  return result;
}

mlir::Value Widener::widen(mlir::Value value, mlir::Operation *user) {
  // The cast goes above the views that drop no element, as later passes read
  // through those.
  llvm::SmallVector<mlir::Operation *> views;
  mlir::Value source = value;
  while (!wideForms.contains(source)) {
    mlir::Operation *op = source.getDefiningOp();
    if (op && (op->hasTrait<trait::Rearranging>() || llvm::isa<ExpandOp>(op))) {
      views.push_back(op);
      source = op->getOperand(0);
    } else if (Tensor tensor = constantOf(source)) {
      wideForms[source] = Builder(mlir::OpBuilder(user), source.getLoc())
                              .constant(widenElements(tensor));
    } else {
      wideForms[source] = llvm::isa_and_present<FullOp>(op)
                              ? copyInF32(op, user)
                              : Builder(user).cast(source, F32);
    }
  }
  for (mlir::Operation *view : llvm::reverse(views))
    wideForms[view->getResult(0)] = copyInF32(view, user);
  return wideForms[value];
}

void Widener::visit(mlir::Operation *op) {
  if (!llvm::isa<ShapeRuleOp>(op) || op->use_empty())
    return;
  mlir::Value result = op->getResult(0);
  if (auto cast = llvm::dyn_cast<CastOp>(op);
      cast && isNarrow(cast.getInput()) && dtypeOf(result) == F32) {
    replace(op, widen(cast.getInput(), op));
  } else if (shouldWiden(op)) {
    mlir::Value wide = copyInF32(op, op);
    mlir::Value rounded = Builder(op).cast(wide, dtypeOf(result));
    wideForms[rounded] = wide;
    computed.insert(rounded);
    replace(op, rounded);
  } else if (llvm::isa<ConstantOp, FullOp>(op) ||
             (onlyMoves(op) &&
              llvm::all_of(op->getOperands(), [&](mlir::Value operand) {
                return !isNarrow(operand) || constant.contains(operand);
              }))) {
    constant.insert(result);
  }
}

struct WidenFloats : impl::WidenFloatsBase<WidenFloats> {
  void run(mlir::func::FuncOp function) override {
    Widener widener;
    for (mlir::Operation &op : function.front())
      widener.visit(&op);
    widener.finish();
    WeightSweeper(function).sweep();
  }
};

} // namespace
} // namespace rlx
