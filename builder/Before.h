// Lets a pass write a formula as an importer does:
//
//   Before b(op);
//   replaceAndErase(op, unwrap(1 / sqrt(b(x) + epsilon)));

#ifndef RLX_BUILDER_BEFORE_H
#define RLX_BUILDER_BEFORE_H

#include "builder/Composer.h"
#include "builder/GraphAccess.h"

namespace rlx {

/// Null for a null value.
inline mlir::Value unwrap(Value value) {
  return detail::GraphAccess::handle(value);
}

/// The ops that are built on its values go before one op, with its location.
/// They are not folded, and cannot be control flow.
class Before : public Composer {
public:
  explicit Before(mlir::Operation *op) : Composer(&own) { own.before = op; }

  /// `value` for the operators, while this lives.
  Value operator()(mlir::Value value) { return own.wrap(value); }

  /// As Builder's, for an op that no operator makes.
  template <typename OpT, typename... Args>
  Value make(const Args &...args) {
    return own.wrap(builder().make<OpT>(plain(args)...));
  }
  template <typename OpT, typename... Args>
  Value makeAs(const TensorType &type, const Args &...args) {
    return own.wrap(builder().makeAs<OpT>(type, plain(args)...));
  }

  Builder builder() { return own.builder(); }

private:
  template <typename T>
  static T plain(const T &argument) {
    return argument;
  }
  static mlir::Value plain(Value value) { return unwrap(value); }

  detail::GraphState own;
};

} // namespace rlx

#endif // RLX_BUILDER_BEFORE_H
