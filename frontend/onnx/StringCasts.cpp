// What Cast, CastLike, Constant and Equal do with strings.

#include "builder/Serial.h"
#include "builder/Tabular.h"
#include "builder/compose/Sizes.h"
#include "frontend/onnx/Casts.h"
#include "frontend/onnx/NodeOrder.h"
#include "frontend/onnx/Strings.h"
#include "frontend/onnx/Walker.h"
#include "runtime/text/text.h"

namespace rlx::importer {

using enum DType;

Item printNumbers(Graph &graph, Value x) {
  Value list = mergeFrom(x, 0), nothing = constantBytes(graph, "");
  bool areFloats = isFloat(x.dtype());
  Dim count = list.dim(0);
  Value bytes = textRoutine(
      areFloats ? "print_floats" : "print_integers",
      areFloats ? bitcast(cast(list, F64), I64) : cast(list, I64), nothing,
      nothing, x.dtype() == U64, count * int64_t{RLX_PRINTED_BYTES});
  Value used =
      cast(reshape(bytes, {count, int64_t{RLX_PRINTED_BYTES}}) > 0, I64);
  return stringsIn(bytes,
                   reshape(graph.arange(count), x.shape()) *
                       int64_t{RLX_PRINTED_BYTES},
                   reshape(reduce(used, ReduceKind::Sum, {1}), x.shape()));
}

Value parseNumbers(Graph &graph, const Item &strings, DType dtype) {
  Value list = mergeFrom(strings.tensor, 0);
  Value pairs =
      reshape(textRoutine(isFloat(dtype) ? "parse_floats" : "parse_integers",
                          list, strings.pool, constantBytes(graph, ""),
                          dtype == U64, 2 * list.dim(0)),
              {list.dim(0), 2});
  require(at(pairs, 1, 1) > 0, "a string is not a number of that type");
  Value bits = reshape(at(pairs, 1, 0), strings.tensor.shape());
  return isFloat(dtype) ? bitcast(bits, F64) : cast(bits, dtype);
}

namespace {

bool castsToStrings(const onnx::NodeProto &node) {
  return llvm::any_of(node.attribute(), [](const onnx::AttributeProto &given) {
    return given.name() == "to" &&
           (given.i() == onnx::TensorProto::STRING || given.s() == "STRING");
  });
}

/// Without a type, to strings.
Items castTo(Call &call, std::optional<DType> dtype) {
  Node &node = call.node;
  Item x = call.tensor(0);
  bool saturates = node.flag("saturate", true);
  node.ignore("round_mode");
  if (!dtype)
    return {x.pool ? x : printNumbers(node.graph, x.tensor)};
  return {convert(parseNumbers(node.graph, x, *dtype), *dtype, saturates)};
}

Items castOp(Call &call) {
  if (!call.node.ignore("to"))
    invalid("attribute 'to' is missing");
  return castTo(call, castsToStrings(call.proto) ? std::nullopt
                                                 : call.node.findType("to"));
}

Items castLike(Call &call) {
  Item model = call.tensor(1);
  return castTo(call, model.pool ? std::nullopt
                                 : std::optional(model.tensor.dtype()));
}

Items constant(Call &call) {
  Node &node = call.node;
  if (const onnx::TensorProto *tensor = call.stringsAttr("value"))
    return {constantStrings(node.graph, *tensor)};
  if (auto texts = node.find<Texts>("value_strings"))
    return {constantStrings(node.graph, *texts)};
  Item one =
      constantStrings(node.graph, {node.attr<std::string>("value_string")});
  return {stringsIn(one.pool, reshape(one.tensor, {}))};
}

Items equalOp(Call &call) {
  Items both{call.tensor(0), call.tensor(1)};
  if (!both[0].pool || !both[1].pool)
    invalid("strings cannot be compared with numbers");
  sharePool(call.node.graph, both);
  Shape shape = broadcastShapes(both[0].tensor.shape(), both[1].tensor.shape());
  return {forEachString("equal",
                        stringsIn(both[0].pool, expand(both[0].tensor, shape)),
                        mergeFrom(expand(both[1].tensor, shape), 0))};
}

} // namespace

const CallHandler *findStringHandler(const onnx::NodeProto &node,
                                     const Items &inputs) {
  static const std::array<CallHandler, 4> handlers{
      {{"Cast", castOp, true},
       {"CastLike", castLike, true},
       {"Constant", constant, true},
       {"Equal", equalOp, true}}};
  auto holdsStrings = [](const onnx::AttributeProto &given) {
    return given.t().data_type() == onnx::TensorProto::STRING ||
           given.name().starts_with("value_string");
  };
  if (llvm::none_of(inputs, [](const Item &item) { return bool(item.pool); }) &&
      !castsToStrings(node) && llvm::none_of(node.attribute(), holdsStrings))
    return nullptr;
  const auto *found =
      std::ranges::find(handlers, qualifiedOp(node), &CallHandler::op);
  return found == handlers.end() ? nullptr : found;
}

} // namespace rlx::importer
