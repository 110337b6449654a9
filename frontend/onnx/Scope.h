// What the names of an ONNX graph stand for.

#ifndef RLX_FRONTEND_ONNX_SCOPE_H
#define RLX_FRONTEND_ONNX_SCOPE_H

#include "builder/Control.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringMap.h"

#include <functional>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace rlx::importer {

/// Strings, sequences, maps and optionals exist only at import. An optional
/// that holds something is that thing.
struct Item {
  enum Kind : uint8_t {
    Blocked, ///< It comes from something that is unsupported.
    Absent,  ///< An input that is left out, or an empty optional.
    Tensor,
    List,   ///< A sequence of `elements`.
    Stack,  ///< A sequence of the slices along the first axis of `tensor`.
    Ragged, ///< As Ragged.h says: `tensor`, and the one of `elements`.
    Tail,   ///< The `elements` that one trip appends to a carried sequence.
    Map,    ///< Its `entries` are the keys, and the values or rows of them.
  };

  Item(Kind kind = Blocked) : kind(kind) {}
  Item(Value value) : kind(value ? Tensor : Blocked), tensor(value) {}
  static Item list(Values elements) {
    Item item(List);
    item.elements = std::move(elements);
    return item;
  }
  static Item stack(Value tensor) {
    Item item(tensor);
    item.kind = Stack;
    return item;
  }

  Kind kind;
  Value tensor;
  Values elements;
  /// If it is not null, the elements are strings in these bytes; see Strings.h.
  Value pool;
  /// For an optional input, whether it holds the rest.
  Value present;
  std::vector<Item> entries;
  /// For each axis of a ragged sequence's elements, the size that all have.
  std::vector<std::optional<Dim>> sharedSizes;
  /// Whether some of them may have fewer axes, and -1 for the other sizes.
  bool mixesRanks = false;
  /// Stands for a tail's sequence, and holds the type that was last appended.
  std::shared_ptr<std::optional<TensorType>> sample;
};

using Items = std::vector<Item>;

/// The names of one graph, which hide those of the graphs around it.
class Scope {
public:
  struct Binding {
    Item item;
    /// For an initializer, which is read when it is first used.
    std::function<rlx::Tensor()> read;
    /// The same for one that holds strings.
    const onnx::TensorProto *strings = nullptr;
  };

  explicit Scope(Scope *outer = nullptr) : outer(outer) {}

  void define(const std::string &name, Binding binding) {
    if (!bindings.try_emplace(name, std::move(binding)).second)
      invalid("the value '{0}' is defined twice", name);
  }

  /// Of two initializers with one name, ONNX Runtime takes the later.
  void redefine(const std::string &name, Binding binding) {
    bindings[name] = std::move(binding);
  }
  bool defines(const std::string &name) const {
    return bindings.contains(name);
  }

  Binding &operator[](const std::string &name) {
    for (Scope *scope = this; scope; scope = scope->outer)
      if (auto found = scope->bindings.find(name);
          found != scope->bindings.end())
        return found->second;
    invalid("the value '{0}' is not defined by any input, initializer or node",
            name);
  }

private:
  Scope *outer;
  llvm::StringMap<Binding> bindings;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_SCOPE_H
