#include "codegen/entry/EntryFunction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace rlx {

namespace LLVM = mlir::LLVM;
using mlir::func::FuncOp;

/// In launches. Starting a function costs LLVM about as much as a few of them.
constexpr size_t partLength = 48;

EntryFunction::EntryFunction(mlir::Operation *before, const Schedule &schedule)
    : schedule(schedule), context(before->getContext()),
      pointer(LLVM::LLVMPointerType::get(context)),
      integer(mlir::IntegerType::get(context, 64)),
      byte(mlir::IntegerType::get(context, 8)), before(before) {}

FuncOp EntryFunction::addFunction(const llvm::Twine &name,
                                  mlir::TypeRange arguments) {
  mlir::OpBuilder builder(before);
  auto function = FuncOp::create(builder, before->getLoc(), name.str(),
                                 builder.getFunctionType(arguments, integer));
  // This code takes a tiny share of a run, so LLVM is to spend little on it.
  function->setAttr("passthrough",
                    builder.getStrArrayAttr({"noinline", "optnone"}));
  enter(function.addEntryBlock());
  return function;
}

void EntryFunction::define(llvm::StringRef name, mlir::TypeRange arguments,
                           llvm::function_ref<void(const Vals &)> body) {
  whole = current = addFunction(name, arguments);
  auto count =
      mlir::arith::ConstantIntOp::create(e->builder, e->location, 0, 64);
  words = e->make<LLVM::AllocaOp>(pointer, integer, count).value;
  body(llvm::map_to_vector(whole.getArguments(),
                           [&](mlir::Value value) { return e->wrap(value); }));
  finish(index(0));
  count.setValueAttr(e->builder.getI64IntegerAttr(int64_t(mostWords)));
}

void EntryFunction::inParts(size_t count, llvm::function_ref<void(size_t)> emit,
                            llvm::function_ref<size_t(size_t)> lengthOf) {
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    for (size_t length = 0; end < count && length < partLength; ++end)
      length += lengthOf ? lengthOf(end) : 1;
    auto emitAll = [&] { llvm::for_each(llvm::seq(begin, end), emit); };
    if (end - begin == count)
      emitAll();
    else
      callPart(emitAll);
  }
}

void EntryFunction::callPart(llvm::function_ref<void()> body) {
  mlir::Block *rest = addBlock();
  jump(rest);
  FuncOp part =
      addFunction(whole.getName() + "." + llvm::Twine(partCount++), pointer);
  part.setPrivate();
  FuncOp caller = std::exchange(current, part);
  mlir::Value callersWords = std::exchange(words, part.getArgument(0));
  body();
  finish(index(0));
  current = caller;
  words = callersWords;
  enter(rest);
  Val status = e->make<mlir::func::CallOp>(part, words);
  failUnless(equal(status, index(0)), status);
}

EntryFunction::Word EntryFunction::addWords(size_t count) {
  Word first{std::exchange(wordCount, wordCount + count)};
  mostWords = std::max(mostWords, wordCount);
  return first;
}

void EntryFunction::withOwnWords(llvm::function_ref<void()> body) {
  size_t kept = wordCount;
  body();
  wordCount = kept;
}

Val EntryFunction::addressOf(Word word) {
  return entry(e->wrap(words), word.number);
}

Val EntryFunction::load(mlir::Type type, Val address) {
  return e->make<LLVM::LoadOp>(type, address.value);
}

void EntryFunction::store(Val value, Val address) {
  LLVM::StoreOp::create(e->builder, e->location, value.value, address.value);
}

Val EntryFunction::at(Val base, Val bytes) {
  return e->make<LLVM::GEPOp>(pointer, byte, base.value,
                              mlir::ValueRange(bytes.value));
}

Val EntryFunction::at(Val base, const Dim &bytes) {
  return bytes == 0 ? base : at(base, index(bytes));
}

Val EntryFunction::entry(Val array, size_t number) {
  return at(array, static_cast<int64_t>(number * sizeof(int64_t)));
}

Val EntryFunction::addressOfSymbol(const Dim &symbol) {
  return entry(load(pointer, symbols), schedule.symbolNumbers.at(symbol.str()));
}

Val EntryFunction::index(const Dim &dim) {
  for (const std::string &name : dim.symbols())
    if (loadedSymbols.insert(name).second)
      e->bind(load(integer, addressOfSymbol(Dim::symbol(name))), name);
  return e->index(dim);
}

void EntryFunction::setSymbol(const Dim &symbol, Val value) {
  store(value, addressOfSymbol(symbol));
}

Val EntryFunction::holds(const Schedule::Check &check) {
  Val lhs = index(check.lhs), rhs = index(check.rhs);
  if (check.relation == Relation::AtLeast)
    return rhs <= lhs;
  if (check.relation == Relation::Stretches && stretches(check.lhs, check.rhs))
    return equal(lhs, lhs.like(1));
  return equal(lhs, rhs);
}

mlir::Block *EntryFunction::addBlock() {
  return &current.getBody().emplaceBlock();
}

void EntryFunction::enter(mlir::Block *block) {
  e.emplace(block, before->getLoc(), 1);
  loadedSymbols.clear();
}

void EntryFunction::jump(mlir::Block *to) {
  LLVM::BrOp::create(e->builder, e->location, to);
}

void EntryFunction::branch(Val condition, mlir::Block *ifTrue,
                           mlir::Block *ifFalse) {
  LLVM::CondBrOp::create(e->builder, e->location, condition.value, ifTrue,
                         ifFalse);
}

void EntryFunction::finish(Val status) {
  mlir::func::ReturnOp::create(e->builder, e->location, status.value);
}

void EntryFunction::failUnless(Val condition, Val status) {
  mlir::Block *failure = addBlock(), *rest = addBlock();
  branch(condition, rest, failure);
  enter(failure);
  finish(status);
  enter(rest);
}

void EntryFunction::raise(Word word, const Shape &sizes) {
  inParts(sizes.size(), [&](size_t i) {
    Val old = load(integer, word), size = index(sizes[i]);
    store(choose(old < size, size, old), word);
  });
}

void EntryFunction::layOutSlots(Word offset,
                                llvm::function_ref<void(size_t, Val)> visit) {
  std::vector<const Shape *> slots;
  for (const Schedule::Sequence &sequence : schedule.sequences)
    llvm::append_range(slots, llvm::make_pointer_range(sequence.slots));
  Word largest = addWords(1);
  store(index(0), offset);
  inParts(
      slots.size(),
      [&](size_t i) {
        store(index(0), largest);
        raise(largest, *slots[i]);
        Val start = load(integer, offset);
        visit(i, start);
        store((start + load(integer, largest) + (bufferAlignment - 1)) &
                  -bufferAlignment,
              offset);
      },
      [&](size_t i) { return slots[i]->size(); });
}

} // namespace rlx
