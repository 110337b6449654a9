// A model's second entry point follows its schedule. Bodies are emitted in
// place, so a trip of a loop costs little more than its launches.

#include "codegen/Passes.h"
#include "codegen/entry/EntryFunction.h"
#include "codegen/entry/EntryPoints.h"
#include "dialect/Bodies.h"
#include "runtime/vulkan/gpu.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace rlx {
namespace {

namespace LLVM = mlir::LLVM;
using Stored = Schedule::Stored;

class RunEmitter : EntryFunction {
public:
  RunEmitter(mlir::Operation *before, const Schedule &schedule,
             const Stages &stages)
      : EntryFunction(before, schedule), stages(stages),
        lengths(schedule.sequences.size()) {
    size_t mostArguments = 0;
    for (const Schedule::Routine &routine : schedule.routines)
      mostArguments = std::max(mostArguments, routine.places.size() +
                                                  routine.parameters.size());
    args = addWords(RLX_ARG_TENSORS + mostArguments);
    for (const Schedule::Sequence &sequence : schedule.sequences)
      slots.push_back(addWords(sequence.slots.size()));
    for (size_t i : llvm::reverse(llvm::seq(lengths.size())))
      for (const Schedule::Step &step : schedule.sequences[i].steps)
        lengths[i] += lengthOf(step);
  }

  void run() {
    define(runFunctionName, pointer, [&](const Vals &arguments) {
      store(arguments[0], call);
      store(field(offsetof(rlx_call, symbols)), symbols);
      store(load(pointer, symbols), args + RLX_ARG_SYMBOLS);
      auto inArena = [&](Val offset) {
        return at(field(offsetof(rlx_call, arena)), offset);
      };
      layOutSlots(scratch, [&](size_t number, Val offset) {
        store(inArena(offset), slots[0] + number);
      });
      store(inArena(load(integer, scratch)), scratch);
      useUsualScratch();
      if (schedule.isForGpu)
        store(stream(), args + RLX_ARG_STREAM);
      follow(
          {.openOutput = std::bind_front(&RunEmitter::allocateOutput, this)});
      if (!schedule.stepsLast.empty())
        followLastSteps();
    });
  }

private:
  /// Where a sequence's tensors are.
  struct Frame {
    size_t sequence = 0;
    /// The addresses of a body's inputs. The call has the model's.
    std::optional<Word> inputs;
    /// Finds memory for an output that is about to be written.
    std::function<Val(int64_t index, const TensorType &type)> openOutput;
    /// What that gave. The call has the model's other outputs.
    std::map<int64_t, Word> outputs;
  };

  size_t lengthOf(const Schedule::Step &step) const {
    if (auto *branch = std::get_if<Schedule::Branch>(&step))
      return 1 + lengths[branch->ifTrue.sequence] +
             lengths[branch->ifFalse.sequence];
    if (auto *repeat = std::get_if<Schedule::Repeat>(&step))
      return 1 + repeat->buffers.size() + lengths[repeat->body.sequence];
    return 1;
  }

  void follow(Frame entered) {
    std::swap(frame, entered);
    const auto &steps = schedule.sequences[frame.sequence].steps;
    inParts(
        steps.size(),
        [&](size_t i) {
          std::visit([&](auto &step) { emit(step); }, steps[i]);
        },
        [&](size_t i) { return lengthOf(steps[i]); });
    std::swap(frame, entered);
  }

  void followLastSteps() {
    leaveIfStopped();
    e->callRuntime("rlx_stream_finish", stream());
    leaveIfFailed();
    inParts(schedule.stepsLast.size(), [&](size_t i) {
      const Schedule::Step &step = schedule.stepsLast[i];
      if (const auto *bind = std::get_if<Schedule::BindSizes>(&step))
        bindSizes(*bind, addressOf(lateValues.at(bind->number)));
      else
        emit(std::get<Schedule::Check>(step));
    });
  }

