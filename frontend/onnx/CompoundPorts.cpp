#include "frontend/onnx/CompoundPorts.h"

#include "builder/Compound.h"
#include "builder/compose/Sizes.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/Strings.h"

namespace rlx::importer {
namespace {

using onnx::TensorProto;
using onnx::TypeProto;
using Declared = onnx::ValueInfoProto;

/// A size is a number, or else a name.
TypeProto tensorType(int elementType, const std::vector<Dim> &shape) {
  TypeProto type;
  type.mutable_tensor_type()->set_elem_type(elementType);
  auto *sizes = type.mutable_tensor_type()->mutable_shape();
  for (const Dim &size : shape)
    if (size.isConstant())
      sizes->add_dim()->set_dim_value(size.value());
    else
      sizes->add_dim()->set_dim_param(size.symbolName().value_or(""));
  return type;
}

/// A compound's kind, and its two parts.
struct Halves {
  Compound::Kind kind = Compound::Numbers;
  std::array<Declared, 2> parts;

  Halves() = default;
  Halves(Compound::Kind kind, const std::string &name,
         const std::array<TypeProto, 2> &types)
      : kind(kind) {
    for (size_t i : {0, 1}) {
      parts[i].set_name(name + Compound::suffixes[kind][i]);
      *parts[i].mutable_type() = types[i];
    }
  }
};

Halves halvesOf(const Declared &port) {
  const std::string &name = port.name();
  const TypeProto &type = port.type(),
                  &element = type.sequence_type().elem_type();
  auto size = [&](const char *what) { return Dim::symbol(name + "#" + what); };
  if (type.tensor_type().elem_type() == TensorProto::STRING) {
    TypeProto ends = type;
    ends.mutable_tensor_type()->set_elem_type(TensorProto::INT64);
    return {Compound::Strings,
            name,
            {ends, tensorType(TensorProto::UINT8, {size("size")})}};
  }
  if (element.has_tensor_type())
    return {Compound::Sequence,
            name,
            {tensorType(TensorProto::INT64, {size("length"), size("rank")}),
             tensorType(element.tensor_type().elem_type(), {size("size")})}};
  const auto &map = (element.has_map_type() ? element : type).map_type();
  if (map.value_type().has_tensor_type()) {
    Shape values{size("length"), size("size")};
    values.erase(values.begin(), values.begin() + type.has_map_type());
    return {Compound::Map,
            name,
            {tensorType(map.key_type(), {size("size")}),
             tensorType(map.value_type().tensor_type().elem_type(), values)}};
  }
  if (const TypeProto &held = type.optional_type().elem_type();
      type.has_optional_type() && !held.has_optional_type())
    return {
        Compound::Optional, name, {tensorType(TensorProto::BOOL, {}), held}};
  return {};
}

/// As to ONNX Runtime, the sizes that the file declares promise nothing.
Item joinSequence(Graph &graph, Bets &bets, const Declared &input, Value shapes,
                  Item elements) {
  const auto &declared = input.type().sequence_type().elem_type().tensor_type();
  int64_t rank = bets.settle(
      shapes.dim(1), declared.has_shape() ? declared.shape().dim_size() : 1,
      [](int64_t value) -> std::string {
        return llvm::formatv("the sequence's tensors have rank {0}", value);
      });
  if (rank == 0 &&
      !bets.isNonNegative(shapes.dim(0) - 1, "the sequence has a tensor"))
    return Item::List;
  shapes = reshape(shapes, {shapes.dim(0), rank});
  require(shapes >= -1, "a size in the sequence is negative");
  Value lowest = reduce(shapes, ReduceKind::Min, {0, 1});
  elements.mixesRanks = !bets.isNonNegative(
      -sizeFrom(lowest < 0), "the sequence's tensors have one rank");
  Value counts = reduce(abs(shapes), ReduceKind::Prod, {1});
  require(equal(reduce(counts, ReduceKind::Sum, {0}),
                Composer(graph).operand(elements.tensor.dim(0))),
          "the sequence's shapes do not fit its elements");
  elements.kind = Item::Ragged;
  elements.elements = {shapes};
  elements.sharedSizes.resize(rank);
  return elements;
}

/// Its shapes and its elements.
std::pair<Value, Value> flattened(Graph &graph, const Item &sequence) {
  if (sequence.kind == Item::Ragged)
    return {sequence.elements[0], sequence.tensor};
  if (Value all = sequence.tensor; sequence.kind == Item::Stack)
    return {expand(graph.dims(subShape(all.shape(), 1, all.rank())),
                   {all.dim(0), all.rank() - 1}),
            mergeFrom(all, 0)};
  int64_t rank = 0;
  for (Value x : sequence.elements)
    rank = std::max(rank, x.rank());
  Shape sizes;
  Values elements;
  for (Value x : sequence.elements) {
    llvm::append_range(sizes, x.shape());
    sizes.insert(sizes.end(), rank - x.rank(), -1);
    elements.push_back(mergeFrom(x, 0));
  }
  return {reshape(graph.dims(sizes), {std::ssize(elements), rank}),
          cat(elements, 0)};
}

class Splitter {
public:
  explicit Splitter(Graph &graph) : graph(graph) {}

