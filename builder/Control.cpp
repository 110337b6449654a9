#include "builder/Control.h"

#include "builder/Constants.h"
#include "builder/GraphAccess.h"
#include "builder/KnownElements.h"
#include "builder/ShapeFolder.h"
#include "builder/Shapes.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "dialect/saved/Extent.h"
#include "ir/DimTerms.h"
#include "ir/Fail.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"

namespace rlx {
namespace {

using detail::GraphAccess;
using detail::GraphState;
using mlir::func::FuncOp;
using Captures = llvm::SetVector<mlir::Value>;

Dim freshSymbol(GraphState &graph) {
  std::vector<SymbolSource> taken = symbolSources(graph.function());
  std::string name;
  do
    name = "size" + std::to_string(graph.symbolCount++);
  while (llvm::is_contained(
      llvm::map_range(taken, std::mem_fn(&SymbolSource::name)), name));
  graph.dataSymbols[name] = graph.symbolCount - 1;
  return Dim::symbol(name);
}

std::optional<Shape> knownDims(Value value) {
  ShapeFolder *folder = GraphAccess::state(value).folder;
  return folder ? folder->dims(value) : std::nullopt;
}

bool isTrue(Value condition) {
  return !condition || knownDims(condition) == Shape{1};
}

Value single(Value value, DType dtype, const char *what) {
  Dim count = product(value.shape());
  if (value.dtype() != dtype || (count.isConstant() && count != 1))
    invalid("expected {0} as the {1}, found {2}", TensorType{dtype, {}}.str(),
            what, value.type().str());
  return reshape(value, {});
}

Value integerList(Value value) {
  if (!isInteger(value.dtype()))
    invalid("expected integers, found {0}", value.type().str());
  return reshape(cast(value, DType::I64), {listLength(value)});
}

/// `bound` holds symbols for the elements of `list`; known ones do better.
Shape withKnown(Shape bound, Value list) {
  for (auto [size, known] : llvm::zip(bound, knownElements(list)))
    size = known.value_or(size);
  return bound;
}

void guard(GraphState &graph, const Condition &condition) {
  Conditions conditions;
  conditions.require(condition);
  Builder b = graph.builder();
  for (const Condition &open : conditions.open())
    b.guard(open);
}

/// Erases `root` with the bodies that it calls.
void erase(GraphState &graph, mlir::Operation *root) {
  llvm::SmallVector<FuncOp> bodies;
  root->walk([&](mlir::Operation *op) {
    llvm::append_range(bodies, bodiesOf(op, graph.bodies));
    auto forget = [&](mlir::Value value) {
      if (graph.folder)
        graph.folder->forget(graph.wrap(value));
    };
    llvm::for_each(op->getResults(), forget);
    for (mlir::Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), forget);
  });
  if (mlir::isa<FuncOp>(root))
    graph.bodies.getSymbolTable(*graph.module).erase(root);
  else
    root->erase();
  for (FuncOp body : bodies)
    erase(graph, body);
}

/// A function under construction, which reads outer values directly until it is
/// closed. If it never is, it is erased.
class Body {
public:
  explicit Body(GraphState &graph) : graph(graph) {
    if (std::ssize(graph.openBodies) >= maxNesting)
      unsupported("branches and loops nest more than {0} deep", maxNesting);
    checkBodyCount(graph.bodyCount + 1);
    auto builder = mlir::OpBuilder::atBlockEnd(graph.module->getBody());
    function = FuncOp::create(builder, graph.location,
                              "body" + std::to_string(graph.bodyCount++),
                              builder.getFunctionType({}, {}));
    function.setPrivate();
    graph.bodies.getSymbolTable(*graph.module).insert(function);
    builder.setInsertionPointToEnd(function.addEntryBlock());
    mlir::func::ReturnOp::create(builder, graph.location);
  }
  Body(const Body &) = delete;

  ~Body() {
    if (function)
      erase(graph, function);
  }

  Value addArgument(const TensorType &type) {
    return graph.wrap(function.front().addArgument(
        toMlir(graph.context.get(), type), graph.location));
  }

