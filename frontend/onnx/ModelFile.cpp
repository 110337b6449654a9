#include "frontend/onnx/ModelFile.h"

#include "ir/FileContents.h"
#include "ir/Limits.h"

#include "llvm/Support/LEB128.h"

#include <google/protobuf/unknown_field_set.h>

using namespace rlx;
using namespace rlx::importer;
namespace fs = std::filesystem;

namespace {

/// Smaller data is not worth keeping out of the messages.
constexpr size_t largeData = 1024;
/// Fields that ONNX does not use. They replace a large raw_data.
constexpr int offsetField = 500'000'000, lengthField = offsetField + 1;

enum WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };
enum class Message : uint8_t {
  Model,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor
};

/// The type of a field, if it may lead to a tensor.
std::optional<Message> fieldType(Message parent, uint64_t field) {
  using enum Message;
  constexpr std::tuple<Message, uint64_t, Message> routes[] = {
      {Model, onnx::ModelProto::kGraphFieldNumber, Graph},
      {Model, onnx::ModelProto::kFunctionsFieldNumber, Function},
      {Function, onnx::FunctionProto::kNodeFieldNumber, Node},
      {Graph, onnx::GraphProto::kNodeFieldNumber, Node},
      {Graph, onnx::GraphProto::kInitializerFieldNumber, Tensor},
      {Node, onnx::NodeProto::kAttributeFieldNumber, Attribute},
      {Attribute, onnx::AttributeProto::kTFieldNumber, Tensor},
      {Attribute, onnx::AttributeProto::kGFieldNumber, Graph}};
  for (auto [from, number, to] : routes)
    if (from == parent && number == field)
      return to;
  return std::nullopt;
}

/// Copies a serialized model, but for large raw data, of which it notes the
/// place. Protobuf would copy that data into strings of its own.
class Slimmer {
public:
  Slimmer(llvm::StringRef file, const std::string &name)
      : file(file), name(name) {}

  std::string slim(llvm::StringRef rest, Message type, int depth = 0) {
    // Protobuf stops at 100 messages: 3 for each graph, and 5 in a port.
    constexpr int maxDepth = 31;
    if ((type == Message::Graph || type == Message::Function) &&
        depth++ > maxDepth)
      unsupported("'{0}' nests graphs more than {1} deep", name, maxDepth);
    std::string result;
    llvm::raw_string_ostream out(result);
    auto write = [&](uint64_t field, WireType wire, uint64_t value) {
      llvm::encodeULEB128(field << 3 | wire, out);
      llvm::encodeULEB128(value, out);
    };
    while (!rest.empty()) {
      const char *start = rest.data();
      uint64_t tag = takeVarint(rest), field = tag >> 3;
      llvm::StringRef payload = takePayload(rest, tag);
      std::optional<Message> inner = fieldType(type, field);
      if ((tag & 7) == Bytes && inner) {
        std::string nested = slim(payload, *inner, depth);
        write(field, Bytes, nested.size());
        out << nested;
      } else if (payload.size() >= largeData && type == Message::Tensor &&
                 field == onnx::TensorProto::kRawDataFieldNumber) {
        spans.emplace_back(payload.data() - file.data(), payload.size());
        write(offsetField, Varint, spans.back().first);
        write(lengthField, Varint, spans.back().second);
      } else {
        if (type == Message::Tensor &&
            field == onnx::TensorProto::kExternalDataFieldNumber)
          noteLocation(payload);
        out.write(start, rest.data() - start);
      }
    }
    return result;
  }

  [[noreturn]] void notOnnx() const {
    invalid("'{0}' is not an ONNX model", name);
  }

  std::vector<ModelFile::Span> spans;
  std::set<std::string> locations;

private:
  void noteLocation(llvm::StringRef bytes) {
    if (onnx::StringStringEntryProto entry;
        entry.ParseFromString(bytes.str()) && entry.key() == "location")
      locations.insert(entry.value());
  }

  [[noreturn]] void cutShort() const {
    // Writers begin with the IR version.
    if (file.front() != (onnx::ModelProto::kIrVersionFieldNumber << 3 | Varint))
      notOnnx();
    invalid("'{0}' is cut short or damaged: its {1} bytes end inside a field",
            name, file.size());
  }

  uint64_t takeVarint(llvm::StringRef &rest) const {
    unsigned length = 0;
    const char *error = nullptr;
    // LLVM would take any number of leading zeros, and shift too far.
    constexpr size_t longest = 10;
    uint64_t value =
        llvm::decodeULEB128(rest.bytes_begin(), &length,
                            rest.take_front(longest).bytes_end(), &error);
    if (error)
      cutShort();
    rest = rest.drop_front(length);
    return value;
  }

