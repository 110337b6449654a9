#include "frontend/onnx/Importer.h"

#include "builder/Growth.h"
#include "frontend/onnx/CompoundPorts.h"
#include "frontend/onnx/Declarations.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/NodeOrder.h"
#include "frontend/onnx/PinAdvice.h"
#include "frontend/onnx/Repetition.h"
#include "ir/Limits.h"

#include "llvm/ADT/StringExtras.h"

#include <deque>

using namespace rlx;
using namespace rlx::importer;

namespace {

constexpr llvm::StringLiteral noRank = "its rank is not declared";

/// `scope` is null for the graph of a branch or a loop.
void listValues(const onnx::GraphProto &body, Scope *scope,
                std::vector<NamedValue> &values) {
  auto add = [&](const std::string &name, const std::string &node) {
    if (name.empty())
      return;
    Item item = scope ? (*scope)[name].item : Item();
    values.push_back(
        {name, node,
         item.kind == Item::Tensor && !item.pool ? item.tensor : Value()});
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

struct Request {
  bool canRetract = false;
  std::remove_cvref_t<Tapper> tap;
  /// These replace the file's declarations.
  std::vector<Port> inputs;
  /// Whether they are all the inputs, and those with a default stay unfed.
  bool isCase = false;
  Outcomes outcomes;
  std::map<std::string, Dim> hints;
  bool wantsOnlyInputs = false;
  Decoding decoding;
};

class Importer {
public:
  Importer(const ModelFile &file, Request request);

  OnnxCase take(Pinner pin) &&;
  std::optional<std::vector<Port>> pinnedInputs(Pinner pin);

private:
  void importMetadata();
  void importInputs(Scope &scope);
  void importCaseInputs(Scope &scope);
  void joinInputs(Scope &scope);
  void importNodes(const Scope &inputs, Scope &all);
  void importOutputs(Scope &scope);
  void restoreDroppedInputs();
  void listProblems();

  const ModelFile &file;
  const onnx::ModelProto &model;
  Request request;
  Graph graph;
  ShapeFolder folder{graph};
  Bets bets{graph, folder};
  Caches caches{model.graph(), request.decoding};
  Walker walker;
  /// Whether the graph ends with a guard that fails, in the place of a node.
  bool isCutShort = false;
  /// The inputs that have a default, with their declared types.
  std::vector<std::pair<Port, Tensor>> defaults;
  OnnxCase result;
};

Importer::Importer(const ModelFile &file, Request given)
    : file(file), model(file.model()), request(std::move(given)),
      walker(file, graph, folder, bets, caches) {
  bets.canRetract = request.canRetract;
  bets.known = request.outcomes;
  bets.hints = request.hints;
  importMetadata();
  Scope inputs, all;
  walker.defineInitializers(model.graph(), inputs);
  request.isCase ? importCaseInputs(inputs) : importInputs(inputs);
  if (request.wantsOnlyInputs)
    return;
  joinInputs(inputs);
  caches.open(graph, inputs);
  importNodes(inputs, all);
  importOutputs(all);
  if (request.tap && walker.problems.empty() && !isCutShort) {
    std::vector<NamedValue> values;
    listValues(model.graph(), &all, values);
    request.tap(graph, values);
    result.outputs = graph.outputs();
  }
  folder.finish();
  if (request.canRetract && !request.isCase)
    restoreDroppedInputs();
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
  std::vector<const onnx::ValueInfoProto *> required, optional;
  std::deque<onnx::ValueInfoProto> parts;
  for (const onnx::ValueInfoProto &input : caches.inputs)
    if (scope.defines(input.name()))
      optional.push_back(&input);
    else
      for (onnx::ValueInfoProto &part : partsOf(input))
        required.push_back(&parts.emplace_back(std::move(part)));

  SizeNames sizes(required);
  auto declare = [&](const onnx::ValueInfoProto &input, DType dtype) {
    Port port{input.name(), {dtype, sizes.shapeOf(input)}};
    if (port.type.shape.empty())
      result.shapeless.insert(port.name);
    auto pinned = std::ranges::find(request.inputs, port.name, &Port::name);
    return pinned == request.inputs.end() ? port : *pinned;
  };
  for (const onnx::ValueInfoProto *input : required) {
    Value value;
    walker.attempt("input '" + input->name() + "'", [&] {
      Port port = declare(*input, inputElementType(*input));
      result.inputs.push_back(port);
      if (!input->type().tensor_type().has_shape())
        unsupported("{0}", noRank);
      value = graph.input(port.name, port.type);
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
        Tensor fallback = read();
        binding.item = graph.input(input->name(), fallback);
        Port port = declare(*input, fallback.dtype());
        if (!input->type().tensor_type().has_shape())
          port.type = fallback.type();
        port.hasDefault = true;
        defaults.emplace_back(port, fallback);
      });
  }
}

void Importer::importCaseInputs(Scope &scope) {
  result.inputs = request.inputs;
  for (const Port &port : request.inputs)
    if (port.hasDefault)
      graph.input(port.name, scope[port.name].read());
    else if (Value value = graph.input(port.name, port.type);
             scope.defines(port.name))
      scope[port.name] = {value};
    else
      scope.define(port.name, {value});
}

/// Defines each input that several tensors carry.
void Importer::joinInputs(Scope &scope) {
  for (const onnx::ValueInfoProto &input : caches.inputs)
    if (!scope.defines(input.name())) {
      Item whole;
      graph.setLocation(input.name());
      walker.attempt("input '" + input.name() + "'",
                     [&] { whole = joinParts(graph, bets, input, scope); });
      scope.define(input.name(), {whole});
    }
}

/// After a bet, a node may be invalid only because the bet is wrong. The graph
/// then runs up to that node, to find out.
void Importer::importNodes(const Scope &inputs, Scope &all) {
  try {
    walker.search([&] {
      all = inputs;
      walker.importNodes(model.graph(), all);
    });
  } catch (const TripsDiffer &obstacle) {
    unsupported("{0}, and only a run knows its length", obstacle.reason);
  } catch (const Error &error) {
    if (error.kind() != Error::Kind::Invalid || !request.canRetract ||
        bets.betCount == 0)
      throw;
    graph.setLocation("");
    addGuard(graph, 0, 1, error.what());
    isCutShort = true;
  }
}

/// An output that the import did not reach has the type that the file declares.
void Importer::importOutputs(Scope &scope) {
  graph.setLocation("");
  std::vector<Output> found;
  for (const onnx::ValueInfoProto &output : model.graph().output()) {
    std::vector<Output> parts;
    walker.attempt("output '" + output.name() + "'", [&] {
      Item item = isCutShort ? Item() : walker.lookUp(output.name(), scope);
      if (item.kind == Item::Tensor)
        item.tensor = caches.output(output.name(), item.tensor);
      if (item.kind != Item::Blocked)
        parts = splitIntoParts(graph, output, item);
    });
    for (const Output &part : parts)
      result.outputs.push_back({part.name, part.value.type()});
    llvm::append_range(found, parts);
    if (!parts.empty())
      continue;
    for (const onnx::ValueInfoProto &part : partsOf(output)) {
      DType dtype = dtypeFromOnnx(part.type().tensor_type().elem_type())
                        .value_or(DType::F32);
      result.outputs.push_back(
          {part.name(), {dtype, SizeNames({}).shapeOf(part)}});
      if (isCutShort)
        found.push_back({part.name(), graph.full({dtype, {0}}, 0)});
    }
  }
  addOutputs(graph, found);
}

/// They come last, so that the others have the positions that they have in a
/// graph from `import`.
void Importer::restoreDroppedInputs() {
  llvm::StringSet<> kept;
  for (const Port &port : graph.inputs())
    kept.insert(port.name);
  for (bool isKept : {true, false})
    for (const auto &[port, fallback] : defaults)
      if (kept.contains(port.name) == isKept) {
        result.inputs.push_back(port);
        if (!isKept)
          graph.input(port.name, fallback);
      }
}

void Importer::listProblems() {
  // Each piece of advice takes a search of the graph.
  constexpr size_t maxAdvised = 100;
  std::vector<Port> inputs = graph.inputs();
  for (auto [index, problem] : llvm::enumerate(walker.problems)) {
    Advice advice;
    if (index < maxAdvised)
      advice = pinAdvice(problem, model.graph(), inputs);
    bool aCallTells =
        !advice.symbols.empty() || llvm::StringRef(problem).ends_with(noRank);
    (aCallTells && request.canRetract ? result.needs : result.unsupported)
        .push_back(problem + advice.text);
    result.symbolsNeeded.merge(advice.symbols);
  }
}

OnnxCase Importer::take(Pinner pin) && {
  bool isWhole = walker.problems.empty();
  if (pin && isWhole && bets.betCount == 0) {
    pin(graph);
    if (request.canRetract)
      result.inputs = pinPorts(result.inputs, pin, graph.metadata());
    result.outputs = graph.outputs();
  } else if (pin) {
    std::vector<Port> before = result.inputs;
    request.inputs = pinPorts(before, pin, graph.metadata());
    if (!std::ranges::equal(before, request.inputs, {}, &Port::type,
                            &Port::type))
      return Importer(file, request).take({});
  }
  listProblems();
  if (isWhole)
    result.graph = std::move(graph);
  return std::move(result);
}

std::optional<std::vector<Port>> Importer::pinnedInputs(Pinner pin) {
  if (!walker.problems.empty())
    return std::nullopt;
  llvm::append_range(result.inputs, llvm::make_first_range(defaults));
  return pin ? pinPorts(result.inputs, pin, graph.metadata()) : result.inputs;
}

OnnxCase importWith(const ModelFile &file, const Request &request, Pinner pin) {
  return reportingOutOfMemory(
      [&] { return Importer(file, request).take(pin); });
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

void rlx::refuseParts(const std::vector<std::string> &lines) {
  if (!lines.empty())
    unsupported("the model has {0} unsupported part{1}:\n  {2}", lines.size(),
                lines.size() == 1 ? "" : "s", llvm::join(lines, "\n  "));
}

OnnxModel::OnnxModel(std::shared_ptr<llvm::MemoryBuffer> bytes,
                     const std::string &name,
                     const std::filesystem::path &folder,
                     const std::filesystem::path &path)
    : file(reportingOutOfMemory([&] {
        return std::make_shared<ModelFile>(std::move(bytes), name, folder,
                                           path);
      })) {}

Graph OnnxModel::import(Pinner pin, Tapper tap) const {
  OnnxCase only = importWith(*file, {.tap = tap, .decoding = decoding}, pin);
  refuseParts(only.unsupported);
  return std::move(only.graph).value_or(Graph());
}

OnnxCase OnnxModel::importUsual(Pinner pin, Tapper tap) const {
  return importWith(
      *file, {.canRetract = true, .tap = tap, .decoding = decoding}, pin);
}

OnnxCase OnnxModel::importCase(const std::vector<Port> &inputs,
                               const Outcomes &outcomes,
                               const std::map<std::string, Dim> &hints,
                               Tapper tap) const {
  return importWith(
      *file, {true, tap, inputs, true, outcomes, hints, false, decoding}, {});
}

std::optional<std::vector<Port>> OnnxModel::pinnedInputs(Pinner pin) const {
  return reportingOutOfMemory([&] {
    return Importer(*file, {.canRetract = true,
                            .wantsOnlyInputs = true,
                            .decoding = decoding})
        .pinnedInputs(pin);
  });
}

std::vector<std::string_view> OnnxModel::contents() const {
  return file->allContents();
}

void OnnxModel::detach(std::shared_ptr<llvm::MemoryBuffer> copy) {
  file->detach(std::move(copy));
}

std::map<std::string, int64_t> OnnxModel::opCounts() const {
  std::map<std::string, int64_t> counts;
  for (const onnx::NodeProto &node : file->model().graph().node())
    ++counts[qualifiedOp(node)];
  return counts;
}

std::map<std::string, std::filesystem::path> OnnxModel::dataFiles() const {
  return file->dataPaths();
}