  void add(const std::string &name, const TypeProto &declared, Item item) {
    auto part = [&](Compound::Kind kind, size_t which, const Item &value,
                    const TypeProto &type = {}) {
      add(name + Compound::suffixes[kind][which], type, value);
    };
    if (declared.has_optional_type()) {
      Value present = std::exchange(item.present, {});
      part(Compound::Optional, 0,
           present ? present
                   : graph.full({DType::Bool, {}}, item.kind != Item::Absent));
      if (item.kind == Item::Absent)
        return addEmpty(name + Compound::suffixes[Compound::Optional][1],
                        declared.optional_type().elem_type());
      return part(Compound::Optional, 1, item,
                  declared.optional_type().elem_type());
    }
    if (item.present)
      require(std::exchange(item.present, {}), "the optional is empty");
    if (item.kind == Item::Absent ||
        (item.kind == Item::List && item.elements.empty())) {
      if (item.kind == Item::Absent || !declared.has_sequence_type())
        unsupported(
            "it is empty, and its type is not declared as one that can be");
      addEmpty(name, declared);
    } else if (item.kind == Item::Map) {
      for (size_t which : {0, 1})
        part(Compound::Map, which, item.entries[which]);
    } else if (item.kind != Item::Tensor) {
      auto [shapes, elements] = flattened(graph, item);
      part(Compound::Sequence, 0, shapes);
      part(Compound::Sequence, 1, stringsIn(item.pool, elements));
    } else if (item.pool) {
      auto [ends, bytes] = packStrings(graph, item);
      part(Compound::Strings, 0, ends);
      part(Compound::Strings, 1, bytes);
    } else {
      outputs.push_back({name, item.tensor});
    }
  }

  std::vector<Output> outputs;

private:
  void addEmpty(const std::string &name, const TypeProto &type) {
    Declared whole;
    whole.set_name(name);
    *whole.mutable_type() = type;
    for (const Declared &part : partsOf(whole)) {
      const auto &tensor = part.type().tensor_type();
      outputs.push_back(
          {part.name(), graph.full({elementType(tensor.elem_type()),
                                    Shape(tensor.shape().dim_size(), 0)},
                                   0)});
    }
  }

  Graph &graph;
};

} // namespace

std::vector<Declared> partsOf(const Declared &port) {
  Halves halves = halvesOf(port);
  if (halves.kind == Compound::Numbers)
    return {port};
  std::vector<Declared> parts = partsOf(halves.parts[0]);
  llvm::append_range(parts, partsOf(halves.parts[1]));
  return parts;
}

Item joinParts(Graph &graph, Bets &bets, const Declared &input, Scope &scope) {
  Halves halves = halvesOf(input);
  if (halves.kind == Compound::Numbers)
    return scope[input.name()].item;
  Item first = joinParts(graph, bets, halves.parts[0], scope);
  Item second = joinParts(graph, bets, halves.parts[1], scope);
  if (first.kind == Item::Blocked || second.kind == Item::Blocked)
    return {};
  if (halves.kind == Compound::Strings)
    return unpackStrings(graph, first.tensor, second.tensor);
  if (halves.kind == Compound::Sequence)
    return joinSequence(graph, bets, input, first.tensor, second);
  if (halves.kind == Compound::Optional) {
    second.present = first.tensor;
    return second;
  }
  if (input.type().has_sequence_type())
    unsupported("a sequence of maps is not supported as an input");
  Item map(Item::Map);
  map.entries = {first, second};
  return map;
}

std::vector<Output> splitIntoParts(Graph &graph, const Declared &output,
                                   const Item &item) {
  Splitter splitter(graph);
  splitter.add(output.name(), output.type(), item);
  return splitter.outputs;
}

} // namespace rlx::importer
