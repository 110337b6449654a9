// A model's second entry point launches its kernels in order. Bodies are
// emitted in place, so a trip of a loop costs little more than its launches.

#include "codegen/entry/EntryPoints.h"
#include "codegen/Passes.h"
#include "rlx/runtime.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

namespace rlx {
namespace {

namespace LLVM = mlir::LLVM;
using mlir::func::FuncOp;

/// LLVM's register allocator is quadratic in the length of a block, and in the
/// uses of a value that outlives many calls. So blocks are short, and each
/// loads the addresses that it uses.
constexpr size_t stepsPerBlock = 32;

/// Where a function's tensors are.
struct Frame {
  /// Null for those that the call has.
  llvm::SmallVector<mlir::Value> inputs, outputs;
  /// Its slots' entries in the table of their addresses.
  llvm::SmallVector<size_t> slots;
  /// Finds memory for an output that is about to be written.
  std::function<Val(int64_t index, const TensorType &type)> openOutput;
};

mlir::ValueRange returnedBy(FuncOp body) {
  return body.front().getTerminator()->getOperands();
}

class RunEmitter {
public:
  RunEmitter(FuncOp model, const Schedule &schedule)
      : model(model), schedule(schedule), data(model),
        function(addEntryPoint(model, runFunctionName, {pointer})) {
    for (auto [number, entry] : llvm::enumerate(schedule))
      numbers[entry.first] = static_cast<int64_t>(number);
    for (auto [number, op] : llvm::enumerate(checksOf(model)))
      numbers[op] = static_cast<int64_t>(number) + 1;
  }

  void run() {
    enter(&function.front());
    savedCall = variable(1);
    store(e->wrap(function.getArgument(0)), e->wrap(savedCall));
    int64_t slotCount = 0;
    for (FuncOp each : functionsOf(model))
      slotCount += std::ssize(slotsOf(each));
    slots = variable(slotCount);
    auto inArena = [&](Val offset) {
      return at(field(offsetof(rlx_call, arena)).value, offset);
    };
    size_t entry = 0;
    Val end = layOutSlots(*e, model, std::bind_front(&RunEmitter::index, this),
                          [&](FuncOp owner, Val offset) {
                            frames[owner].slots.push_back(entry);
                            store(inArena(offset), word(slots, entry++));
                            keepBlockShort();
                          });
    scratch = variable(1);
    store(inArena(end), e->wrap(scratch));
    int64_t mostTensors = 0;
    for (auto [kernel, stages] : schedule)
      mostTensors = std::max<int64_t>(mostTensors, kernel.getNumOperands() +
                                                       kernel.getNumResults());
    args = variable(RLX_ARG_TENSORS + mostTensors);
    store(field(offsetof(rlx_call, symbols)), word(args, RLX_ARG_SYMBOLS));
    useUsualScratch();

    Frame &frame = frames[model];
    frame.inputs.resize(model.getNumArguments());
    frame.openOutput = std::bind_front(&RunEmitter::allocateOutput, this);
    emit(model);
    finish(0);
  }

private:
  void emit(FuncOp body) {
    frames[body].outputs.resize(body.getNumResults());
    for (mlir::Operation &op : body.front()) {
      keepBlockShort();
      llvm::TypeSwitch<mlir::Operation *>(&op)
          .Case<KernelOp, GuardOp, BindSizesOp, IfOp, LoopOp>(
              [&](auto typed) { emit(typed); });
    }
  }

  void emit(KernelOp kernel) {
    llvm::for_each(kernel.getResults(), [&](auto result) { open(result); });
    store(index(numbers[kernel]), word(args, RLX_ARG_NUMBER));
    int64_t next = RLX_ARG_TENSORS;
    for (mlir::Value tensor :
         llvm::concat<mlir::Value>(kernel.getOperands(), kernel.getResults()))
      store(addressOf(tensor), word(args, next++));
    for (Stage stage : schedule[numbers[kernel]].second) {
      bool outgrowsArena = data.affect(stage.scratch);
      if (outgrowsArena) {
        Val threads = load(integer, at(call(), offsetof(rlx_call, threads)));
        Val own =
            reserve(scratchBuffer, threads * index(max(stage.scratch, 0)));
        store(own, word(args, RLX_ARG_SCRATCH));
      }
      Val code = e->make<mlir::func::ConstantOp>(
          stage.function.getFunctionType(), stage.function.getName());
      code = e->make<mlir::UnrealizedConversionCastOp>(pointer, code.value);
      callBack(offsetof(rlx_call, launch), LLVM::LLVMVoidType::get(context),
               {field(offsetof(rlx_call, pool)), code, e->wrap(args),
                index(stage.tasks), index(stage.grain)});
      if (outgrowsArena)
        useUsualScratch();
    }
  }

