// The messages depend on the order of no hash table of ONNX Runtime's, since
// their bytes are the cache's key.

#include "provider/SourceGraph.h"

#include "frontend/onnx/Appending.h"
#include "frontend/onnx/Walker.h"
#include "ir/Fail.h"
#include "provider/Messages.h"
#include "rlx/Interop.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace rlx::ort;

namespace rlx::provider {
namespace {

using Infos = std::vector<const OrtValueInfo *>;

Infos infos(auto count, auto fill, auto owner) {
  return list<const OrtValueInfo *>(count, fill, owner);
}

Infos byName(Infos values) {
  std::ranges::sort(values, {}, nameOf);
  return values;
}

std::vector<const OrtNode *> nodesOf(const OrtGraph *graph) {
  return list<const OrtNode *>(api().Graph_GetNumNodes, api().Graph_GetNodes,
                               graph);
}

bool contains(const NodeSet &set, std::optional<size_t> node) {
  return node && std::ranges::binary_search(set, *node);
}

} // namespace

std::string nameOf(const OrtValueInfo *value) {
  return value ? get<const char *>(api().GetValueInfoName, value) : "";
}

Infos inputsOf(const OrtNode *node) {
  return infos(api().Node_GetNumInputs, api().Node_GetInputs, node);
}

Infos outputsOf(const OrtNode *node) {
  return infos(api().Node_GetNumOutputs, api().Node_GetOutputs, node);
}

SourceGraph::SourceGraph(const OrtGraph *graph) {
  // Before version 4, each initializer would have to be an input too.
  versions.set_ir_version(
      std::max<int64_t>(get<int64_t>(api().Graph_GetOnnxIRVersion, graph), 4));
  std::vector<const char *> domains(
      get<size_t>(api().Graph_GetNumOperatorSets, graph));
  std::vector<int64_t> opsets(domains.size());
  check(api().Graph_GetOperatorSets(graph, domains.data(), opsets.data(),
                                    domains.size()));
  std::map<std::string, int64_t> sorted;
  for (auto [domain, opset] : llvm::zip(domains, opsets))
    sorted[domain] = opset;
  for (const auto &[domain, opset] : sorted) {
    onnx::OperatorSetIdProto &entry = *versions.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(opset);
  }

  for (const OrtNode *node : nodesOf(graph)) {
    SourceNode &source = nodes.emplace_back(node);
    Infos read = provider::inputsOf(node);
    llvm::append_range(read, byName(infos(api().Node_GetNumImplicitInputs,
                                          api().Node_GetImplicitInputs, node)));
    for (const OrtValueInfo *input : llvm::make_filter_range(
             read, [](const OrtValueInfo *each) { return each; })) {
      valueFor(input).consumers.push_back(nodes.size() - 1);
      source.inputs.push_back(nameOf(input));
    }
    for (const OrtValueInfo *output : provider::outputsOf(node))
      if (output) {
        valueFor(output).producer = nodes.size() - 1;
        source.outputs.push_back(nameOf(output));
      }
    const char *owner = get<const char *>(api().Node_GetEpName, node);
    source.isTaken = owner && *owner;
    try {
      readNode(node, source.proto);
    } catch (const Error &error) {
      source.obstacle =
          llvm::formatv("node '{0}' ({1}): {2}", source.proto.name(),
                        importer::qualifiedOp(source.proto), error.what());
    }
  }
}

SourceValue &SourceGraph::valueFor(const OrtValueInfo *info) {
  SourceValue &value = values[nameOf(info)];
  if (std::exchange(value.info, info))
    return value;
  value.isConstant = get<bool>(api().ValueInfo_IsConstantInitializer, info);
  value.isGraphOutput = get<bool>(api().ValueInfo_IsGraphOutput, info);
  std::optional<DType> dtype =
      dtypeFromOnnx(declarationOf(info).type().tensor_type().elem_type());
  value.canCross = dtype && (value.isConstant || !isPacked(*dtype));
  return value;
}

void SourceGraph::readNode(const OrtNode *node, onnx::NodeProto &proto) {
  proto.set_op_type(get<const char *>(api().Node_GetOperatorType, node));
  proto.set_domain(get<const char *>(api().Node_GetDomain, node));
  for (const OrtValueInfo *input : provider::inputsOf(node))
    proto.add_input(nameOf(input));
  for (const OrtValueInfo *output : provider::outputsOf(node))
    proto.add_output(nameOf(output));
  std::string given = get<const char *>(api().Node_GetName, node);
  if (given.empty() && proto.output_size() > 0)
    given = proto.output(0);
  proto.set_name(given);
  for (size_t serial = owners.size();
       !owners.try_emplace(proto.name(), nodes.size() - 1).second; ++serial)
    proto.set_name(given + "#" + std::to_string(serial));
  if (!importer::findHandler(proto) && !importer::findCallHandler(proto))
    unsupported("this op is not supported");

  std::map<std::string, onnx::AttributeProto> attributes;
  for (const OrtOpAttr *attribute : list<const OrtOpAttr *>(
           api().Node_GetNumAttributes, api().Node_GetAttributes, node)) {
    onnx::AttributeProto read = attributeOf(attribute);
    attributes[read.name()].Swap(&read);
  }
  std::vector<const OrtGraph *> bodies(
      get<size_t>(api().Node_GetNumSubgraphs, node));
  std::vector<const char *> roles(bodies.size());
  if (!bodies.empty())
    check(api().Node_GetSubgraphs(node, bodies.data(), bodies.size(),
                                  roles.data()));
  for (auto &[name, attribute] : attributes) {
    for (auto [role, body] : llvm::zip(roles, bodies))
      if (name == role)
        readBody(body, *attribute.mutable_g());
    *proto.add_attribute() = std::move(attribute);
  }
}

void SourceGraph::readBody(const OrtGraph *body, onnx::GraphProto &proto) {
  proto.set_name(get<const char *>(api().Graph_GetName, body));
  for (const OrtValueInfo *input :
       infos(api().Graph_GetNumInputs, api().Graph_GetInputs, body))
    *proto.add_input() = declarationOf(input);
  for (const OrtValueInfo *output :
       infos(api().Graph_GetNumOutputs, api().Graph_GetOutputs, body))
    *proto.add_output() = declarationOf(output);
  for (const OrtValueInfo *initializer :
       byName(infos(api().Graph_GetNumInitializers, api().Graph_GetInitializers,
                    body))) {
    onnx::TensorProto &tensor = *proto.add_initializer();
    std::string_view data = describeInitializer(initializer, tensor);
    tensor.set_raw_data(data.data(), data.size());
  }
  for (const OrtNode *node : nodesOf(body))
    readNode(node, *proto.add_node());
}

std::vector<std::string> SourceGraph::inputsOf(const NodeSet &set) const {
  std::vector<std::string> names;
  llvm::StringSet<> seen;
  for (size_t node : set)
    for (const std::string &name : nodes[node].inputs)
      if (const SourceValue &value = values.at(name);
          !value.isConstant && !contains(set, value.producer) &&
          seen.insert(name).second)
        names.push_back(name);
  return names;
}

std::vector<std::string> SourceGraph::outputsOf(const NodeSet &set) const {
  std::vector<std::string> names;
  for (size_t node : set)
    for (const std::string &name : nodes[node].outputs)
      if (const SourceValue &value = values.at(name);
          value.isGraphOutput ||
          llvm::any_of(value.consumers,
                       [&](size_t reader) { return !contains(set, reader); }))
        names.push_back(name);
  return names;
}

Tensor SourceGraph::modelOf(const NodeSet &set) const {
  onnx::ModelProto model = versions;
  onnx::GraphProto &graph = *model.mutable_graph();
  for (const std::string &name : inputsOf(set))
    *graph.add_input() = declarationOf(values.at(name).info);
  for (const std::string &name : outputsOf(set))
    *graph.add_output() = declarationOf(values.at(name).info);
  std::vector<std::pair<std::string, std::string_view>> pieces(1);
  llvm::StringSet<> seen;
  for (size_t node : set) {
    *graph.add_node() = nodes[node].proto;
    for (const std::string &name : nodes[node].inputs)
      if (values.at(name).isConstant && seen.insert(name).second) {
        onnx::TensorProto tensor;
        std::string_view data =
            describeInitializer(values.at(name).info, tensor);
        pieces.emplace_back(importer::initializerHeader(tensor, data.size()),
                            data);
      }
  }
  if (model.ByteSizeLong() > INT32_MAX)
    unsupported("the bodies of the graph's nodes hold more than 2 GB");
  pieces.front().first = model.SerializeAsString();

  int64_t size = 0;
  for (const auto &[head, data] : pieces)
    size += std::ssize(head) + std::ssize(data);
  Tensor bytes = Tensor::uninitialized(DType::U8, {size});
  auto *next = static_cast<char *>(bytes.data());
  for (const auto &[head, data] : pieces)
    next = llvm::copy(data, llvm::copy(head, next));
  return bytes;
}

bool SourceGraph::blame(llvm::StringRef message) {
  bool found = false;
  for (llvm::StringRef line : llvm::split(message, '\n')) {
    llvm::StringRef name = line.split("node '").second.split("' (").first;
    auto owner = owners.find(name);
    if (!name.empty() && owner != owners.end() &&
        nodes[owner->second].obstacle.empty()) {
      nodes[owner->second].obstacle = line.trim();
      found = true;
    }
  }
  return found;
}

} // namespace rlx::provider
