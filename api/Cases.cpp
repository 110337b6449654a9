#include "api/Cases.h"

#include "builder/GraphAccess.h"
#include "dialect/Bodies.h"
#include "ir/Fail.h"
#include "rlx/Evaluate.h"

namespace rlx {
namespace {

/// Null for an input that is left out.
const Tensor *givenAt(Cases::Tensors given, size_t index) {
  return index < given.size() && given[index] ? &given[index] : nullptr;
}

/// Each from the first axis that has it as its size.
Cases::Symbols symbolsOf(const std::vector<Port> &ports, Cases::Tensors given) {
  Cases::Symbols values;
  for (auto [port, tensor] : llvm::zip(ports, given))
    if (tensor)
      for (auto [size, value] : llvm::zip(port.type.shape, tensor.shape()))
        if (std::optional<std::string> name = size.symbolName())
          values.emplace(*name, value);
  return values;
}

bool fitsConstants(const Shape &shape, const Tensor &tensor) {
  return llvm::equal(shape, tensor.shape(), [](const Dim &size, int64_t value) {
    return !size.isConstant() || size == value;
  });
}

/// Pins the symbols of a size that the code took for equal to another, but that
/// stretches in this call. A formula is 1 for many values of its symbols, so it
/// is first tried as a 1 by itself.
bool pinStretchedSizes(const Condition &guard, const Cases::Symbols &values,
                       Specialization &pins) {
  size_t before = pins.dims.size();
  bool assumedOne = stretches(guard.lhs, guard.rhs);
  for (const Dim &side : {guard.lhs, guard.rhs})
    if (!side.isConstant() && !side.symbolName() && !assumedOne &&
        side.substitute(values) == 1 && pins.ones.insert(side.str()).second)
      return true;
  for (const Dim &side : {guard.lhs, guard.rhs})
    if (assumedOne || side.substitute(values) == 1)
      for (const std::string &symbol : side.symbols())
        pins.dims[symbol] = values.at(symbol).value();
  return pins.dims.size() > before;
}

/// Whether `graph` has a bet that `values` do not show to hold.
bool hasOpenBets(const Graph &graph, const Cases::Symbols &values) {
  auto isOpen = [&](GuardOp guard) {
    return guard.getBet() &&
                   conditionOf(guard).substitute(values).holds() != true
               ? mlir::WalkResult::interrupt()
               : mlir::WalkResult::advance();
  };
  return detail::GraphAccess::module(graph).walk(isOpen).wasInterrupted();
}

} // namespace

Cases::Cases(Graph graph)
    : Outline{graph.inputs(), graph.outputs()}, usual(std::move(graph)) {}

Cases::Cases(OnnxModel model, Pinner pin, Tapper tap)
    : dataFiles(model.dataFiles()), tap(tap) {
  OnnxCase imported = model.importUsual(pin, tap);
  if (!imported.unsupported.empty()) {
    llvm::append_range(imported.unsupported, imported.needs);
    refuseParts(imported.unsupported);
  }
  inputs = std::move(imported.inputs);
  outputs = std::move(imported.outputs);
  usual = std::move(imported.graph);
  shapeless = std::move(imported.shapeless);
  alwaysPinned = std::move(imported.symbolsNeeded);
  lacksRanks = !usual;
  onnx = std::move(model);
}

Cases::Cases(OnnxModel model, Outline outline)
    : Outline(std::move(outline)), dataFiles(model.dataFiles()),
      onnx(std::move(model)) {}

Case Cases::first(Tensors given) const {
  if (given.size() > inputs.size())
    invalid("the model has {0} input(s), but {1} were given", inputs.size(),
            given.size());
  Case found;
  for (auto [tensor, port] : llvm::zip(given, inputs))
    if (tensor && port.hasDefault)
      found.pins.fed.insert(port.name);
  if (!onnx)
    return found;
  untie(found, given);
  if (!alwaysPinned.empty())
    for (const auto &[name, value] : symbolsOf(inputsOf(found), given))
      if (alwaysPinned.contains(name))
        found.pins.dims[name] = value.value();
  return found;
}

/// To ONNX Runtime a size's name promises nothing. Where axes of one name
/// differ, each other value gets a symbol of its own.
void Cases::untie(Case &current, Tensors given) const {
  Symbols values = symbolsOf(inputs, given), taken = values;
  std::map<std::pair<std::string, int64_t>, Dim> renamed;
  auto fresh = [&](const Port &port, size_t axis) {
    std::string name = llvm::formatv("{0}_dim{1}", port.name, axis);
    while (!taken.emplace(name, 0).second)
      name += '_';
    return Dim::symbol(name);
  };
  for (auto [index, port] : llvm::enumerate(inputs)) {
    const Tensor *tensor = givenAt(given, index);
    if (!tensor && !port.hasDefault)
      invalid("input \"{0}\" is missing", port.name);
    if (!tensor)
      continue;
    bool isFree = shapeless.contains(port.name);
    if (tensor->dtype() != port.type.dtype ||
        (!isFree && !fitsConstants(port.type.shape, *tensor)))
      invalid("input \"{0}\" should be {1}, but is {2}", port.name,
              port.type.str(), tensor->type().str());
    Shape shape = isFree ? Shape(tensor->shape().size()) : port.type.shape;
    for (auto [axis, size, value] : llvm::enumerate(shape, tensor->shape()))
      if (isFree) {
        size = fresh(port, axis);
      } else if (size.substitute(values) != value) {
        auto [entry, isNew] = renamed.try_emplace({size.str(), value});
        size = entry->second = isNew ? fresh(port, axis) : entry->second;
      }
    if (shape != port.type.shape || (isFree && lacksRanks))
      current.shapes[port.name] = shape;
  }
}

bool Cases::advance(Case &current, const Condition &guard,
                    const Symbols &values) {
  if (guard.relation == Relation::Stretches)
    return pinStretchedSizes(guard, values, current.pins);
  // A bet that is lost for the second time has had two outcomes in one call.
  return guard.bet &&
         (current.bets.settled
              .emplace(guard.bet, guard.lhs.substitute(values).value())
              .second ||
          current.bets.varying.insert(guard.bet).second);
}

std::vector<Port> Cases::inputsOf(const Case &current) const {
  Symbols pins(current.pins.dims.begin(), current.pins.dims.end());
  std::vector<Port> ports = inputs;
  for (Port &port : ports) {
    port.hasDefault &= !current.pins.fed.contains(port.name);
    if (auto other = current.shapes.find(port.name);
        other != current.shapes.end())
      port.type.shape = other->second;
    for (Dim &size : port.type.shape)
      size = size.substitute(pins);
  }
  return ports;
}

std::optional<Graph> Cases::import(Case &current, Tensors given) const {
  while (onnx) {
    std::vector<Port> ports = inputsOf(current);
    Symbols values = symbolsOf(ports, given);
    OnnxCase imported = onnx->importCase(ports, current.bets, values, tap);
    refuseParts(imported.unsupported);
    if (imported.graph && !std::ranges::equal(imported.outputs, outputs, {},
                                              &Port::name, &Port::name))
      unsupported("the kinds of the outputs depend on the call, and the model "
                  "does not declare them");
    if (imported.graph)
      return std::move(imported.graph);
    if (imported.symbolsNeeded.empty())
      refuseParts(imported.needs);
    for (const std::string &name : imported.symbolsNeeded)
      current.pins.dims[name] = values.at(name).value();
  }
  if (!usual)
    internalError("a variant is needed of a model that was dropped");
  return std::nullopt;
}

Graph Cases::graphFor(Tensors given) const {
  Case current = first(given);
  if (usual && (!onnx || (current == Case() &&
                          !hasOpenBets(*usual, symbolsOf(inputs, given)))))
    return usual->clone();
  while (true) {
    Graph graph = import(current, given).value_or(Graph());
    try {
      if (hasOpenBets(graph, symbolsOf(inputsOf(current), given)))
        evaluate(graph, given);
      return graph;
    } catch (const LostBet &lost) {
      if (!advance(current, {.lhs = lost.outcome, .bet = lost.bet}, {}))
        throw;
    }
  }
}

bool Cases::takesOtherShapes() const {
  std::set<std::string> seen;
  for (const Port &port : inputs)
    for (const Dim &size : port.type.shape)
      for (const std::string &name : size.symbols())
        if (!seen.insert(name).second)
          return true;
  return !shapeless.empty();
}

bool Cases::hasVariants(llvm::ArrayRef<Condition> guards) const {
  return llvm::any_of(guards, std::mem_fn(&Condition::mayStretch)) ||
         llvm::any_of(inputs, std::mem_fn(&Port::hasDefault));
}

bool Cases::needsSource(llvm::ArrayRef<Condition> guards) const {
  return onnx && (hasVariants(guards) || lacksRanks || takesOtherShapes() ||
                  llvm::any_of(guards, std::mem_fn(&Condition::bet)));
}

void Cases::trim(llvm::ArrayRef<Condition> guards,
                 std::shared_ptr<llvm::MemoryBuffer> copy) {
  if (needsSource(guards))
    onnx->detach(std::move(copy));
  else
    onnx.reset();
  if (onnx || !hasVariants(guards))
    usual.reset();
}

} // namespace rlx
