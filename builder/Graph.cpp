#include "builder/GraphAccess.h"

#include "builder/Composer.h"
#include "builder/Growth.h"
#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "dialect/saved/Extent.h"
#include "dialect/saved/Forms.h"
#include "ir/Limits.h"

using namespace rlx;
using detail::GraphAccess;
using detail::GraphState;

void detail::Growth::notifyOperationInserted(mlir::Operation *op,
                                             mlir::OpBuilder::InsertPoint) {
  ++ops;
  if (auto constant = llvm::dyn_cast<ConstantOp>(op))
    tensorBytes +=
        constant.getType().getNumElements() * byteSize(dtypeOf(constant));
}

uint64_t rlx::tensorBytesOf(const Graph &graph) {
  return GraphAccess::state(graph).growth.tensorBytes;
}

mlir::func::FuncOp GraphState::function() {
  if (before)
    internalError("a pass asked for what only an importer can build");
  return *module->getOps<mlir::func::FuncOp>().begin();
}

mlir::Block &GraphState::block() {
  return openBodies.empty() ? function().front() : *openBodies.back();
}

Builder GraphState::builder() {
  if (before)
    return Builder(before);
  constexpr uint64_t maxOps = 1'000'000;
  if (growth.ops >= maxOps)
    exhausted("the model takes more than {0} ops to build", maxOps);
  return {mlir::OpBuilder(block().getTerminator(), &growth), location};
}

Value GraphState::wrap(mlir::Value value) {
  return GraphAccess::makeValue(*this, value);
}

mlir::Value GraphState::unwrap(Value value) const {
  if (&GraphAccess::state(value) != this)
    invalid("the values belong to different graphs");
  return GraphAccess::handle(value);
}

mlir::ModuleOp GraphAccess::module(const Graph &graph) {
  return *state(graph).module;
}

std::unique_lock<std::mutex> GraphAccess::lock(const Graph &graph) {
  std::unique_lock turn(state(graph).reading);
  checkWeightsUnchanged(module(graph));
  return turn;
}

GraphState &GraphAccess::state(const Graph &graph) {
  if (!graph.state)
    invalid("the graph has been moved from");
  return *graph.state;
}

GraphState &GraphAccess::state(Value value) {
  if (!value)
    invalid("a value is null");
  return *value.graph;
}

Value GraphAccess::makeValue(GraphState &graph, mlir::Value value) {
  Value result;
  result.graph = &graph;
  result.handle = value.getAsOpaquePointer();
  return result;
}

mlir::Value GraphAccess::handle(Value value) {
  return mlir::Value::getFromOpaquePointer(value.handle);
}

TensorType Value::type() const {
  return typeOf(GraphAccess::state(*this).unwrap(*this));
}

Dim Value::dim(int64_t axis) const {
  return shape()[normalizeAxis(axis, rank())];
}

