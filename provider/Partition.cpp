#include "provider/Partition.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

namespace rlx::provider {
namespace {

/// Each part is a compile, and has its own threads and work space.
constexpr size_t maxParts = 16;

bool isOurs(const SourceNode &node) {
  return node.obstacle.empty() && !node.isTaken;
}

/// The two runtimes take turns: rlx has the even ones. Each node gets the first
/// turn that it can.
std::vector<size_t> assignTurns(const SourceGraph &graph) {
  std::vector<size_t> turns(graph.nodes.size());
  std::vector<bool> makesWeights(graph.nodes.size());
  for (auto [i, node] : llvm::enumerate(graph.nodes)) {
    makesWeights[i] = isOurs(node);
    for (const std::string &name : node.inputs) {
      const SourceValue &value = graph.values.at(name);
      if (value.producer)
        turns[i] = std::max(turns[i], turns[*value.producer]);
      if (value.producer ? !makesWeights[*value.producer] : !value.isConstant)
        makesWeights[i] = false;
    }
    turns[i] += turns[i] % 2 == isOurs(node);
  }
  // A weight that is dequantized must be in the part that multiplies by it.
  for (size_t i : llvm::reverse(llvm::seq(turns.size()))) {
    if (!makesWeights[i])
      continue;
    std::optional<size_t> needed;
    for (const std::string &name : graph.nodes[i].outputs)
      for (size_t reader : graph.values.at(name).consumers)
        needed = std::min(needed.value_or(SIZE_MAX), turns[reader]);
    turns[i] = needed.value_or(0) / 2 * 2;
  }
  return turns;
}

/// Returns false if all that the parts take and give can cross.
bool blockCrossings(SourceGraph &graph, const std::vector<size_t> &turns) {
  bool found = false;
  auto block = [&](size_t index, llvm::StringRef value) {
    SourceNode &node = graph.nodes[index];
    if (!isOurs(node))
      return;
    node.obstacle = llvm::formatv(
        "node '{0}' ({1}): the type of '{2}' cannot pass between ONNX Runtime "
        "and rlx",
        node.proto.name(), node.proto.op_type(), value);
    found = true;
  };
  for (const auto &[name, value] : graph.values) {
    auto isApart = [&](size_t reader) {
      return !value.producer || turns[reader] != turns[*value.producer];
    };
    if (value.canCross ||
        !(value.isGraphOutput || llvm::any_of(value.consumers, isApart)))
      continue;
    if (value.producer)
      block(*value.producer, name);
    for (size_t reader : value.consumers)
      block(reader, name);
  }
  return found;
}

} // namespace

std::vector<NodeSet> partition(SourceGraph &graph) {
  std::vector<size_t> turns = assignTurns(graph);
  while (blockCrossings(graph, turns))
    turns = assignTurns(graph);
  std::vector<NodeSet> parts(graph.nodes.size() + 1);
  for (auto [i, node] : llvm::enumerate(graph.nodes))
    if (isOurs(node))
      parts[turns[i] / 2].push_back(i);
  llvm::erase_if(
      parts, [&](const NodeSet &set) { return graph.outputsOf(set).empty(); });
  std::ranges::sort(parts, std::greater(), [](const NodeSet &set) {
    return std::pair(set.size(), set.front());
  });
  parts.resize(std::min(parts.size(), maxParts));
  return parts;
}

} // namespace rlx::provider
