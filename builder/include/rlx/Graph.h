#ifndef RLX_GRAPH_H
#define RLX_GRAPH_H

#include "rlx/Error.h"
#include "rlx/OpKinds.h"
#include "rlx/Tensor.h"
#include "rlx/Window.h"

#include <array>

namespace rlx {

namespace detail {
struct GraphState;
struct GraphAccess;
} // namespace detail

/// A tensor in a graph. It is a handle, valid until the graph is destroyed or a
/// pipeline runs on it. A default-constructed Value is null.
class RLX_EXPORT Value {
public:
  Value() = default;
  explicit operator bool() const { return handle != nullptr; }

  TensorType type() const;
  DType dtype() const { return type().dtype; }
  Shape shape() const { return type().shape; }
  int64_t rank() const { return type().rank(); }
  /// The size of one axis; a negative axis counts from the end.
  Dim dim(int64_t axis) const;

  friend bool operator==(const Value &, const Value &) = default;

private:
  friend struct detail::GraphAccess;
  detail::GraphState *graph = nullptr;
  void *handle = nullptr;
};

/// An input or output of a graph.
struct Port {
  std::string name;
  TensorType type;
  /// An input with a default may be left out.
  bool hasDefault = false;
};

/// What one op of a graph is, for reading.
struct Op {
  std::string name;     ///< Such as "rlx.mul_scalar".
  std::string location; ///< The node that it came from, if any.
  std::vector<Value> operands;
  std::vector<Value> results;
  std::map<std::string, Scalar> scalars; ///< Its literals, by attribute name.
};

/// A network in the rlx dialect. Start from `input` and `constant`, combine the
/// values with the functions below, and name the results with `output`. Each
/// call infers its result's type, and throws if its operands do not fit.
class RLX_EXPORT Graph {
public:
  Graph();
  Graph(Graph &&) noexcept;
  Graph &operator=(Graph &&) noexcept;
  ~Graph();

  /// Reads IR text. `name` stands for the text in error messages.
  static Graph parse(std::string_view text, std::string_view name = "<text>");
  /// IR text that `parse` and rlx-opt read back.
  std::string str() const;
  /// An independent graph that shares this one's weights.
  Graph clone() const;

  Value input(const std::string &name, const TensorType &type);
  /// An input that has the value `fallback` unless the caller feeds it.
  Value input(const std::string &name, const Tensor &fallback);
  void output(const std::string &name, Value value);

  /// Shares the tensor's elements, which must not change afterwards.
  Value constant(const Tensor &tensor);
  Value full(const TensorType &type, Scalar value);
  /// The i64 vector 0, 1, ..., size - 1.
  Value arange(const Dim &size);
  /// An i64 vector that holds the values of `sizes`.
  Value dims(const Shape &sizes);

  /// Names the node that the ops built from now on belong to, for messages.
  void setLocation(const std::string &node);

  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;
  /// The ops, each after those that it reads.
  std::vector<Op> ops() const;

  /// Free text that travels with the graph, such as its producer.
  std::map<std::string, std::string> metadata() const;
  void setMetadata(const std::string &key, const std::string &value);

private:
  friend struct detail::GraphAccess;
  std::unique_ptr<detail::GraphState> state;
};

/// A Value, or a literal that takes its element type from the other operand.
class Operand {
public:
  Operand(Value value) : value(value) {}
  Operand(Scalar literal) : literal(literal) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Operand(T literal) : literal(literal) {}

private:
  friend struct detail::GraphAccess;
  Value value;
  std::optional<Scalar> literal;
};

// Elementwise ops. Operands broadcast as in NumPy, and have one element type.

RLX_EXPORT Value apply(Function function, Value x);
RLX_EXPORT Value apply(Function function, Operand a, Operand b);
RLX_EXPORT Value cast(Value x, DType dtype);
RLX_EXPORT Value where(Value mask, Operand ifTrue, Operand ifFalse);
RLX_EXPORT Value clamp(Value x, Operand low, Operand high);
RLX_EXPORT Value relu(Value x);

RLX_EXPORT Value operator-(Value x);
RLX_EXPORT Value operator+(Operand a, Operand b);
RLX_EXPORT Value operator-(Operand a, Operand b);
RLX_EXPORT Value operator*(Operand a, Operand b);
RLX_EXPORT Value operator/(Operand a, Operand b);
RLX_EXPORT Value operator<(Operand a, Operand b);
RLX_EXPORT Value operator<=(Operand a, Operand b);
RLX_EXPORT Value operator>(Operand a, Operand b);
RLX_EXPORT Value operator>=(Operand a, Operand b);

// Ops that move elements. Here and below, a negative axis counts from the end.

RLX_EXPORT Value reshape(Value x, const Shape &shape);
RLX_EXPORT Value permute(Value x, const std::vector<int64_t> &axes);
/// Stretches axes of size 1, and adds leading axes, to reach `shape`.
RLX_EXPORT Value expand(Value x, const Shape &shape);
/// `size` elements of one axis, `step` apart, from `start`.
RLX_EXPORT Value slice(Value x, int64_t axis, const Dim &start, const Dim &size,
                       int64_t step = 1);
RLX_EXPORT Value cat(const std::vector<Value> &parts, int64_t axis);
/// One entry per axis in `before` and `after`; a negative one crops.
RLX_EXPORT Value pad(Value x, const std::vector<Dim> &before,
                     const std::vector<Dim> &after,
                     PadMode mode = PadMode::Constant, Scalar value = 0);
/// Whole slices: the axis is replaced by the axes of `indices`.
RLX_EXPORT Value select(Value x, int64_t axis, Value indices);
/// Single elements: the result has the shape of `indices`.
RLX_EXPORT Value gather(Value x, int64_t axis, Value indices);

// Ops that combine elements.

/// The reduced axes stay, with size 1.
RLX_EXPORT Value reduce(Value x, ReduceKind kind,
                        const std::vector<int64_t> &axes);
RLX_EXPORT Value softmax(Value x, int64_t axis);
/// Without scale and bias: multiply and add those.
RLX_EXPORT Value layerNorm(Value x, int64_t axis, double epsilon);
RLX_EXPORT Value rmsNorm(Value x, int64_t axis, double epsilon);
/// NumPy's matmul.
RLX_EXPORT Value matmul(Value a, Value b);

// Windows over [N, C, spatial...]. Lists left empty in a Window default to
// stride 1, dilation 1, no padding and, for conv, the weights' kernel.

/// `weights` is [outputs, C / groups, kernel...]; `bias` may be null.
RLX_EXPORT Value conv(Value x, Value weights, Value bias = {},
                      const Window &window = {}, int64_t groups = 1);
RLX_EXPORT Value pool(Value x, PoolKind kind, const Window &window,
                      bool ceilMode = false, bool countIncludePad = false);
/// The patch matrix [N * positions, C * kernel], with zeros for padding.
RLX_EXPORT Value im2col(Value x, const Window &window);

using Size2d = std::array<int64_t, 2>;
/// A mean leaves the padding out of its count.
RLX_EXPORT Value pool2d(Value input, PoolKind kind, Size2d kernel,
                        Size2d stride, Size2d padding = {});
RLX_EXPORT Value maxPool2d(Value input, Size2d kernel, Size2d stride,
                           Size2d padding = {});
RLX_EXPORT Value avgPool2d(Value input, Size2d kernel, Size2d stride,
                           Size2d padding = {});

} // namespace rlx

#endif // RLX_GRAPH_H
