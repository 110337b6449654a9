#include "rlx/ModelFile.h"

#include "api/Cases.h"
#include "api/Files.h"
#include "api/Library.h"
#include "api/ModelSource.h"
#include "api/Npy.h"
#include "builder/GraphAccess.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/JsonView.h"
#include "dialect/saved/Safetensors.h"
#include "frontend/burn/Importer.h"
#include "frontend/onnx/Importer.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using llvm::StringRef;
namespace fs = std::filesystem;

namespace rlx {
namespace {

using detail::GraphAccess;
using Buffer = std::unique_ptr<llvm::MemoryBuffer>;

enum class Form : uint8_t { Onnx, Text, Bytecode, Json };

bool isUtf16(StringRef bytes) {
  return llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()});
}

/// The tags and lengths of a protobuf message include control characters.
bool isText(StringRef bytes) {
  return isUtf16(bytes) || llvm::all_of(bytes.take_front(4096), [](char c) {
           return static_cast<unsigned char>(c) >= ' ' || llvm::isSpace(c);
         });
}

bool startsAsJson(StringRef text) {
  text = text.ltrim(StringRef(" \t\r\n\xef\xbb\xbf\xfe\xff\0", 10));
  return text.starts_with('[') ||
         (text.starts_with('{') && !text.starts_with("{-#"));
}

/// Throws for what is plainly no model.
Form formOf(StringRef bytes, const std::string &name) {
  refuseForeignContent(bytes);
  if (bytes.starts_with(npyMagic))
    invalid("the file is a NumPy array, not a model");
  std::string extension = extensionOf(name);
  bool text = isText(bytes);
  if (extension == ".safetensors")
    invalid("the file holds only weights; name the .json beside it");
  if (extension == ".onnx" && text)
    invalid("the file is text, not an ONNX model");
  if (extension == ".mlir" && !text)
    invalid("the file is binary, not IR text");
  if (extension == ".rlx" || bytes.starts_with(bytecodeMagic))
    return Form::Bytecode;
  if (extension == ".json" || (text && startsAsJson(bytes)))
    return Form::Json;
  if (extension != ".mlir" && text && !isUtf16(bytes) &&
      !bytes.contains("func"))
    invalid("the file is neither an ONNX model nor IR text");
  return text ? Form::Text : Form::Onnx;
}

fs::path weightsBeside(fs::path model) {
  return model.replace_extension(".safetensors");
}

std::map<std::string, Tensor> readWeights(const fs::path &path) {
  std::shared_ptr<llvm::MemoryBuffer> file = readFile(path);
  return namingFile(path, [&] { return readSafetensors(file); });
}

/// A model's bytes, and the way from them to a graph.
class Source {
public:
  Source(const fs::path &path, const LoadOptions &options)
      : Source(readFile(path), path, options) {
    // A pipe cannot be read again, and has nothing beside it.
    std::error_code ignored;
    isFile = fs::is_regular_file(path, ignored);
  }
  Source(std::string_view bytes, const std::string &name,
         const LoadOptions &options)
      : Source(llvm::MemoryBuffer::getMemBuffer(bytes, name, false), name,
               options) {
    if (form == Form::Bytecode)
      file = llvm::MemoryBuffer::getMemBufferCopy(bytes, name);
  }

  static Source of(const ModelSource &source) {
    Source opened = source.bytes
                        ? Source(*source.bytes, source.name, source.options)
                        : Source(source.name, source.options);
    opened.dataFolder = source.dataFolder;
    return opened;
  }

  bool isOnnx() const { return form == Form::Onnx; }

  Graph load(Pinner pin = {}, Tapper tap = {}) && {
    if (isOnnx())
      return takeOnnx().import(pin, tap);
    Graph graph =
        form == Form::Text
            ? Graph::parse(namingFile(name, [&] { return text(); }), name)
            : namingFile(name, [&] {
                return form == Form::Json ? loadJson() : loadBytecode();
              });
    if (tap)
      tap(graph, {});
    if (pin)
      pin(graph);
    return graph;
  }

  Cases loadCases(Pinner pin, Tapper tap) && {
    return isOnnx() ? Cases(takeOnnx(), pin, tap)
                    : Cases(std::move(*this).load(pin, tap));
  }

  OpenModel open(Pinner pin) && {
    return isOnnx() ? OpenModel(takeOnnx()) : std::move(*this).load(pin);
  }

  ModelSummary summarize() && {
    if (isOnnx())
      return summarize(takeOnnx());
    Graph graph = std::move(*this).load();
    ModelSummary summary{graph.inputs(), graph.outputs()};
    for (const Op &op : graph.ops())
      ++summary.opCounts[op.name];
    summary.bets = listBets(graph);
    return summary;
  }

private:
  Source(Buffer bytes, const std::string &name, const LoadOptions &options)
      : file(std::move(bytes)), name(name), options(options),
        form(
            namingFile(name, [&] { return formOf(file->getBuffer(), name); })) {
    if (form != Form::Json &&
        (!options.weights.empty() || !options.outputs.empty()))
      invalid("{0}: weights and outputs can be named only for JSON", name);
  }

  OnnxModel takeOnnx() {
    if (!isFile)
      return {std::move(file), name, dataFolder};
    fs::path path = name;
    return {std::move(file), name,
            path.has_parent_path() ? path.parent_path() : ".", path};
  }

