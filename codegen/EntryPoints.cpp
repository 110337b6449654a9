#include "codegen/EntryPoints.h"
#include "codegen/Passes.h"
#include "dialect/Model.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace rlx {

using mlir::func::FuncOp;

static Val largest(const Shape &sizes,
                   llvm::function_ref<Val(const Dim &)> index) {
  Val result = index(0);
  for (const Dim &size : sizes)
    result = choose(result < index(size), index(size), result);
  return result;
}

FuncOp addEntryPoint(FuncOp model, llvm::StringRef name,
                     mlir::TypeRange arguments) {
  mlir::OpBuilder builder(model);
  auto function =
      FuncOp::create(builder, model.getLoc(), name,
                     builder.getFunctionType(arguments, builder.getI64Type()));
  function.addEntryBlock();
  return function;
}

size_t symbolNumber(const Dim &symbol) {
  return std::stoul(symbol.str().substr(1));
}

bool isCheckedAhead(GuardOp guard, const DataSymbols &data) {
  return !guard->getParentOfType<FuncOp>().isPrivate() &&
         !data.affect(guard.getSides());
}

Val holds(GuardOp guard, Val lhs, Val rhs) {
  Shape sides = guard.getSides();
  if (guard.getRelation() == Relation::AtLeast)
    return rhs <= lhs;
  if (guard.getRelation() == Relation::Stretches &&
      stretches(sides[0], sides[1]))
    return equal(lhs, lhs.like(1));
  return equal(lhs, rhs);
}

Val layOutSlots(Emitter &e, FuncOp model,
                llvm::function_ref<Val(const Dim &)> index,
                llvm::function_ref<void(FuncOp, Val)> visit) {
  Val offset = e.index(0);
  for (FuncOp function : functionsOf(model))
    for (const Shape &sizes : slotsOf(function)) {
      visit(function, offset);
      offset = (offset + largest(sizes, index) + (bufferAlignment - 1)) &
               -bufferAlignment;
    }
  return offset;
}

void emitSizes(FuncOp model, const Schedule &schedule) {
  mlir::Type pointer = mlir::LLVM::LLVMPointerType::get(model.getContext());
  mlir::Type integer = mlir::IntegerType::get(model.getContext(), 64);
  FuncOp function =
      addEntryPoint(model, sizesFunctionName, {pointer, integer, pointer});
  Emitter e(&function.front(), model.getLoc(), 1);
  bindSymbols(e.wrap(function.getArgument(0)), symbolSources(model).size());
  Val threads = e.wrap(function.getArgument(1));
  Buffer sizes{e.wrap(function.getArgument(2)), DType::I64};
  auto index = [&](const Dim &dim) { return e.index(dim); };
  DataSymbols data(model);

  Shape scratch;
  for (const auto &[kernel, stages] : schedule)
    for (const Stage &stage : stages)
      if (!data.affect(stage.scratch) &&
          !llvm::is_contained(scratch, stage.scratch))
        scratch.push_back(stage.scratch);
  int64_t next = 0;
  Val slots = layOutSlots(e, model, index, [](FuncOp, Val) {});
  sizes.store(slots + threads * largest(scratch, index), next++);
  for (auto ports : {model.getResultTypes(), model.getArgumentTypes()})
    for (mlir::Type port : ports)
      for (const Dim &size : typeOf(port).shape)
        sizes.store(index(data.affect(size) ? -1 : size), next++);

  std::vector<mlir::Operation *> checks = checksOf(model);
  Val firstFailure = index(0);
  for (int64_t number = std::ssize(checks); number > 0; --number) {
    auto guard = mlir::dyn_cast<GuardOp>(checks[number - 1]);
    if (!guard || !isCheckedAhead(guard, data))
      continue;
    Shape sides = guard.getSides();
    firstFailure = choose(holds(guard, index(sides[0]), index(sides[1])),
                          firstFailure, index(number));
  }
  mlir::func::ReturnOp::create(e.builder, e.location, firstFailure.value);
}

} // namespace rlx
