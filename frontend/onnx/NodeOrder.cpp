#include "frontend/onnx/NodeOrder.h"

#include "ir/Fail.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace rlx;
using onnx::NodeProto;

std::string importer::nodeName(const NodeProto &node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0)
                                                       : node.name();
}

/// The node's inputs, and the outer names that its graphs read.
static std::vector<llvm::StringRef> namesRead(const NodeProto &node) {
  std::vector<llvm::StringRef> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    const onnx::GraphProto &graph = attribute.g();
    llvm::StringSet<> own;
    std::vector<llvm::StringRef> read;
    for (const onnx::ValueInfoProto &input : graph.input())
      own.insert(input.name());
    for (const onnx::TensorProto &initializer : graph.initializer())
      own.insert(initializer.name());
    for (const NodeProto &inner : graph.node()) {
      own.insert_range(inner.output());
      llvm::append_range(read, namesRead(inner));
    }
    for (const onnx::ValueInfoProto &output : graph.output())
      read.emplace_back(output.name());
    llvm::copy_if(read, std::back_inserter(names),
                  [&](llvm::StringRef name) { return !own.contains(name); });
  }
  return names;
}

std::vector<const NodeProto *>
importer::sortNodes(const onnx::GraphProto &graph) {
  llvm::StringMap<const NodeProto *> producers;
  for (const NodeProto &node : graph.node())
    for (const std::string &output : node.output())
      if (!output.empty() && !producers.try_emplace(output, &node).second)
        invalid("the value '{0}' is defined twice, by nodes '{1}' and '{2}'",
                output, nodeName(*producers[output]), nodeName(node));

  std::vector<const NodeProto *> order;
  // False while a node is on the path, and true once it is in the order.
  llvm::DenseMap<const NodeProto *, bool> placed;
  // Each entry has the names that are still to be followed, last first.
  std::vector<std::pair<const NodeProto *, std::vector<llvm::StringRef>>> path;
  auto visit = [&](const NodeProto *node) {
    bool isNew = placed.try_emplace(node, false).second;
    if (isNew)
      std::ranges::reverse(path.emplace_back(node, namesRead(*node)).second);
    return isNew;
  };
  for (const NodeProto &root : graph.node()) {
    visit(&root);
    while (!path.empty()) {
      const NodeProto *node = path.back().first;
      if (path.back().second.empty()) {
        placed[node] = true;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      llvm::StringRef name = path.back().second.back();
      path.back().second.pop_back();
      const NodeProto *source = producers.lookup(name);
      if (source && !visit(source) && !placed[source])
        invalid("the graph has a cycle: node '{0}' reads '{1}', which "
                "depends on that node",
                nodeName(*node), name);
    }
  }
  return order;
}
