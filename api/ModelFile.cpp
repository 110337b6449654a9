#include "rlx/ModelFile.h"

#include "api/Files.h"
#include "api/Npy.h"
#include "frontend/onnx/Importer.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using llvm::StringRef;
namespace fs = std::filesystem;

namespace rlx {
namespace {

bool isUtf16(StringRef bytes) {
  return llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()});
}

/// The tags and lengths of a protobuf message include control characters.
bool isText(StringRef bytes) {
  return isUtf16(bytes) || llvm::all_of(bytes.take_front(4096), [](char c) {
           return static_cast<unsigned char>(c) >= ' ' || llvm::isSpace(c);
         });
}

/// False for IR text. Throws for what is plainly neither.
bool isOnnx(StringRef bytes, const std::string &name) {
  return namingFile(name, [&] {
    refuseForeignContent(bytes);
    if (bytes.starts_with(npyMagic))
      invalid("the file is a NumPy array, not a model");
    std::string extension = extensionOf(name);
    bool text = isText(bytes);
    if (extension == ".onnx" && text)
      invalid("the file is text, not an ONNX model");
    if (extension == ".mlir" && !text)
      invalid("the file is binary, not IR text");
    if (extension != ".mlir" && text && !isUtf16(bytes) &&
        !bytes.contains("func"))
      invalid("the file is neither an ONNX model nor IR text");
    return !text;
  });
}

Graph parseText(StringRef bytes, const std::string &name) {
  // Windows PowerShell redirects output to a file as UTF-16.
  std::string converted;
  if (isUtf16(bytes)) {
    if (bytes.size() % 2 != 0 ||
        !llvm::convertUTF16ToUTF8String(
            llvm::ArrayRef(bytes.data(), bytes.size()), converted))
      invalid("{0}: the file is not valid UTF-16", name);
    bytes = converted;
  }
  bytes.consume_front("\xef\xbb\xbf");
  return Graph::parse(bytes, name);
}

ModelSummary summarize(const Graph &graph) {
  ModelSummary summary{graph.inputs(), graph.outputs()};
  for (const Op &op : graph.ops())
    ++summary.opCounts[op.name];
  return summary;
}

ModelSummary summarize(const OnnxSummary &onnx) {
  return {onnx.inputs, onnx.outputs, onnx.opCounts, onnx.unsupported};
}

/// Whether the importer should open the file itself, and so find its external
/// data. A pipe cannot be read again.
bool isOnnxFile(StringRef bytes, const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && isOnnx(bytes, path);
}

} // namespace

Graph loadGraph(const fs::path &path) {
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  return isOnnxFile(file->getBuffer(), path)
             ? importOnnxFile(path)
             : loadGraphFromBytes(file->getBuffer(), path);
}

Graph loadGraphFromBytes(std::string_view bytes, const std::string &name) {
  return isOnnx(bytes, name) ? importOnnx(bytes, name, {})
                             : parseText(bytes, name);
}

void saveGraph(const Graph &graph, const fs::path &path) {
  if (extensionOf(path) == ".onnx")
    unsupported("cannot write '{0}': rlx writes IR text (.mlir), not ONNX",
                path.string());
  writeFile(path, {graph.str()});
}

ModelSummary summarizeModel(const fs::path &path) {
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  return isOnnxFile(file->getBuffer(), path)
             ? summarize(summarizeOnnxFile(path))
             : summarizeModelFromBytes(file->getBuffer(), path);
}

ModelSummary summarizeModelFromBytes(std::string_view bytes,
                                     const std::string &name) {
  return isOnnx(bytes, name) ? summarize(summarizeOnnx(bytes, name))
                             : summarize(parseText(bytes, name));
}

} // namespace rlx
