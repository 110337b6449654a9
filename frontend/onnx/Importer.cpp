#include "frontend/onnx/Importer.h"

#include "frontend/onnx/Handlers.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/NodeOrder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace rlx;
using namespace rlx::importer;

namespace {

std::string domainName(const std::string &domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::string qualifiedOp(const onnx::NodeProto &node) {
  std::string domain = domainName(node.domain());
  return domain.empty() ? node.op_type() : domain + "." + node.op_type();
}

const Handler *findHandler(const onnx::NodeProto &node) {
  static const llvm::StringMap<Handler> handlers = [] {
    llvm::StringMap<Handler> all;
    for (auto family : {activationHandlers, elementwiseHandlers,
                        indexingHandlers, layerHandlers, normHandlers,
                        reductionHandlers, shapeHandlers, sourceHandlers})
      for (const Handler &handler : family())
        all.try_emplace(handler.op, handler);
    return all;
  }();
  auto found = handlers.find(qualifiedOp(node));
  return found == handlers.end() ? nullptr : &found->second;
}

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

/// What a name stands for. With neither member it comes from something that is
/// unsupported.
struct Binding {
  Value value;
  /// Read when it is first used.
  const onnx::TensorProto *initializer = nullptr;
};

/// The names of one graph.
class Scope {
public:
  void define(const std::string &name, Binding binding) {
    if (!bindings.try_emplace(name, binding).second)
      invalid("the value '{0}' is defined twice", name);
  }

  Binding &operator[](const std::string &name) {
    auto found = bindings.find(name);
    if (found == bindings.end())
      invalid("the value '{0}' is not defined by any input, initializer or "
              "node",
              name);
    return found->second;
  }

private:
  llvm::StringMap<Binding> bindings;
};

class Importer {
public:
  explicit Importer(const ModelFile &file);

  Graph takeGraph();
  OnnxSummary summary() const;

private:
  void importOpsets();
  void importMetadata();
  void importInputs(Scope &scope);
  void importNodes(const onnx::GraphProto &body, Scope &scope);
  /// Empty if an input comes from something that is unsupported.
  Results importNode(const onnx::NodeProto &proto, int64_t opset, Scope &scope);
  void importOutputs(Scope &scope);
  Value lookUp(const std::string &name, Scope &scope);

  /// Runs `action`, and puts `place` before its errors. What is unsupported is
  /// noted and not thrown, so that the user learns all of it at once.
  void attempt(const std::string &place, llvm::function_ref<void()> action);

  const ModelFile &file;
  const onnx::ModelProto &model = file.model();
  Graph graph;
  ShapeFolder folder{graph};
  std::map<std::string, int64_t> opsets;
  std::vector<Port> outputs;
  std::vector<std::string> problems;
};

Importer::Importer(const ModelFile &file) : file(file) {
  importOpsets();
  importMetadata();
  Scope scope;
  importInputs(scope);
  importNodes(model.graph(), scope);
  importOutputs(scope);
  folder.finish();
}

void Importer::attempt(const std::string &place,
                       llvm::function_ref<void()> action) {
  try {
    action();
  } catch (const Error &error) {
    std::string message = place + ": " + error.what();
    if (error.kind() != Error::Kind::Unsupported)
      throw Error(error.kind(), message);
    problems.push_back(message);
  }
}

void Importer::importOpsets() {
  for (const onnx::OperatorSetIdProto &entry : model.opset_import())
    opsets[domainName(entry.domain())] = entry.version();
  // Opsets came with IR version 3.
  if (opsets.empty() && model.ir_version() < 3)
    opsets[""] = 1;
  if (opsets.empty())
    invalid("the model imports no opset; its file may be cut short");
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
  llvm::StringSet<> initialized;
  for (const onnx::TensorProto &tensor : body.initializer()) {
    scope.define(tensor.name(), {.initializer = &tensor});
    initialized.insert(tensor.name());
  }
  for (const onnx::SparseTensorProto &tensor : body.sparse_initializer()) {
    const std::string &name = tensor.values().name();
    scope.define(name, {});
    initialized.insert(name);
    problems.push_back("initializer '" + name +
                       "': sparse tensors are not supported");
  }

  std::vector<const onnx::ValueInfoProto *> required, optional;
  for (const onnx::ValueInfoProto &input : body.input())
    (initialized.contains(input.name()) ? optional : required)
        .push_back(&input);
  SizeNames sizes(required);
  for (const onnx::ValueInfoProto *input : required) {
    Value value;
    attempt("input '" + input->name() + "'", [&] {
      if (input->type().value_case() == onnx::TypeProto::VALUE_NOT_SET)
        invalid("it has no type");
      if (!input->type().has_tensor_type())
        unsupported("only dense tensors are supported as inputs");
      DType dtype = elementType(input->type().tensor_type().elem_type());
      if (!input->type().tensor_type().has_shape())
        unsupported("its rank is not declared");
      value = graph.input(input->name(), {dtype, sizes.shapeOf(*input)});
    });
    scope.define(input->name(), {value});
  }
  // Until IR version 4 every initializer had to be listed as an input.
  if (model.ir_version() < 4)
    return;
  for (const onnx::ValueInfoProto *input : optional) {
    Binding &binding = scope[input->name()];
    if (const auto *tensor = std::exchange(binding.initializer, nullptr))
      attempt("input '" + input->name() + "'", [&] {
        binding.value = graph.input(input->name(), file.read(*tensor));
      });
  }
}

Value Importer::lookUp(const std::string &name, Scope &scope) {
  Binding &binding = scope[name];
  if (const auto *tensor = std::exchange(binding.initializer, nullptr))
    binding.value = graph.constant(file.read(*tensor));
  return binding.value;
}

void Importer::importNodes(const onnx::GraphProto &body, Scope &scope) {
  for (const onnx::NodeProto *node : sortNodes(body)) {
    auto opset = opsets.find(domainName(node->domain()));
    if (opset == opsets.end())
      invalid("node '{0}' ({1}): the model imports no opset for its domain",
              nodeName(*node), qualifiedOp(*node));
    Results results;
    attempt(llvm::formatv("node '{0}' ({1}, opset {2})", nodeName(*node),
                          qualifiedOp(*node), opset->second),
            [&] { results = importNode(*node, opset->second, scope); });
    results.resize(node->output_size());
    for (auto [name, value] : llvm::zip(node->output(), results))
      if (!name.empty())
        scope.define(name, {value});
  }
}

Results Importer::importNode(const onnx::NodeProto &proto, int64_t opset,
                             Scope &scope) {
  graph.setLocation(nodeName(proto));
  std::vector<Value> operands;
  bool isBlocked = false;
  for (const std::string &name : proto.input()) {
    operands.push_back(name.empty() ? Value() : lookUp(name, scope));
    isBlocked |= !name.empty() && !operands.back();
  }
  const Handler *handler = findHandler(proto);
  if (!handler)
    unsupported("this op is not supported");
  if (opset > newestOpset)
    unsupported("opsets after {0} are not supported", newestOpset);
  if (isBlocked)
    return {};

  Node node(proto, opset, operands, file, graph, folder);
  Results results = handler->import(node);
  node.checkAllRead();
  results.resize(node.outputCount());
  for (auto [index, result] : llvm::enumerate(results)) {
    if (result)
      result = folder.fold(result, operands);
    else if (node.wants(index))
      invalid("the op has no output {0}", index);
  }
  return results;
}

void Importer::importOutputs(Scope &scope) {
  graph.setLocation("");
  for (const onnx::ValueInfoProto &output : model.graph().output()) {
    Value value;
    attempt("output '" + output.name() + "'",
            [&] { value = lookUp(output.name(), scope); });
    if (value) {
      graph.output(output.name(), value);
      outputs.push_back({output.name(), value.type()});
    } else if (auto dtype =
                   dtypeFromOnnx(output.type().tensor_type().elem_type())) {
      outputs.push_back(
          {output.name(), {*dtype, SizeNames({}).shapeOf(output)}});
    }
  }
}

Graph Importer::takeGraph() {
  if (!problems.empty())
    unsupported("the model has {0} unsupported part{1}:\n  {2}",
                problems.size(), problems.size() == 1 ? "" : "s",
                llvm::join(problems, "\n  "));
  return std::move(graph);
}

OnnxSummary Importer::summary() const {
  OnnxSummary result{graph.inputs(), outputs, {}, problems};
  for (const onnx::NodeProto &node : model.graph().node())
    ++result.opCounts[qualifiedOp(node)];
  return result;
}

} // namespace

Graph rlx::importOnnx(std::string_view bytes, const std::string &name,
                      const std::filesystem::path &externalDataFolder) {
  return Importer(ModelFile(bytes, name, externalDataFolder)).takeGraph();
}

Graph rlx::importOnnxFile(const std::filesystem::path &path) {
  return Importer(ModelFile(path)).takeGraph();
}

OnnxSummary rlx::summarizeOnnx(std::string_view bytes,
                               const std::string &name) {
  return Importer(ModelFile(bytes, name, {})).summary();
}

OnnxSummary rlx::summarizeOnnxFile(const std::filesystem::path &path) {
  return Importer(ModelFile(path)).summary();
}
