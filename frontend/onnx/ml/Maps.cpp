// The ops of ai.onnx.ml that take or give maps.

#include "builder/Serial.h"
#include "frontend/onnx/ml/Scores.h"

namespace rlx::importer {
namespace {

/// Its keys and its values.
const Items &mapInput(Call &call) {
  if (call.inputs.empty() || call.inputs[0].kind != Item::Map ||
      call.inputs[0].entries[1].tensor.rank() != 1)
    invalid("expected a map");
  return call.inputs[0].entries;
}

Items zipMap(Call &call) {
  Node &node = call.node;
  Keys labels = classLabels(node, "classlabels_int64s");
  Value values = featureRows(node);
  requireEqual(node.graph, values.dim(1), labels.size(),
               "the input needs a column for each label");
  Item maps(Item::Map);
  maps.entries = {labels.constant(node.graph),
                  reshape(values, {values.dim(0), labels.size()})};
  return {maps};
}

/// `values` at their `places` in a row of `filler`. Those at -1 are dropped.
Item spread(Node &node, const Item &values, Value places, const Dim &width,
            const Item &filler) {
  Items both{values, filler};
  if (values.pool)
    sharePool(node.graph, both);
  Value row =
      scatter(expand(both[1].tensor, {width}), 0,
              where(places < 0, node.operand(width), places), both[0].tensor);
  return stringsIn(both[0].pool, alignAt(row, 1, 2));
}

Items dictVectorizer(Call &call) {
  Node &node = call.node;
  const Item &keys = mapInput(call)[0], &values = mapInput(call)[1];
  Texts texts = node.find<Texts>("string_vocabulary").value_or(Texts());
  Ints integers = node.find<Ints>("int64_vocabulary").value_or(Ints());
  Keys vocabulary = keys.pool ? Keys(texts) : Keys(integers);
  if (vocabulary.size() == 0)
    invalid("there is no vocabulary of the keys' type");
  Item zero = stringsIn(values.pool, node.full({values.tensor.dtype(), {}}, 0));
  Item row = spread(node, values, findKeys(node.graph, keys, vocabulary),
                    vocabulary.size(), zero);
  // A word that repeats has its value in each of its columns.
  row.tensor =
      select(row.tensor, 1,
             findKeys(node.graph, vocabulary.constant(node.graph), vocabulary));
  return {row};
}

Items castMap(Call &call) {
  Node &node = call.node;
  Value keys = tensorOf(mapInput(call)[0]);
  Item values = mapInput(call)[1], filler;
  std::string type =
      node.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"});
  if (type == "TO_STRING") {
    values = values.pool ? values : printNumbers(node.graph, values.tensor);
    filler = constantStrings(node.graph, {"0.f"});
  } else {
    DType dtype = type == "TO_FLOAT" ? DType::F32 : DType::I64;
    values = cast(values.pool ? parseNumbers(node.graph, values, dtype)
                              : values.tensor,
                  dtype);
    filler = node.full({dtype, {}}, 0);
  }
  int64_t width = countAttr(node, "max_map", 1);
  if (node.choice("map_form", {"DENSE", "SPARSE"}) == "DENSE")
    return {pick(values, alignAt(argSort(keys, 0), 1, 2))};
  require(keys >= 0, "a key is negative");
  return {spread(node, values, keys, width, filler)};
}

} // namespace

std::vector<CallHandler> mapHandlers() {
  return {{"ai.onnx.ml.CastMap", castMap},
          {"ai.onnx.ml.DictVectorizer", dictVectorizer},
          {"ai.onnx.ml.ZipMap", zipMap}};
}

} // namespace rlx::importer
