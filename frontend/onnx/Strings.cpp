#include "frontend/onnx/Strings.h"

#include "builder/Serial.h"
#include "builder/Tabular.h"
#include "builder/compose/Sizes.h"
#include "frontend/onnx/Bets.h"
#include "ir/Limits.h"
#include "runtime/text/text.h"

#include <onnx/onnx_pb.h>

namespace rlx::importer {
namespace {

constexpr int lengthBits = RLX_LENGTH_BITS;
constexpr int64_t startUnit = int64_t{1} << lengthBits;
constexpr int64_t maxPoolBytes = INT32_MAX;

void checkPool(Graph &graph, Value pool) {
  requireAtLeast(graph, maxPoolBytes, pool.dim(0),
                 "the strings of one tensor take more than 2 GiB");
}

Value startsOf(Value ends) {
  return reshape(
      slice(pad(mergeFrom(ends, 0), {1}, {0}), 0, 0, product(ends.shape())),
      ends.shape());
}

/// For each op that only moves elements, a bit for each input that holds them.
/// The last bit stands for all later ones too.
constexpr size_t lastBit = 7;
uint8_t movedInputs(llvm::StringRef op) {
  static const llvm::StringMap<uint8_t> ops = [] {
    llvm::StringMap<uint8_t> all{
        {"Concat", 0xFF},        {"SequenceConstruct", 0xFF},
        {"OneHot", 0b100},       {"Pad", 0b101},
        {"Scatter", 0b101},      {"ScatterElements", 0b101},
        {"ScatterND", 0b101},    {"SequenceInsert", 0b11},
        {"TensorScatter", 0b11}, {"Where", 0b110}};
    for (const char *name : {"ai.onnx.ml.ArrayFeatureExtractor",
                             "CenterCropPad",
                             "Compress",
                             "ConcatFromSequence",
                             "DepthToSpace",
                             "Expand",
                             "Flatten",
                             "Gather",
                             "GatherElements",
                             "GatherND",
                             "Identity",
                             "Reshape",
                             "ReverseSequence",
                             "SequenceAt",
                             "SequenceErase",
                             "Slice",
                             "SpaceToDepth",
                             "Split",
                             "SplitToSequence",
                             "Squeeze",
                             "Tile",
                             "Transpose",
                             "Trilu",
                             "Unsqueeze"})
      all[name] = 1;
    return all;
  }();
  return ops.lookup(op);
}

} // namespace

Item stringsIn(Value pool, Value strings) {
  Item item(strings);
  item.pool = pool;
  return item;
}

Item stringsIn(Value pool, Value starts, Value lengths) {
  return stringsIn(pool,
                   apply(Function::LeftShift, starts, lengthBits) + lengths);
}

Value lengthsOf(const Item &strings) {
  return apply(Function::And, strings.tensor, startUnit - 1);
}

Value constantBytes(Graph &graph, std::string_view bytes) {
  return lastingConstant(
      graph,
      Tensor::from<uint8_t>({std::ssize(bytes)}, {bytes.begin(), bytes.end()}));
}

static Item constantStrings(Graph &graph, const Texts &texts,
                            const Ints &shape) {
  std::string bytes;
  Ints strings;
  for (const std::string &text : texts) {
    strings.push_back(std::ssize(bytes) * startUnit + std::ssize(text));
    bytes += text;
    if (std::ssize(bytes) > maxPoolBytes)
      exhausted("the strings of one tensor take more than 2 GiB");
  }
  return stringsIn(constantBytes(graph, bytes),
                   lastingConstant(graph, Tensor::from(shape, strings)));
}

Item constantStrings(Graph &graph, const Texts &texts) {
  return constantStrings(graph, texts, {std::ssize(texts)});
}

Texts textsOf(const onnx::TensorProto &tensor) {
  Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (llvm::any_of(tensor.dims(), [](int64_t size) { return size < 0; }) ||
      product(shape) != tensor.string_data_size())
    invalid("expected strings in the shape {0}, found {1} of them", str(shape),
            tensor.string_data_size());
  return {tensor.string_data().begin(), tensor.string_data().end()};
}

Item constantStrings(Graph &graph, const onnx::TensorProto &tensor) {
  return constantStrings(graph, textsOf(tensor),
                         {tensor.dims().begin(), tensor.dims().end()});
}

Item unpackStrings(Graph &graph, Value ends, Value bytes) {
  checkPool(graph, bytes);
  Value starts = startsOf(ends);
  require(apply(Function::And, starts <= ends,
                ends <= Composer(graph).operand(bytes.dim(0))),
          "the ends of the strings must ascend, and lie within the bytes");
  return stringsIn(bytes, starts, ends - starts);
}

std::pair<Value, Value> packStrings(Graph &graph, const Item &strings,
                                    const std::vector<int32_t> &pairs) {
  Value table = graph.constant(Tensor::from({std::ssize(pairs)}, pairs));
  Value lengths =
      mergeFrom(pairs.empty() ? lengthsOf(strings)
                              : forEachString("mapped_lengths", strings, table),
                0);
  Dim total = sizeFrom(reduce(lengths, ReduceKind::Sum, {0}));
  return {
      reshape(cumulative(lengths, ReduceKind::Sum, 0), strings.tensor.shape()),
      textRoutine("mapped_bytes", mergeFrom(strings.tensor, 0), strings.pool,
                  table, 0, total)};
}

Item copyStrings(Graph &graph, const Item &strings,
                 const std::vector<int32_t> &pairs) {
  auto [ends, bytes] = packStrings(graph, strings, pairs);
  checkPool(graph, bytes);
  Value starts = startsOf(ends);
  return stringsIn(bytes, starts, ends - starts);
}

void sharePool(Graph &graph, llvm::MutableArrayRef<Item> items) {
  Values pools;
  Shape starts{0};
  for (Item &item : items) {
    if (!item.pool)
      continue;
    auto number = llvm::find(pools, item.pool) - pools.begin();
    if (number == std::ssize(pools)) {
      pools.push_back(item.pool);
      starts.push_back(starts.back() + item.pool.dim(0));
    }
    if (number == 0)
      continue;
    Value shift = apply(Function::LeftShift,
                        reshape(graph.dims({starts[number]}), {}), lengthBits);
    if (item.tensor)
      item.tensor = item.tensor + shift;
    if (item.kind == Item::List)
      for (Value &element : item.elements)
        element = element + shift;
  }
  Value all = pools.size() == 1 ? pools[0] : cat(pools, 0);
  checkPool(graph, all);
  for (Item &item : items)
    item.pool = item.pool ? all : Value();
}

Value forEachString(const std::string &routine, const Item &strings,
                    Value argument, int64_t setting) {
  Value list = mergeFrom(strings.tensor, 0);
  return reshape(
      textRoutine(routine, list, strings.pool, argument, setting, list.dim(0)),
      strings.tensor.shape());
}

Value takeStrings(Graph &graph, llvm::StringRef op, Items &inputs) {
  auto hasStrings = [](const Item &item) { return bool(item.pool); };
  if (llvm::none_of(inputs, hasStrings))
    return {};
  // These two read only the shape.
  if (op == "Shape" || op == "Size") {
    inputs[0].pool = {};
    return {};
  }
  uint8_t moved = movedInputs(op);
  if (!moved)
    unsupported("strings are not supported here");
  for (auto [index, input] : llvm::enumerate(inputs)) {
    bool isMoved = moved >> std::min(index, lastBit) & 1;
    bool isEmpty = !input.tensor && input.elements.empty();
    if (!isEmpty && isMoved != hasStrings(input))
      invalid("expected {0} in input {1}", isMoved ? "strings" : "numbers",
              index);
  }
  sharePool(graph, inputs);
  Value pool = llvm::find_if(inputs, hasStrings)->pool;
  for (Item &input : inputs)
    input.pool = {};
  return pool;
}

void giveStrings(Value pool, Items &results) {
  for (Item &result : results) {
    if (result.kind == Item::Tail)
      throw TripsDiffer{"it carries a sequence of strings"};
    result.pool = pool;
  }
}

} // namespace rlx::importer
