#include "frontend/onnx/LocalFunctions.h"

#include "frontend/onnx/NodeOrder.h"
#include "ir/Fail.h"

#include <google/protobuf/unknown_field_set.h>

namespace rlx::importer {
namespace {

// Fields that are newer than the messages that rlx is built with.
constexpr int nodeOverload = 8, functionDefaults = 11, functionOverload = 13;

using Attributes = std::map<std::string, onnx::AttributeProto>;

template <typename Message>
std::vector<std::string> newerField(const Message &message, int number) {
  std::vector<std::string> values;
  for (int i = 0; i < message.unknown_fields().field_count(); ++i)
    if (const auto &field = message.unknown_fields().field(i);
        field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  return values;
}

template <typename Message>
std::string overloadOf(const Message &message, int number) {
  std::vector<std::string> values = newerField(message, number);
  return values.empty() ? "" : values.back();
}

/// An attribute that refers to one that has no value is dropped.
void fillIn(onnx::GraphProto &graph, const Attributes &values,
            const std::string &prefix) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    node.set_name(prefix + nodeName(node));
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (onnx::AttributeProto &attribute : written) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g())
          fillIn(*attribute.mutable_g(), values, prefix);
        node.add_attribute()->Swap(&attribute);
      } else if (auto value = values.find(attribute.ref_attr_name());
                 value != values.end()) {
        (*node.add_attribute() = value->second).set_name(attribute.name());
      }
    }
  }
}

} // namespace

std::string domainName(const std::string &domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::string qualifiedOp(const onnx::NodeProto &node) {
  std::string domain = domainName(node.domain());
  return domain.empty() ? node.op_type() : domain + "." + node.op_type();
}

void addOpsets(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    Opsets &opsets) {
  for (const onnx::OperatorSetIdProto &entry : imports)
    opsets[domainName(entry.domain())] = entry.version();
}

LocalFunctions::LocalFunctions(const onnx::ModelProto &model) {
  for (const onnx::FunctionProto &function : model.functions())
    if (!functions
             .try_emplace({domainName(function.domain()), function.name(),
                           overloadOf(function, functionOverload)},
                          &function)
             .second)
      invalid("the function '{0}' is defined twice", function.name());
}

const onnx::FunctionProto *
LocalFunctions::find(const onnx::NodeProto &call) const {
  auto found = functions.find({domainName(call.domain()), call.op_type(),
                               overloadOf(call, nodeOverload)});
  return found == functions.end() ? nullptr : found->second;
}

onnx::GraphProto expandCall(const onnx::FunctionProto &function,
                            const onnx::NodeProto &call) {
  Attributes values;
  for (const std::string &bytes : newerField(function, functionDefaults)) {
    onnx::AttributeProto fallback;
    if (!fallback.ParseFromString(bytes))
      invalid("the default of an attribute is damaged");
    values[fallback.name()] = fallback;
  }
  for (const onnx::AttributeProto &given : call.attribute()) {
    if (!values.contains(given.name()) &&
        !llvm::is_contained(function.attribute(), given.name()))
      invalid("the function has no attribute '{0}'", given.name());
    values[given.name()] = given;
  }
  onnx::GraphProto graph;
  graph.set_name(function.name());
  for (const std::string &name : function.input())
    graph.add_input()->set_name(name);
  for (const std::string &name : function.output())
    graph.add_output()->set_name(name);
  *graph.mutable_node() = function.node();
  fillIn(graph, values, nodeName(call) + "/");
  return graph;
}

} // namespace rlx::importer
