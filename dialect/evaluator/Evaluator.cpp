#include "dialect/evaluator/Evaluator.h"

#include "dialect/Bodies.h"
#include "dialect/Kernels.h"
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
  rlx::blame(op->getLoc(), action);
}

/// Throws if `op` needs something that is false for these symbols' values.
void checkConditions(mlir::Operation *op, const Bindings &bindings) {
  Conditions conditions;
  if (auto rule = llvm::dyn_cast<ShapeRuleOp>(op))
    rule.inferTypes(conditions);
  if (llvm::isa<GuardOp>(op))
    conditions.require(conditionOf(op));
  for (const Condition &condition : conditions.open())
    Conditions().require(condition.substitute(bindings));
  // This refuses a result that is too large.
  for (mlir::Value result : op->getResults()) {
    TensorType type = typeOf(result);
    for (Dim &size : type.shape)
      size = size.substitute(bindings);
    toMlir(op->getContext(), type);
  }
}

[[noreturn]] void cannotRun(mlir::Operation *op) {
  unsupported("the evaluator cannot run {0}", op->getName().getStringRef());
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
  auto compute = [&](auto typed) { evaluator::compute(typed, arrays, result); };
  llvm::TypeSwitch<mlir::Operation *>(op)
      .Case([&](AnchorOp anchor) { visitAnchor(anchor, compute); })
      .Case<ElementwiseOp, QuantizeOp, DequantizeOp, FullOp, ArangeOp, DimsOp,
            PermuteOp, ExpandOp, SliceOp, CatOp, PadOp, SelectOp, GatherOp,
            PackOp, Im2colOp>(compute)
      .Default(cannotRun);
  return result.tensor();
}

using Tensors = std::vector<Tensor>;
using Step =
    llvm::function_ref<Tensors(mlir::Operation *, llvm::ArrayRef<Tensor>)>;

