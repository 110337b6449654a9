// Reads ONNX models and tensors. ONNX's own types stay behind this header.

#ifndef RLX_FRONTEND_ONNX_IMPORTER_H
#define RLX_FRONTEND_ONNX_IMPORTER_H

#include "frontend/onnx/Decoding.h"
#include "frontend/onnx/Outcomes.h"
#include "rlx/Graph.h"

#include <filesystem>
#include <functional>

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace rlx {

namespace importer {
class ModelFile;
} // namespace importer

/// Pins some of a graph's symbols. If that may change how a model is imported,
/// this is given a graph of its inputs and metadata, and the import is
/// repeated.
using Pinner = const std::function<void(Graph &)> &;

std::vector<Port>
pinPorts(std::vector<Port> inputs, Pinner pin,
         const std::map<std::string, std::string> &metadata = {});

/// An input of a model, or an output of one of its nodes.
struct NamedValue {
  std::string name, node;
  /// Null for a sequence, and for what stays inside a branch or a loop.
  Value value;
};
/// Makes further outputs of a graph, while its values still have their names.
using Tapper =
    const std::function<void(Graph &, const std::vector<NamedValue> &)> &;

/// One case of a model, for a host that will ask for the others.
struct OnnxCase {
  /// It has all of `inputs`, in their order. Null if the import needs the rank
  /// of an input, or the values of `symbolsNeeded`.
  std::optional<Graph> graph;
  std::set<std::string> symbolsNeeded;
  /// An input with a default has the shape that the file declares.
  std::vector<Port> inputs, outputs;
  /// The inputs that take any rank: ONNX Runtime takes no sizes for no shape.
  std::set<std::string> shapeless;
  /// One line for each reason that the graph is null, or for each part of the
  /// model that rlx cannot import at all.
  std::vector<std::string> needs, unsupported;
};

class OnnxModel {
public:
  /// `name` stands for the bytes in messages. With an empty `folder`, a model
  /// that has external data is refused. `path` is that of the file, if any.
  OnnxModel(std::shared_ptr<llvm::MemoryBuffer> bytes, const std::string &name,
            const std::filesystem::path &folder = {},
            const std::filesystem::path &path = {});

  /// A graph whose bets cannot be taken back. It keeps no pointer into the
  /// bytes. An input is dropped if its default has shaped the graph.
  Graph import(Pinner pin = {}, Tapper tap = {}) const;

  /// The case that the file declares, with the usual outcome of each bet.
  OnnxCase importUsual(Pinner pin = {}, Tapper tap = {}) const;
  /// The case for `inputs`, of which those with a default are left out.
  OnnxCase importCase(const std::vector<Port> &inputs, const Outcomes &outcomes,
                      const std::map<std::string, Dim> &hints,
                      Tapper tap = {}) const;

  /// The inputs as they are once pinned, with no node imported. Empty if one is
  /// unsupported.
  std::optional<std::vector<Port>> pinnedInputs(Pinner pin) const;
  /// The model's bytes, and then those of each file of external data. Throws if
  /// a mapped one has been written to.
  std::vector<std::string_view> contents() const;

  /// Lets go of the bytes. Later imports read `copy`, which must equal them and
  /// never change. Without one, it first reads all that they may need.
  void detach(std::shared_ptr<llvm::MemoryBuffer> copy = nullptr);

  std::map<std::string, int64_t> opCounts() const;
  /// The paths of the external data's files, by their names in the model.
  std::map<std::string, std::filesystem::path> dataFiles() const;

  /// It is set before the first import.
  Decoding decoding;

private:
  std::shared_ptr<importer::ModelFile> file;
};

/// Throws the error that lists `lines`, unless there are none.
void refuseParts(const std::vector<std::string> &lines);

/// What to append to a serialized model, so that `tensors` replace the
/// initializers of their names. Names that it lacks are ignored.
std::string replacingInitializers(std::string_view model,
                                  const std::map<std::string, Tensor> &tensors);

/// To and from a serialized TensorProto.
Tensor parseOnnxTensor(std::string_view bytes, const std::string &name);
std::string serializeOnnxTensor(const Tensor &tensor, const std::string &name);

} // namespace rlx

#endif // RLX_FRONTEND_ONNX_IMPORTER_H
