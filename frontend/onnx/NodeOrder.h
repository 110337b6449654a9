#ifndef RLX_FRONTEND_ONNX_NODEORDER_H
#define RLX_FRONTEND_ONNX_NODEORDER_H

#include <onnx/onnx_pb.h>

namespace rlx::importer {

/// A node's name or, if it has none, that of its first output.
std::string nodeName(const onnx::NodeProto &node);

/// The nodes of a graph, each after those that it reads, and otherwise in the
/// file's order. Throws on a cycle, and if two nodes define one value.
std::vector<const onnx::NodeProto *> sortNodes(const onnx::GraphProto &graph);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_NODEORDER_H
