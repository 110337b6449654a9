#ifndef RLX_BUILDER_COMPOSE_COMPOSER_H
#define RLX_BUILDER_COMPOSE_COMPOSER_H

#include "builder/Shapes.h"

namespace rlx::importer {

using Ints = std::vector<int64_t>;

/// A node's outputs. One that the node does not want may be null or left off.
struct Results : std::vector<Value> {
  using vector::vector;
  Results(Value only) : vector{only} {}
};

/// What an importer's handler builds with, whichever format its node is from.
class Composer {
public:
  explicit Composer(Graph &graph) : graph(graph) {}

  /// A size as an operand for values of `dtype`.
  Operand operand(const Dim &size, DType dtype = DType::I64) {
    if (size.isConstant())
      return size.value();
    return cast(reshape(graph.dims({size}), {}), dtype);
  }

  /// The index along `axis` at each position, ready to broadcast against `x`.
  Value positions(Value x, int64_t axis) {
    return alignAt(graph.arange(x.dim(axis)), normalizeAxis(axis, x.rank()),
                   x.rank());
  }

  Graph &graph;
};

} // namespace rlx::importer

#endif // RLX_BUILDER_COMPOSE_COMPOSER_H
