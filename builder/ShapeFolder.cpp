#include "builder/ShapeFolder.h"

#include "builder/GraphAccess.h"
#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "dialect/evaluator/Evaluator.h"
#include "ir/DimTerms.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace rlx;

namespace {

/// Above any list of sizes, axes or pads.
constexpr int64_t maxElements = 4 * maxRank;

/// The elements of a value: a tensor or, if they hold a symbol, Dims.
struct Known {
  Tensor tensor;
  Shape symbolic;
  /// The inputs whose defaults were assumed.
  llvm::SmallBitVector defaults;
};

bool isSmall(mlir::Value value) {
  auto type = llvm::cast<mlir::ShapedType>(value.getType());
  return type.hasStaticShape() && type.getNumElements() <= maxElements;
}

Known fromDims(const Shape &dims, const TensorType &type) {
  if (!isStatic(dims))
    return {.symbolic = dims};
  Tensor tensor(type.dtype, staticSizes(type.shape));
  for (auto [position, dim] : llvm::enumerate(dims))
    tensor.set(static_cast<int64_t>(position), dim.value());
  return {.tensor = tensor};
}

std::optional<Shape> toDims(const Known &known) {
  if (!known.tensor)
    return known.symbolic;
  if (known.tensor.size() > maxElements)
    return std::nullopt;
  Shape dims;
  for (int64_t position = 0; position < known.tensor.size(); ++position) {
    Scalar element = known.tensor.get(position);
    auto real = element.as<double>();
    if (isFloat(known.tensor.dtype()) &&
        (real != std::trunc(real) || std::abs(real) >= 0x1p63))
      return std::nullopt;
    dims.emplace_back(element.as<int64_t>());
  }
  return dims;
}

/// Where an operand keeps the element for one position of an elementwise op.
int64_t sourcePosition(int64_t position, mlir::Value result,
                       mlir::Value operand) {
  int64_t source = 0, stride = 1;
  Shape from = shapeOf(operand), to = shapeOf(result);
  for (auto [size, full] : llvm::zip(llvm::reverse(from), llvm::reverse(to))) {
    source += position % full.value() % size.value() * stride;
    stride *= size.value();
    position /= full.value();
  }
  return source;
}

} // namespace

class ShapeFolder::Impl {
public:
  explicit Impl(Graph &graph) : graph(detail::GraphAccess::state(graph)) {}

  const std::optional<Known> &find(mlir::Value root);
  /// Finds a value for an importer that cannot do without it.
  const std::optional<Known> &demand(Value value);
  Value materialize(const Known &known, const TensorType &type);
  void discard(mlir::Value value) { spent.insert(value.getDefiningOp()); }
  void forget(mlir::Value value) {
    memo.erase(value);
    shapeValues.erase(value);
    spent.erase(value.getDefiningOp());
  }
  void leaveToRun(mlir::Value value) { memo[value].reset(); }
  void retract(Mark mark) {
    for (; derived.size() > mark.values; derived.pop_back())
      if (facts.count() > mark.facts)
        memo.erase(derived.back());
    facts.retract(mark.facts);
  }
  void finish();

  /// The values whose elements were computed, in order.
  std::vector<mlir::Value> derived;
  detail::GraphState &graph;
  DimFacts facts;
  llvm::DenseSet<mlir::Value> shapeValues;

private:
  std::optional<Known> leaf(mlir::Value value);
  std::optional<Known> compute(mlir::Operation *op);
  std::optional<Shape> computeDims(mlir::Operation *op,
                                   llvm::ArrayRef<Known> operands);
  std::optional<Shape> map(ElementwiseOp op, llvm::ArrayRef<Shape> operands);
  std::optional<Shape> reduceAll(ReduceKind kind, const Shape &elements);

  llvm::DenseMap<mlir::Value, std::optional<Known>> memo;
  llvm::DenseSet<mlir::Operation *> spent;
  llvm::SmallBitVector frozenInputs;
};