  Values build(llvm::function_ref<Values()> make) {
    graph.openBodies.push_back(&function.front());
    auto mark = graph.folder ? graph.folder->mark() : ShapeFolder::Mark();
    llvm::scope_exit leave([this, mark, location = graph.location] {
      if (graph.folder)
        graph.folder->retract(mark);
      graph.openBodies.pop_back();
      graph.location = location;
    });
    Values results = make();
    mlir::Operation *end = function.front().getTerminator();
    for (Value result : results)
      end->insertOperands(end->getNumOperands(), graph.unwrap(result));
    return results;
  }

  /// Copies the outer constants in, and lists the other outer values.
  void findCaptures(Captures &captures) {
    mlir::IRMapping copies;
    for (mlir::Operation &op : function.front())
      for (mlir::OpOperand &use : op.getOpOperands()) {
        if (use.get().getParentBlock() == &function.front())
          continue;
        if (isConstant(use.get(), Through::Folding))
          use.set(copyBefore(&op, use.get(), copies));
        else
          captures.insert(use.get());
      }
    graph.growth.ops += copies.getValueMap().size();
    if (graph.folder)
      for (auto [outer, copy] : copies.getValueMap())
        for (mlir::Value either : {outer, copy})
          graph.folder->discard(graph.wrap(either));
  }

  llvm::StringRef close(const Captures &captures) {
    mlir::Block &block = function.front();
    for (mlir::Value outer : captures)
      outer.replaceUsesWithIf(
          block.addArgument(outer.getType(), outer.getLoc()),
          [&](mlir::OpOperand &use) {
            return use.getOwner()->getBlock() == &block;
          });
    function.setType(
        mlir::FunctionType::get(graph.context.get(), block.getArgumentTypes(),
                                block.getTerminator()->getOperandTypes()));
    return std::exchange(function, {}).getName();
  }

private:
  GraphState &graph;
  FuncOp function;
};

/// The type that values of `a` and of `b` both fit. A size that has a symbol
/// from `firstInner` on is unknown outside of its body.
TensorType covering(GraphState &graph, TensorType a, const TensorType &b,
                    size_t firstInner) {
  auto isInner = [&](llvm::StringRef name) {
    auto made = graph.dataSymbols.find(name);
    return made != graph.dataSymbols.end() && made->second >= firstInner;
  };
  for (auto [size, other] : llvm::zip(a.shape, b.shape))
    if (size != other || llvm::any_of(size.symbols(), isInner))
      size = freshSymbol(graph);
  return a;
}

void checkAlike(const Values &a, const Values &b, const char *what) {
  if (a.size() != b.size())
    invalid("{0} differ in number: {1} and {2}", what, a.size(), b.size());
  for (auto [x, y] : llvm::zip(a, b)) {
    if (x.dtype() != y.dtype())
      invalid("{0} differ in type: {1} and {2}", what, x.type().str(),
              y.type().str());
    if (x.rank() != y.rank())
      unsupported("{0} differ in rank: {1} and {2}", what, x.type().str(),
                  y.type().str());
  }
}

Values resultsOf(GraphState &graph, mlir::Operation *op) {
  Values results;
  for (mlir::Value result : op->getResults())
    results.push_back(graph.wrap(result));
  return results;
}

/// Gives a new symbol to each size that a trip changes, and that has none yet.
bool widen(GraphState &graph, std::vector<TensorType> &types,
           const Values &initial, const Values &next) {
  bool widened = false;
  for (auto [type, first, value] : llvm::zip(types, initial, next))
    for (auto [axis, size] : llvm::enumerate(type.shape))
      if (size == first.shape()[axis] && size != value.shape()[axis]) {
        size = freshSymbol(graph);
        widened = true;
      }
  return widened;
}

/// `count` is the value of `trips`, if that is known.
/// Marks the carried values that a trip passes on as they came. Returns whether
/// to build the body again, so that it reads those from outside.
bool findUnchanged(GraphState &graph, std::vector<bool> &isUnchanged,
                   const Values &given, const Values &next) {
  // Each level of loops doubles the building of those within it.
  constexpr size_t deepest = 3;
  bool found = false;
  for (size_t i = 0; graph.openBodies.size() < deepest && i < given.size(); ++i)
    if (!isUnchanged[i] && given[i] == next[i] && given[i].rank() > 0)
      isUnchanged[i] = found = true;
  return found;
}

Values buildLoop(Value trips, std::optional<Dim> count, Value condition,
                 const Values &initial, LoopBody make) {
  GraphState &graph = GraphAccess::state(trips);
  auto flag = [&](Value given) {
    return given ? single(given, DType::Bool, "condition")
                 : graph.wrap(graph.builder().full({DType::Bool, {}}, true));
  };
  size_t firstInner = graph.symbolCount;
  std::vector<TensorType> types;
  for (Value value : initial)
    types.push_back(value.type());
  std::optional<Body> body;
  std::vector<bool> isUnchanged(initial.size());
  auto changing = [&](const auto &all) {
    std::decay_t<decltype(all)> kept;
    for (auto [each, skip] : llvm::zip(all, isUnchanged))
      if (!skip)
        kept.push_back(each);
    return kept;
  };
  Trip trip;
  for (bool again = true; again;) {
    Value number = body.emplace(graph).addArgument({DType::I64, {}});
    Values carried;
    for (auto [i, type] : llvm::enumerate(types))
      carried.push_back(isUnchanged[i] ? initial[i] : body->addArgument(type));
    body->build([&] {
      trip = make(number, carried);
      Values results{flag(trip.proceed)};
      llvm::append_range(results, changing(trip.carried));
      llvm::append_range(results, trip.stacked);
      return results;
    });
    checkAlike(initial, trip.carried, "the carried values of two trips");
    again = findUnchanged(graph, isUnchanged, carried, trip.carried);
    again |= widen(graph, types, initial, trip.carried);
  }
  types = changing(types);

  llvm::SmallVector<mlir::Type> results;
  for (const TensorType &type : types)
    results.push_back(
        toMlir(graph.context.get(), covering(graph, type, type, firstInner)));
  if (!count || !isTrue(condition) || !isTrue(trip.proceed))
    count = freshSymbol(graph);
  for (Value value : trip.stacked) {
    TensorType type = covering(graph, value.type(), value.type(), firstInner);
    // With no trip, nothing has checked these.
    for (Dim &size : type.shape)
      if (!(graph.folder ? graph.folder->facts().isNonNegative(size)
                         : size.isNonNegative()) &&
          llvm::none_of(types, [&](const TensorType &carried) {
            return llvm::is_contained(carried.shape, size);
          }))
        size = freshSymbol(graph);
    type.shape.insert(type.shape.begin(), *count);
    results.push_back(toMlir(graph.context.get(), type));
  }
  Value first = flag(condition);
  Captures captures;
  body->findCaptures(captures);
  llvm::SmallVector<mlir::Value> inputs;
  for (Value value : changing(initial))
    inputs.push_back(graph.unwrap(value));
  llvm::append_range(inputs, captures);
  Builder b = graph.builder();
  Values all = resultsOf(
      graph, LoopOp::create(b.builder, b.location, results, graph.unwrap(trips),
                            graph.unwrap(first), inputs, body->close(captures),
                            std::ssize(types)));
  for (auto [i, value] : llvm::enumerate(initial))
    if (isUnchanged[i])
      all.insert(all.begin() + std::ptrdiff_t(i), value);
  return all;
}

} // namespace

