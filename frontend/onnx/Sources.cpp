// Ops whose results come from attributes and sizes, not from elements.

#include "frontend/onnx/RunTimeShapes.h"

namespace rlx::importer {
namespace {

Value constant(Node &node) {
  Graph &graph = node.graph;
  for (const char *name : {"value", "sparse_value"})
    if (auto tensor = node.find<Tensor>(name))
      return graph.constant(*tensor);
  if (auto value = node.find<int64_t>("value_int"))
    return graph.constant(Tensor::from<int64_t>({}, {*value}));
  if (auto value = node.find<double>("value_float"))
    return graph.constant(
        Tensor::from<float>({}, {static_cast<float>(*value)}));
  if (auto values = node.find<Ints>("value_ints"))
    return graph.constant(Tensor::from({std::ssize(*values)}, *values));
  if (auto values = node.find<std::vector<float>>("value_floats"))
    return graph.constant(Tensor::from({std::ssize(*values)}, *values));
  invalid("attribute 'value' is missing");
}

Value constantOfShape(Node &node) {
  Tensor value = node.find<Tensor>("value").value_or(Tensor(DType::F32, {}));
  if (value.size() != 1)
    invalid("expected one element in attribute 'value', found {0}",
            value.size());
  return node.graph.full({value.dtype(), node.dims(0)}, value.get(0));
}

Value shape(Node &node) {
  Value x = node.input(0);
  auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  Shape sizes = subShape(x.shape(), bound(node.attr("start", 0)),
                         bound(node.attr("end", INT32_MAX)));
  return node.folder.sizesOf(x, sizes, {std::ssize(sizes)});
}

Value size(Node &node) {
  Value x = node.input(0);
  return node.folder.sizesOf(x, {product(x.shape())}, {});
}

Value wholeRange(Node &node) {
  Dim start = node.dim(0), limit = node.dim(1), delta = node.dim(2);
  DimFacts &facts = node.folder.facts();
  bool ascends = facts.isNonNegative(delta);
  if (!ascends && !facts.isNonNegative(-delta))
    return run_time::range(node);
  Dim distance = facts.larger(ascends ? limit - start : start - limit, 0);
  Value y = node.graph.arange(ceilDiv(distance, ascends ? delta : -delta));
  if (delta != 1)
    y = y * node.operand(delta);
  return start == 0 ? y : y + node.operand(start);
}

Value fractionalRange(Node &node) {
  auto start = node.scalar(0).as<double>(), limit = node.scalar(1).as<double>(),
       delta = node.scalar(2).as<double>();
  auto count = Scalar(std::ceil((limit - start) / delta)).as<int64_t>();
  return cast(node.graph.arange(max(count, 0)), DType::F64) * delta + start;
}

Value range(Node &node) {
  node.ignore("stash_type"); // Elements are worked out in 64 bits.
  auto isWhole = [&](Value x) { return node.folder.dims(x).has_value(); };
  DType dtype = node.input(0).dtype();
  if (node.folder.dims(node.input(2)) == Shape{0})
    invalid("the step is zero");
  if (llvm::all_of(node.inputs(), isWhole))
    return cast(wholeRange(node), dtype);
  auto isFixed = [&](Value x) { return bool(node.folder.constant(x)); };
  return cast(llvm::all_of(node.inputs(), isFixed) ? fractionalRange(node)
                                                   : run_time::range(node),
              dtype);
}

Value eyeLike(Node &node) {
  Value x = node.input(0);
  if (x.rank() != 2)
    invalid("expected a matrix, found {0}", x.type().str());
  Value diagonal = node.positions(x, 1) - node.positions(x, 0);
  return cast(equal(diagonal, node.attr("k", 0)),
              node.findType("dtype").value_or(x.dtype()));
}

} // namespace

std::vector<Handler> sourceHandlers() {
  return {
      {"Constant", constant}, {"ConstantOfShape", constantOfShape},
      {"EyeLike", eyeLike},   {"Range", range},
      {"Shape", shape},       {"Size", size},
  };
}

} // namespace rlx::importer
