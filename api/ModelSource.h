// What the command and Python need of model files, beyond the public API.

#ifndef RLX_API_MODELSOURCE_H
#define RLX_API_MODELSOURCE_H

#include "frontend/onnx/Importer.h"
#include "rlx/Executable.h"
#include "rlx/ModelFile.h"

#include <variant>

namespace rlx {

class Cases;

struct ModelSource {
  /// The file's path, or what stands for it if there are `bytes`.
  std::string name;
  std::optional<std::string_view> bytes;
  LoadOptions options;
  /// Where the external data of `bytes` is, if anywhere.
  std::filesystem::path dataFolder;
  /// Only `openModel` heeds it, and only for ONNX.
  Decoding decoding;
};

bool isOnnx(const ModelSource &source);

struct ModelSummary {
  std::vector<Port> inputs, outputs;
  /// By the names that the file uses: "Conv" in ONNX, "rlx.conv" in IR text.
  std::map<std::string, int64_t> opCounts;
  /// One line for each reason that the model cannot be loaded.
  std::vector<std::string> unsupported;
  /// What a library of it would assume, or would need to be pinned.
  std::vector<std::string> bets;
};

/// Takes a valid model even if rlx does not support all of it.
ModelSummary summarize(const ModelSource &source);

/// The IR text that `saveGraph` writes.
std::string saveGraphToText(const Graph &graph, const SaveOptions &options);

/// Unlike pinning a loaded graph, this reaches the sizes that ONNX's importer
/// needs as constants. Only ONNX has named values for `tap`.
Graph loadPinned(const ModelSource &source, Pinner pin, Tapper tap = {});

/// The same, with the source of the model's other cases.
Cases loadCases(const ModelSource &source, Pinner pin, Tapper tap = {});

/// Reads an ONNX model, and loads and pins any other.
using OpenModel = std::variant<Graph, OnnxModel>;
OpenModel openModel(const ModelSource &source, Pinner pin);
Executable compileNatively(OpenModel model, Pinner pin,
                           const CompileOptions &options);

/// Falls back if the options allow it. `pin` may be called more than once.
Executable compilePinned(ModelSource source, Pinner pin,
                         const CompileOptions &options);

} // namespace rlx

#endif // RLX_API_MODELSOURCE_H
