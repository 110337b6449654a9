// Models are ONNX or IR text. The extensions .onnx and .mlir, in any letter
// case, say which; under any other name the content does.

#ifndef RLX_MODELFILE_H
#define RLX_MODELFILE_H

#include "rlx/Graph.h"

#include <filesystem>

namespace rlx {

/// ONNX's external data is looked for beside the file.
Graph loadGraph(const std::filesystem::path &path);

/// `name` stands for the file's name. The graph keeps no pointer into `bytes`,
/// which cannot refer to external data.
Graph loadGraphFromBytes(std::string_view bytes,
                         const std::string &name = "<bytes>");

/// Writes IR text. The file is replaced whole or not at all.
void saveGraph(const Graph &graph, const std::filesystem::path &path);

struct ModelSummary {
  std::vector<Port> inputs, outputs;
  /// By the names that the file uses: "Conv" in ONNX, "rlx.conv" in IR text.
  std::map<std::string, int64_t> opCounts;
  /// One line for each reason that the model cannot be loaded.
  std::vector<std::string> unsupported;
};

/// These take a valid model even if rlx does not support all of it.
ModelSummary summarizeModel(const std::filesystem::path &path);
ModelSummary summarizeModelFromBytes(std::string_view bytes,
                                     const std::string &name = "<bytes>");

} // namespace rlx

#endif // RLX_MODELFILE_H