/// A chain can be as long as the model, so this does not recurse.
const std::optional<Known> &ShapeFolder::Impl::find(mlir::Value root) {
  llvm::SmallVector<mlir::Value> pending{root};
  while (!pending.empty()) {
    mlir::Value value = pending.back();
    mlir::Operation *op = value.getDefiningOp();
    if (memo.contains(value)) {
      pending.pop_back();
    } else if (isSmall(value) && product(shapeOf(value)) == 0) {
      memo[value] = fromDims({}, typeOf(value));
    } else if (!llvm::isa_and_present<ShapeRuleOp>(op) ||
               llvm::isa<ConstantOp>(op) || !isSmall(value)) {
      memo[value] = leaf(value);
    } else {
      for (mlir::Value operand : op->getOperands())
        if (!memo.contains(operand))
          pending.push_back(operand);
      if (pending.back() == value &&
          memo.try_emplace(value, compute(op)).first->second)
        derived.push_back(value);
    }
  }
  return memo[root];
}

std::optional<Known> ShapeFolder::Impl::leaf(mlir::Value value) {
  if (Tensor tensor = constantOf(value))
    return Known{.tensor = tensor};
  auto input = llvm::dyn_cast<mlir::BlockArgument>(value);
  if (!input || input.getOwner() != &graph.function().front())
    return std::nullopt;
  auto fallback = graph.function().getArgAttrOfType<mlir::ElementsAttr>(
      input.getArgNumber(), defaultAttrName);
  if (!fallback)
    return std::nullopt;
  Known known{.tensor = toTensor(fallback)};
  known.defaults.resize(input.getArgNumber() + 1);
  known.defaults.set(input.getArgNumber());
  return known;
}

std::optional<Known> ShapeFolder::Impl::compute(mlir::Operation *op) {
  if (auto dims = llvm::dyn_cast<DimsOp>(op))
    return fromDims(dims.getValues(), typeOf(op->getResult(0)));
  // The work of these follows their window, however small the tensors are.
  if (llvm::isa<ConvOp, PoolOp>(op))
    return std::nullopt;
  llvm::SmallVector<Known> operands;
  llvm::SmallVector<Tensor> tensors;
  Known result;
  for (mlir::Value operand : op->getOperands()) {
    const std::optional<Known> &known = memo[operand];
    if (!known)
      return std::nullopt;
    operands.push_back(*known);
    if (known->tensor)
      tensors.push_back(known->tensor);
  }
  try {
    if (tensors.size() == operands.size())
      result.tensor = evaluate(op, tensors).front();
    else if (std::optional<Shape> dims = computeDims(op, operands))
      result = fromDims(*dims, typeOf(op->getResult(0)));
    else
      return std::nullopt;
  } catch (const Error &) {
    // An overflow, or a symbol in an attribute: the op is left for run time.
    return std::nullopt;
  }
  for (const Dim &element : result.symbolic)
    if (complexity(element) > 2 * maxComplexity)
      return std::nullopt;
  for (const Known &operand : operands)
    result.defaults |= operand.defaults;
  return result;
}

/// Runs an op that only moves elements on tickets that stand for the Dims.
static std::optional<Shape> moveDims(mlir::Operation *op,
                                     llvm::ArrayRef<Known> operands,
                                     llvm::ArrayRef<Shape> dims) {
  Shape byTicket{0};
  llvm::SmallVector<Tensor> tensors;
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    bool isData = index == 0 || llvm::isa<CatOp>(op);
    Shape tickets;
    for (const Dim &dim : dims[index]) {
      tickets.emplace_back(std::ssize(byTicket));
      byTicket.push_back(dim);
    }
    tensors.push_back(isData ? fromDims(tickets, typeOf(operand)).tensor
                             : operands[index].tensor);
    if (!tensors.back())
      return std::nullopt;
  }
  Tensor moved = evaluate(op, tensors).front();
  Shape result;
  for (int64_t position = 0; position < moved.size(); ++position)
    result.push_back(byTicket[moved.get(position).as<int64_t>()]);
  return result;
}

