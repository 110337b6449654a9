#include "codegen/emitter/Kernel.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "dialect/Model.h"
#include "ir/DimTerms.h"
#include "ir/Fail.h"
#include "rlx/runtime.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/ADT/StringExtras.h"

namespace rlx {
namespace {

/// In vector operations. Handing less to another thread costs more than it
/// saves.
constexpr int64_t leastWorkToShare = 4096;

/// `unique`, and for profilers and debuggers what a symbol can hold of the
/// node's name.
std::string functionName(std::string unique, mlir::Location location) {
  constexpr size_t maxLength = 80;
  if (auto node = location->findInstanceOf<mlir::NameLoc>()) {
    unique += '.';
    for (char c : node.getName().getValue().take_back(maxLength))
      unique += llvm::isAlnum(c) ? c : '_';
  }
  return unique;
}

/// The numbers of the symbols that a kernel mentions. A model may have
/// thousands of others.
std::vector<size_t> symbolsOf(KernelOp kernel, llvm::ArrayRef<Place> places) {
  std::set<size_t> numbers;
  auto note = [&](const Dim &dim) {
    for (const std::string &name : dim.symbols())
      numbers.insert(std::stoul(name.substr(1)));
    return dim;
  };
  replaceDims(kernel, note);
  for (const Place &place : places)
    llvm::for_each(place.strides, note);
  return {numbers.begin(), numbers.end()};
}

/// Emits elements at one point of the loops, each once.
class Point {
public:
  Point(Task &task, const Formula &formula, const Bindings &at, Val anchored)
      : task(task), e(task.e), formula(formula), values(at.values),
        count(at.count.value_or(1)), anchored(anchored) {}

  Val value(const Element *element) {
    if (Val known = emitted.lookup(element))
      return known;
    Val result = emit(*element);
    return emitted[element] = result;
  }

  Val word(const Element *load) {
    return task.bufferOf(load).loadWord(resolve(load->index),
                                        resolve(load->bounds));
  }

private:
  Val emit(const Element &element) {
    switch (element.kind) {
    case Element::Literal:
      return literal(e, element.literal, element.dtype);
    case Element::Index:
      return e.index(resolve(element.index));
    case Element::Inside:
      return e.test(resolve(element.bounds));
    case Element::Anchored:
      return narrow(anchored, element.dtype);
    case Element::Load:
      return task.bufferOf(&element).load(resolve(element.index), count,
                                          resolve(element.bounds));
    case Element::Store:
      task.bufferOf(&element).store(valueToStore(element.operands[0]),
                                    resolve(element.index), count);
      return {};
    case Element::Apply:
      break;
    }
    if (Val shortcut = emitRequantizing(element))
      return shortcut;
    Vals operands;
    for (const Element *operand : element.operands)
      operands.push_back(value(operand));
    DType from = element.operands[0]->dtype;
    if (element.function == Function::Cast)
      return convert(operands[0], from, element.dtype);
    if (element.function == Function::Bitcast)
      return reinterpret(operands[0], from, element.dtype);
    return narrow(compute(element.function, from, operands), element.dtype);
  }

  /// The first operand of `element` if that applies `function`, or else null.
  static const Element *under(const Element *element, Function function) {
    return element && element->kind == Element::Apply &&
                   element->function == function
               ? element->operands[0]
               : nullptr;
  }

  /// A store rounds by itself.
  Val valueToStore(const Element *element) {
    const Element *wide = under(element, Function::Cast);
    return value(wide && wide->dtype == widened(element->dtype) ? wide
                                                                : element);
  }

  /// Shorter code for the chains that quantized models are full of, or null.
  Val emitRequantizing(const Element &element) {
    using enum Function;
    auto roundedToByte = [](const Element *cast) {
      const Element *steps = under(under(cast, Cast), Round);
      return steps && cast->dtype == DType::U8 && steps->dtype == DType::F32
                 ? steps
                 : nullptr;
    };
    if (const Element *steps = roundedToByte(&element))
      return roundToByte(value(steps));
    if (element.dtype != DType::F32)
      return {};
    if (const Element *steps = roundedToByte(under(&element, Cast)))
      return clampToByte(compute(Round, DType::F32, value(steps)));
    const Element *product = under(&element, Add), *term = under(product, Mul);
    const Element *integer = under(term, Cast);
    if (integer && isInteger(integer->dtype) && bitWidth(integer->dtype) <= 32)
      return multiplyAdd(value(term), value(product->operands[1]),
                         value(element.operands[1]));
    return {};
  }

  Dim resolve(const Dim &dim) {
    for (const std::string &symbol : dim.symbols())
      if (const Element *lookup = formula.lookup(symbol);
          lookup && !values.contains(symbol))
        values[symbol] = e.bind(value(lookup));
    return dim.substitute(values);
  }

  Bounds resolve(Bounds bounds) {
    for (Bound &bound : bounds)
      bound.index = resolve(bound.index);
    return bounds;
  }