  void emit(const Schedule::Launch &launch) {
    open(launch.tensors.back());
    store(index(launch.number), args + RLX_ARG_NUMBER);
    storeAddresses(launch.tensors, args + RLX_ARG_TENSORS);
    std::map<std::string, Dim> values;
    for (auto [i, parameter, value] : llvm::enumerate(
             schedule.routines[launch.routine].parameters, launch.arguments)) {
      store(index(value), args + RLX_ARG_TENSORS + launch.tensors.size() + i);
      values.emplace(parameter.str(), value);
    }
    for (Stage stage : stages[launch.routine]) {
      for (Dim *size : {&stage.tasks, &stage.grain, &stage.scratch})
        *size = values.empty() ? *size : size->substitute(values);
      bool outgrowsArena = schedule.dependsOnData(stage.scratch);
      if (outgrowsArena) {
        Val threads = field(offsetof(rlx_call, threads), integer);
        store(reserve(scratchBuffer, threads * index(max(stage.scratch, 0))),
              args + RLX_ARG_SCRATCH);
      }
      Val code = e->make<mlir::func::ConstantOp>(
          stage.function.getFunctionType(), stage.function.getName());
      code = e->make<mlir::UnrealizedConversionCastOp>(pointer, code.value);
      Val tasks = index(stage.tasks);
      if (std::optional<unsigned> operand = stage.copiedOperand) {
        auto address = [&](size_t number) {
          return load(integer, args + RLX_ARG_TENSORS + number);
        };
        Val isInPlace =
            equal(address(*operand), address(launch.tensors.size() - 1));
        tasks = choose(isInPlace, index(0), tasks);
      }
      callBack(offsetof(rlx_call, launch), LLVM::LLVMVoidType::get(context),
               {field(offsetof(rlx_call, pool)), code, addressOf(args), tasks,
                index(stage.grain)});
      if (outgrowsArena)
        useUsualScratch();
    }
  }

  void useUsualScratch() {
    store(load(pointer, scratch), args + RLX_ARG_SCRATCH);
  }

  void emit(const Schedule::Check &check) {
    failUnless(holds(check), index(check.number));
  }

  void leaveIfStopped() {
    Val stopped = load(byte, field(offsetof(rlx_call, stopped)));
    failUnless(equal(stopped, stopped.like(0)), index(RLX_STOPPED));
  }

  void emit(const Schedule::BindSizes &bind) {
    if (bind.isLate) {
      Word values = lateValues[bind.number] = addWords(bind.symbols.size());
      return transfer("rlx_stream_read", addressOf(values),
                      addressOf(bind.values), bytesOf(bind.values.type));
    }
    leaveIfStopped();
    fetch({bind.values});
    bindSizes(bind, addressOf(bind.values));
  }

  void bindSizes(const Schedule::BindSizes &bind, Val values) {
    Val fit = e->test({});
    for (auto [i, symbol] : llvm::enumerate(bind.symbols)) {
      Val value = load(integer, entry(values, i));
      setSymbol(symbol, value);
      fit = fit & belowUnsigned(value, index(maxBoundSize + 1));
    }
    failUnless(fit, index(bind.number));
  }

  void emit(const Schedule::Branch &step) {
    withOwnWords([&] {
      Word inputs = addWords(step.inputs.size());
      storeAddresses(step.inputs, inputs);
      fetch({step.condition});
      mlir::Block *ifTrue = addBlock(), *ifFalse = addBlock();
      mlir::Block *after = addBlock();
      branch(isSet(addressOf(step.condition)), ifTrue, ifFalse);
      auto emitArm = [&](mlir::Block *start, const Schedule::Call &arm) {
        enter(start);
        follow({arm.sequence, inputs, [&](int64_t i, const TensorType &type) {
                  return reserve(step.buffers[i], index(bytesOf(type)));
                }});
        move(arm.after);
        jump(after);
      };
      emitArm(ifTrue, step.ifTrue);
      emitArm(ifFalse, step.ifFalse);
      enter(after);
    });
  }

  /// The state of a loop. `inputs` starts with the counter's address.
  struct Trips {
    Word counter, limit, proceed, inputs;
  };

  void emit(const Schedule::Repeat &step) {
    withOwnWords([&] {
      Trips trips{addWords(1), addWords(1), addWords(1),
                  addWords(1 + step.inputs.size())};
      beginLoop(step, trips);
      mlir::Block *head = addBlock(), *trip = addBlock(), *after = addBlock();
      jump(head);
      enter(head);
      branch((load(integer, trips.counter) < load(integer, trips.limit)) &
                 isSet(addressOf(trips.proceed)),
             trip, after);
      enter(trip);
      leaveIfStopped();
      emitTrip(step, trips);
      jump(head);
      enter(after);
      move(step.after);
      for (const Dim &height : step.countedHeights)
        setSymbol(height, load(integer, trips.counter));
      for (const Dim &height : step.fixedHeights)
        failUnless(equal(index(height), load(integer, trips.counter)),
                   index(step.number));
    });
  }

