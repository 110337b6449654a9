#include "api/CacheEntry.h"

#include "dialect/Weights.h"
#include "dialect/saved/Canonical.h"
#include "ir/Fail.h"
#include "ir/FileContents.h"
#include "rlx/runtime.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <future>
#include <link.h>
#include <sys/mman.h>
#include <unordered_map>

namespace fs = std::filesystem;
using llvm::StringRef;

namespace rlx {
namespace {

// Each of these names all of a type's members, so that one which is added stops
// the build until it is stored or hashed too.

auto members(std::same_as<TensorType> auto &type) {
  auto &[dtype, shape] = type;
  return std::tie(dtype, shape);
}

auto members(std::same_as<SymbolSource> auto &symbol) {
  auto &[name, input, axis] = symbol;
  return std::tie(name, input, axis);
}

auto members(std::same_as<Condition> auto &guard) {
  auto &[relation, lhs, rhs, subject, lhsShape, rhsShape, bet] = guard;
  return std::tie(relation, lhs, rhs, subject, lhsShape, rhsShape, bet);
}

auto members(std::same_as<KernelSummary> auto &kernel) {
  auto &[node, ops, result, flops, bytes, isInBody, precision, anchor,
         isShader] = kernel;
  return std::tie(node, ops, result, flops, bytes, isInBody, precision, anchor,
                  isShader);
}

auto members(std::same_as<WeightSpan> auto &span) {
  auto &[offset, bytes, isPacked] = span;
  return std::tie(offset, bytes, isPacked);
}

auto members(std::same_as<Port> auto &port) {
  auto &[name, type, hasDefault] = port;
  return std::tie(name, type, hasDefault);
}

auto members(std::same_as<CacheEntry> auto &entry) {
  auto &[program, interface, outline, source] = entry;
  auto &[objects, weights, spans, symbols, dataSymbols, bufferCount, guards,
         betsLate, kernels, aliasing] = program;
  auto &[lastReads, firstWrites] = aliasing;
  auto &[codeInputs, codeOutputs] = interface;
  auto &[inputs, outputs, shapeless, alwaysPinned] = outline;
  return std::tie(objects, spans, symbols, dataSymbols, bufferCount, guards,
                  betsLate, kernels, lastReads, firstWrites, codeInputs,
                  codeOutputs, inputs, outputs, shapeless, alwaysPinned);
}

auto members(std::same_as<PipelineOptions> auto &options) {
  auto &[variant, optimizations, target, winograd, bf16] = options;
  auto &[dims, fed, ones] = variant;
  auto &[level, fold, dce] = optimizations;
  auto &[cpu, triple, gpu] = target;
  return std::tie(dims, fed, ones, level, fold, dce, cpu, triple, gpu, winograd,
                  bf16);
}

struct Writer {
  template <typename... T>
  void operator()(const T &...values) {
    (put(values), ...);
  }

  template <typename T>
  void put(const T &value) {
    if constexpr (std::is_scalar_v<T> || std::same_as<T, llvm::XXH128_hash_t>) {
      bytes.append(reinterpret_cast<const char *>(&value), sizeof(value));
    } else if constexpr (std::convertible_to<T, StringRef>) {
      put(value.size());
      bytes += value;
    } else if constexpr (std::ranges::range<T>) {
      put(value.size());
      for (const auto &element : value)
        put(element);
    } else {
      std::apply(*this, members(const_cast<T &>(value)));
    }
  }

  template <typename A, typename B>
  void put(const std::pair<A, B> &pair) {
    (*this)(pair.first, pair.second);
  }
  void put(const std::optional<bool> &flag) { put(flag ? int(*flag) : -1); }
  void put(const Dim &dim) {
    auto [entry, isNew] = numbers.try_emplace(dim, dims.size());
    if (isNew)
      dims.push_back(dim);
    put(entry->second);
  }

  std::string bytes;
  /// The bytes have only a position in this list for each Dim.
  Shape dims;
  std::unordered_map<Dim, size_t> numbers;
};

/// Trusts its bytes, which have passed their checksum.
struct Reader {
  template <typename T>
  T take() {
    T value{};
    get(value);
    return value;
  }

  template <typename T>
  void get(T &value) {
    if constexpr (std::is_scalar_v<T>) {
      std::memcpy(&value, std::exchange(next, next + sizeof(T)), sizeof(T));
    } else if constexpr (std::same_as<T, std::string>) {
      auto size = take<size_t>();
      value.assign(std::exchange(next, next + size), size);
    } else if constexpr (std::ranges::range<T>) {
      value.resize(take<size_t>());
      for (auto &element : value)
        get(element);
    } else {
      std::apply([&](auto &...each) { (get(each), ...); }, members(value));
    }
  }

  void get(std::set<std::string> &names) {
    for (std::string &name : take<std::vector<std::string>>())
      names.insert(std::move(name));
  }
  void get(Dim &dim) { dim = dims[take<size_t>()]; }

