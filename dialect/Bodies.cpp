#include "dialect/Bodies.h"

#include "dialect/Builder.h"
#include "dialect/Model.h"
#include "ir/Fail.h"

#include "llvm/ADT/SetVector.h"

namespace rlx {
namespace {

using mlir::func::FuncOp;

Shape sizesOf(mlir::ValueRange values) {
  Shape sizes;
  for (mlir::Value value : values)
    llvm::append_range(sizes, shapeOf(value));
  return sizes;
}

/// The sizes that `op` may bind for its body.
Shape carriedSizes(mlir::Operation *op, BodyIndex &index) {
  auto loop = mlir::dyn_cast<LoopOp>(op);
  if (!loop)
    return {};
  FuncOp body = bodiesOf(op, index)[0];
  return sizesOf(body.getArguments().slice(1, loop.getCarried()));
}

/// The sizes that `op` may bind for the ops that follow it.
Shape givenSizes(mlir::Operation *op) {
  auto bind = mlir::dyn_cast<BindSizesOp>(op);
  return bind ? bind.getSymbols() : sizesOf(op->getResults());
}

void checkTree(FuncOp function, int64_t depth,
               llvm::DenseSet<mlir::Operation *> &seen, BodyIndex &index) {
  if (!seen.insert(function).second)
    invalid("the body \"{0}\" has more than one caller", function.getName());
  if (depth > maxNesting)
    unsupported("branches and loops nest more than {0} deep", maxNesting);
  for (mlir::Operation &op : function.front())
    for (FuncOp body : bodiesOf(&op, index))
      checkTree(body, depth + 1, seen, index);
}

/// Why an op of `body` cannot run with `values`, if one cannot.
std::optional<std::string> misfitOf(FuncOp body,
                                    const std::map<std::string, Dim> &values) {
  for (auto op : body.getOps<ShapeRuleOp>()) {
    Conditions conditions;
    op.inferTypes(conditions);
    for (const Condition &open : conditions.open())
      if (Condition pinned = open.substitute(values); pinned.holds() == false)
        return placed(op.getLoc(), pinned.message());
  }
  return std::nullopt;
}

/// Leaves a guard that fails, and results that no run gets to.
void makeFail(FuncOp body, const std::string &message, BodyIndex &index) {
  mlir::Operation *end = body.front().getTerminator();
  std::vector<FuncOp> functions = functionsOf(body, index);
  llvm::SmallVector<mlir::Operation *> old;
  for (mlir::Operation &op : body.front().without_terminator())
    old.push_back(&op);
  DataSymbols data(body, &index);
  Builder b(end);
  b.guard({Relation::Equal, 0, 1, message});
  for (mlir::OpOperand &result : end->getOpOperands()) {
    TensorType type = typeOf(result.get());
    for (Dim &size : type.shape)
      if (data.affect(size))
        size = 0;
    result.set(b.full(type, 0));
  }
  body.setType(b.builder.getFunctionType(body.getArgumentTypes(),
                                         end->getOperandTypes()));
  for (mlir::Operation *op : llvm::reverse(old))
    op->erase();
  for (FuncOp inner : llvm::drop_begin(functions))
    inner.erase();
}

void pinSymbols(FuncOp function, const std::map<std::string, Dim> &values,
                BodyIndex &index) {
  replaceDims(function, [&](const Dim &dim) { return dim.substitute(values); });
  for (mlir::Operation &op : function.front())
    for (FuncOp body : bodiesOf(&op, index)) {
      if (std::optional<std::string> misfit = misfitOf(body, values))
        makeFail(body, *misfit, index);
      pinSymbols(body, values, index);
    }
}

class ScopeChecker {
public:
  ScopeChecker(FuncOp model, BodyIndex &index)
      : index(index), data(model, &index) {
    for (const SymbolSource &source : symbolSources(model))
      known.insert(source.name);
    // One sweep is much quicker than one for each op.
    if (data.names.empty() && !model->getNextNode())
      checkUses(model);
    else
      check(model);
  }

private:
  void checkKnown(const Dim &dim) const {
    for (const std::string &name : dim.symbols())
      if (!known.contains(name))
        invalid("the symbol \"{0}\" is not the size of any input's axis, and "
                "no earlier op binds it",
                name);
  }

  void checkUses(mlir::Operation *op) const {
    replaceDims(op, [&](const Dim &dim) {
      checkKnown(dim);
      return dim;
    });
  }

  void learn(mlir::Operation *op, const Shape &sizes) {
    for (const Dim &size : sizes)
      if (data.isBoundBy(op, size))
        known.insert(*size.symbolName());
  }

  void check(FuncOp function) {
    for (const Dim &size : sizesOf(function.getArguments()))
      checkKnown(size);
    for (mlir::Operation &op : function.front()) {
      for (FuncOp body : bodiesOf(&op, index)) {
        size_t outer = known.size();
        learn(&op, carriedSizes(&op, index));
        check(body);
        while (known.size() > outer)
          known.pop_back();
      }
      blame(op.getLoc(), [&] {
        if (isControl(&op)) {
          checkNewSymbols(&op);
          learn(&op, givenSizes(&op));
        }
        checkUses(&op);
      });
    }
  }

