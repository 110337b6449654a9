// The ops of ai.onnx.ml that look categories up. Where a key repeats, each
// takes the one that ONNX Runtime does.

#include "frontend/onnx/ml/Scores.h"

#include <numeric>

namespace rlx::importer {
namespace {

/// The value of each element of `x`, or `fallback`, which has one.
Item translate(Node &node, Value positions, Keys values, const Keys &fallback) {
  if (!values.numbers != !fallback.numbers || fallback.size() != 1)
    invalid("expected one default, of the values' type");
  // A position of -1 is the last. Lists of one size share their code.
  constexpr uint64_t leastValues = 256;
  if (Tensor given = values.numbers) {
    Tensor all(given.dtype(), {int64_t(llvm::PowerOf2Ceil(std::max<uint64_t>(
                                  given.size() + 1, leastValues)))});
    std::copy_n(static_cast<char *>(given.data()), given.byteSize(),
                static_cast<char *>(all.data()));
    all.set(all.size() - 1, fallback.numbers.get(0));
    values = all;
  } else {
    values.texts.push_back(fallback.texts[0]);
  }
  return pick(values.constant(node.graph), positions);
}

void checkPairs(const Keys &keys, const Keys &values) {
  if (keys.size() != values.size())
    invalid("there are {0} keys, but {1} values", keys.size(), values.size());
}

Keys defaultText(Node &node) {
  return Texts{node.find<std::string>("default_string").value_or("_Unused")};
}
Keys defaultInteger(Node &node) { return Ints{node.attr("default_int64", -1)}; }

/// From strings to integers, or back.
Items mapEitherWay(Call &call, Keys keys, Keys values) {
  Node &node = call.node;
  checkPairs(keys, values);
  Item x = call.tensor(0);
  Keys text = defaultText(node), integer = defaultInteger(node);
  if (!x.pool)
    std::swap(keys, values);
  return {translate(node, findKeys(node.graph, x, keys, Repeats::Last), values,
                    x.pool ? integer : text)};
}

Items categoryMapper(Call &call) {
  return mapEitherWay(call, call.node.attr<Texts>("cats_strings"),
                      call.node.attr<Ints>("cats_int64s"));
}

std::optional<Keys> tensorAttr(Call &call, const std::string &name) {
  if (const onnx::TensorProto *strings = call.stringsAttr(name.c_str()))
    return textsOf(*strings);
  return call.node.find<Tensor>(name.c_str());
}

Keys listAttr(Call &call, const std::string &prefix) {
  Node &node = call.node;
  std::array<std::optional<Keys>, 4> forms{
      tensorAttr(call, prefix + "tensor"),
      node.find<Texts>((prefix + "strings").c_str()),
      node.find<Ints>((prefix + "int64s").c_str()),
      node.find<Floats>((prefix + "floats").c_str())};
  std::optional<Keys> found;
  for (const std::optional<Keys> &form : forms)
    if (form && (!found || found->size() == 0))
      found = form;
  if (!found)
    invalid("no attribute starts with '{0}'", prefix);
  return *found;
}

Items labelEncoder(Call &call) {
  Node &node = call.node;
  if (auto classes = node.find<Texts>("classes_strings")) {
    Ints numbers(classes->size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return mapEitherWay(call, *classes, numbers);
  }
  Item x = call.tensor(0);
  Keys keys = listAttr(call, "keys_"), values = listAttr(call, "values_");
  checkPairs(keys, values);
  Keys text = defaultText(node), integer = defaultInteger(node);
  Keys real = Floats{float(node.attr("default_float", -0.0))};
  Keys fallback = tensorAttr(call, "default_tensor")
                      .value_or(!values.numbers                   ? text
                                : isFloat(values.numbers.dtype()) ? real
                                                                  : integer);
  Value positions = findKeys(node.graph, x, keys);
  if (node.opset < 4 && isFloat(x.tensor.dtype()))
    positions = where(apply(Function::IsNan, x.tensor), -1, positions);
  return {translate(node, positions, values, fallback)};
}

Items oneHotEncoder(Call &call) {
  Node &node = call.node;
  Item x = call.tensor(0);
  Texts texts = node.find<Texts>("cats_strings").value_or(Texts());
  Ints integers = node.find<Ints>("cats_int64s").value_or(Ints());
  Keys keys = x.pool ? Keys(texts) : Keys(integers);
  if (keys.size() == 0)
    invalid("there are no categories of the input's type");
  Value positions = findKeys(node.graph, x, keys, Repeats::Last);
  if (!node.flag("zeros", true))
    require(positions >= 0, "a category is unknown");
  positions = cast(alignAt(positions, 0, positions.rank() + 1), DType::I32);
  return {cast(equal(positions, countUp(node, keys.size(), 0, DType::I32)),
               DType::F32)};
}

} // namespace

std::vector<CallHandler> encoderHandlers() {
  return {{"ai.onnx.ml.CategoryMapper", categoryMapper, true},
          {"ai.onnx.ml.LabelEncoder", labelEncoder, true},
          {"ai.onnx.ml.OneHotEncoder", oneHotEncoder, true}};
}

} // namespace rlx::importer
