// The builder's ops that move or combine elements.

#include "builder/Attention.h"
#include "builder/GraphAccess.h"
#include "builder/Serial.h"
#include "builder/Shapes.h"
#include "builder/Tabular.h"
#include "ir/Fail.h"

using namespace rlx;
using detail::append;
using detail::GraphAccess;
using detail::GraphState;

/// The MLIR value of an operand that must share a graph with `first`.
static mlir::Value beside(Value first, Value operand) {
  return GraphAccess::state(first).unwrap(operand);
}

Value rlx::reshape(Value x, const Shape &shape) {
  GraphState &graph = GraphAccess::state(x);
  return graph.wrap(graph.builder().reshape(graph.unwrap(x), shape));
}

Value rlx::permute(Value x, const std::vector<int64_t> &axes) {
  if (std::ssize(axes) != x.rank())
    invalid("a permutation of {0} needs {1} axes, found {2}", str(x.shape()),
            x.rank(), axes.size());
  GraphState &graph = GraphAccess::state(x);
  return graph.wrap(
      graph.builder().permute(graph.unwrap(x), normalizeAxes(axes, x.rank())));
}

Value rlx::expand(Value x, const Shape &shape) {
  GraphState &graph = GraphAccess::state(x);
  x = alignAt(x, std::ssize(shape) - x.rank(), std::ssize(shape));
  return graph.wrap(graph.builder().expand(graph.unwrap(x), shape));
}

Value rlx::slice(Value x, int64_t axis, const Dim &start, const Dim &size,
                 int64_t step) {
  GraphState &graph = GraphAccess::state(x);
  return graph.wrap(graph.builder().slice(
      graph.unwrap(x), normalizeAxis(axis, x.rank()), start, size, step));
}

Value rlx::cat(const std::vector<Value> &parts, int64_t axis) {
  if (parts.empty())
    invalid("there is nothing to join");
  axis = normalizeAxis(axis, parts.front().rank());
  if (parts.size() == 1)
    return parts.front();
  GraphState &graph = GraphAccess::state(parts.front());
  llvm::SmallVector<mlir::Value> operands;
  for (Value part : parts)
    operands.push_back(graph.unwrap(part));
  return graph.wrap(graph.builder().make<CatOp>(operands, axis));
}

Value rlx::pad(Value x, const std::vector<Dim> &before,
               const std::vector<Dim> &after, PadMode mode, Scalar value) {
  return append<PadOp>(x, before, after, mode, value.to(x.dtype()));
}

Value rlx::select(Value x, int64_t axis, Value indices) {
  return append<SelectOp>(x, beside(x, indices), normalizeAxis(axis, x.rank()));
}

Value rlx::gather(Value x, int64_t axis, Value indices) {
  return append<GatherOp>(x, beside(x, indices), normalizeAxis(axis, x.rank()));
}

Value rlx::reduce(Value x, ReduceKind kind, const std::vector<int64_t> &axes) {
  std::vector<int64_t> sorted = normalizeAxes(axes, x.rank());
  llvm::sort(sorted);
  return sorted.empty() ? x : append<ReduceOp>(x, kind, sorted);
}

Value rlx::cumulative(Value x, ReduceKind kind, int64_t axis) {
  return append<CumulativeOp>(x, kind, normalizeAxis(axis, x.rank()));
}

Value rlx::argSort(Value x, int64_t axis, bool descending,
                   const std::optional<Dim> &count) {
  mlir::MLIRContext *context = beside(x, x).getContext();
  return append<ArgSortOp>(x, normalizeAxis(axis, x.rank()), descending,
                           count ? DimsAttr::get(context, {*count}) : nullptr);
}

Value rlx::suppress(Value scores, Value boxes, Value overlap,
                    const Dim &count) {
  return append<SuppressOp>(scores, beside(scores, boxes),
                            beside(scores, overlap), Shape{count});
}

Value rlx::foldTrees(Value rows, const Tensor &trees, const Tensor &nodes,
                     const Tensor &leaves, ReduceKind kind) {
  Builder builder = GraphAccess::state(rows).builder();
  std::array tables{builder.constant(trees), builder.constant(nodes),
                    builder.constant(leaves)};
  return append<TreesOp>(rows, tables[0], tables[1], tables[2], kind);
}

Value rlx::textRoutine(const std::string &routine, Value strings, Value bytes,
                       Value argument, int64_t setting, const Dim &size) {
  return append<TextOp>(strings, beside(strings, bytes),
                        beside(strings, argument), routine, setting,
                        Shape{size});
}

Value rlx::scatter(Value x, int64_t axis, Value indices, Value values,
                   std::optional<ReduceKind> update) {
  mlir::MLIRContext *context = beside(x, x).getContext();
  return append<ScatterOp>(
      x, beside(x, indices), beside(x, values), normalizeAxis(axis, x.rank()),
      update ? ReduceKindAttr::get(context, *update) : nullptr);
}

