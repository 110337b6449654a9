#include "frontend/onnx/Importer.h"

#include "builder/Growth.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/NodeOrder.h"
#include "frontend/onnx/PinAdvice.h"
#include "frontend/onnx/Walker.h"
#include "ir/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace rlx;
using namespace rlx::importer;

const Handler *importer::findHandler(const onnx::NodeProto &node) {
  static const llvm::StringMap<Handler> handlers = [] {
    llvm::StringMap<Handler> all;
    for (auto family : {activationHandlers,
                        attentionHandlers,
                        microsoftHandlers,
                        poolHandlers,
                        recurrentHandlers,
                        resizeHandlers,
                        samplingHandlers,
                        signalHandlers,
                        transposedWindowHandlers,
                        elementwiseHandlers,
                        indexingHandlers,
                        layerHandlers,
                        normHandlers,
                        reductionHandlers,
                        shapeHandlers,
                        sourceHandlers,
                        castHandlers,
                        einsumHandlers,
                        lossHandlers,
                        nGramHandlers,
                        quantizationHandlers,
                        randomHandlers,
                        runningHandlers,
                        scatterHandlers,
                        selectionHandlers,
                        matMulNBitsHandlers,
                        microsoftQuantizationHandlers})
      for (const Handler &handler : family())
        all.try_emplace(handler.op, handler);
    return all;
  }();
  auto found = handlers.find(qualifiedOp(node));
  return found == handlers.end() ? nullptr : &found->second;
}

namespace {

/// Gives the sizes in a graph's declarations their Dims.
class SizeNames {
public:
  explicit SizeNames(std::span<const onnx::ValueInfoProto *const> inputs) {
    for (const onnx::ValueInfoProto *input : inputs)
      for (const auto &dim : input->type().tensor_type().shape().dim())
        declared.insert(dim.dim_param());
  }

  Shape shapeOf(const onnx::ValueInfoProto &port) const {
    Shape shape;
    for (const auto &dim : port.type().tensor_type().shape().dim()) {
      if (dim.has_dim_value() && dim.dim_value() >= 0)
        shape.emplace_back(dim.dim_value());
      else if (!llvm::is_contained({"", "?", "-1"}, dim.dim_param()))
        shape.push_back(named(dim.dim_param()));
      else
        shape.push_back(fresh(port.name(), shape.size()));
    }
    return shape;
  }

private:
  /// A sum of other inputs' sizes is taken at its word. Other formulas are only
  /// names: exporters write "past + 1" where any length is allowed.
  Dim named(const std::string &name) const {
    Dim sum;
    for (llvm::StringRef term : llvm::split(name, '+')) {
      if (term.trim().empty() || !declared.contains(term.trim()))
        return Dim::symbol(name);
      sum = sum + Dim::symbol(term.trim().str());
    }
    return sum;
  }

  Dim fresh(const std::string &port, size_t axis) const {
    std::string name = llvm::formatv("{0}_dim{1}", port, axis);
    while (declared.contains(name))
      name += '_';
    return Dim::symbol(name);
  }

  llvm::StringSet<> declared;
};

/// `scope` is null for the graph of a branch or a loop.
void listValues(const onnx::GraphProto &body, Scope *scope,
                std::vector<NamedValue> &values) {
  auto add = [&](const std::string &name, const std::string &node) {
    if (name.empty())
      return;
    Item item = scope ? (*scope)[name].item : Item();
    values.push_back(
        {name, node, item.kind == Item::Tensor ? item.tensor : Value()});
  };
  for (const onnx::ValueInfoProto &input : body.input())
    if (!scope || !(*scope)[input.name()].read)
      add(input.name(), "");
  for (const onnx::NodeProto &node : body.node()) {
    for (const std::string &output : node.output())
      add(output, nodeName(node));
    for (const onnx::AttributeProto &attribute : node.attribute())
      listValues(attribute.g(), nullptr, values);
  }
}

class Importer {
public:
  /// The shapes in `pinned` replace those that the file declares.
  explicit Importer(const ModelFile &file, Tapper tap = {},
                    std::vector<Port> pinned = {});

  Graph takeGraph(Pinner pin);
  OnnxSummary summary() const;

private:
  std::vector<std::string> problems() const;
  void importMetadata();
  void importInputs(Scope &scope);
  void importOutputs(Scope &scope);

