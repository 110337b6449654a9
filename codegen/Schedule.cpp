#include "codegen/Schedule.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"

#include "llvm/ADT/TypeSwitch.h"

namespace rlx {
namespace {

using mlir::func::FuncOp;

/// All that a kernel's code depends on. Types and attributes are uniqued, so
/// their addresses stand for them.
using Signature = std::vector<uintptr_t>;

Signature signatureOf(KernelOp kernel, llvm::ArrayRef<Place> places) {
  Signature signature;
  auto add = [&](auto uniqued) {
    signature.push_back(
        reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  for (const Place &place : places)
    add(DimsAttr::get(kernel.getContext(), place.strides));
  llvm::DenseMap<mlir::Value, uintptr_t> numbers;
  auto define = [&](mlir::Value value) {
    numbers.try_emplace(value, numbers.size());
    add(value.getType());
  };
  llvm::for_each(kernel.getBody()->getArguments(), define);
  for (mlir::Operation &op : *kernel.getBody()) {
    add(op.getName());
    add(op.getAttrDictionary());
    for (mlir::Value operand : op.getOperands())
      signature.push_back(numbers[operand]);
    llvm::for_each(op.getResults(), define);
  }
  return signature;
}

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
  }

private:
  void append(Schedule::Step step) {
    schedule.sequences.back().steps.push_back(std::move(step));
  }

  void add(KernelOp kernel) {
    std::vector tensors = allStored(kernel.getOperands());
    llvm::append_range(tensors, allStored(kernel.getResults()));
    std::vector<Place> places;
    places.reserve(tensors.size());
    for (const Schedule::Stored &tensor : tensors)
      places.push_back(tensor.place);
    auto [entry, isNew] = routineNumbers.try_emplace(
        signatureOf(kernel, places), schedule.routines.size());
    if (isNew)
      schedule.routines.push_back({kernel, places,
                                   "kernel" + std::to_string(kernels),
                                   symbolsOf(kernel, places)});
    append(Schedule::Launch{kernels++, entry->second, std::move(tensors)});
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
        .after = movesOf(op, carried, op.getResults())};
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

  std::map<int64_t, std::string> symbolsOf(KernelOp kernel,
                                           llvm::ArrayRef<Place> places) const {
    std::map<int64_t, std::string> symbols;
    auto note = [&](const Dim &dim) {
      for (const std::string &name : dim.symbols())
        symbols.emplace(schedule.symbolNumbers.lookup(name), name);
      return dim;
    };
    replaceDims(kernel, note);
    for (const Place &place : places)
      llvm::for_each(place.strides, note);
    return symbols;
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
  std::map<Signature, size_t> routineNumbers;
  int64_t kernels = 0, checks = 0;
};

} // namespace

Schedule Schedule::of(FuncOp model) {
  for (FuncOp function : functionsOf(model))
    for (mlir::Operation &op : function.front())
      upgradePlaces(&op);
  Schedule schedule;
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
