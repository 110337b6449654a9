#include "codegen/entry/EntryPoints.h"
#include "codegen/Passes.h"
#include "dialect/Model.h"
#include "ir/DimTerms.h"
#include "rlx/runtime.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <unordered_set>

namespace rlx {

using mlir::func::FuncOp;

static Val largest(const Shape &sizes,
                   llvm::function_ref<Val(const Dim &)> index) {
  Val result = index(0);
  for (const Dim &size : sizes)
    result = choose(result < index(size), index(size), result);
  return result;
}

/// Whether each tensor, stored or not, is within the limit on elements. The
/// products are repeated in floats, which cannot wrap around.
static Val areAddressable(Emitter &e, FuncOp model, const DataSymbols &data) {
  constexpr double maxTerm = 0x1p60;
  Val all = e.test({}), one = e.constant(e.builder.getF64Type(), 1.0);
  auto asFloat = [&](const Dim &dim) {
    return e.make<mlir::arith::SIToFPOp>(one.elementType(), e.index(dim).value);
  };
  std::unordered_set<Dim> checked;
  auto checkTerms = [&](const Dim &dim) {
    for (const DimTerm &term : termsOf(dim)) {
      if (toDim(term) == toDim(term.factors[0]) ||
          !checked.insert(toDim(term)).second)
        continue;
      Val value = one.like(static_cast<double>(term.coefficient));
      for (const DimFactor &factor : term.factors)
        value = value * asFloat(toDim(factor));
      all = all & (value < maxTerm) & (-maxTerm < value);
    }
  };
  llvm::SetVector<mlir::Type> types(llvm::from_range, model.getArgumentTypes());
  for (FuncOp function : functionsOf(model))
    function.walk(
        [&](mlir::Operation *op) { types.insert_range(op->getResultTypes()); });
  for (mlir::Type type : types) {
    Shape shape = typeOf(type).shape;
    // Guards do this for sizes from data, once the run knows them.
    if (isStatic(shape) || data.affect(shape))
      continue;
    Val count = one;
    for (const Dim &size : shape) {
      checkTerms(size);
      forEachAtom(size, [&](const DimAtom &atom) {
        llvm::for_each(atom.operands, checkTerms);
      });
      count = count * asFloat(max(size, 1));
    }
    all = all & (count <= static_cast<double>(maxBoundSize));
  }
  return all;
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
  bindSymbols(e.wrap(function.getArgument(0)),
              llvm::to_vector(llvm::seq(symbolSources(model).size())));
  Val threads = e.wrap(function.getArgument(1));
  Buffer sizes{e.wrap(function.getArgument(2)), DType::I64};
  auto index = [&](const Dim &dim) { return e.index(dim); };
  DataSymbols data(model);

  Shape scratch;
  std::unordered_set<Dim> listed;
  for (const auto &[kernel, stages] : schedule)
    for (const Stage &stage : stages)
      if (!data.affect(stage.scratch) && listed.insert(stage.scratch).second)
        scratch.push_back(stage.scratch);
  // No machine has this much, and no one slot takes a sum from below it to an
  // overflow.
  constexpr int64_t maxBytes = int64_t{1} << 52;
  Val perThread = largest(scratch, index), allBits = perThread;
  Val slots = layOutSlots(
      e, model, index, [&](FuncOp, Val offset) { allBits = allBits | offset; });
  Val fits =
      areAddressable(e, model, data) & belowUnsigned(allBits, index(maxBytes));
  int64_t next = 0;
  sizes.store(slots + threads * perThread, next++);
  for (auto ports : {model.getResultTypes(), model.getArgumentTypes()})
    for (mlir::Type port : ports)
      for (const Dim &size : typeOf(port).shape)
        sizes.store(index(data.affect(size) ? -1 : size), next++);

  std::vector<mlir::Operation *> checks = checksOf(model);
  Val firstFailure = choose(fits, index(0), index(RLX_NO_MEMORY));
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