std::optional<Shape>
ShapeFolder::Impl::computeDims(mlir::Operation *op,
                               llvm::ArrayRef<Known> operands) {
  llvm::SmallVector<Shape> dims;
  for (const Known &operand : operands) {
    std::optional<Shape> elements = toDims(operand);
    if (!elements)
      return std::nullopt;
    dims.push_back(*elements);
  }
  // A narrower type would wrap or round at everyday sizes.
  TensorType type = typeOf(op->getResult(0));
  bool isWide = bitWidth(type.dtype) >= 32;
  if (llvm::isa<ReshapeOp>(op) || (isWide && llvm::isa<CastOp>(op)))
    return dims.front();
  if (isWide &&
      llvm::isa<PermuteOp, ExpandOp, SliceOp, CatOp, SelectOp, GatherOp>(op))
    return moveDims(op, operands, dims);
  if (type.dtype != DType::Bool &&
      !(isWide && kindOf(type.dtype) == ScalarKind::Int))
    return std::nullopt;
  if (auto elementwise = llvm::dyn_cast<ElementwiseOp>(op))
    return map(elementwise, dims);
  if (auto reduce = llvm::dyn_cast<ReduceOp>(op);
      reduce && product(type.shape) == 1)
    return reduceAll(reduce.getKind(), dims.front());
  return std::nullopt;
}

std::optional<Shape> ShapeFolder::Impl::map(ElementwiseOp op,
                                            llvm::ArrayRef<Shape> operands) {
  mlir::Value output = op->getResult(0);
  Function function = op.getFunction();
  std::optional<Scalar> literal = op.getLiteral();
  bool isBitwise = dtypeOf(output) != DType::Bool &&
                   llvm::is_contained(
                       {Function::Not, Function::And, Function::Or}, function);
  if (isBitwise || (literal && literal->kind() == ScalarKind::Float))
    return std::nullopt;
  Shape result;
  for (int64_t i = 0, count = product(shapeOf(output)).value(); i < count;
       ++i) {
    Shape arguments;
    for (auto [operand, dims] : llvm::zip(op->getOperands(), operands))
      arguments.push_back(dims[sourcePosition(i, output, operand)]);
    if (literal)
      arguments.emplace_back(literal->as<int64_t>());
    std::optional<Dim> element = facts.apply(function, arguments);
    if (!element)
      return std::nullopt;
    result.push_back(*element);
  }
  return result;
}

std::optional<Shape> ShapeFolder::Impl::reduceAll(ReduceKind kind,
                                                  const Shape &elements) {
  if (kind == ReduceKind::Mean)
    return std::nullopt;
  Function step = kind == ReduceKind::Sum    ? Function::Add
                  : kind == ReduceKind::Prod ? Function::Mul
                  : kind == ReduceKind::Max  ? Function::Maximum
                                             : Function::Minimum;
  Dim total = elements.front();
  for (const Dim &element : llvm::drop_begin(elements)) {
    std::optional<Dim> next = facts.apply(step, {{total, element}});
    if (!next)
      return std::nullopt;
    total = *next;
  }
  return Shape{total};
}

const std::optional<Known> &ShapeFolder::Impl::demand(Value value) {
  const std::optional<Known> &known = find(graph.unwrap(value));
  if (known) {
    frozenInputs |= known->defaults;
    discard(graph.unwrap(value));
  }
  return known;
}

Value ShapeFolder::Impl::materialize(const Known &known,
                                     const TensorType &type) {
  Builder builder = graph.builder();
  Value result =
      graph.wrap(known.tensor ? builder.constant(known.tensor)
                              : builder.makeAs<DimsOp>({DType::I64, type.shape},
                                                       known.symbolic));
  result = rlx::cast(result, type.dtype);
  shapeValues.insert(graph.unwrap(result));
  discard(graph.unwrap(result));
  return result;
}