static Shape bindSymbols(Value sizes) {
  GraphState &graph = GraphAccess::state(sizes);
  Shape symbols(sizes.dim(0).value());
  for (Dim &symbol : symbols)
    symbol = freshSymbol(graph);
  Builder b = graph.builder();
  if (!symbols.empty())
    BindSizesOp::create(b.builder, b.location, graph.unwrap(sizes), symbols);
  return symbols;
}

Shape bindSizes(Value sizes) {
  if (std::optional<Shape> known = knownDims(sizes))
    return *known;
  sizes = integerList(sizes);
  return withKnown(bindSymbols(sizes), sizes);
}

Value withShortSizes(Value x) {
  GraphState &graph = GraphAccess::state(x);
  DimFacts &facts = graph.folder->facts();
  Shape shape = x.shape();
  for (Dim &size : shape) {
    if (complexity(size) <= ShapeFolder::maxComplexity)
      continue;
    if (!facts.nameOf(size))
      facts.addName(size, bindSymbols(graph.wrap(graph.builder().makeAs<DimsOp>(
                              {DType::I64, {1}}, Shape{size})))[0]);
    size = facts.nameOf(size).value_or(size);
  }
  return reshape(x, shape);
}

void addGuard(Graph &graph, const Dim &size, int64_t value,
              const std::string &message, int64_t bet) {
  GraphAccess::state(graph).builder().guard(
      {Relation::Equal, size, value, message, {}, {}, bet});
}