  /// Where sizes meet, they are equal or the one that receives is a new symbol
  /// that stands nowhere else.
  void checkNewSymbols(mlir::Operation *op) const {
    Shape received;
    auto receive = [&](const Dim &size, const Shape &sources) {
      if (!data.isBoundBy(op, size)) {
        if (sources.empty() ||
            llvm::count(sources, size) != std::ssize(sources))
          invalid("expected a new symbol, found {0}", size.str());
      } else if (llvm::is_contained(received, size)) {
        invalid("the symbol {0} is bound twice", size.str());
      }
      received.push_back(size);
    };
    auto returned = [&](int body) {
      return bodiesOf(op, index)[body].front().getTerminator()->getOperands();
    };
    if (mlir::isa<BindSizesOp>(op))
      for (const Dim &size : givenSizes(op))
        receive(size, {});
    if (mlir::isa<IfOp>(op))
      for (auto [size, a, b] : llvm::zip(givenSizes(op), sizesOf(returned(0)),
                                         sizesOf(returned(1))))
        receive(size, {a, b});
    auto loop = mlir::dyn_cast<LoopOp>(op);
    if (!loop)
      return;
    for (auto [size, first, next, last] :
         llvm::zip(carriedSizes(op, index), sizesOf(loop.getInputs()),
                   sizesOf(returned(0).drop_front()), givenSizes(op))) {
      receive(size, {first, next});
      receive(last, {size});
    }
    for (int64_t i = loop.getCarried(); i < loop.getNumResults(); ++i) {
      Shape stack = shapeOf(loop.getResult(i));
      for (auto [size, part] :
           llvm::zip(llvm::drop_begin(stack), shapeOf(returned(0)[i + 1])))
        receive(size, {part});
    }
  }

  BodyIndex &index;
  DataSymbols data;
  /// The symbols that have values here. Those of a body leave with it.
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      known;
};

} // namespace

llvm::SmallVector<FuncOp, 2> bodiesOf(mlir::Operation *op, BodyIndex &index) {
  auto find = [&](mlir::FlatSymbolRefAttr name) {
    return index.lookupNearestSymbolFrom<FuncOp>(op, name.getAttr());
  };
  if (auto branch = mlir::dyn_cast<IfOp>(op))
    return {find(branch.getThenBodyAttr()), find(branch.getElseBodyAttr())};
  if (auto loop = mlir::dyn_cast<LoopOp>(op))
    return {find(loop.getBodyAttr())};
  return {};
}

std::vector<FuncOp> functionsOf(FuncOp model, BodyIndex &index) {
  llvm::SetVector<FuncOp, std::vector<FuncOp>> functions;
  functions.insert(model);
  for (size_t next = 0; next < functions.size(); ++next)
    for (mlir::Operation &op : FuncOp(functions[next]).front())
      functions.insert_range(bodiesOf(&op, index));
  return functions.takeVector();
}

std::vector<mlir::Operation *> checksOf(FuncOp model) {
  std::vector<mlir::Operation *> checks;
  for (FuncOp function : functionsOf(model))
    for (mlir::Operation &op : function.front())
      if (isCheck(op))
        checks.push_back(&op);
  return checks;
}

Condition conditionOf(mlir::Operation *op) {
  if (auto guard = mlir::dyn_cast<GuardOp>(op))
    return {guard.getRelation(),       guard.getSides()[0], guard.getSides()[1],
            guard.getSubject().str(),  guard.getLhsShape(), guard.getRhsShape(),
            guard.getBet().value_or(0)};
  if (auto bind = mlir::dyn_cast<BindSizesOp>(op))
    return {.subject = "a size is negative or above the limit",
            .lhsShape = bind.getSymbols(),
            .rhsShape = {maxBoundSize}};
  return {.subject = "the values that the loop stacks do not fit one shape"};
}

DataSymbols::DataSymbols(FuncOp model, BodyIndex *kept) {
  BodyIndex own;
  BodyIndex &index = kept ? *kept : own;
  for (const SymbolSource &source : symbolSources(model))
    binders[source.name] = nullptr;
  for (FuncOp function : functionsOf(model, index))
    for (mlir::Operation &op : function.front())
      if (isControl(&op))
        for (const Shape &sizes : {carriedSizes(&op, index), givenSizes(&op)})
          for (const Dim &size : sizes)
            if (auto name = size.symbolName();
                name && binders.try_emplace(*name, &op).second)
              names.push_back(*name);
}

bool DataSymbols::affect(const Dim &dim) const {
  return !names.empty() &&
         llvm::any_of(dim.symbols(), [&](const std::string &name) {
           return binders.lookup(name) != nullptr;
         });
}

bool DataSymbols::affect(const Shape &shape) const {
  return llvm::any_of(shape, [&](const Dim &size) { return affect(size); });
}

bool DataSymbols::isBoundBy(mlir::Operation *op, const Dim &size) const {
  std::optional<std::string> name = size.symbolName();
  return name && binders.lookup(*name) == op;
}

llvm::DenseSet<mlir::Operation *>
guardsAhead(FuncOp model, const DataSymbols &data, BodyIndex &index) {
  auto isBet = [](GuardOp guard) { return guard.getBet().has_value(); };
  llvm::DenseSet<mlir::Operation *> ahead;
  for (mlir::Operation &op : model.front()) {
    for (FuncOp body : bodiesOf(&op, index))
      for (FuncOp function : functionsOf(body, index))
        if (llvm::any_of(function.getOps<GuardOp>(), isBet))
          return ahead;
    auto guard = mlir::dyn_cast<GuardOp>(op);
    if (guard && !data.affect(guard.getSides()))
      ahead.insert(guard);
    else if (guard && isBet(guard))
      break;
  }
  return ahead;
}

void pinSymbols(FuncOp model, const std::map<std::string, Dim> &values) {
  if (BodyIndex index; !values.empty())
    pinSymbols(model, values, index);
}

void checkBodiesAndSymbols(FuncOp model) {
  BodyIndex index;
  llvm::DenseSet<mlir::Operation *> seen;
  checkTree(model, 0, seen, index);
  for (auto function : model->getParentRegion()->getOps<FuncOp>())
    if (!seen.contains(function))
      invalid("nothing calls the body \"{0}\"", function.getName());
  ScopeChecker{model, index};
}

} // namespace rlx