Value rlx::bitcast(Value x, DType dtype) {
  GraphState &graph = GraphAccess::state(x);
  return graph.wrap(
      graph.builder().makeAs<BitcastOp>({dtype, x.shape()}, graph.unwrap(x)));
}

Value rlx::softmax(Value x, int64_t axis) {
  return append<SoftmaxOp>(x, normalizeAxis(axis, x.rank()));
}

Value rlx::layerNorm(Value x, int64_t axis, double epsilon) {
  return append<LayerNormOp>(x, normalizeAxis(axis, x.rank()), Scalar(epsilon));
}

Value rlx::rmsNorm(Value x, int64_t axis, double epsilon) {
  return append<RmsNormOp>(x, normalizeAxis(axis, x.rank()), Scalar(epsilon));
}

Value rlx::matmul(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0)
    invalid("a matrix product needs operands of rank 1 or more, found {0} and "
            "{1}",
            str(a.shape()), str(b.shape()));
  Shape rows, columns;
  if (a.rank() > 1)
    rows = {a.dim(-2)};
  if (b.rank() > 1)
    columns = {b.dim(-1)};
  else
    b = alignAt(b, 0, 2);
  Shape batch = broadcastShapes(subShape(a.shape(), 0, a.rank() - 2),
                                subShape(b.shape(), 0, b.rank() - 2));
  a = stretchFor(a, join({batch, {product(rows), a.dim(-1)}}));
  b = stretchFor(b, join({batch, {b.dim(-2), b.dim(-1)}}));
  return reshape(append<MatmulOp>(a, beside(a, b)),
                 join({batch, rows, columns}));
}

Value rlx::attention(Value query, Value key, Value value, Value bias,
                     double scale, bool zeroNan) {
  return append<AttentionOp>(query, beside(query, key), beside(query, value),
                             bias ? beside(query, bias) : mlir::Value(),
                             Scalar(scale), zeroNan);
}

Value rlx::spanAttention(Value query, Value key, Value value, Value bias,
                         Value spans, Value sinks, double scale, double cap,
                         bool zeroNan) {
  auto orElse = [&](Value given, double neutral) {
    return given ? beside(query, given)
                 : GraphAccess::state(query).builder().full(
                       {query.dtype(), Shape(query.rank(), 1)}, neutral);
  };
  mlir::Value biases = orElse(bias, 0), extra = orElse(sinks, -HUGE_VAL);
  return append<SpanAttentionOp>(
      query, beside(query, key), beside(query, value), biases,
      beside(query, spans), extra, Scalar(scale), Scalar(cap), zeroNan);
}

Value rlx::conv(Value x, Value weights, Value bias, const Window &window,
                int64_t groups) {
  if (weights.rank() != x.rank())
    invalid("the input {0} and the weights {1} differ in rank", str(x.shape()),
            str(weights.shape()));
  Window full = window;
  if (full.kernel.empty())
    full.kernel = staticSizes(subShape(weights.shape(), 2, weights.rank()));
  Value y = append<ConvOp>(x, beside(x, weights),
                           completeWindow(full, x.rank() - 2), groups, false);
  if (!bias)
    return y;
  if (bias.rank() != 1 || (bias.dim(0).isConstant() && y.dim(1).isConstant() &&
                           bias.dim(0) != y.dim(1)))
    invalid("expected a bias of shape [{0}], found {1}", y.dim(1).str(),
            str(bias.shape()));
  return y + alignAt(bias, 1, y.rank());
}

Value rlx::pool(Value x, PoolKind kind, const Window &window, bool ceilMode,
                bool countIncludePad) {
  return append<PoolOp>(x, kind, completeWindow(window, x.rank() - 2), ceilMode,
                        countIncludePad, false);
}

Value rlx::im2col(Value x, const Window &window) {
  return append<Im2colOp>(x, completeWindow(window, x.rank() - 2), false);
}

Value rlx::pool2d(Value input, PoolKind kind, Size2d kernel, Size2d stride,
                  Size2d padding) {
  if (input.rank() != 4)
    invalid("pool2d needs an input of shape [N, C, H, W], found {0}",
            str(input.shape()));
  Shape pads(padding.begin(), padding.end());
  return pool(input, kind,
              {.kernel = {kernel[0], kernel[1]},
               .strides = {stride[0], stride[1]},
               .padBefore = pads,
               .padAfter = pads});
}

Value rlx::maxPool2d(Value input, Size2d kernel, Size2d stride,
                     Size2d padding) {
  return pool2d(input, PoolKind::Max, kernel, stride, padding);
}

Value rlx::avgPool2d(Value input, Size2d kernel, Size2d stride,
                     Size2d padding) {
  return pool2d(input, PoolKind::Mean, kernel, stride, padding);
}
