// A graph takes and gives only tensors of numbers. Any other value is a few of
// them, side by side, which the ends of their names tell apart. So whatever
// keeps a model's ports keeps this too.

#ifndef RLX_BUILDER_COMPOUND_H
#define RLX_BUILDER_COMPOUND_H

#include "rlx/Graph.h"

namespace rlx {

/// An input or an output, as the model's author sees it.
struct Compound {
  /// A map whose values are a matrix is a sequence of maps with the same keys.
  enum Kind : uint8_t { Numbers, Strings, Sequence, Map, Optional };
  /// What the names of each kind's two parts end with.
  static constexpr std::array<std::array<const char *, 2>, 5> suffixes{
      {{},
       {"#ends", "#bytes"},
       {"#shapes", "#elements"},
       {"#keys", "#values"},
       {"#present", "#value"}}};

  /// Such as "seq(tensor(f32))", with the words of `nameOf` for numbers.
  std::string typeName(std::string_view (*nameOf)(DType) = name) const;
  /// One past its last port.
  size_t end() const { return parts.empty() ? first + 1 : parts[1].end(); }

  Kind kind;
  /// Its own name, with the type of its first port.
  Port port;
  size_t first;
  std::vector<Compound> parts;
};

std::vector<Compound> groupPorts(std::span<const Port> ports);

/// Any of them in memory. Strings are views, of text that lives elsewhere.
struct Datum {
  enum Kind : uint8_t { Nothing, Numbers, Strings, Sequence, Map };

  Kind kind = Nothing;
  /// For strings, it has only their shape.
  Tensor tensor;
  std::vector<std::string_view> strings;
  /// A sequence's tensors, or a map's keys and values.
  std::vector<Datum> items;

  static Datum of(Tensor numbers) { return {Numbers, std::move(numbers)}; }
  static Datum of(std::vector<int64_t> shape,
                  std::vector<std::string_view> strings);
};

/// Between a datum and the tensors of all ports.
void pack(const Compound &compound, const Datum &datum,
          std::span<Tensor> tensors);
Datum unpack(const Compound &compound, std::span<const Tensor> tensors);

} // namespace rlx

#endif // RLX_BUILDER_COMPOUND_H