Shape bindIntegers(Value integers) {
  if (std::optional<Shape> known = knownDims(integers))
    return *known;
  integers = integerList(integers);
  Shape parts = bindSizes(
      cat({where(integers < 0, 0, integers), where(integers < 0, -integers, 0)},
          0));
  Shape values;
  for (size_t i = 0, count = parts.size() / 2; i < count; ++i)
    values.push_back(parts[i] - parts[i + count]);
  return withKnown(values, integers);
}

void require(Value holds, const std::string &message) {
  std::optional<Shape> flags = knownDims(holds);
  if (!flags)
    flags = bindSizes(apply(Function::Minimum,
                            reduce(cast(holds, DType::I64), ReduceKind::Min,
                                   axisRange(0, holds.rank())),
                            1));
  for (const Dim &flag : *flags)
    guard(GraphAccess::state(holds), {Relation::Equal, flag, 1, message});
}

void require(Graph &graph, const Condition &condition) {
  guard(GraphAccess::state(graph), condition);
}

void requireEqual(Graph &graph, const Dim &lhs, const Dim &rhs,
                  const std::string &message) {
  guard(GraphAccess::state(graph),
        {Relation::Equal, lhs, rhs, message, {lhs}, {rhs}});
}

void requireAtLeast(Graph &graph, const Dim &lhs, const Dim &rhs,
                    const std::string &message) {
  guard(GraphAccess::state(graph),
        {Relation::AtLeast, lhs, rhs, message, {lhs}, {rhs}});
}

void requireStretches(Graph &graph, const Shape &sizes, const Shape &shape) {
  for (auto [from, to] : llvm::zip(llvm::reverse(sizes), llvm::reverse(shape)))
    guard(GraphAccess::state(graph),
          {Relation::Stretches, from, to, "the shapes do not broadcast", sizes,
           shape});
}

Values ifElse(Value condition, llvm::function_ref<Values()> ifTrue,
              llvm::function_ref<Values()> ifFalse) {
  GraphState &graph = GraphAccess::state(condition);
  condition = single(condition, DType::Bool, "condition");
  size_t firstInner = graph.symbolCount;
  Body first(graph), second(graph);
  Values a = first.build(ifTrue), b = second.build(ifFalse);
  checkAlike(a, b, "the results of the branches");
  llvm::SmallVector<mlir::Type> types;
  for (auto [x, y] : llvm::zip(a, b))
    types.push_back(toMlir(graph.context.get(),
                           covering(graph, x.type(), y.type(), firstInner)));
  Captures captures;
  first.findCaptures(captures);
  second.findCaptures(captures);
  Builder at = graph.builder();
  return resultsOf(graph,
                   IfOp::create(at.builder, at.location, types,
                                graph.unwrap(condition), captures.getArrayRef(),
                                first.close(captures), second.close(captures)));
}

Values loop(Value trips, Value condition, const Values &initial,
            LoopBody body) {
  trips = single(trips, DType::I64, "trip count");
  std::optional<Dim> count;
  if (std::optional<Shape> known = knownDims(trips))
    count = GraphAccess::state(trips).folder->facts().larger(known->front(), 0);
  return buildLoop(trips, count, condition, initial, body);
}

Values loop(Graph &graph, const Dim &trips, const Values &initial,
            LoopBody body) {
  return buildLoop(reshape(graph.dims({trips}), {}), trips, {}, initial, body);
}

Value lastingConstant(Graph &graph, const Tensor &tensor) {
  GraphState &state = GraphAccess::state(graph);
  Builder outermost(
      mlir::OpBuilder(state.function().front().getTerminator(), &state.growth),
      state.location);
  return state.wrap(outermost.constant(tensor));
}

Checkpoint::Checkpoint(Graph &graph)
    : graph(&GraphAccess::state(graph)),
      last(this->graph->block().getTerminator()->getPrevNode()),
      mark(this->graph->folder->mark()) {}

void Checkpoint::restore() const {
  graph->folder->retract(mark);
  mlir::Operation *op = graph->block().getTerminator()->getPrevNode();
  while (op != last) {
    mlir::Operation *taken = std::exchange(op, op->getPrevNode());
    // It may be a lasting constant.
    if (!mlir::isa<ConstantOp>(taken))
      erase(*graph, taken);
    else
      graph->folder->discard(graph->wrap(taken->getResult(0)));
  }
}

} // namespace rlx
