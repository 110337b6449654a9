#include "frontend/onnx/Caches.h"

#include "builder/Serial.h"
#include "builder/compose/Sizes.h"
#include "frontend/onnx/LocalFunctions.h"
#include "frontend/onnx/ModelFile.h"

#include "llvm/ADT/StringSet.h"

namespace rlx::importer {

Caches::Caches(const onnx::GraphProto &body, Decoding decoding)
    : inputs(body.input().begin(), body.input().end()), decoding(decoding) {
  if (!decoding.inPlace)
    return;
  llvm::StringMap<onnx::TypeProto::Tensor *> types;
  for (onnx::ValueInfoProto &input : inputs)
    if (input.type().has_tensor_type())
      types[input.name()] = input.mutable_type()->mutable_tensor_type();
  for (const onnx::TensorProto &initializer : body.initializer())
    types.erase(initializer.name());
  llvm::StringSet<> outputs;
  for (const onnx::ValueInfoProto &output : body.output())
    outputs.insert(output.name());
  auto halve = [&](onnx::TypeProto::Tensor *type) {
    if (type && decoding.halfCaches)
      type->set_elem_type(onnx::TensorProto::FLOAT16);
  };

  std::string past;
  for (const onnx::NodeProto &node : body.node()) {
    if (qualifiedOp(node) == "com.microsoft.GroupQueryAttention")
      for (int index = 3; index < std::min(node.input_size(), 5); ++index)
        halve(types.lookup(node.input(index)));
    if (qualifiedOp(node) != "Concat" || node.input_size() != 2 ||
        node.output_size() != 1 || node.attribute_size() != 1 ||
        !outputs.contains(node.output(0)) || !types.contains(node.input(0)))
      continue;
    onnx::TypeProto::Tensor *type = types.lookup(node.input(0));
    int64_t axis =
        normalizeAxis(node.attribute(0).i(), type->shape().dim_size());
    auto &size = *type->mutable_shape()->mutable_dim(int(axis));
    if (size.has_dim_value())
      continue;
    past = size.dim_param();
    size.set_dim_param("cache_capacity");
    growing.push_back({&node, axis, type->elem_type()});
    halve(type);
    types.erase(node.input(0));
  }
  if (growing.empty())
    return;
  inputs.emplace_back().set_name(pastLengthInput);
  auto &type = *inputs.back().mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::UINT8);
  type.mutable_shape()->add_dim()->set_dim_param(past);
  type.mutable_shape()->add_dim()->set_dim_value(0);
}

void Caches::open(Graph &graph, Scope &scope) {
  for (Growing &cache : growing) {
    length = scope[pastLengthInput].item.tensor.dim(0);
    Item &item = scope[cache.node->input(0)].item;
    cache.buffer = item.tensor;
    if (!cache.buffer)
      continue;
    requireAtLeast(graph, cache.buffer.dim(cache.axis), length,
                   "the cache is full");
    item = cast(slice(cache.buffer, cache.axis, 0, length),
                elementType(cache.elementType));
  }
}

Value Caches::grow(Graph &graph, const onnx::NodeProto &node,
                   const Values &operands) {
  auto cache = std::ranges::find(growing, &node, &Growing::node);
  if (cache == growing.end() || !cache->buffer || !operands[1])
    return {};
  Value buffer = cache->buffer, news = operands[1];
  Shape shape = buffer.shape();
  shape[cache->axis] = news.dim(cache->axis);
  Dim end = length + shape[cache->axis];
  requireAtLeast(graph, buffer.dim(cache->axis), end, "the cache is full");
  Composer composer(graph);
  Value rows = composer.positions(news, cache->axis) + composer.operand(length);
  cache->next = scatter(buffer, cache->axis, expand(rows, shape),
                        cast(reshape(news, shape), buffer.dtype()));
  return cast(slice(cache->next, cache->axis, 0, end), news.dtype());
}

Value Caches::output(const std::string &name, Value value) const {
  for (const Growing &cache : growing)
    if (cache.next && cache.node->output(0) == name)
      return cache.next;
  if (decoding.lastLogits && name == "logits" && value.rank() == 3)
    return slice(value, 1, value.dim(1) - 1, 1);
  return value;
}

} // namespace rlx::importer