void ShapeFolder::Impl::finish() {
  mlir::func::FuncOp function = graph.function();
  Builder builder(&function.front().front());
  llvm::BitVector erased(function.getNumArguments());
  for (unsigned index : frozenInputs.set_bits()) {
    mlir::Value fallback = builder.constant(toTensor(
        function.getArgAttrOfType<mlir::ElementsAttr>(index, defaultAttrName)));
    function.getArgument(index).replaceAllUsesWith(fallback);
    discard(fallback);
    erased.set(index);
  }
  (void)function.eraseArguments(erased);

  for (auto each : graph.module->getOps<mlir::func::FuncOp>())
    for (mlir::Operation &op :
         llvm::make_early_inc_range(llvm::reverse(each.front()))) {
      if (!spent.contains(&op) || !mlir::isOpTriviallyDead(&op))
        continue;
      for (mlir::Value operand : op.getOperands())
        discard(operand);
      Conditions conditions;
      if (auto rule = llvm::dyn_cast<ShapeRuleOp>(op))
        rule.inferTypes(conditions);
      Builder after(&op);
      after.builder.setInsertionPointAfter(&op);
      for (const Condition &open : conditions.open())
        after.guard(open);
      spent.erase(&op);
      op.erase();
    }
}

ShapeFolder::ShapeFolder(Graph &graph) : impl(std::make_unique<Impl>(graph)) {
  impl->graph.folder = this;
}

ShapeFolder::~ShapeFolder() = default;

DimFacts &ShapeFolder::facts() { return impl->facts; }

ShapeFolder::Mark ShapeFolder::mark() const {
  return {impl->facts.count(), impl->derived.size()};
}

void ShapeFolder::retract(Mark mark) { impl->retract(mark); }

Value ShapeFolder::sizesOf(Value source, const Shape &sizes,
                           const Shape &shape) {
  for (const Dim &size : sizes)
    impl->facts.addNonNegative(size);
  impl->discard(impl->graph.unwrap(source));
  TensorType type{DType::I64, shape};
  return impl->materialize(fromDims(sizes, type), type);
}

Value ShapeFolder::fold(Value result, std::span<const Value> operands,
                        llvm::function_ref<bool(const Dim &)> fits) {
  auto isShapeValue = [&](Value value) {
    return value && impl->shapeValues.contains(impl->graph.unwrap(value));
  };
  mlir::Value handle = impl->graph.unwrap(result);
  if (!isSmall(handle) || isShapeValue(result) ||
      llvm::none_of(operands, isShapeValue))
    return result;
  std::optional<Known> known = impl->find(handle);
  if (!known || known->defaults.any())
    return result;
  if (!llvm::all_of(known->symbolic, fits)) {
    impl->leaveToRun(handle);
    return result;
  }
  impl->discard(handle);
  return impl->materialize(*known, result.type());
}

std::optional<Shape> ShapeFolder::dims(Value value) {
  const std::optional<Known> &known = impl->demand(value);
  return known ? toDims(*known) : std::nullopt;
}

std::optional<Shape> ShapeFolder::peek(Value value) {
  const std::optional<Known> &known = impl->find(impl->graph.unwrap(value));
  return known && known->defaults.none() ? toDims(*known) : std::nullopt;
}

Tensor ShapeFolder::constant(Value value) {
  const std::optional<Known> &known = impl->demand(value);
  return known ? known->tensor : Tensor();
}

std::optional<Scalar> ShapeFolder::literal(Value value) {
  Tensor tensor = constantOf(impl->graph.unwrap(value));
  if (!tensor || tensor.size() != 1)
    return std::nullopt;
  impl->discard(impl->graph.unwrap(value));
  return tensor.get(0);
}

void ShapeFolder::discard(Value value) {
  impl->discard(impl->graph.unwrap(value));
}

void ShapeFolder::forget(Value value) {
  impl->forget(impl->graph.unwrap(value));
}

void ShapeFolder::finish() {
  impl->finish();
  impl->graph.folder = nullptr;
}