  void useUsualScratch() {
    store(load(pointer, e->wrap(scratch)), word(args, RLX_ARG_SCRATCH));
  }

  void emit(GuardOp guard) {
    Shape sides = guard.getSides();
    if (!isCheckedAhead(guard, data))
      failUnless(holds(guard, index(sides[0]), index(sides[1])),
                 numbers[guard]);
  }

  void emit(BindSizesOp bind) {
    Val values = addressOf(bind.getValues()), fit = e->test({});
    for (auto [i, symbol] : llvm::enumerate(bind.getSymbols())) {
      Val value = load(integer, word(values.value, i));
      store(value, entryOf(symbol));
      fit = fit & belowUnsigned(value, index(maxBoundSize + 1));
    }
    failUnless(fit, numbers[bind]);
  }

  void emit(IfOp op) {
    auto inputs = addressesOf(op.getInputs());
    std::array starts{addBlock(), addBlock()};
    mlir::Block *after = addBlock();
    branch(isSet(addressOf(op.getCondition())), starts[0], starts[1]);
    for (auto [body, start] : llvm::zip(bodiesOf(op), starts)) {
      enter(start);
      frames[body].inputs = inputs;
      frames[body].openOutput = [&](int64_t i, const TensorType &type) {
        return reserve(bufferOf(op, i), index(bytesOf(type)));
      };
      emit(body);
      passSizes(op, returnedBy(body), op.getResults());
      jump(after);
    }
    enter(after);
  }

  /// A carried value is in its result's buffer, which trades places after each
  /// trip with the next one, where the trip wrote its successor.
  void emit(LoopOp op) {
    FuncOp body = bodiesOf(op)[0];
    int64_t count = op.getCarried();
    mlir::ValueRange carried = body.getArguments().slice(1, count);
    mlir::ValueRange next = returnedBy(body).slice(1, count);
    mlir::ValueRange parts = returnedBy(body).drop_front(count + 1);
    mlir::ValueRange stacks = op.getResults().drop_front(count);
    mlir::Value counter = variable(1), proceed = variable(1);
    Frame &frame = frames[body];
    frame.inputs = addressesOf(op.getInputs());
    frame.inputs.insert(frame.inputs.begin(), counter);

    for (int64_t i = 0; i < count; ++i) {
      Dim bytes = bytesOf(typeOf(op.getInputs()[i]));
      Val copy = reserve(bufferOf(op, i), index(bytes));
      LLVM::MemcpyOp::create(e->builder, e->location, copy.value,
                             frame.inputs[i + 1], index(bytes).value, false);
    }
    passSizes(op, op.getInputs(), carried);
    for (mlir::Value stack : stacks)
      for (const Dim &size : shapeOf(stack))
        if (data.isBoundBy(op, size))
          store(index(0), entryOf(size));
    store(index(0), e->wrap(counter));
    store(load(byte, addressOf(op.getCondition())), e->wrap(proceed));
    mlir::Value limit = load(integer, addressOf(op.getTrips())).value;
    mlir::Block *head = addBlock(), *trip = addBlock(), *after = addBlock();
    jump(head);

    enter(head);
    mlir::Value number = load(integer, e->wrap(counter)).value;
    branch((e->wrap(number) < e->wrap(limit)) & isSet(e->wrap(proceed)), trip,
           after);

    enter(trip);
    for (int64_t i = 0; i < count; ++i)
      frame.inputs[i + 1] = load(pointer, buffer(bufferOf(op, i))).value;
    frame.openOutput = [&](int64_t i, const TensorType &type) {
      if (i == 0)
        return e->wrap(proceed);
      Val bytes = index(bytesOf(type));
      if (i <= count)
        return reserve(bufferOf(op, i - 1) + 1, bytes);
      Val filled = e->wrap(number) * bytes;
      return at(reserve(bufferOf(op, i - 1), filled + bytes, filled).value,
                filled);
    };
    emit(body);
    for (auto [part, stack] : llvm::zip(parts, stacks))
      checkStackable(op, shapeOf(part), shapeOf(stack), number);
    passSizes(op, next, carried);
    for (int64_t i = 0; i < count; ++i)
      swapWithNext(bufferOf(op, i));
    store(e->wrap(number) + 1, e->wrap(counter));
    jump(head);

    enter(after);
    passSizes(op, carried, op.getResults());
    for (mlir::Value stack : stacks) {
      if (Dim height = shapeOf(stack)[0]; data.isBoundBy(op, height))
        store(e->wrap(number), entryOf(height));
      else
        failUnless(equal(index(height), e->wrap(number)), numbers[op]);
    }
  }

