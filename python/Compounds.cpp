// Strings, sequences, maps and optionals, as ONNX Runtime takes and gives them:
// arrays of str, lists of arrays, dicts and None.

#include "ir/Fail.h"
#include "python/Bindings.h"

#include "llvm/ADT/STLExtras.h"

namespace rlx::python {
namespace {

using Holders = llvm::SmallVectorImpl<nb::object>;

/// As in ONNX Runtime, what is no string is taken by its str().
std::string_view textOf(nb::handle item, const Port &port, Holders &holders) {
  if (nb::bytes bytes; nb::try_cast(item, bytes))
    return {bytes.c_str(), bytes.size()};
  if (!nb::isinstance<nb::str>(item))
    item = holders.emplace_back(nb::str(item));
  Py_ssize_t size = 0;
  if (const char *text = PyUnicode_AsUTF8AndSize(item.ptr(), &size))
    return {text, size_t(size)};
  invalid("input \"{0}\" has a string that is not Unicode: {1}", port.name,
          nb::str(nb::python_error().value()).c_str());
}

/// `port` has the name that the caller knows.
Datum toDatum(nb::handle value, const Compound &wanted, Port port,
              Holders &holders) {
  port.type = wanted.port.type;
  auto part = [&](size_t which, nb::handle given) {
    return toDatum(given, wanted.parts[which], port, holders);
  };
  if (value.is_none())
    return {};
  if (wanted.kind == Compound::Optional)
    return part(1, value);
  if (wanted.kind == Compound::Numbers) {
    nb::object holder;
    Tensor tensor = toInput(value, port, holder);
    holders.push_back(holder);
    return Datum::of(tensor);
  }
  if (wanted.kind == Compound::Strings) {
    Objects objects(value, port);
    holders.push_back(objects.array);
    std::vector<std::string_view> strings;
    strings.reserve(objects.items.size());
    for (PyObject *item : objects.items)
      strings.push_back(textOf(item, port, holders));
    return Datum::of(objects.shape, std::move(strings));
  }
  bool isList =
      nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
  if (wanted.kind == Compound::Sequence && isList) {
    Datum sequence{Datum::Sequence};
    for (nb::handle item : value)
      sequence.items.push_back(part(1, item));
    return sequence;
  }
  if (wanted.kind == Compound::Map && isList && nb::len(value) == 1)
    return toDatum(nb::object(value[0]), wanted, port, holders);
  if (nb::dict map; wanted.kind == Compound::Map && nb::try_cast(value, map))
    return {.kind = Datum::Map,
            .items = {part(0, map.keys()), part(1, map.values())}};
  invalid("input \"{0}\" should be {1}, but is a {2}", port.name,
          wanted.typeName(onnxName), nb::inst_name(value).c_str());
}

nb::object stringsToArray(const Datum &strings) {
  // A classifier's labels repeat, and a str is shared faster than it is made.
  constexpr size_t remembered = 16;
  std::array<std::pair<std::string_view, PyObject *>, remembered> recent{};
  Objects objects(strings.tensor.shape());
  for (auto [item, text] : llvm::zip(objects.items, strings.strings)) {
    auto &[last, object] =
        recent[text.empty()
                   ? 0
                   : (text.size() + uint8_t(text.back())) % remembered];
    if (object && last == text)
      Py_INCREF(object);
    else
      object = toStr(last = text).release().ptr();
    item = object;
  }
  return objects.array;
}

nb::object toObject(Datum datum);

nb::object toDicts(const Datum &keys, const Datum &values) {
  auto listOf = [](const Datum &tensor) {
    return nb::list(toObject(tensor).attr("ravel")().attr("tolist")());
  };
  nb::list names = listOf(keys), all = listOf(values), maps;
  size_t width = names.size();
  // A copy has its keys in place, and need not grow.
  nb::dict blank;
  for (nb::handle name : names)
    blank[name] = nb::none();
  bool isOne = values.tensor.shape().size() == 1;
  for (size_t row = 0, rows = isOne ? 1 : values.tensor.shape()[0]; row < rows;
       ++row) {
    nb::object map = nb::steal(PyDict_Copy(blank.ptr()));
    for (size_t i = 0; map.is_valid() && i < width; ++i)
      PyDict_SetItem(map.ptr(), PyList_GET_ITEM(names.ptr(), i),
                     PyList_GET_ITEM(all.ptr(), row * width + i));
    if (!map.is_valid())
      throw nb::python_error();
    maps.append(map);
  }
  return isOne ? nb::object(maps[0]) : maps;
}

nb::object toObject(Datum datum) {
  switch (datum.kind) {
  case Datum::Nothing:
    return nb::none();
  case Datum::Numbers:
    return toArray(std::move(datum.tensor));
  case Datum::Strings:
    return stringsToArray(datum);
  case Datum::Map:
    return toDicts(datum.items[0], datum.items[1]);
  case Datum::Sequence:
    break;
  }
  nb::list arrays;
  for (Datum &item : datum.items)
    arrays.append(toObject(std::move(item)));
  return arrays;
}

} // namespace

void toInputs(nb::handle value, const Compound &input,
              std::span<Tensor> tensors, Holders &holders) {
  if (input.kind != Compound::Numbers)
    pack(input, toDatum(value, input, input.port, holders), tensors);
  else if (!value.is_none())
    tensors[input.first] = toInput(value, input.port, holders.emplace_back());
}

nb::object toOutput(const Compound &output, std::span<const Tensor> tensors) {
  return toObject(unpack(output, tensors));
}

} // namespace rlx::python
