#ifndef RLX_FRONTEND_ONNX_NODE_H
#define RLX_FRONTEND_ONNX_NODE_H

#include "builder/Composer.h"
#include "builder/Control.h"
#include "builder/ShapeFolder.h"
#include "builder/Shapes.h"
#include "frontend/onnx/Bets.h"
#include "ir/Fail.h"

namespace onnx {
class AttributeProto;
class NodeProto;
} // namespace onnx

namespace rlx::importer {

class ModelFile;

/// One ONNX node, as its handler sees it. The importer adds the node's name and
/// op to whatever a handler throws. Each input and attribute must be read.
class Node : public Composer {
public:
  /// An input that the node leaves out is null in `operands`.
  Node(const onnx::NodeProto &proto, int64_t opset, std::vector<Value> operands,
       const ModelFile &file, Graph &graph, ShapeFolder &folder, Bets &bets);

  std::string name() const;
  /// Refuses the node, as only a run gives this input its value.
  [[noreturn]] void needsConstant(size_t index) const;

  bool has(size_t index) const;
  Value input(size_t index);
  Value optionalInput(size_t index);
  std::vector<Value> inputs();

  // Sizes. Those that only a run knows become symbols, and so not negative.
  Shape dims(size_t index);
  Dim dim(size_t index);
  /// Whether the input is there, and only a run knows its elements.
  bool isRunTime(size_t index);

  // Inputs whose elements must be known at import.
  Ints ints(size_t index);
  Scalar scalar(size_t index);
  /// The element of an input that is a plain constant with only one.
  std::optional<Scalar> literal(size_t index);

  /// T is Tensor, double, int64_t, std::string, or a vector of floats or of
  /// the last two.
  template <typename T>
  std::optional<T> find(const char *name);
  template <typename T>
  T attr(const char *name) {
    if (std::optional<T> value = find<T>(name))
      return *value;
    invalid("attribute '{0}' is missing", name);
  }
  int64_t attr(const char *name, int fallback);
  double attr(const char *name, double fallback);
  bool flag(const char *name, bool fallback = false);
  /// A string attribute that must be one of `options`; the first is the
  /// default.
  std::string choice(const char *name,
                     std::initializer_list<const char *> options);
  std::optional<DType> findType(const char *name);
  /// For an attribute that has no effect on inference. True if it is there.
  bool ignore(const char *name);

  /// A list that was an attribute until opset `since` made it an input.
  std::optional<Shape> list(const char *name, size_t index, int64_t since);
  /// The same for the list "axes", normalized for `rank`. An axis that is
  /// given twice counts once.
  std::optional<Ints> axes(size_t index, int64_t since, int64_t rank);

  size_t outputCount() const;
  bool wants(size_t output) const;

  /// Throws if the handler overlooked an input or an attribute.
  void checkAllRead() const;

  Graph &graph;
  const int64_t opset;
  ShapeFolder &folder;
  Bets &bets;

private:
  const onnx::AttributeProto *attribute(const char *name);

  const onnx::NodeProto &proto;
  const ModelFile &file;
  std::vector<Value> operands;
  std::vector<bool> readInputs;
  std::set<std::string> readAttributes;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_NODE_H
