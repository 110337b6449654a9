#include "dialect/evaluator/Evaluator.h"

#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "dialect/evaluator/Families.h"
#include "ir/Fail.h"

#include "llvm/ADT/TypeSwitch.h"

namespace rlx {
namespace {

using evaluator::Array;
using mlir::func::FuncOp;
using Bindings = std::map<std::string, Dim>;

/// Runs `action`, and names `op`'s node in any error.
void blame(mlir::Operation *op, llvm::function_ref<void()> action) {
  try {
    action();
  } catch (const Error &error) {
    throw Error(error.kind(), placed(op->getLoc(), error.what()));
  }
}

/// Throws if `op` needs something that is false for these symbols' values.
void checkConditions(mlir::Operation *op, const Bindings &bindings) {
  Conditions conditions;
  if (auto rule = llvm::dyn_cast<ShapeRuleOp>(op))
    rule.inferTypes(conditions);
  if (auto guard = llvm::dyn_cast<GuardOp>(op))
    conditions.require({guard.getRelation(), guard.getSides()[0],
                        guard.getSides()[1], guard.getSubject().str(),
                        guard.getLhsShape(), guard.getRhsShape()});
  for (const Condition &condition : conditions.open())
    Conditions().require(condition.substitute(bindings));
}

Tensor evaluateTensorOp(mlir::Operation *op, llvm::ArrayRef<Tensor> operands) {
  if (auto constant = llvm::dyn_cast<ConstantOp>(op))
    return toTensor(constant.getValue());
  TensorType type = typeOf(op->getResult(0));
  if (llvm::isa<ReshapeOp>(op))
    return operands[0].reshaped(staticSizes(type.shape));

  Array result(Tensor(type.dtype, staticSizes(type.shape)));
  if (result.tensor().size() == 0)
    return result.tensor();
  std::vector<Array> arrays(operands.begin(), operands.end());
  llvm::TypeSwitch<mlir::Operation *>(op)
      .Case<ElementwiseOp, FullOp, ArangeOp, DimsOp, PermuteOp, ExpandOp,
            SliceOp, CatOp, PadOp, SelectOp, GatherOp, PackOp, ReduceOp,
            SoftmaxOp, LayerNormOp, RmsNormOp, MatmulOp, PackedMatmulOp,
            AttentionOp, ConvOp, DepthwiseConvOp, PoolOp, Im2colOp>(
          [&](auto typed) { evaluator::compute(typed, arrays, result); })
      .Default([&](mlir::Operation *) {
        unsupported("the evaluator cannot run {0}",
                    op->getName().getStringRef());
      });
  return result.tensor();
}

/// The operands of the block's terminator.
std::vector<Tensor> evaluateBlock(mlir::Block &block,
                                  llvm::ArrayRef<Tensor> arguments) {
  struct Live {
    Tensor tensor;
    unsigned usesLeft = 0;
  };
  llvm::DenseMap<mlir::Value, Live> live;
  auto define = [&](mlir::ValueRange values, llvm::ArrayRef<Tensor> tensors) {
    for (auto [value, tensor] : llvm::zip_equal(values, tensors))
      if (!value.use_empty())
        live[value] = {tensor, value.getNumUses()};
  };
  auto takeOperands = [&](mlir::Operation &op) {
    std::vector<Tensor> tensors;
    for (mlir::Value operand : op.getOperands()) {
      tensors.push_back(live[operand].tensor);
      if (--live[operand].usesLeft == 0)
        live.erase(operand);
    }
    return tensors;
  };

  define(block.getArguments(), arguments);
  for (mlir::Operation &op : block.without_terminator())
    blame(&op,
          [&] { define(op.getResults(), evaluate(&op, takeOperands(op))); });
  return takeOperands(block.back());
}

std::vector<Tensor> withDefaults(FuncOp function,
                                 llvm::ArrayRef<Tensor> given) {
  unsigned count = function.getNumArguments();
  if (given.size() > count)
    invalid("the model has {0} inputs, but {1} were given", count,
            given.size());
  std::vector<Tensor> inputs = given.vec();
  inputs.resize(count);
  for (unsigned i = 0; i < count; ++i) {
    if (inputs[i])
      continue;
    auto fallback =
        function.getArgAttrOfType<mlir::ElementsAttr>(i, defaultAttrName);
    if (!fallback)
      invalid("input '{0}' is missing", inputName(function, i));
    inputs[i] = toTensor(fallback);
  }
  return inputs;
}

/// The values that the inputs' shapes give to the symbols.
Bindings bindSymbols(FuncOp function, llvm::ArrayRef<Tensor> inputs) {
  Bindings bindings;
  std::map<std::string, std::string> boundBy;
  for (auto [i, input] : llvm::enumerate(inputs)) {
    Shape shape = shapeOf(function.getArgument(i));
    if (shape.size() != input.shape().size())
      invalid("input '{0}' must be {1}, but is {2}", inputName(function, i),
              typeOf(function.getArgument(i)).str(), input.type().str());
    for (auto [dim, size] : llvm::zip_equal(shape, input.shape())) {
      std::optional<std::string> symbol = dim.symbolName();
      if (!symbol)
        continue;
      boundBy.try_emplace(*symbol, inputName(function, i));
      Dim bound = bindings.try_emplace(*symbol, size).first->second;
      if (bound != size)
        invalid("'{0}' is {1} in input '{2}', but {3} in input '{4}'", *symbol,
                bound.str(), boundBy[*symbol], size, inputName(function, i));
    }
  }
  for (auto [i, input] : llvm::enumerate(inputs)) {
    TensorType declared = typeOf(function.getArgument(i)), expected = declared;
    for (Dim &dim : expected.shape)
      dim = dim.substitute(bindings);
    if (expected != input.type())
      invalid("input '{0}' must be {1}, but is {2}", inputName(function, i),
              declared.str(), input.type().str());
  }
  return bindings;
}

/// A plain recursion, as nothing may throw through MLIR's walkers.
void checkConditions(mlir::Region &region, const Bindings &bindings) {
  for (mlir::Operation &op : region.getOps()) {
    blame(&op, [&] { checkConditions(&op, bindings); });
    for (mlir::Region &nested : op.getRegions())
      checkConditions(nested, bindings);
  }
}

} // namespace

std::vector<Tensor> evaluate(mlir::Operation *op,
                             llvm::ArrayRef<Tensor> operands) {
  if (auto kernel = llvm::dyn_cast<KernelOp>(op))
    return evaluateBlock(kernel.getRegion().front(), operands);
  if (llvm::isa<GuardOp>(op)) {
    checkConditions(op, {});
    return {};
  }
  return {evaluateTensorOp(op, operands)};
}

std::vector<Tensor> evaluate(mlir::ModuleOp module,
                             llvm::ArrayRef<Tensor> inputs) {
  FuncOp function = modelFunction(module);
  std::vector<Tensor> arguments = withDefaults(function, inputs);
  Bindings bindings = bindSymbols(function, arguments);
  // Before the substitution, which would only find a negative size.
  checkConditions(function.getBody(), bindings);

  mlir::OwningOpRef<FuncOp> pinned = function.clone();
  replaceDims(*pinned,
              [&](const Dim &dim) { return dim.substitute(bindings); });
  checkConditions(pinned->getBody(), {});
  return evaluateBlock(pinned->front(), arguments);
}

} // namespace rlx
