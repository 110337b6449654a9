#include "frontend/onnx/NodeOrder.h"

#include "ir/Fail.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

using namespace rlx;
using onnx::NodeProto;

std::string importer::nodeName(const NodeProto &node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0)
                                                       : node.name();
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
  // Each entry has the index of the input to follow next.
  std::vector<std::pair<const NodeProto *, int>> path;
  for (const NodeProto &root : graph.node()) {
    if (placed.try_emplace(&root, false).second)
      path.emplace_back(&root, 0);
    while (!path.empty()) {
      const NodeProto *node = path.back().first;
      int next = path.back().second++;
      if (next == node->input_size()) {
        placed[node] = true;
        order.push_back(node);
        path.pop_back();
      } else if (const NodeProto *source =
                     producers.lookup(node->input(next))) {
        if (placed.try_emplace(source, false).second)
          path.emplace_back(source, 0);
        else if (!placed[source])
          invalid("the graph has a cycle: node '{0}' reads '{1}', which "
                  "depends on that node",
                  nodeName(*node), node->input(next));
      }
    }
  }
  return order;
}