  Task &task;
  Emitter &e;
  const Formula &formula;
  std::map<std::string, Dim> values;
  Dim count;
  Val anchored;
  llvm::DenseMap<const Element *, Val> emitted;
};

} // namespace

Bindings Bindings::with(const Dim &variable, const Dim &value) const {
  return with(Nest{variable}, value);
}

Bindings Bindings::with(const Nest &variables,
                        llvm::ArrayRef<Dim> given) const {
  Bindings more = *this;
  for (auto [variable, value] : llvm::zip_first(variables, given))
    more.values[variable.str()] = value;
  return more;
}

Bindings Bindings::with(const Dim &variable, const Lanes &lanes) const {
  Bindings more = with(variable, lanes.begin + Emitter::lane());
  more.count = lanes.count;
  return more;
}

Val Task::value(const Element *element, const Bindings &at, Val anchored) {
  return Point(*this, formula, at, anchored).value(element);
}

void Task::finish(const Element *store, const Bindings &at, Val anchored) {
  value(store, at, anchored);
}

Val Task::word(const Element *element, const Bindings &at,
               const Dim &variable) {
  if (element->kind != Element::Load ||
      mentions(element->index - variable, variable.str()) ||
      llvm::any_of(element->index.symbols(),
                   [&](auto &name) { return formula.lookup(name); }) ||
      llvm::any_of(element->bounds, [&](const Bound &bound) {
        return mentions(bound.index, variable.str());
      }))
    return {};
  return Point(*this, formula, at, {}).word(element);
}

Buffer Task::bufferOf(const Element *access) const {
  return {tensors[access->buffer], access->dtype};
}

void Task::onNewGroup(llvm::function_ref<void()> fill) {
  e.branch({continuesGroup}, [] {}, fill);
}

void Task::loops(const Nest &nest, const Bindings &outer, Vals &carried,
                 llvm::function_ref<void(const Bindings &)> body) {
  if (nest.empty())
    return body(outer);
  e.loop(0, formula.extentOf(nest[0]), carried, [&](const Dim &i) {
    loops(Nest(nest.begin() + 1, nest.end()), outer.with(nest[0], i), carried,
          body);
  });
}

Kernel::Kernel(KernelOp op, llvm::ArrayRef<Place> places, const Target &target,
               mlir::ModuleOp module, std::string name)
    : op(op), target(target), formula(op, places),
      width(target.lanes(
          dtypeOf((formula.anchor() ? formula.anchor() : op)->getResult(0)))),
      symbols(symbolsOf(op, places)), module(module), name(std::move(name)) {}

int64_t Kernel::widthOf(mlir::Value panels) const {
  int64_t columns = shapeOf(panels).back().value();
  if (columns % width != 0 || columns / width > target.vectorRegisters / 4)
    invalid("panels of width {0} were packed for another CPU", columns);
  return columns;
}

void Kernel::addStage(const Work &work, llvm::function_ref<void(Task &)> body) {
  Dim tasks = product(work.counts);
  if (tasks == 0)
    return;
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  mlir::Type pointer = mlir::LLVM::LLVMPointerType::get(module.getContext());
  mlir::Type integer = builder.getI64Type();
  auto function = mlir::func::FuncOp::create(
      builder, op.getLoc(),
      functionName(stages.empty() ? name
                                  : name + "_" + std::to_string(stages.size()),
                   op.getLoc()),
      builder.getFunctionType({pointer, integer, integer, integer, integer},
                              {}));
  function.setPrivate();
  Dim scratch = ceilDiv(work.scratchBytes, bufferAlignment) * bufferAlignment;
  stages.push_back(
      {function, tasks, ceilDiv(leastWorkToShare, max(work.cost, 1)), scratch});

  Emitter e(function.addEntryBlock(), op.getLoc(), width);
  auto argument = [&](unsigned i) { return e.wrap(function.getArgument(i)); };
  Val args = argument(0);
  Dim begin = e.bind(argument(1)), end = e.bind(argument(2));
  Dim worker = e.bind(argument(3));
  bindSymbols(loadPointer(args, RLX_ARG_SYMBOLS), symbols);
  Task task(e, formula);
  task.scratch =
      e.pointer(loadPointer(args, RLX_ARG_SCRATCH), worker * scratch, 1);
  for (unsigned i = 0; i < op.getNumOperands() + op.getNumResults(); ++i)
    task.tensors.push_back(loadPointer(args, RLX_ARG_TENSORS + i));
  Shape counts;
  for (const Dim &count : work.counts)
    counts.push_back(e.let(count));
  e.loop(begin, end, [&](const Dim &number) {
    for (const Dim &entry : delinearize(number, counts))
      task.index.push_back(e.let(entry));
    Val now = e.index(number);
    Dim previousEnd = e.bind(choose(equal(now, argument(1)), argument(4), now));
    task.continuesGroup = {previousEnd - 1 - (number - task.index.back()),
                           counts.back()};
    body(task);
  });
  mlir::func::ReturnOp::create(e.builder, e.location);
}

std::pair<Dim, Dim> oneOrSeveral(const Dim &count) {
  Dim several = min(max(count - 1, 0), 1);
  return {min(count, 1) - several, several};
}

Dim numberedSymbol(size_t number) {
  return Dim::symbol("s" + std::to_string(number));
}

void bindSymbols(Val array, llvm::ArrayRef<size_t> numbers) {
  for (size_t number : numbers)
    array.emitter->bind(Buffer{array, DType::I64}.load(int64_t(number)),
                        numberedSymbol(number).str());
}

} // namespace rlx