  const ModelFile &file;
  const onnx::ModelProto &model;
  std::remove_reference_t<Tapper> tap;
  std::vector<Port> pinned;
  Graph graph;
  ShapeFolder folder{graph};
  Walker walker;
  std::vector<Port> outputs;
};

Importer::Importer(const ModelFile &file, Tapper tap, std::vector<Port> pinned)
    : file(file), model(file.model()), tap(tap), pinned(std::move(pinned)),
      walker(file, graph, folder) {
  importMetadata();
  Scope inputs, all;
  importInputs(inputs);
  walker.search([&] {
    all = inputs;
    walker.importNodes(model.graph(), all);
  });
  importOutputs(all);
  if (tap && walker.problems.empty()) {
    std::vector<NamedValue> values;
    listValues(model.graph(), &all, values);
    tap(graph, values);
  }
  folder.finish();
}

void Importer::importMetadata() {
  auto set = [&](const std::string &key, const std::string &value) {
    if (!value.empty())
      graph.setMetadata(key, value);
  };
  set("producer_name", model.producer_name());
  set("graph_name", model.graph().name());
  set("domain", model.domain());
  set("description", model.doc_string());
  set("graph_description", model.graph().doc_string());
  if (model.has_model_version())
    set("version", std::to_string(model.model_version()));
  for (const onnx::StringStringEntryProto &entry : model.metadata_props())
    graph.setMetadata("custom." + entry.key(), entry.value());
}

void Importer::importInputs(Scope &scope) {
  const onnx::GraphProto &body = model.graph();
  walker.defineInitializers(body, scope);
  std::vector<const onnx::ValueInfoProto *> required, optional;
  for (const onnx::ValueInfoProto &input : body.input())
    (scope.defines(input.name()) ? optional : required).push_back(&input);
  SizeNames sizes(required);
  for (const onnx::ValueInfoProto *input : required) {
    Value value;
    walker.attempt("input '" + input->name() + "'", [&] {
      if (input->type().value_case() == onnx::TypeProto::VALUE_NOT_SET)
        invalid("it has no type");
      if (!input->type().has_tensor_type())
        unsupported("only dense tensors are supported as inputs");
      DType dtype = elementType(input->type().tensor_type().elem_type());
      if (!input->type().tensor_type().has_shape())
        unsupported("its rank is not declared");
      auto known = std::ranges::find(pinned, input->name(), &Port::name);
      value = graph.input(input->name(),
                          known != pinned.end()
                              ? known->type
                              : TensorType{dtype, sizes.shapeOf(*input)});
    });
    scope.define(input->name(), {value});
  }
  // Until IR version 4 every initializer had to be listed as an input.
  if (model.ir_version() < 4)
    return;
  for (const onnx::ValueInfoProto *input : optional) {
    Scope::Binding &binding = scope[input->name()];
    if (auto read = std::exchange(binding.read, nullptr))
      walker.attempt("input '" + input->name() + "'", [&] {
        binding.item = graph.input(input->name(), read());
      });
  }
}

void Importer::importOutputs(Scope &scope) {
  graph.setLocation("");
  std::vector<Output> found;
  for (const onnx::ValueInfoProto &output : model.graph().output()) {
    Value value;
    walker.attempt("output '" + output.name() + "'", [&] {
      Item item = walker.lookUp(output.name(), scope);
      if (item.kind != Item::Blocked &&
          (item.kind != Item::Tensor || output.type().has_optional_type()))
        unsupported("only dense tensors are supported as outputs");
      value = item.tensor;
    });
    if (value) {
      found.push_back({output.name(), value});
      outputs.push_back({output.name(), value.type()});
    } else if (auto dtype =
                   dtypeFromOnnx(output.type().tensor_type().elem_type())) {
      outputs.push_back(
          {output.name(), {*dtype, SizeNames({}).shapeOf(output)}});
    }
  }
  addOutputs(graph, found);
}

std::vector<std::string> Importer::problems() const {
  std::vector<std::string> lines = walker.problems.getArrayRef().vec();
  std::vector<Port> inputs = graph.inputs();
  // Each piece of advice takes a search of the graph.
  constexpr size_t maxAdvised = 100;
  for (std::string &line : llvm::MutableArrayRef(lines).take_front(maxAdvised))
    line += pinAdvice(line, model.graph(), inputs);
  return lines;
}

Graph Importer::takeGraph(Pinner pin) {
  if (walker.problems.empty()) {
    if (pin)
      pin(graph);
    return std::move(graph);
  }
  if (pin) {
    std::vector<Port> before = graph.inputs();
    std::vector<Port> after = pinPorts(before, pin, graph.metadata());
    if (!std::ranges::equal(before, after, {}, &Port::type, &Port::type))
      return Importer(file, tap, after).takeGraph({});
  }
  std::vector<std::string> lines = problems();
  unsupported("the model has {0} unsupported part{1}:\n  {2}", lines.size(),
              lines.size() == 1 ? "" : "s", llvm::join(lines, "\n  "));
}

OnnxSummary Importer::summary() const {
  OnnxSummary result{graph.inputs(), outputs, {}, problems()};
  for (const onnx::NodeProto &node : model.graph().node())
    ++result.opCounts[qualifiedOp(node)];
  return result;
}

} // namespace

std::vector<Port>
rlx::pinPorts(std::vector<Port> inputs, Pinner pin,
              const std::map<std::string, std::string> &metadata) {
  Graph signature;
  for (const Port &port : inputs)
    signature.input(port.name, port.type);
  for (const auto &[key, value] : metadata)
    signature.setMetadata(key, value);
  pin(signature);
  for (auto [port, pinned] : llvm::zip(inputs, signature.inputs()))
    port.type = pinned.type;
  return inputs;
}

Graph rlx::importOnnx(std::string_view bytes, const std::string &name,
                      const std::filesystem::path &externalDataFolder,
                      Pinner pin, Tapper tap) {
  return reportingOutOfMemory([&] {
    return Importer(ModelFile(bytes, name, externalDataFolder), tap)
        .takeGraph(pin);
  });
}

Graph rlx::importOnnxFile(const std::filesystem::path &path, Pinner pin,
                          Tapper tap) {
  return reportingOutOfMemory(
      [&] { return Importer(ModelFile(path), tap).takeGraph(pin); });
}

OnnxSummary rlx::summarizeOnnx(std::string_view bytes,
                               const std::string &name) {
  return reportingOutOfMemory(
      [&] { return Importer(ModelFile(bytes, name, {})).summary(); });
}

OnnxSummary rlx::summarizeOnnxFile(const std::filesystem::path &path) {
  return reportingOutOfMemory(
      [&] { return Importer(ModelFile(path)).summary(); });
}