Graph::Graph() : state(std::make_unique<GraphState>()) {
  state->context = makeContext();
  mlir::OpBuilder builder(state->context.get());
  state->location = builder.getUnknownLoc();
  state->module = mlir::ModuleOp::create(state->location);
  builder.setInsertionPointToEnd(state->module->getBody());
  auto function = mlir::func::FuncOp::create(builder, state->location, "main",
                                             builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  mlir::func::ReturnOp::create(builder, state->location);
}

Graph::Graph(Graph &&) noexcept = default;
Graph &Graph::operator=(Graph &&) noexcept = default;
Graph::~Graph() = default;

Graph Graph::parse(std::string_view text, std::string_view name) {
  Graph graph;
  graph.state->module = reportingOutOfMemory(
      [&] { return fromText(*graph.state->context, text, name); });
  return graph;
}

std::string Graph::str() const {
  auto turn = GraphAccess::lock(*this);
  std::string text;
  llvm::raw_string_ostream stream(text);
  GraphAccess::module(*this).print(stream);
  return text;
}

Graph Graph::clone() const {
  auto turn = GraphAccess::lock(*this);
  Graph copy;
  copy.state->module =
      cloneInto(*copy.state->context, GraphAccess::module(*this));
  return copy;
}

static mlir::DictionaryAttr portAttributes(GraphState &graph,
                                           const std::string &name) {
  mlir::Builder builder(graph.context.get());
  return builder.getDictionaryAttr(
      builder.getNamedAttr(nameAttrName, builder.getStringAttr(name)));
}

Value Graph::input(const std::string &name, const TensorType &type) {
  GraphState &graph = GraphAccess::state(*this);
  mlir::func::FuncOp function = graph.function();
  unsigned index = function.getNumArguments();
  checkPortCount(index + 1);
  for (unsigned other = 0; other < index; ++other)
    if (inputName(function, other) == name)
      invalid("there is already an input named '{0}'", name);
  (void)function.insertArgument(index, toMlir(graph.context.get(), type),
                                portAttributes(graph, name), graph.location);
  return graph.wrap(function.getArgument(index));
}

Value Graph::input(const std::string &name, const Tensor &fallback) {
  if (!fallback)
    invalid("the default of input '{0}' is a null tensor", name);
  Value value = input(name, fallback.type());
  mlir::func::FuncOp function = state->function();
  function.setArgAttr(function.getNumArguments() - 1, defaultAttrName,
                      toAttribute(state->context.get(), fallback));
  state->growth.tensorBytes += fallback.byteSize();
  return value;
}

void rlx::addOutputs(Graph &target, std::span<const Output> outputs) {
  GraphState &graph = GraphAccess::state(target);
  mlir::func::FuncOp function = graph.function();
  unsigned end = function.getNumResults();
  checkPortCount(end + outputs.size());
  llvm::SmallVector<mlir::Value> results;
  llvm::SmallVector<mlir::DictionaryAttr> names;
  for (const auto &[name, value] : outputs) {
    results.push_back(graph.unwrap(value));
    names.push_back(portAttributes(graph, name));
  }
  (void)function.insertResults(std::vector(outputs.size(), end),
                               mlir::ValueRange(results).getTypes(), names);
  function.front().getTerminator()->insertOperands(end, results);
}

void Graph::output(const std::string &name, Value value) {
  Output only{name, value};
  addOutputs(*this, {&only, 1});
}

Value Graph::constant(const Tensor &tensor) {
  return Composer(*this).constant(tensor);
}

Value Graph::full(const TensorType &type, Scalar value) {
  return Composer(*this).full(type, value);
}

Value Graph::arange(const Dim &size) { return Composer(*this).arange(size); }

Value Graph::dims(const Shape &sizes) { return Composer(*this).dims(sizes); }

void Graph::setLocation(const std::string &node) {
  GraphState &graph = GraphAccess::state(*this);
  mlir::Builder builder(graph.context.get());
  graph.location = builder.getUnknownLoc();
  if (!node.empty())
    graph.location = mlir::NameLoc::get(builder.getStringAttr(node));
}

std::vector<Port> Graph::inputs() const {
  mlir::func::FuncOp function = GraphAccess::state(*this).function();
  std::vector<Port> ports;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    ports.push_back({inputName(function, index), typeOf(type),
                     function.getArgAttr(index, defaultAttrName) != nullptr});
  return ports;
}

std::vector<Port> Graph::outputs() const {
  mlir::func::FuncOp function = GraphAccess::state(*this).function();
  std::vector<Port> ports;
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    ports.push_back({outputName(function, index), typeOf(type)});
  return ports;
}

std::vector<Op> Graph::ops() const {
  auto turn = GraphAccess::lock(*this);
  GraphState &graph = GraphAccess::state(*this);
  std::vector<Op> ops;
  for (mlir::Operation &op : graph.function().front().without_terminator()) {
    Op &entry = ops.emplace_back();
    entry.name = op.getName().getStringRef();
    entry.location = describe(op.getLoc());
    for (mlir::Value operand : op.getOperands())
      entry.operands.push_back(graph.wrap(operand));
    for (mlir::Value result : op.getResults())
      entry.results.push_back(graph.wrap(result));
    for (mlir::NamedAttribute attribute : op.getAttrDictionary())
      if (auto scalar = llvm::dyn_cast<ScalarAttr>(attribute.getValue()))
        entry.scalars[attribute.getName().str()] = scalar.getValue();
  }
  return ops;
}

static mlir::NamedAttrList metadataOf(mlir::ModuleOp module) {
  return {module->getAttrOfType<mlir::DictionaryAttr>(metadataAttrName)};
}

std::map<std::string, std::string> Graph::metadata() const {
  std::map<std::string, std::string> entries;
  for (mlir::NamedAttribute entry : metadataOf(GraphAccess::module(*this)))
    if (auto text = llvm::dyn_cast<mlir::StringAttr>(entry.getValue()))
      entries[entry.getName().str()] = text.str();
  return entries;
}

void Graph::setMetadata(const std::string &key, const std::string &value) {
  if (key.empty())
    invalid("a metadata key is empty");
  mlir::ModuleOp module = GraphAccess::module(*this);
  mlir::NamedAttrList entries = metadataOf(module);
  entries.set(key, mlir::StringAttr::get(module.getContext(), value));
  // The context keeps each version of the dictionary.
  constexpr size_t maxEntries = 4096;
  if (entries.getAttrs().size() > maxEntries)
    unsupported("the model has more than {0} entries of metadata", maxEntries);
  module->setAttr(metadataAttrName, entries.getDictionary(module.getContext()));
}
