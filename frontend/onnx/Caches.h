// Makes the changes that a Decoding asks for, as a model is imported.

#ifndef RLX_FRONTEND_ONNX_CACHES_H
#define RLX_FRONTEND_ONNX_CACHES_H

#include "frontend/onnx/Decoding.h"
#include "frontend/onnx/Scope.h"

#include <onnx/onnx_pb.h>

namespace rlx::importer {

class Caches {
public:
  Caches(const onnx::GraphProto &body, Decoding decoding);

  /// Once `inputs` are defined, gives each buffer's name to its part in use.
  void open(Graph &graph, Scope &scope);
  /// The result of `node` if it makes a cache grow, and else null.
  Value grow(Graph &graph, const onnx::NodeProto &node, const Values &operands);
  /// What the model gives in place of an output.
  Value output(const std::string &name, Value value) const;

  /// The model's, as they are to be declared.
  std::vector<onnx::ValueInfoProto> inputs;

private:
  struct Growing {
    const onnx::NodeProto *node;
    int64_t axis;
    int elementType;
    Value buffer, next;
  };

  Decoding decoding;
  std::vector<Growing> growing;
  Dim length;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_CACHES_H
