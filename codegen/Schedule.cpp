#include "codegen/Schedule.h"
#include "codegen/Routines.h"
#include "codegen/WeightImage.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"

#include "llvm/ADT/TypeSwitch.h"

namespace rlx {
namespace {

using mlir::func::FuncOp;

void numberSymbols(FuncOp model, Schedule &schedule) {
  std::map<std::string, Dim> renamed;
  auto add = [&](const std::string &name) {
    std::string numbered = "s" + std::to_string(renamed.size());
    schedule.symbolNumbers[numbered] = std::ssize(renamed);
    renamed.emplace(name, Dim::symbol(numbered));
  };
  for (const SymbolSource &source : symbolSources(model))
    add(source.name);
  schedule.inputSymbolCount = std::ssize(renamed);
  llvm::for_each(DataSymbols(model).names, add);
  replaceDims(model->getParentOp(),
              [&](const Dim &dim) { return dim.substitute(renamed); });
}

Schedule::Stored stored(mlir::Value tensor) {
  return {placeOf(tensor), typeOf(tensor)};
}

std::vector<Schedule::Stored> allStored(mlir::ValueRange tensors) {
  auto all = llvm::map_range(tensors, stored);
  return {all.begin(), all.end()};
}

std::vector<int64_t> buffersOf(mlir::Operation *op) {
  std::vector<int64_t> buffers;
  for (mlir::Value result : op->getResults())
    buffers.push_back(placeOf(result).index);
  return buffers;
}

mlir::ValueRange returnedBy(FuncOp body) {
  return body.front().getTerminator()->getOperands();
}

bool isAlwaysTrue(mlir::Value condition) {
  auto kernel = condition.getDefiningOp<KernelOp>();
  return kernel && kernel.getNumOperands() == 0 &&
         llvm::all_of(*kernel.getBody(), [](mlir::Operation &op) {
           auto full = mlir::dyn_cast<FullOp>(op);
           return full ? full.getValue().as<bool>()
                       : mlir::isa<ReshapeOp, YieldOp>(op);
         });
}

/// Numbers kernels and checks in the order of functionsOf, as a Program does.
class Scheduler {
public:
  Scheduler(FuncOp model, Schedule &schedule)
      : schedule(schedule), functions(functionsOf(model, bodies)),
        data(model, &bodies), ahead(guardsAhead(model, data, bodies)) {
    for (auto [number, function] : llvm::enumerate(functions))
      sequenceNumbers[function] = number;
  }

  void run() {
    for (FuncOp function : functions) {
      schedule.sequences.push_back({.slots = slotsOf(function)});
      for (mlir::Operation &op : function.front()) {
        checks += isCheck(op);
        llvm::TypeSwitch<mlir::Operation *>(&op)
            .Case<KernelOp, GuardOp, BindSizesOp, IfOp, LoopOp>(
                [&](auto typed) { add(typed); });
      }
    }
    listShapes();
    shareRoutines(schedule, kernels);
  }

private:
  void append(Schedule::Step step) {
    schedule.sequences.back().steps.push_back(std::move(step));
  }

  void add(KernelOp kernel) {
    std::vector tensors = allStored(kernel.getOperands());
    llvm::append_range(tensors, allStored(kernel.getResults()));
    append(Schedule::Launch{std::ssize(kernels), 0, std::move(tensors)});
    kernels.push_back(kernel);
  }

  void add(GuardOp guard) {
    Shape sides = guard.getSides();
    Schedule::Check check{checks, guard.getRelation(), sides[0], sides[1]};
    if (ahead.contains(guard))
      schedule.checksAhead.push_back(check);
    else
      append(check);
  }

  void add(BindSizesOp op) {
    append(
        Schedule::BindSizes{checks, stored(op.getValues()), op.getSymbols()});
  }

