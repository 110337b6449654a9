#include "tools/rlx/debug/Taps.h"

#include "builder/GraphAccess.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "ir/Fail.h"
#include "tools/rlx/debug/Nodes.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx::cli {
namespace {

constexpr size_t maxSuggestions = 3;

/// A node's results are NAME:0, NAME:1 and so on, if it has several.
std::vector<NamedValue> valuesOfOps(Graph &graph) {
  detail::GraphState &state = detail::GraphAccess::state(graph);
  nameOps(*state.module);
  std::vector<NamedValue> values;
  for (auto [port, argument] :
       llvm::zip(graph.inputs(), state.function().getArguments()))
    values.push_back({port.name, "", state.wrap(argument)});
  for (mlir::func::FuncOp function : functionsOf(state.function()))
    for (const Node &node : nodesOf(function.front()))
      for (auto [index, result] : llvm::enumerate(node.results))
        values.push_back(
            {node.results.size() == 1 ? node.name
                                      : node.name + ":" + std::to_string(index),
             node.name, function.isPrivate() ? Value() : state.wrap(result)});
  return values;
}

std::string quoted(llvm::ArrayRef<std::string> names) {
  return "'" + llvm::join(names, "', '") + "'";
}

std::vector<std::string> nearestNames(llvm::StringRef wanted,
                                      llvm::ArrayRef<NamedValue> values) {
  std::set<std::pair<unsigned, llvm::StringRef>> ranked;
  for (const NamedValue &value : values)
    for (llvm::StringRef name : {llvm::StringRef(value.name), {value.node}})
      if (value.value && !name.empty())
        ranked.emplace(name.contains_insensitive(wanted)
                           ? 0
                           : name.edit_distance_insensitive(wanted),
                       name);
  std::vector<std::string> names;
  for (auto [distance, name] : ranked)
    if (names.size() < maxSuggestions)
      names.push_back(name.str());
  return names;
}

Value find(const std::string &name, llvm::ArrayRef<NamedValue> values,
           const char *advice) {
  // A tensor's name comes before a node's, and the main graph before a body.
  bool isHidden = false;
  for (auto field : {&NamedValue::name, &NamedValue::node}) {
    std::vector<std::string> tensors;
    Value found;
    for (const NamedValue &value : values) {
      if (value.*field != name)
        continue;
      isHidden |= !value.value;
      if (value.value) {
        tensors.push_back(value.name);
        found = value.value;
      }
    }
    if (tensors.size() > 1)
      invalid("cannot tap '{0}': it stands for several tensors, {1}", name,
              quoted(tensors));
    if (found)
      return found;
  }
  if (isHidden)
    unsupported("cannot tap '{0}': it is inside a branch or a loop, or is no "
                "tensor",
                name);
  invalid("cannot tap '{0}': the model has no such tensor or node{1}; the "
          "nearest names are {2}",
          name, advice, quoted(nearestNames(name, values)));
}

} // namespace

TapFlags::TapFlags(Command &command)
    : names("tap", cl::value_desc("NAME"),
            cl::desc("Make this tensor, or this node's, a further output"),
            cl::sub(command)) {}

void TapFlags::operator()(Graph &graph,
                          const std::vector<NamedValue> &values) const {
  if (names.empty())
    return;
  std::vector<NamedValue> known = values.empty() ? valuesOfOps(graph) : values;
  for (const std::string &name : names) {
    if (name.empty())
      invalid("--tap expects a name");
    graph.output(
        name,
        find(name, known,
             values.empty() ? " (only ONNX keeps the names of tensors)" : ""));
  }
}

} // namespace rlx::cli
