#ifndef RLX_BUILDER_COMPOSER_H
#define RLX_BUILDER_COMPOSER_H

#include "builder/Shapes.h"

namespace rlx {

using Ints = std::vector<int64_t>;

/// A node's outputs. One that the node does not want may be null or left off.
struct Results : std::vector<Value> {
  using vector::vector;
  Results(Value only) : vector{only} {}
};

/// Makes the values that have no operand to tell where they go. A formula takes
/// one, and so serves an importer's handler and a pass alike.
class Composer {
public:
  explicit Composer(Graph &graph);

  // As those of Graph.
  Value constant(const Tensor &tensor);
  Value full(const TensorType &type, Scalar value);
  Value arange(const Dim &size);
  Value dims(const Shape &sizes);

  /// What rlx.nonce gives, for an importer in any body.
  Value nonce();

  /// A size as an operand for values of `dtype`.
  Operand operand(const Dim &size, DType dtype = DType::I64);
  /// The index along `axis` at each position, ready to broadcast against `x`.
  Value positions(Value x, int64_t axis);

protected:
  explicit Composer(detail::GraphState *state) : state(state) {}

private:
  detail::GraphState *state;
};

} // namespace rlx

#endif // RLX_BUILDER_COMPOSER_H