  /// The first trip settles the sizes that only the body knows.
  void checkStackable(LoopOp op, const Shape &part, const Shape &stack,
                      mlir::Value number) {
    for (auto [size, settled] : llvm::zip(part, llvm::drop_begin(stack))) {
      if (!data.isBoundBy(op, settled))
        continue;
      Val fits = (e->wrap(number) < 1) | equal(index(size), index(settled));
      store(index(size), entryOf(settled));
      failUnless(fits, numbers[op]);
    }
  }

  /// Sets the symbols that `op` binds in `to`, all at once.
  void passSizes(mlir::Operation *op, mlir::ValueRange from,
                 mlir::ValueRange to) {
    llvm::SmallVector<std::pair<Val, Dim>> moves;
    for (auto [source, target] : llvm::zip(from, to))
      for (auto [size, symbol] : llvm::zip(shapeOf(source), shapeOf(target)))
        if (data.isBoundBy(op, symbol))
          moves.emplace_back(index(size), symbol);
    for (const auto &[value, symbol] : moves)
      store(value, entryOf(symbol));
  }

  // Memory.

  Frame &frameOf(mlir::Value tensor) {
    return frames[tensor.getParentBlock()->getParentOp()];
  }

  Val startOf(const Frame &frame, const Place &place) {
    auto port = [&](mlir::Value known, int64_t array) {
      return known ? e->wrap(known)
                   : load(pointer, word(field(array).value, place.index));
    };
    switch (place.space) {
    case Place::Space::Input:
      return port(frame.inputs[place.index], offsetof(rlx_call, inputs));
    case Place::Space::Output:
      return port(frame.outputs[place.index], offsetof(rlx_call, outputs));
    case Place::Space::Slot:
      return load(pointer, word(slots, frame.slots[place.index]));
    case Place::Space::Weights:
      return at(field(offsetof(rlx_call, weights)).value, place.index);
    case Place::Space::Buffer:
      return load(pointer, buffer(place.index));
    }
    llvm_unreachable("each space has its case");
  }

  Val addressOf(mlir::Value tensor) {
    Place place = placeOf(tensor);
    return at(startOf(frameOf(tensor), place).value,
              place.offset * static_cast<int64_t>(byteSize(dtypeOf(tensor))));
  }

  llvm::SmallVector<mlir::Value> addressesOf(mlir::ValueRange tensors) {
    return llvm::map_to_vector(
        tensors, [&](mlir::Value tensor) { return addressOf(tensor).value; });
  }

  void open(mlir::Value tensor) {
    Place place = placeOf(tensor);
    if (!place.opens)
      return;
    TensorType whole{dtypeOf(tensor), *place.opens};
    Frame &frame = frameOf(tensor);
    if (place.space == Place::Space::Buffer)
      reserve(place.index, index(bytesOf(whole)));
    else
      frame.outputs[place.index] = frame.openOutput(place.index, whole).value;
  }

  Val allocateOutput(int64_t output, const TensorType &type) {
    mlir::Value sizes = variable(type.rank());
    for (auto [axis, size] : llvm::enumerate(type.shape))
      store(index(size), word(sizes, axis));
    return allocated(callBack(
        offsetof(rlx_call, allocate_output), pointer,
        {field(offsetof(rlx_call, host)), index(output), e->wrap(sizes)}));
  }

  static int64_t bufferOf(mlir::Operation *op, int64_t result) {
    return placeOf(op->getResult(result)).index;
  }

  Val buffer(int64_t number) {
    return at(field(offsetof(rlx_call, buffers)).value,
              number * static_cast<int64_t>(sizeof(rlx_arena)));
  }

  Val reserve(int64_t number, Val bytes, Val kept = {}) {
    return allocated(callBack(offsetof(rlx_call, grow), pointer,
                              {field(offsetof(rlx_call, host)), buffer(number),
                               bytes, kept ? kept : index(0)}));
  }

  Val allocated(mlir::Value memory) {
    Val address = e->make<LLVM::PtrToIntOp>(integer, memory);
    failUnless(belowUnsigned(index(0), address), RLX_NO_MEMORY);
    return e->wrap(memory);
  }