/// The operands of the block's terminator.
Tensors evaluateBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments,
                      Step step) {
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
    define(op.getResults(), step(&op, takeOperands(op)));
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
void checkWithRegions(mlir::Operation &op, const Bindings &bindings) {
  blame(&op, [&] { checkConditions(&op, bindings); });
  for (mlir::Region &region : op.getRegions())
    for (mlir::Operation &nested : region.getOps())
      checkWithRegions(nested, bindings);
}

/// No Error, so that it passes the ops that would reword one.
struct Unwinding {
  LostBet lost;
};

void checkBet(mlir::Operation &op, const Bindings &bindings) {
  if (auto guard = llvm::dyn_cast<GuardOp>(op); guard && guard.getBet())
    if (Condition bet = conditionOf(guard).substitute(bindings);
        bet.holds() == false)
      throw Unwinding{
          {placed(op.getLoc(), bet.message()), bet.bet, bet.lhs.value()}};
}

/// Gives the sizes of `tensors` to the symbols in `types` that have none yet.
void bindNew(mlir::TypeRange types, llvm::ArrayRef<Tensor> tensors,
             Bindings &bindings) {
  for (auto [type, tensor] : llvm::zip(types, tensors))
    for (auto [dim, size] : llvm::zip(typeOf(type).shape, tensor.shape()))
      if (std::optional<std::string> symbol = dim.symbolName())
        bindings.try_emplace(*symbol, size);
}

/// With no parts, the sizes that only a trip could tell are zero.
Tensor stack(const Tensors &parts, const TensorType &type) {
  std::vector<int64_t> shape{std::ssize(parts)};
  for (auto [axis, size] : llvm::enumerate(llvm::drop_begin(type.shape)))
    shape.push_back(!parts.empty()      ? parts[0].shape()[axis]
                    : size.isConstant() ? size.value()
                                        : 0);
  Tensor whole(type.dtype, shape);
  auto *next = static_cast<char *>(whole.data());
  for (const Tensor &part : parts)
    next = std::copy_n(static_cast<char *>(part.data()), part.byteSize(), next);
  return whole;
}

/// One call of a function. It runs a copy, in which the symbols of each op are
/// replaced by their values when its turn comes: earlier, they may have none,
/// or make no sense since a bet is lost.
class Call {
public:
  Call(FuncOp function, Bindings bindings)
      : module(function->getParentOfType<mlir::ModuleOp>()),
        copy(function.clone()), original(function.front().begin()),
        bindings(std::move(bindings)) {}

  Tensors run(llvm::ArrayRef<Tensor> arguments) {
    bindNew(copy->getArgumentTypes(), arguments, bindings);
    setTypes(copy->getArguments(), arguments);
    return evaluateBlock(copy->front(), arguments,
                         std::bind_front(&Call::step, this));
  }

private:
  static void setTypes(mlir::ValueRange values,
                       llvm::ArrayRef<Tensor> tensors) {
    for (auto [value, tensor] : llvm::zip_equal(values, tensors))
      value.setType(toMlir(value.getContext(), tensor.type()));
  }

  Tensors step(mlir::Operation *op, llvm::ArrayRef<Tensor> operands) {
    // Before the substitution, which would only find a negative size.
    checkBet(*original, bindings);
    checkWithRegions(*original++, bindings);
    Tensors results;
    blame(op, [&] {
      if (!bindings.empty())
        replaceDims(op,
                    [&](const Dim &dim) { return dim.substitute(bindings); });
      results = llvm::TypeSwitch<mlir::Operation *, Tensors>(op)
                    .Case<BindSizesOp, IfOp, LoopOp>(
                        [&](auto typed) { return control(typed, operands); })
                    .Default([&](auto) { return evaluate(op, operands); });
    });
    if (isControl(op)) {
      bindNew(op->getResultTypes(), results, bindings);
      setTypes(op->getResults(), results);
    }
    return results;
  }

  Tensors call(llvm::StringRef body, llvm::ArrayRef<Tensor> arguments) {
    return Call(module.lookupSymbol<FuncOp>(body), bindings).run(arguments);
  }

  Tensors control(BindSizesOp op, llvm::ArrayRef<Tensor> operands) {
    std::span values = operands[0].values<int64_t>();
    for (auto [symbol, value] : llvm::zip(op.getSymbols(), values))
      bindings[*symbol.symbolName()] = value;
    for (int64_t value : values)
      if (value < 0 || value > maxBoundSize)
        invalid("{0}", conditionOf(op).substitute(bindings).message());
    return {};
  }

  Tensors control(IfOp op, llvm::ArrayRef<Tensor> operands) {
    return call(operands[0].get(0).as<bool>() ? op.getThenBody()
                                              : op.getElseBody(),
                operands.drop_front());
  }

  Tensors control(LoopOp op, llvm::ArrayRef<Tensor> operands) {
    int64_t carried = op.getCarried(), number = 0;
    Tensors arguments = operands.drop_front().vec();
    std::vector<Tensors> parts(op.getNumResults() - carried);
    bool proceed = operands[1].get(0).as<bool>();
    for (; proceed && number < operands[0].get(0).as<int64_t>(); ++number) {
      arguments[0] = Tensor::from<int64_t>({}, {number});
      Tensors given = call(op.getBody(), arguments);
      proceed = given[0].get(0).as<bool>();
      std::copy_n(given.begin() + 1, carried, arguments.begin() + 1);
      for (auto [list, part] :
           llvm::zip(parts, llvm::drop_begin(given, carried + 1))) {
        list.push_back(part);
        if (part.shape() != list[0].shape())
          invalid("{0}", conditionOf(op).message());
      }
    }
    Tensors results(arguments.begin() + 1, arguments.begin() + 1 + carried);
    for (const Tensors &list : parts) {
      TensorType type = typeOf(op.getResult(results.size()));
      if (type.shape[0].isConstant() && type.shape[0] != number)
        invalid("{0}", conditionOf(op).message());
      results.push_back(stack(list, type));
    }
    return results;
  }

  mlir::ModuleOp module;
  mlir::OwningOpRef<FuncOp> copy;
  mlir::Block::iterator original;
  Bindings bindings;
};

} // namespace

// These stand for a matmul or a conv, which checks them.
template <>
void evaluator::compute(WordMatmulOp op, Operands, Array &) {
  cannotRun(op);
}
template <>
void evaluator::compute(WinogradConvOp op, Operands, Array &) {
  cannotRun(op);
}
template <>
void evaluator::compute(WinogradPackOp op, Operands, Array &) {
  cannotRun(op);
}

std::vector<Tensor> evaluate(mlir::Operation *op,
                             llvm::ArrayRef<Tensor> operands) {
  if (auto kernel = llvm::dyn_cast<KernelOp>(op))
    return evaluateBlock(
        kernel.getRegion().front(), operands,
        [](mlir::Operation *inner, llvm::ArrayRef<Tensor> given) {
          return evaluate(inner, given);
        });
  if (llvm::isa<GuardOp>(op)) {
    checkConditions(op, {});
    return {};
  }
  if (llvm::isa<NonceOp>(op))
    return {Tensor(DType::U64, {2})};
  return {evaluateTensorOp(op, operands)};
}

std::vector<Tensor> evaluate(mlir::ModuleOp module,
                             llvm::ArrayRef<Tensor> inputs) {
  FuncOp function = modelFunction(module);
  std::vector<Tensor> arguments = withDefaults(function, inputs);
  try {
    return Call(function, bindSymbols(function, arguments)).run(arguments);
  } catch (const Unwinding &unwinding) {
    throw LostBet(unwinding.lost);
  }
}

} // namespace rlx