  void add(IfOp op) {
    auto call = [&](FuncOp body) {
      return Schedule::Call{sequenceNumbers[body],
                            movesOf(op, returnedBy(body), op.getResults())};
    };
    auto arms = bodiesOf(op, bodies);
    append(Schedule::Branch{stored(op.getCondition()),
                            allStored(op.getInputs()), buffersOf(op),
                            call(arms[0]), call(arms[1])});
  }

  void add(LoopOp op) {
    FuncOp body = bodiesOf(op, bodies)[0];
    int64_t count = op.getCarried();
    mlir::ValueRange carried = body.getArguments().slice(1, count);
    mlir::ValueRange next = returnedBy(body).slice(1, count);
    Schedule::Repeat repeat{
        .number = checks,
        .trips = stored(op.getTrips()),
        .condition = stored(op.getCondition()),
        .inputs = allStored(op.getInputs()),
        .buffers = buffersOf(op),
        .carried = count,
        .body = {sequenceNumbers[body], movesOf(op, next, carried)},
        .before = movesOf(op, op.getInputs(), carried),
        .after = movesOf(op, carried, op.getResults()),
        .mayBreak = !isAlwaysTrue(returnedBy(body)[0])};
    for (auto [part, result] : llvm::zip(returnedBy(body).drop_front(count + 1),
                                         op.getResults().drop_front(count))) {
      Shape stack = shapeOf(result);
      (data.isBoundBy(op, stack[0]) ? repeat.countedHeights
                                    : repeat.fixedHeights)
          .push_back(stack[0]);
      for (auto [size, symbol] :
           llvm::zip(shapeOf(part), llvm::drop_begin(stack)))
        if (data.isBoundBy(op, symbol))
          repeat.settled.push_back({size, symbol});
    }
    append(std::move(repeat));
  }

  /// Sets the symbols that `op` binds in `to`.
  Schedule::Moves movesOf(mlir::Operation *op, mlir::ValueRange from,
                          mlir::ValueRange to) const {
    Schedule::Moves moves;
    for (auto [source, target] : llvm::zip(from, to))
      for (auto [size, symbol] : llvm::zip(shapeOf(source), shapeOf(target)))
        if (data.isBoundBy(op, symbol))
          moves.push_back({size, symbol});
    return moves;
  }

  void listShapes() {
    FuncOp model = functions[0];
    llvm::SetVector<mlir::Type> types(llvm::from_range,
                                      model.getArgumentTypes());
    for (FuncOp function : functions)
      function.walk([&](mlir::Operation *op) {
        types.insert_range(op->getResultTypes());
      });
    for (mlir::Type type : types)
      if (Shape shape = typeOf(type).shape;
          !isStatic(shape) && !data.affect(shape))
        schedule.shapesAhead.push_back(shape);
    for (auto ports : {model.getResultTypes(), model.getArgumentTypes()})
      for (mlir::Type port : ports)
        llvm::append_range(schedule.portSizes, typeOf(port).shape);
  }

  Schedule &schedule;
  BodyIndex bodies;
  std::vector<FuncOp> functions;
  DataSymbols data;
  llvm::DenseSet<mlir::Operation *> ahead;
  llvm::DenseMap<mlir::Operation *, size_t> sequenceNumbers;
  std::vector<KernelOp> kernels;
  int64_t checks = 0;
};

} // namespace

Schedule Schedule::of(FuncOp model) {
  for (FuncOp function : functionsOf(model))
    for (mlir::Operation &op : function.front())
      upgradePlaces(&op);
  Schedule schedule;
  for (mlir::Operation *op : storedWeights(model))
    schedule.weightNumbers.try_emplace(placeOf(op->getResult(0)).index,
                                       schedule.weightNumbers.size());
  numberSymbols(model, schedule);
  Scheduler(model, schedule).run();
  return schedule;
}

bool Schedule::dependsOnData(const Dim &size) const {
  return llvm::any_of(size.symbols(), [&](const std::string &name) {
    return symbolNumbers.lookup(name) >= inputSymbolCount;
  });
}

} // namespace rlx