  void swapWithNext(int64_t number) {
    mlir::Value first = buffer(number).value, second = buffer(number + 1).value;
    for (size_t i = 0; i < sizeof(rlx_arena) / sizeof(int64_t); ++i) {
      Val a = word(first, i), b = word(second, i), old = load(integer, a);
      store(load(integer, b), a);
      store(old, b);
    }
  }

  // Blocks. Each has an emitter of its own, which reads the symbols afresh.

  mlir::Block *addBlock() { return &function.getBody().emplaceBlock(); }

  void enter(mlir::Block *block) {
    e.emplace(block, model.getLoc(), 1);
    loaded.clear();
    loadedCall = nullptr;
    steps = 0;
  }

  void keepBlockShort() {
    if (++steps < stepsPerBlock)
      return;
    mlir::Block *next = addBlock();
    jump(next);
    enter(next);
  }

  void jump(mlir::Block *to) {
    LLVM::BrOp::create(e->builder, e->location, to);
  }

  void branch(Val condition, mlir::Block *ifTrue, mlir::Block *ifFalse) {
    LLVM::CondBrOp::create(e->builder, e->location, condition.value, ifTrue,
                           ifFalse);
  }

  void finish(int64_t status) {
    mlir::func::ReturnOp::create(e->builder, e->location, index(status).value);
  }

  void failUnless(Val condition, int64_t status) {
    mlir::Block *failure = addBlock(), *rest = addBlock();
    branch(condition, rest, failure);
    enter(failure);
    finish(status);
    enter(rest);
  }

  // Values.

  mlir::Value call() {
    if (!loadedCall)
      loadedCall = load(pointer, e->wrap(savedCall)).value;
    return loadedCall;
  }

  Val field(int64_t offset) { return load(pointer, at(call(), offset)); }

  Val entryOf(const Dim &symbol) {
    return word(field(offsetof(rlx_call, symbols)).value, symbolNumber(symbol));
  }

  Val index(const Dim &dim) {
    for (const std::string &name : dim.symbols())
      if (loaded.insert(name).second)
        e->bind(load(integer, entryOf(Dim::symbol(name))), name);
    return e->index(dim);
  }

  Val at(mlir::Value base, Val bytes) {
    return e->make<LLVM::GEPOp>(pointer, byte, base,
                                mlir::ValueRange(bytes.value));
  }

  Val at(mlir::Value base, const Dim &bytes) {
    return bytes == 0 ? e->wrap(base) : at(base, index(bytes));
  }

  Val word(mlir::Value array, size_t number) {
    return at(array, static_cast<int64_t>(number * sizeof(int64_t)));
  }

  Val load(mlir::Type type, Val address) {
    return e->make<LLVM::LoadOp>(type, address.value);
  }

  void store(Val value, Val address) {
    LLVM::StoreOp::create(e->builder, e->location, value.value, address.value);
  }

  Val isSet(Val flag) {
    Val value = load(byte, flag);
    return belowUnsigned(value.like(0), value);
  }

  /// In the entry block, so that a loop does not pile them up.
  mlir::Value variable(int64_t words) {
    auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
    return LLVM::AllocaOp::create(
        builder, e->location, pointer, integer,
        mlir::arith::ConstantIntOp::create(builder, e->location, words, 64));
  }

  mlir::Value callBack(int64_t offset, mlir::Type result,
                       const Vals &arguments) {
    llvm::SmallVector<mlir::Value> operands{field(offset).value};
    llvm::SmallVector<mlir::Type> types;
    for (Val argument : arguments)
      types.push_back(operands.emplace_back(argument.value).getType());
    return LLVM::CallOp::create(e->builder, e->location,
                                LLVM::LLVMFunctionType::get(result, types),
                                operands)
        .getResult();
  }

  FuncOp model;
  const Schedule &schedule;
  DataSymbols data;
  mlir::MLIRContext *context = model.getContext();
  mlir::Type pointer = LLVM::LLVMPointerType::get(context);
  mlir::Type integer = mlir::IntegerType::get(context, 64);
  mlir::Type byte = mlir::IntegerType::get(context, 8);
  FuncOp function;
  /// Of the kernels in the schedule, and of the checks from 1.
  llvm::DenseMap<mlir::Operation *, int64_t> numbers;
  std::map<mlir::Operation *, Frame> frames;
  /// On the stack.
  mlir::Value savedCall, slots, scratch, args;
  std::optional<Emitter> e;
  std::set<std::string> loaded;
  mlir::Value loadedCall;
  size_t steps = 0;
};

} // namespace

void emitRun(FuncOp model, const Schedule &schedule) {
  RunEmitter(model, schedule).run();
}

} // namespace rlx
