// Models are ONNX, IR text, rlx's bytecode, or JSON: rlx's own or Burn's. The
// extensions .onnx, .mlir, .rlx and .json, in any letter case, say which; under
// any other name the content does.

#ifndef RLX_MODELFILE_H
#define RLX_MODELFILE_H

#include "rlx/Graph.h"

#include <filesystem>

namespace rlx {

struct LoadOptions {
  /// The safetensors file of a JSON model. By default it is the model's path
  /// with the extension .safetensors, which a Burn stream may do without.
  std::filesystem::path weights;
  /// The ids of the tensors that a Burn stream is to give.
  std::vector<uint64_t> outputs;
};

/// ONNX's external data is looked for beside the file. Weights in a file of
/// more than 64 MiB are mapped; once that is overwritten, the graph throws.
RLX_EXPORT Graph loadGraph(const std::filesystem::path &path,
                           const LoadOptions &options = {});

/// `name` stands for the file's name. The graph keeps no pointer into `bytes`,
/// which cannot refer to external data.
RLX_EXPORT Graph loadGraphFromBytes(std::string_view bytes,
                                    const std::string &name = "<bytes>",
                                    const LoadOptions &options = {});

struct SaveOptions {
  /// If not set, IR text names the large weights but leaves their data out.
  bool withWeights = true;
};

/// Writes .rlx, .json with its .safetensors, or under any other extension IR
/// text. Equal graphs give equal bytes. Files are replaced whole or not at all.
RLX_EXPORT void saveGraph(const Graph &graph, const std::filesystem::path &path,
                          const SaveOptions &options = {});

/// 64 hexadecimal digits that follow from the ops, attributes, weights and
/// ports, and from neither metadata, locations nor internal names.
RLX_EXPORT std::string hashGraph(const Graph &graph);

} // namespace rlx

#endif // RLX_MODELFILE_H
