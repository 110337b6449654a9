// A model's code is compiled for its usual case. Each call that breaks one of
// that case's assumptions has a case of its own.

#ifndef RLX_API_CASES_H
#define RLX_API_CASES_H

#include "codegen/Pipeline.h"
#include "dialect/Conditions.h"
#include "frontend/onnx/Importer.h"

namespace rlx {

/// How a call departs from the usual case.
struct Case {
  Specialization pins;
  /// Of the inputs that do not have their ports' shapes.
  std::map<std::string, Shape> shapes;
  Outcomes bets;

  bool operator==(const Case &) const = default;
};

/// What importing the usual case tells of a model.
struct Outline {
  std::vector<Port> inputs, outputs;
  /// The inputs that take any rank, and the symbols that each case must pin.
  std::set<std::string> shapeless, alwaysPinned;
};

class Cases : public Outline {
public:
  using Tensors = std::span<const Tensor>;
  using Symbols = std::map<std::string, Dim>;

  /// A graph alone has only the cases that Specialize makes.
  explicit Cases(Graph graph);
  /// Throws if the model has a part that no call could make supported.
  Cases(OnnxModel model, Pinner pin, Tapper tap);
  /// For a model whose usual case is compiled already.
  Cases(OnnxModel model, Outline outline);

  /// The case that the shapes of `given` call for. Throws if none takes them.
  Case first(Tensors given) const;
  /// Changes `current` so that `guard` holds, which fails with these values.
  /// Returns false if it is an error instead.
  static bool advance(Case &current, const Condition &guard,
                      const Symbols &values);

  bool canImport() const { return onnx.has_value(); }
  /// The graph of a case, if that is not `usual` under the case's pins. It may
  /// turn out to need more of those.
  std::optional<Graph> import(Case &current, Tensors given) const;
  /// The graph that is right for `given`. The evaluator settles what depends on
  /// data.
  Graph graphFor(Tensors given) const;

  /// Lets go of the bytes that the model was read from.
  void detach() {
    if (onnx)
      onnx->detach();
  }
  /// Whether a later case may import the model again, given the guards of the
  /// usual one.
  bool needsSource(llvm::ArrayRef<Condition> guards) const;
  /// Frees what no later case can need. A `copy` of the model's bytes, which
  /// nothing can change, saves making one.
  void trim(llvm::ArrayRef<Condition> guards,
            std::shared_ptr<llvm::MemoryBuffer> copy = nullptr);

  /// Null if the model needs a call's shapes, and after `trim`.
  std::optional<Graph> usual;
  std::map<std::string, std::filesystem::path> dataFiles;

private:
  std::vector<Port> inputsOf(const Case &current) const;
  void untie(Case &current, Tensors given) const;
  bool takesOtherShapes() const;
  bool hasVariants(llvm::ArrayRef<Condition> guards) const;

  std::optional<OnnxModel> onnx;
  std::remove_cvref_t<Tapper> tap;
  bool lacksRanks = false;
};

} // namespace rlx

#endif // RLX_API_CASES_H