  const char *next;
  Shape dims;
};

/// A list of Dims is stored as bytecode, on an empty module.
constexpr llvm::StringLiteral dimsAttrName = "rlx.dims";

std::string toBytecode(const Shape &dims) {
  std::unique_ptr<mlir::MLIRContext> owner = makeContext();
  mlir::MLIRContext &context = *owner;
  mlir::OwningOpRef holder =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  holder.get()->setAttr(dimsAttrName, DimsAttr::get(&context, dims));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (failed(mlir::writeBytecodeToFile(*holder, stream)))
    internalError("the sizes of a cache entry could not be written");
  return bytes;
}

Shape fromBytecode(StringRef bytes) {
  std::unique_ptr<mlir::MLIRContext> owner = makeContext();
  mlir::MLIRContext &context = *owner;
  mlir::OwningOpRef<mlir::ModuleOp> holder;
  throwOnFailure(context, Error::Kind::Internal, [&] {
    holder = mlir::parseSourceString<mlir::ModuleOp>(bytes, &context);
    return mlir::success(static_cast<bool>(holder));
  });
  return holder.get()->getAttrOfType<DimsAttr>(dimsAttrName).getValue();
}

llvm::XXH128_hash_t hashOf(StringRef bytes) {
  return llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
}

/// The linker's hash of the loaded file that holds `function`. A file on disk
/// would not do, as it may have been replaced since.
StringRef buildIdOf(auto *function) {
  struct Search {
    uintptr_t address;
    StringRef id;
  } search{reinterpret_cast<uintptr_t>(function)};
  auto visit = [](dl_phdr_info *file, size_t, void *state) {
    auto &[address, id] = *static_cast<Search *>(state);
    bool holdsAddress = false;
    id = {};
    for (const auto &part : llvm::ArrayRef(file->dlpi_phdr, file->dlpi_phnum)) {
      uintptr_t start = file->dlpi_addr + part.p_vaddr;
      holdsAddress |= part.p_type == PT_LOAD && address - start < part.p_memsz;
      for (uintptr_t at = start;
           part.p_type == PT_NOTE && at < start + part.p_memsz;) {
        const auto *note = reinterpret_cast<const Elf64_Nhdr *>(at);
        at += sizeof(*note) + llvm::alignTo(note->n_namesz, 4);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU"))
          id = {reinterpret_cast<const char *>(at), note->n_descsz};
        at += llvm::alignTo(note->n_descsz, 4);
      }
    }
    return int(holdsAddress);
  };
  return dl_iterate_phdr(visit, &search) ? search.id : "";
}

/// The start of an entry. Its parts follow, each but the first on a new page.
struct Header {
  llvm::XXH128_hash_t checksum;
  uint64_t programBytes, weightBytes;
};
constexpr uint64_t partAlignment = 4096;

/// A part of a mapped entry, which it keeps mapped.
class MappedPart : public llvm::MemoryBuffer {
public:
  MappedPart(StringRef part, std::shared_ptr<const void> file)
      : file(std::move(file)) {
    init(part.begin(), part.end(), /*RequiresNullTerminator=*/false);
  }
  BufferKind getBufferKind() const override { return MemoryBuffer_MMap; }

private:
  std::shared_ptr<const void> file;
};

/// The hash does not depend on how chunks of this size are shared out.
constexpr size_t chunkBytes = 256 << 10;
/// Less than this is not worth a thread.
constexpr size_t bytesPerThread = 2 << 20;

/// Hashes the parts after `seed`, on all CPUs.
llvm::XXH128_hash_t hashAll(std::string seed, llvm::ArrayRef<StringRef> parts) {
  Writer all{std::move(seed)};
  std::vector<StringRef> chunks;
  for (StringRef part : parts) {
    all(part.size());
    for (size_t start = 0; start < part.size(); start += chunkBytes)
      chunks.push_back(part.substr(start, chunkBytes));
  }
  std::vector<llvm::XXH128_hash_t> hashes(chunks.size());
  size_t threads =
      std::clamp<size_t>(chunks.size() * chunkBytes / bytesPerThread, 1,
                         std::min(rlx_available_cpus(), 8U));
  auto hashShare = [&](size_t share) {
    for (size_t i = chunks.size() * share / threads;
         i < chunks.size() * (share + 1) / threads; ++i)
      hashes[i] = hashOf(chunks[i]);
  };
  std::vector<std::future<void>> helpers;
  for (size_t share = 1; share < threads; ++share)
    helpers.push_back(std::async(hashShare, share));
  hashShare(0);
  llvm::for_each(helpers, std::mem_fn(&std::future<void>::get));
  all(hashes);
  return hashOf(all.bytes);
}

/// `graph` and `blobs` are all that the model consists of.
std::optional<std::string> keyOf(const PipelineOptions &options,
                                 StringRef graph,
                                 llvm::ArrayRef<StringRef> blobs) {
  StringRef build = buildIdOf(hashOf);
  if (build.empty())
    return std::nullopt;
  Target target = Target::of(options.target);
  Writer key;
  key(build, buildIdOf(llvm::xxh3_128bits),
      buildIdOf(mlir::writeBytecodeToFile), options, target.cpu,
      target.features, target.l2Bytes, graph);
  llvm::XXH128_hash_t hash = hashAll(key.bytes, blobs);
  return llvm::formatv("{0:x-16}{1:x-16}", hash.high64, hash.low64).str();
}

/// The bytes of `value`, after those of its Dims.
std::string serialize(const auto &value) {
  Writer body, whole;
  body(value);
  whole(toBytecode(body.dims));
  return whole.bytes + body.bytes;
}

} // namespace

std::optional<std::string> entryKey(mlir::ModuleOp module,
                                    const PipelineOptions &options) {
  // With the locations, since messages and profiles name the nodes.
  std::string graph;
  llvm::raw_string_ostream stream(graph);
  mlir::BytecodeWriterConfig config;
  config.setElideResourceDataFlag();
  if (failed(mlir::writeBytecodeToFile(module, stream, config)))
    return std::nullopt;
  std::vector<StringRef> blobs;
  mlir::AttrTypeWalker walker;
  walker.addWalk([&](mlir::DenseResourceElementsAttr weights) {
    blobs.push_back(bytesOf(toTensor(weights)));
  });
  module.walk([&](mlir::Operation *op) {
    if (mlir::isa<ConstantOp>(op) || !mlir::isa<ShapeRuleOp>(op))
      walker.walk(op->getAttrDictionary());
  });
  return keyOf(options, graph, blobs);
}

std::optional<std::string> entryKey(const OnnxModel &model, Pinner pin,
                                    const PipelineOptions &options) {
  std::optional<std::vector<Port>> inputs = model.pinnedInputs(pin);
  std::vector<StringRef> files;
  try {
    llvm::append_range(files, model.contents());
  } catch (const Error &) {
    // The importer says which tensor's file it is.
    return std::nullopt;
  }
  return inputs ? keyOf(options,
                        serialize(*inputs) +
                            (model.decoding.lastLogits ? "last" : ""),
                        files)
                : std::nullopt;
}

std::vector<StringRef> CacheEntry::encode(const fs::path &path,
                                          std::string &head) const {
  static constexpr char zeros[partAlignment]{};
  std::string body = serialize(*this);
  StringRef weights = bytesOf(program.weights);
  StringRef model = source ? source->getBuffer() : "";
  Header header{{}, body.size(), weights.size()};
  head.assign(reinterpret_cast<char *>(&header), sizeof(header));
  head += body;
  head.resize(llvm::alignTo(head.size(), partAlignment));
  StringRef gap(zeros,
                llvm::alignTo(weights.size(), partAlignment) - weights.size());
  header.checksum =
      hashAll(path.filename(), {StringRef(head).substr(sizeof(header.checksum)),
                                weights, gap, model});
  std::memcpy(head.data(), &header, sizeof(header));
  return {head, weights, gap, model};
}

std::optional<CacheEntry> CacheEntry::read(const fs::path &path) {
  namespace disk = llvm::sys::fs;
  int file = -1;
  if (disk::openFileForRead(path.string(), file))
    return std::nullopt;
  llvm::scope_exit close([&] { std::ignore = disk::closeFile(file); });
  disk::file_status status;
  std::error_code error = disk::status(file, status);
  if (error || status.getSize() < sizeof(Header))
    return std::nullopt;
  auto mapping = std::make_shared<disk::mapped_file_region>(
      file, disk::mapped_file_region::readonly, status.getSize(), 0, error);
  if (error)
    return std::nullopt;
  StringRef rest(mapping->const_data(), mapping->size());
  // Pages that are not in memory yet then come in as huge ones.
  madvise(const_cast<char *>(rest.data()), rest.size(), MADV_HUGEPAGE);
  Header header{};
  std::memcpy(&header, rest.data(), sizeof(header));
  auto take = [&](uint64_t bytes) {
    return std::exchange(rest, rest.substr(bytes)).take_front(bytes);
  };
  StringRef head =
      take(llvm::alignTo(sizeof(header) + header.programBytes, partAlignment));
  StringRef weights = take(header.weightBytes);
  StringRef gap =
      take(llvm::alignTo(weights.size(), partAlignment) - weights.size());
  if (hashAll(path.filename(), {head.substr(sizeof(header.checksum)), weights,
                                gap, rest}) != header.checksum)
    return std::nullopt;

  Reader reader{head.data() + sizeof(header)};
  reader.dims = fromBytecode(reader.take<std::string>());
  auto entry = reader.take<CacheEntry>();
  entry.program.weights =
      Tensor::borrow(DType::U8, {int64_t(weights.size())},
                     const_cast<char *>(weights.data()), mapping);
  if (!rest.empty())
    entry.source = std::make_shared<MappedPart>(rest, mapping);
  // The checksum has touched them all.
  dropPages(head);
  dropPages(rest);
  for (const WeightSpan &span : entry.program.weightSpans)
    if (!span.isPacked && span.bytes > int64_t(chunkBytes))
      dropPages(weights.substr(span.offset, span.bytes));
  return entry;
}

} // namespace rlx
