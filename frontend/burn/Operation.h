#ifndef RLX_FRONTEND_BURN_OPERATION_H
#define RLX_FRONTEND_BURN_OPERATION_H

#include "builder/compose/Compositions.h"
#include "dialect/saved/JsonView.h"

namespace rlx::importer::burn {

class Stream;

/// One of Burn's operations, as its handler sees it. The importer adds the
/// operation's number and name to whatever a handler throws.
class Operation : public Composer {
public:
  Operation(Graph &graph, Stream &stream, JsonView payload)
      : Composer(graph), payload(std::move(payload)), stream(stream) {}

  /// The value of the tensor in a field.
  Value operator[](const char *field) { return read(payload[field]); }
  Value read(const JsonView &tensor);
  /// Null if the field is.
  Value optional(const char *field) {
    return payload.has(field) ? (*this)[field] : Value();
  }

  /// A field that counts something.
  int64_t count(const char *field) const { return countIn(payload[field]); }
  /// A field that is an axis of `x`.
  int64_t axis(const char *field, Value x) const {
    return normalizeAxis(count(field), x.rank());
  }
  /// A scalar, as an element of `dtype`.
  Scalar scalar(const char *field, DType dtype) const {
    return payload[field].scalar().to(dtype);
  }

  /// The type and the id that the file gives the result.
  TensorType outType() const;
  uint64_t outId() const;
  /// Casts to the element type that the file gives "out_indices".
  Value asOutIndices(Value indices) const {
    return cast(indices, payload["out_indices"]["dtype"].dtype());
  }

  static int64_t countIn(const JsonView &number);
  /// A list of counts; a bare one stands for a list of one.
  static Ints countsIn(const JsonView &list);

  const JsonView payload;

private:
  Stream &stream;
};

/// The position among `names` of the variant that `json` is.
size_t choice(const JsonView &json, std::initializer_list<const char *> names);

/// What goes before and after each axis. An entry is a pair, or one number for
/// both ends.
std::pair<Shape, Shape> paddingIn(const JsonView &json, int64_t rank);

/// A handler gives the values of its payload's results, in their order there.
using Handlers = std::map<std::string, std::function<Results(Operation &)>>;

// One table for each enum of operations, by the names of its variants.
Handlers baseHandlers();
Handlers numericHandlers();
Handlers floatHandlers();
Handlers intHandlers();
Handlers boolHandlers();
Handlers moduleHandlers();
Handlers activationHandlers();

// What several tables use.

Value castOp(Operation &op);
Value gridSampleOp(Operation &op);

/// The operands "lhs" and "rhs", which must be of one rank.
std::pair<Value, Value> operandsOf(Operation &op);

inline auto unary(Function function) {
  return [=](Operation &op) { return apply(function, op["input"]); };
}

inline auto binary(Function function) {
  return [=](Operation &op) {
    auto [lhs, rhs] = operandsOf(op);
    // An integer exponent goes with a float base.
    return apply(function, lhs,
                 function == Function::Pow ? cast(rhs, lhs.dtype()) : rhs);
  };
}

inline auto withScalar(Function function) {
  return [=](Operation &op) {
    Value lhs = op["lhs"];
    return apply(function, lhs, op.scalar("rhs", lhs.dtype()));
  };
}

} // namespace rlx::importer::burn

#endif // RLX_FRONTEND_BURN_OPERATION_H
