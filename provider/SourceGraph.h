// ONNX Runtime's graph, read once into ONNX's messages.

#ifndef RLX_PROVIDER_SOURCEGRAPH_H
#define RLX_PROVIDER_SOURCEGRAPH_H

#include "api/OrtCalls.h"
#include "rlx/Tensor.h"

#include "llvm/ADT/StringMap.h"

#include <onnx/onnx_pb.h>

namespace rlx::provider {

struct SourceValue {
  const OrtValueInfo *info = nullptr;
  std::optional<size_t> producer;
  std::vector<size_t> consumers;
  bool isConstant = false, isGraphOutput = false;
  /// Whether it can go between ONNX Runtime and rlx in a run.
  bool canCross = false;
};

struct SourceNode {
  const OrtNode *node;
  onnx::NodeProto proto;
  /// What its bodies read is among the inputs.
  std::vector<std::string> inputs, outputs;
  /// Why it stays in ONNX Runtime; empty if it need not.
  std::string obstacle;
  /// Whether an earlier provider, or an earlier round of this one, has it.
  bool isTaken = false;
};

/// Some of a graph's nodes, in their order.
using NodeSet = std::vector<size_t>;

/// It points into `graph`, and must not outlive the call that gave that.
class SourceGraph {
public:
  explicit SourceGraph(const OrtGraph *graph);

  /// What `set` reads from outside, but for constants.
  std::vector<std::string> inputsOf(const NodeSet &set) const;
  /// What `set` makes, and the outside needs.
  std::vector<std::string> outputsOf(const NodeSet &set) const;
  /// The bytes of an ONNX model of these nodes, with their weights.
  Tensor modelOf(const NodeSet &set) const;

  /// Gives each node that a line of `message` names that line as its obstacle.
  /// Returns false if it names none.
  bool blame(llvm::StringRef message);

  /// Each comes after those that it reads.
  std::vector<SourceNode> nodes;
  llvm::StringMap<SourceValue> values;

private:
  void readNode(const OrtNode *node, onnx::NodeProto &proto);
  void readBody(const OrtGraph *body, onnx::GraphProto &proto);
  SourceValue &valueFor(const OrtValueInfo *info);

  onnx::ModelProto versions;
  /// By the name of a node, or of one in its bodies. Each name is unique.
  llvm::StringMap<size_t> owners;
};

std::string nameOf(const OrtValueInfo *value);
/// With null for one that is left out.
std::vector<const OrtValueInfo *> inputsOf(const OrtNode *node);
std::vector<const OrtValueInfo *> outputsOf(const OrtNode *node);

} // namespace rlx::provider

#endif // RLX_PROVIDER_SOURCEGRAPH_H