  llvm::StringRef takePayload(llvm::StringRef &rest, uint64_t tag) const {
    uint64_t wire = tag & 7;
    if (tag >> 3 == 0 ||
        !llvm::is_contained({Varint, Fixed64, Bytes, Fixed32}, wire))
      notOnnx();
    if (wire == Varint) {
      takeVarint(rest);
      return {};
    }
    uint64_t size = wire == Bytes ? takeVarint(rest) : wire == Fixed64 ? 8 : 4;
    if (size > rest.size())
      cutShort();
    llvm::StringRef payload = rest.take_front(size);
    rest = rest.drop_front(size);
    return payload;
  }

  llvm::StringRef file;
  const std::string &name;
};

/// Keeps data that was copied from counting twice in the process's memory.
void releasePages(const llvm::MemoryBuffer &file) {
  if (file.getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
    dropPages(file.getBuffer());
}

void refuseLfsPointer(llvm::StringRef bytes, const std::string &name) {
  if (bytes.starts_with("version https://git-lfs"))
    invalid("'{0}' is a Git LFS pointer; fetch the real file with `git lfs "
            "pull`",
            name);
}

fs::path resolved(const fs::path &path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

bool isInside(const fs::path &path, const fs::path &folder) {
  fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

/// Whether `target` is where a link in a snapshot of a Hugging Face cache may
/// lead: among its repository's blobs, or those that all repositories share.
bool isCacheBlob(const fs::path &target, fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path())
    if (fs::path repository = folder.parent_path();
        folder.filename() == "snapshots")
      return isInside(target, resolved(repository / "blobs")) ||
             isInside(target, resolved(repository.parent_path() / "blobs"));
  return false;
}

} // namespace

ModelFile::ModelFile(std::shared_ptr<llvm::MemoryBuffer> given,
                     std::string givenName, fs::path folder,
                     const fs::path &path)
    : name(std::move(givenName)), folder(std::move(folder)),
      realFolder(resolved(path).parent_path()), contents(std::move(given)),
      contentBytes(contents->getBufferSize()) {
  llvm::StringRef bytes = contents->getBuffer();
  if (bytes.empty())
    invalid("'{0}' is empty", name);
  refuseLfsPointer(bytes, name);
  Slimmer slimmer(bytes, name);
  if (!proto.ParseFromString(slimmer.slim(bytes, Message::Model)))
    slimmer.notOnnx();
  if (!proto.has_graph())
    invalid("'{0}' holds no graph: it is cut short, or is not an ONNX model",
            name);
  for (Span span : slimmer.spans)
    copies[span] = {};
  for (const std::string &location : slimmer.locations)
    dataFiles[location] = nullptr;
}

Tensor ModelFile::copyOf(Span span) const {
  auto found = copies.find(span);
  if (found == copies.end())
    invalid("its data has fields that ONNX does not define");
  // A copy of lasting contents lives only as long as the graph that needs it.
  Tensor passing, &copy = contents && isLasting ? passing : found->second;
  if (!copy) {
    copy =
        Tensor::uninitialized(DType::U8, {static_cast<int64_t>(span.second)});
    std::copy_n(contents->getBufferStart() + span.first, span.second,
                static_cast<char *>(copy.data()));
    releasePages(*contents);
  }
  return copy;
}

const std::shared_ptr<llvm::MemoryBuffer> &
ModelFile::dataFile(const std::string &location) const {
  std::shared_ptr<llvm::MemoryBuffer> &file = dataFiles[location];
  if (!file) {
    file = readFile(locate(location));
    dataFileBytes += file->getBufferSize();
  }
  checkUnchanged(file->getBufferStart());
  return file;
}

std::map<std::string, fs::path> ModelFile::dataPaths() const {
  std::map<std::string, fs::path> paths;
  for (const auto &[location, file] : dataFiles)
    if (std::error_code ignored;
        file || (!folder.empty() &&
                 isInside(fs::path(location).lexically_normal(), ".") &&
                 fs::is_regular_file(folder / location, ignored)))
      paths[location] = folder / location;
  return paths;
}

std::vector<std::string_view> ModelFile::allContents() const {
  checkUnchanged(contents->getBufferStart());
  std::vector<std::string_view> all{contents->getBuffer()};
  for (const auto &entry : dataPaths())
    all.emplace_back(dataFile(entry.first)->getBuffer());
  return all;
}

void ModelFile::detach(std::shared_ptr<llvm::MemoryBuffer> copy) {
  for (auto &[span, tensor] : copies)
    tensor = copy ? Tensor() : copyOf(span);
  contents = std::move(copy);
  isLasting = true;
  for (const auto &entry : dataPaths())
    releasePages(*dataFile(entry.first));
  folder.clear();
}

uint64_t ModelFile::allowance() const {
  // One byte of a varint can stand for eight.
  return maxExpansionBytes + 8 * (contentBytes + dataFileBytes);
}

Tensor ModelFile::read(const onnx::TensorProto &tensor) const try {
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
    return readExternal(tensor);
  std::map<int, uint64_t> place;
  for (int i = 0; i < tensor.unknown_fields().field_count(); ++i)
    if (const auto &field = tensor.unknown_fields().field(i);
        field.type() == google::protobuf::UnknownField::TYPE_VARINT)
      place[field.number()] = field.varint();
  if (!place.contains(offsetField))
    return decodeTensor(tensor);
  auto raw = std::make_shared<Tensor>(
      copyOf({place[offsetField], place[lengthField]}));
  return decodeTensor(
      tensor,
      llvm::StringRef(static_cast<char *>(raw->data()), raw->byteSize()), raw);
} catch (const Exhausted &error) {
  exhausted("tensor '{0}': {1}", tensor.name(), error.what());
} catch (const Error &error) {
  throw Error(error.kind(), "tensor '" + tensor.name() + "': " + error.what());
}

Tensor ModelFile::read(const onnx::SparseTensorProto &tensor) const {
  Tensor values = read(tensor.values()), indices = read(tensor.indices());
  Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (product(shape).value() >
      static_cast<int64_t>(allowance() / byteSize(values.dtype())))
    unsupported("sparse tensor '{0}' has the shape {1}, which takes more than "
                "{2} bytes when it is dense",
                tensor.values().name(), str(shape), allowance());
  Tensor dense(values.dtype(), staticSizes(shape));
  // An index is a position, or has one entry for each axis.
  std::vector<int64_t> limits =
      indices.shape().size() == 1 ? std::vector{dense.size()} : dense.shape();
  if (indices.size() != values.size() * std::ssize(limits))
    invalid("sparse tensor '{0}' has {1} values, but indices of {2}",
            tensor.values().name(), values.size(), indices.type().str());
  for (int64_t i = 0, next = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (int64_t limit : limits) {
      auto index = indices.get(next++).as<int64_t>();
      if (index < 0 || index >= limit)
        invalid("sparse tensor '{0}' has the index {1}, which is out of range",
                tensor.values().name(), index);
      position = position * limit + index;
    }
    dense.set(position, values.get(i));
  }
  return dense;
}

/// A model must not be able to read the rest of the machine's files.
fs::path ModelFile::locate(const std::string &location) const {
  if (folder.empty())
    invalid("its data is in the file '{0}', but the model has no folder",
            location);
  fs::path relative = fs::path(location).lexically_normal();
  fs::path base = resolved(folder), target = resolved(folder / relative);
  bool linksAway = !target.empty() && !isInside(target, base) &&
                   !isInside(target, realFolder) && !isCacheBlob(target, base);
  if (!isInside(relative, ".") || linksAway)
    invalid("its data file '{0}' is outside the model's folder", location);
  if (!fs::is_regular_file(target))
    invalid("its data file '{0}' is missing", (folder / relative).string());
  return target;
}

Tensor ModelFile::readExternal(const onnx::TensorProto &tensor) const {
  std::map<std::string, std::string> entries;
  for (const onnx::StringStringEntryProto &entry : tensor.external_data())
    entries[entry.key()] = entry.value();
  auto number = [&](const char *key, uint64_t value) {
    if (entries.contains(key) &&
        llvm::StringRef(entries[key]).getAsInteger(10, value))
      invalid("its {0} '{1}' is not a count of bytes", key, entries[key]);
    return value;
  };
  uint64_t offset = number("offset", 0);
  // To ONNX Runtime, a length of 0 is one that was left out.
  uint64_t length = number("length", 0);
  length = length ? length : rawSize(tensor);
  const std::string &location = entries["location"];
  if (location.empty())
    invalid("its external data has no location");

  const std::shared_ptr<llvm::MemoryBuffer> &file = dataFile(location);
  llvm::StringRef data = file->getBuffer();
  refuseLfsPointer(data, location);
  if (offset > data.size() || length > data.size() - offset)
    invalid("it needs {0} bytes at offset {1} of '{2}', which has only {3}",
            length, offset, location, data.size());
  Tensor result = decodeTensor(tensor, data.substr(offset, length), file);
  if (result.data() != data.data() + offset)
    releasePages(*file);
  return result;
}