  void beginLoop(const Schedule::Repeat &step, const Trips &trips) {
    fetch({step.trips, step.condition});
    store(schedule.isForGpu ? addressOf(stateOf(step, 0))
                            : addressOf(trips.counter),
          trips.inputs);
    storeAddresses(step.inputs, trips.inputs + 1);
    for (int64_t i = 0; i < step.carried; ++i) {
      Dim bytes = bytesOf(step.inputs[i].type);
      Val copy = reserve(step.buffers[i], index(bytes));
      if (schedule.isForGpu)
        transfer("rlx_stream_copy", copy, addressOf(step.inputs[i]), bytes);
      else
        LLVM::MemcpyOp::create(e->builder, e->location, copy.value,
                               addressOf(step.inputs[i]).value,
                               index(bytes).value, false);
    }
    move(step.before);
    for (const Dim &height : step.countedHeights)
      setSymbol(height, index(0));
    for (const Schedule::Move &settled : step.settled)
      setSymbol(settled.symbol, index(0));
    store(index(0), trips.counter);
    store(load(byte, addressOf(step.condition)), trips.proceed);
    store(load(integer, addressOf(step.trips)), trips.limit);
  }

  /// A carried value is in its result's buffer, which trades places after each
  /// trip with the next one, where the trip wrote its successor.
  void emitTrip(const Schedule::Repeat &step, const Trips &trips) {
    for (int64_t i = 0; i < step.carried; ++i)
      store(load(pointer, buffer(step.buffers[i])), trips.inputs + 1 + i);
    Word condition = addWords(1);
    if (schedule.isForGpu) {
      transfer("rlx_stream_write", addressOf(stateOf(step, 0)),
               addressOf(trips.counter), sizeof(int64_t));
      store(addressOf(stateOf(step, 1)), condition);
    }
    auto openOutput = [&](int64_t i, const TensorType &type) {
      if (i == 0)
        return schedule.isForGpu ? load(pointer, condition)
                                 : addressOf(trips.proceed);
      Val bytes = index(bytesOf(type));
      if (i <= step.carried)
        return reserve(step.buffers[i - 1] + 1, bytes);
      Val filled = load(integer, trips.counter) * bytes;
      return at(reserve(step.buffers[i - 1], filled + bytes, filled), filled);
    };
    follow({step.body.sequence, trips.inputs, openOutput});
    if (schedule.isForGpu && step.mayBreak) {
      fetch({stateOf(step, 1)});
      store(load(byte, load(pointer, condition)), trips.proceed);
    } else if (schedule.isForGpu) {
      leaveIfFailed();
    }
    for (const auto &[size, symbol] : step.settled) {
      Val fits = (load(integer, trips.counter) < 1) |
                 equal(index(size), index(symbol));
      setSymbol(symbol, index(size));
      failUnless(fits, index(step.number));
    }
    move(step.body.after);
    for (int64_t i = 0; i < step.carried; ++i)
      swapWithNext(step.buffers[i]);
    store(load(integer, trips.counter) + 1, trips.counter);
  }

  void move(const Schedule::Moves &moves) {
    Vals values;
    for (const Schedule::Move &each : moves)
      values.push_back(index(each.size));
    for (auto [each, value] : llvm::zip(moves, values))
      setSymbol(each.symbol, value);
  }

  // A GPU.

  Val stream() { return field(offsetof(rlx_call, stream)); }

  Stored stateOf(const Schedule::Repeat &step, int64_t entry) const {
    return {{Space::Slot, step.stateSlot, entry}, {DType::I64, {}}};
  }

  void transfer(llvm::StringRef how, Val to, Val from, const Dim &bytes) {
    e->callRuntime(how, {stream(), to, from, index(bytes)});
  }

  /// Lets the host read these at their addresses.
  void fetch(llvm::ArrayRef<Stored> tensors) {
    if (!schedule.isForGpu)
      return;
    for (const Stored &tensor : tensors)
      transfer("rlx_stream_read", addressOf(tensor), addressOf(tensor),
               bytesOf(tensor.type));
    e->callRuntime("rlx_stream_wait", stream());
    leaveIfFailed();
  }

