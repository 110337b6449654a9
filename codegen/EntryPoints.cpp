#include "codegen/EntryPoints.h"
#include "codegen/Passes.h"
#include "rlx/runtime.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace rlx {

namespace LLVM = mlir::LLVM;

namespace {

mlir::func::FuncOp addFunction(mlir::func::FuncOp model, llvm::StringRef name,
                               mlir::TypeRange arguments,
                               mlir::TypeRange results) {
  mlir::OpBuilder builder(model);
  auto function =
      mlir::func::FuncOp::create(builder, model.getLoc(), name,
                                 builder.getFunctionType(arguments, results));
  function.addEntryBlock();
  return function;
}

Val largest(Emitter &e, const Shape &sizes) {
  Val result = e.index(0);
  for (const Dim &size : sizes)
    result = choose(result < e.index(size), e.index(size), result);
  return result;
}

/// The offset of each slot in the arena, then that of the scratch memory.
Vals slotOffsets(Emitter &e, mlir::func::FuncOp model) {
  Vals offsets{e.index(0)};
  for (const Shape &sizes : slotsOf(model))
    offsets.push_back(
        (offsets.back() + largest(e, sizes) + (bufferAlignment - 1)) &
        -bufferAlignment);
  return offsets;
}

Val holds(Emitter &e, GuardOp guard) {
  Shape sides = guard.getSides();
  Val lhs = e.index(sides[0]), rhs = e.index(sides[1]);
  if (guard.getRelation() == Relation::AtLeast)
    return rhs <= lhs;
  if (guard.getRelation() == Relation::Stretches &&
      stretches(sides[0], sides[1]))
    return equal(lhs, lhs.like(1));
  return equal(lhs, rhs);
}

void emitSizes(mlir::func::FuncOp model, const Schedule &schedule,
               size_t symbolCount) {
  mlir::Type pointer = LLVM::LLVMPointerType::get(model.getContext());
  mlir::Type integer = mlir::IntegerType::get(model.getContext(), 64);
  auto function = addFunction(model, sizesFunctionName,
                              {pointer, integer, pointer}, integer);
  Emitter e(&function.front(), model.getLoc(), 1);
  bindSymbols(e.wrap(function.getArgument(0)), symbolCount);
  Val threads = e.wrap(function.getArgument(1));
  Buffer sizes{e.wrap(function.getArgument(2)), DType::I64};

  Shape scratch;
  for (const auto &[kernel, stages] : schedule)
    for (const Stage &stage : stages)
      if (!llvm::is_contained(scratch, stage.scratch))
        scratch.push_back(stage.scratch);
  int64_t next = 0;
  sizes.store(slotOffsets(e, model).back() + threads * largest(e, scratch),
              next++);
  for (mlir::Type output : model.getResultTypes())
    for (const Dim &size : typeOf(output).shape)
      sizes.store(e.index(size), next++);

  auto guards = llvm::to_vector(model.getOps<GuardOp>());
  Val firstFailure = e.index(0);
  for (int64_t number = std::ssize(guards); number > 0; --number)
    firstFailure =
        choose(holds(e, guards[number - 1]), firstFailure, e.index(number));
  mlir::func::ReturnOp::create(e.builder, e.location, firstFailure.value);
}

void emitRun(mlir::func::FuncOp model, const Schedule &schedule,
             size_t symbolCount) {
  mlir::MLIRContext *context = model.getContext();
  mlir::Type pointer = LLVM::LLVMPointerType::get(context);
  mlir::Type integer = mlir::IntegerType::get(context, 64);
  auto function = addFunction(model, runFunctionName, pointer, {});
  Emitter e(&function.front(), model.getLoc(), 1);
  auto field = [&](size_t offset) {
    return loadPointer(e.wrap(function.getArgument(0)),
                       int64_t(offset / sizeof(void *)));
  };
  Val symbols = field(offsetof(rlx_call, symbols));
  Val arena = field(offsetof(rlx_call, arena));
  bindSymbols(symbols, symbolCount);
  Vals slots;
  for (Val offset : slotOffsets(e, model))
    slots.push_back(e.pointer(arena, e.bind(offset), 1));

  auto startOf = [&](const Place &place) {
    switch (place.space) {
    case Place::Space::Input:
      return loadPointer(field(offsetof(rlx_call, inputs)), place.index);
    case Place::Space::Output:
      return loadPointer(field(offsetof(rlx_call, outputs)), place.index);
    case Place::Space::Slot:
      return slots[place.index];
    case Place::Space::Weights:
      return e.pointer(field(offsetof(rlx_call, weights)), place.index, 1);
    }
    llvm_unreachable("each space has its case");
  };

  int64_t mostTensors = 0;
  for (auto [kernel, stages] : schedule)
    mostTensors = std::max<int64_t>(mostTensors, kernel.getNumOperands() +
                                                     kernel.getNumResults());
  Val args = e.make<LLVM::AllocaOp>(
      pointer, pointer, e.index(RLX_ARG_TENSORS + mostTensors).value);
  storePointer(symbols, args, RLX_ARG_SYMBOLS);
  storePointer(slots.back(), args, RLX_ARG_SCRATCH);
  auto launchType = LLVM::LLVMFunctionType::get(
      LLVM::LLVMVoidType::get(context),
      {pointer, pointer, pointer, integer, integer});

  int64_t number = 0;
  for (auto [kernel, stages] : schedule) {
    storePointer(e.index(number++), args, RLX_ARG_NUMBER);
    int64_t next = RLX_ARG_TENSORS;
    for (mlir::Value tensor :
         llvm::concat<mlir::Value>(kernel.getOperands(), kernel.getResults())) {
      Place place = placeOf(tensor);
      storePointer(e.pointer(startOf(place), place.offset,
                             int64_t(byteSize(dtypeOf(tensor)))),
                   args, next++);
    }
    for (Stage stage : stages) {
      Val code = e.make<mlir::func::ConstantOp>(
          stage.function.getFunctionType(), stage.function.getName());
      code = e.make<mlir::UnrealizedConversionCastOp>(pointer, code.value);
      LLVM::CallOp::create(
          e.builder, e.location, launchType,
          mlir::ValueRange{field(offsetof(rlx_call, launch)).value,
                           field(offsetof(rlx_call, pool)).value, code.value,
                           args.value, e.index(stage.tasks).value,
                           e.index(stage.grain).value});
    }
  }
  mlir::func::ReturnOp::create(e.builder, e.location);
}

} // namespace

void emitEntryPoints(mlir::func::FuncOp model, const Schedule &schedule,
                     size_t symbolCount) {
  emitSizes(model, schedule, symbolCount);
  emitRun(model, schedule, symbolCount);
}

} // namespace rlx
