#include "builder/Compound.h"

#include "ir/Fail.h"
#include "rlx/Packed.h"

#include "llvm/ADT/STLExtras.h"

namespace rlx {
namespace {

bool isTensor(const Compound &compound) {
  return compound.kind == Compound::Numbers ||
         compound.kind == Compound::Strings;
}

bool hasType(const Compound &part, DType dtype, int64_t rank = -1) {
  return part.kind == Compound::Numbers && part.port.type.dtype == dtype &&
         (rank < 0 || part.port.type.rank() == rank);
}

bool fit(Compound::Kind kind, const Compound &a, const Compound &b) {
  if (a.port.hasDefault || b.port.hasDefault)
    return false;
  if (kind == Compound::Strings)
    return hasType(a, DType::I64) && hasType(b, DType::U8, 1);
  if (kind == Compound::Sequence)
    return hasType(a, DType::I64, 2) && isTensor(b);
  if (kind == Compound::Map)
    return isTensor(a) && isTensor(b);
  return hasType(a, DType::Bool, 0) && b.kind != Compound::Optional;
}

/// Makes one of the last two, if they are parts of the same.
bool joinLast(std::vector<Compound> &list) {
  for (auto kind : {Compound::Strings, Compound::Sequence, Compound::Map,
                    Compound::Optional}) {
    const Compound &a = list.end()[-2], &b = list.back();
    llvm::StringRef name = a.port.name, other = b.port.name;
    if (!name.consume_back(Compound::suffixes[kind][0]) ||
        !other.consume_back(Compound::suffixes[kind][1]) || name != other ||
        !fit(kind, a, b))
      continue;
    Compound whole{kind, {name.str(), a.port.type}, a.first, {a, b}};
    list.pop_back();
    list.back() = std::move(whole);
    return true;
  }
  return false;
}

/// Of a port's shape, with 0 for each symbol.
std::vector<int64_t> leastShape(const Port &port) {
  std::vector<int64_t> shape;
  for (const Dim &size : port.type.shape)
    shape.push_back(size.isConstant() ? size.value() : 0);
  return shape;
}

void packNothing(const Compound &compound, std::span<Tensor> tensors) {
  if (compound.parts.empty())
    tensors[compound.first] =
        Tensor(compound.port.type.dtype, leastShape(compound.port));
  for (const Compound &part : compound.parts)
    packNothing(part, tensors);
}

void packSequence(const Compound &compound, const std::vector<Datum> &items,
                  std::span<Tensor> tensors) {
  const Compound &elements = compound.parts[1];
  if (items.empty())
    return packNothing(compound, tensors);
  bool hasStrings = elements.kind == Compound::Strings;
  std::vector<Tensor> list;
  std::vector<std::string_view> strings;
  for (const Datum &item : items) {
    if (item.kind != (hasStrings ? Datum::Strings : Datum::Numbers))
      invalid("input \"{0}\" should be {1}", compound.port.name,
              compound.typeName());
    list.push_back(item.tensor);
    llvm::append_range(strings, item.strings);
  }
  auto packed = PackedSequence::from(list.front().dtype(), list);
  tensors[compound.first] = packed.shapes;
  pack(elements,
       hasStrings ? Datum::of(packed.elements.shape(), strings)
                  : Datum::of(packed.elements),
       tensors);
}

} // namespace

std::string Compound::typeName(std::string_view (*nameOf)(DType)) const {
  auto elementOf = [&](const Compound &tensor) {
    return std::string(tensor.kind == Strings ? "string"
                                              : nameOf(tensor.port.type.dtype));
  };
  if (isTensor(*this))
    return "tensor(" + elementOf(*this) + ")";
  std::string second = parts[1].typeName(nameOf);
  if (kind != Map)
    return (kind == Sequence ? "seq(" : "optional(") + second + ")";
  std::string map = "map(" + elementOf(parts[0]) + "," + second + ")";
  return parts[1].port.type.rank() == 2 ? "seq(" + map + ")" : map;
}

std::vector<Compound> groupPorts(std::span<const Port> ports) {
  std::vector<Compound> list;
  for (auto [index, port] : llvm::enumerate(ports)) {
    list.push_back({Compound::Numbers, port, index});
    while (list.size() > 1 && joinLast(list))
      ;
  }
  return list;
}

Datum Datum::of(std::vector<int64_t> shape,
                std::vector<std::string_view> strings) {
  return {Strings, Tensor::uninitialized(DType::U8, std::move(shape)),
          std::move(strings)};
}

void pack(const Compound &compound, const Datum &datum,
          std::span<Tensor> tensors) {
  auto is = [&](Compound::Kind wanted, Datum::Kind given) {
    return compound.kind == wanted && datum.kind == given;
  };
  if (is(Compound::Optional, Datum::Nothing)) {
    packNothing(compound, tensors);
  } else if (compound.kind == Compound::Optional) {
    (tensors[compound.first] = Tensor(DType::Bool, {})).set(0, true);
    pack(compound.parts[1], datum, tensors);
  } else if (is(Compound::Numbers, Datum::Numbers)) {
    tensors[compound.first] = datum.tensor;
  } else if (is(Compound::Strings, Datum::Strings)) {
    auto packed = PackedStrings::from(datum.tensor.shape(), datum.strings);
    tensors[compound.first] = packed.ends;
    tensors[compound.first + 1] = packed.bytes;
  } else if (is(Compound::Sequence, Datum::Sequence)) {
    packSequence(compound, datum.items, tensors);
  } else if (is(Compound::Map, Datum::Map)) {
    for (auto [part, item] : llvm::zip(compound.parts, datum.items))
      pack(part, item, tensors);
  } else if (datum.kind == Datum::Nothing) {
    invalid("input \"{0}\" is missing", compound.port.name);
  } else {
    invalid("input \"{0}\" should be {1}", compound.port.name,
            compound.typeName());
  }
}

Datum unpack(const Compound &compound, std::span<const Tensor> tensors) {
  const Tensor &first = tensors[compound.first];
  if (compound.kind == Compound::Numbers)
    return Datum::of(first);
  if (compound.kind == Compound::Strings) {
    PackedStrings packed{first, tensors[compound.first + 1]};
    std::vector<std::string_view> strings(first.size());
    for (auto [position, string] : llvm::enumerate(strings))
      string = packed.get(int64_t(position));
    return Datum::of(first.shape(), std::move(strings));
  }
  if (compound.kind == Compound::Optional && !first.get(0).as<bool>())
    return {};
  Datum second = unpack(compound.parts[1], tensors);
  if (compound.kind == Compound::Optional)
    return second;
  if (compound.kind == Compound::Map) {
    Datum keys = unpack(compound.parts[0], tensors);
    std::vector<int64_t> shape = second.tensor.shape();
    if (shape.empty() || shape.size() > 2 || shape.back() != keys.tensor.size())
      invalid("the keys and the values of \"{0}\" differ in number",
              compound.port.name);
    return {.kind = Datum::Map, .items = {keys, second}};
  }
  Datum sequence{Datum::Sequence};
  auto next = second.strings.begin();
  for (const Tensor &tensor : PackedSequence{first, second.tensor}.tensors()) {
    auto start = next;
    next += second.kind == Datum::Strings ? tensor.size() : 0;
    sequence.items.push_back({second.kind, tensor, {start, next}});
  }
  return sequence;
}

} // namespace rlx