  void leaveIfFailed() {
    Val hasFailed = isSet(at(stream(), offsetof(rlx_stream_state, has_failed)));
    failUnless(hasFailed ^ true, index(RLX_DEVICE_FAILED));
  }

  // Memory.

  Val startOf(const Place &place) {
    auto port = [&](int64_t array) {
      return load(pointer, entry(field(array), place.index));
    };
    switch (place.space) {
    case Space::Input:
      return frame.inputs ? load(pointer, *frame.inputs + place.index)
                          : port(offsetof(rlx_call, inputs));
    case Space::Output:
      return frame.outputs.contains(place.index)
                 ? load(pointer, frame.outputs[place.index])
                 : port(offsetof(rlx_call, outputs));
    case Space::Slot:
      return load(pointer, slots[frame.sequence] + place.index);
    case Space::Weights: {
      Val table = field(offsetof(rlx_call, weights));
      size_t number = schedule.weightNumbers.at(place.index);
      return at(table, load(integer, entry(table, number)));
    }
    case Space::Buffer:
      return load(pointer, buffer(place.index));
    }
    llvm_unreachable("each space has its case");
  }

  using EntryFunction::addressOf;
  Val addressOf(const Stored &tensor) {
    return at(startOf(tensor.place),
              tensor.place.offset * int64_t(byteSize(tensor.type.dtype)));
  }

  void storeAddresses(llvm::ArrayRef<Stored> tensors, Word first) {
    for (auto [i, tensor] : llvm::enumerate(tensors))
      store(addressOf(tensor), first + i);
  }

  void open(const Stored &tensor) {
    const Place &place = tensor.place;
    if (!place.opens)
      return;
    TensorType whole{tensor.type.dtype, *place.opens};
    if (place.space == Space::Buffer) {
      reserve(place.index, index(bytesOf(whole)));
      return;
    }
    Val memory = frame.openOutput(place.index, whole);
    store(memory, frame.outputs[place.index] = addWords(1));
  }

  Val allocateOutput(int64_t output, const TensorType &type) {
    Word sizes = addWords(type.rank());
    for (auto [axis, size] : llvm::enumerate(type.shape))
      store(index(size), sizes + axis);
    return allocated(callBack(
        offsetof(rlx_call, allocate_output), pointer,
        {field(offsetof(rlx_call, host)), index(output), addressOf(sizes)}));
  }

  Val buffer(int64_t number) {
    return at(field(offsetof(rlx_call, buffers)),
              number * int64_t(sizeof(rlx_arena)));
  }

  Val reserve(int64_t number, Val bytes, Val kept = {}) {
    return allocated(callBack(offsetof(rlx_call, grow), pointer,
                              {field(offsetof(rlx_call, host)), buffer(number),
                               bytes, kept ? kept : index(0)}));
  }

  Val allocated(mlir::Value memory) {
    Val address = e->make<LLVM::PtrToIntOp>(integer, memory);
    failUnless(belowUnsigned(index(0), address), index(RLX_NO_MEMORY));
    return e->wrap(memory);
  }

  void swapWithNext(int64_t number) {
    Val first = buffer(number), second = buffer(number + 1);
    for (size_t i = 0; i < sizeof(rlx_arena) / sizeof(int64_t); ++i) {
      Val a = entry(first, i), b = entry(second, i), old = load(integer, a);
      store(load(integer, b), a);
      store(old, b);
    }
  }

  // Values.

  Val field(int64_t offset, mlir::Type type = {}) {
    return load(type ? type : pointer, at(load(pointer, call), offset));
  }

  Val isSet(Val flag) {
    Val value = load(byte, flag);
    return belowUnsigned(value.like(0), value);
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

  const Stages &stages;
  /// Of each sequence, with those that it calls.
  std::vector<size_t> lengths;
  Word call = addWords(1), scratch = addWords(1), args{};
  /// The addresses of each sequence's slots, which lie in one row.
  std::vector<Word> slots;
  Frame frame;
  /// By the number of the step that binds them.
  std::map<int64_t, Word> lateValues;
};

} // namespace

void emitRun(mlir::Operation *before, const Schedule &schedule,
             const Stages &stages) {
  RunEmitter(before, schedule, stages).run();
}

} // namespace rlx