  static ModelSummary summarize(const OnnxModel &model) {
    OnnxCase usual = model.importUsual();
    ModelSummary summary{usual.inputs, usual.outputs, model.opCounts(),
                         usual.unsupported, usual.needs};
    if (!usual.graph)
      return summary;
    try {
      Graph graph = model.import();
      summary.bets = listBets(graph);
      for (const Port &port :
           llvm::drop_begin(usual.inputs, graph.inputs().size()))
        summary.bets.push_back("input '" + port.name + "' keeps its default");
    } catch (const Error &error) {
      summary.bets = {std::string("no case that was tried is valid: ") +
                      error.what()};
    }
    return summary;
  }

  /// Windows PowerShell redirects output to a file as UTF-16.
  StringRef text() {
    StringRef bytes = file->getBuffer();
    if (!isUtf16(bytes))
      return bytes;
    if (bytes.size() % 2 != 0 ||
        !llvm::convertUTF16ToUTF8String(
            llvm::ArrayRef(bytes.data(), bytes.size()), converted))
      invalid("the file is not valid UTF-16");
    return converted;
  }

  Graph loadBytecode() {
    Graph graph;
    detail::GraphState &state = GraphAccess::state(graph);
    state.module = fromBytecode(*state.context, std::move(file));
    return graph;
  }

  Graph loadJson() {
    JsonView root = JsonView::parse(text());
    fs::path path = options.weights.empty() && isFile ? weightsBeside(name)
                                                      : options.weights;
    if (root.isArray() || root.has("operations")) {
      std::error_code ignored;
      bool hasWeights = !options.weights.empty() ||
                        fs::exists(fs::symlink_status(path, ignored));
      return importBurn(root, hasWeights ? readWeights(path) : BurnWeights(),
                        options.outputs);
    }
    if (!root.has("format"))
      invalid("the JSON is neither an rlx model, which has a \"format\", nor "
              "Burn's operations");
    if (!options.outputs.empty())
      invalid("outputs can be named only for Burn's operations");

    std::optional<std::map<std::string, Tensor>> weights;
    auto weight = [&](const std::string &key) {
      if (path.empty())
        invalid("the model is not read from a file, so its weights file must "
                "be named");
      if (!weights)
        weights = readWeights(path);
      if (!weights->contains(key))
        invalid("'{0}' has no tensor \"{1}\"", path.string(), key);
      return weights->at(key);
    };
    Graph graph;
    detail::GraphState &state = GraphAccess::state(graph);
    state.module = fromJson(*state.context, root, weight);
    return graph;
  }

  Buffer file;
  std::string name, converted;
  const LoadOptions &options;
  fs::path dataFolder;
  Form form;
  bool isFile = false;
};

void saveJson(const Canonical &model, const fs::path &path) {
  fs::path beside = weightsBeside(path);
  // The user did not name this file, and it may be a checkpoint.
  if (std::error_code ignored; fs::is_regular_file(beside, ignored) &&
                               !isOwnSafetensors(readFile(beside)->getBuffer()))
    invalid("cannot write '{0}': its weights would replace '{1}', which rlx "
            "did not write",
            path.string(), beside.string());
  SafetensorsFile weights(model.weights());
  std::vector<StringRef> parts{weights.header};
  llvm::append_range(parts, weights.data);
  std::string json = toJson(model);
  writeFiles({{beside, parts}, {path, StringRef(json)}});
}

} // namespace

Graph loadGraph(const fs::path &path, const LoadOptions &options) {
  return Source(path, options).load();
}

Graph loadGraphFromBytes(std::string_view bytes, const std::string &name,
                         const LoadOptions &options) {
  return Source(bytes, name, options).load();
}

bool isOnnx(const ModelSource &source) { return Source::of(source).isOnnx(); }

Graph loadPinned(const ModelSource &source, Pinner pin, Tapper tap) {
  return Source::of(source).load(pin, tap);
}

Cases loadCases(const ModelSource &source, Pinner pin, Tapper tap) {
  return Source::of(source).loadCases(pin, tap);
}

OpenModel openModel(const ModelSource &source, Pinner pin) {
  OpenModel model = Source::of(source).open(pin);
  if (auto *onnx = std::get_if<OnnxModel>(&model))
    onnx->decoding = source.decoding;
  return model;
}

void saveGraph(const Graph &graph, const fs::path &path,
               const SaveOptions &options) {
  std::string extension = extensionOf(path);
  if (extension == ".onnx" || extension == ".safetensors")
    unsupported("cannot write '{0}': rlx writes .mlir, .rlx and .json, not "
                "ONNX or weights alone",
                path.string());
  if (extension != ".rlx" && extension != ".json") {
    writeFile(path, {saveGraphToText(graph, options)});
    return;
  }
  if (!options.withWeights)
    invalid("cannot write '{0}': only IR text can leave the weights out",
            path.string());
  auto turn = GraphAccess::lock(graph);
  Canonical model(GraphAccess::module(graph));
  if (extension == ".rlx")
    writeFile(path, {toBytecode(model)});
  else
    saveJson(model, path);
}

std::string saveGraphToText(const Graph &graph, const SaveOptions &options) {
  auto turn = GraphAccess::lock(graph);
  return toText(Canonical(GraphAccess::module(graph), options.withWeights));
}

std::string hashGraph(const Graph &graph) {
  auto turn = GraphAccess::lock(graph);
  return structuralHash(GraphAccess::module(graph));
}

ModelSummary summarize(const ModelSource &source) {
  return Source::of(source).summarize();
}

} // namespace rlx
