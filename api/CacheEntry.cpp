#include "api/CacheEntry.h"

#include "dialect/Weights.h"
#include "dialect/saved/Canonical.h"
#include "ir/Fail.h"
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
  auto &[node, ops, result, flops, bytes, isInBody, precision] = kernel;
  return std::tie(node, ops, result, flops, bytes, isInBody, precision);
}

auto members(std::same_as<Program> auto &program) {
  auto &[objects, weights, symbols, dataSymbols, bufferCount, guards, betsLate,
         kernels] = program;
  return std::tie(objects, symbols, dataSymbols, bufferCount, guards, betsLate,
                  kernels);
}

auto members(std::same_as<PipelineOptions> auto &options) {
  auto &[variant, optimizations, target, winograd, bf16] = options;
  auto &[dims, fed] = variant;
  auto &[level, fold, dce] = optimizations;
  auto &[cpu, triple] = target;
  return std::tie(dims, fed, level, fold, dce, cpu, triple, winograd, bf16);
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

  void get(Dim &dim) { dim = dims[take<size_t>()]; }

  const char *next;
  Shape dims;
};

/// A list of Dims is stored as bytecode, on an empty module.
constexpr llvm::StringLiteral dimsAttrName = "rlx.dims";

std::string toBytecode(mlir::MLIRContext &context, const Shape &dims) {
  mlir::OwningOpRef holder =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  holder.get()->setAttr(dimsAttrName, DimsAttr::get(&context, dims));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (failed(mlir::writeBytecodeToFile(*holder, stream)))
    internalError("the sizes of a cache entry could not be written");
  return bytes;
}

Shape fromBytecode(mlir::MLIRContext &context, StringRef bytes) {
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

/// The start of an entry. The program follows, and then the weights.
struct Header {
  llvm::XXH128_hash_t checksum;
  uint64_t programBytes, weightBytes;
};

/// Small enough to be hashed while it is still in the CPU's cache.
constexpr size_t chunkBytes = 256 << 10;
/// Less than this is not worth a thread.
constexpr size_t bytesPerThread = 2 << 20;

/// Hashes the parts after `seed`, on all CPUs. `fill` first gets each chunk,
/// with the number of bytes that come before it.
llvm::XXH128_hash_t
hashAll(std::string seed, llvm::ArrayRef<StringRef> parts,
        llvm::function_ref<void(StringRef, size_t)> fill = nullptr) {
  std::vector<std::pair<StringRef, size_t>> chunks;
  size_t total = 0;
  for (StringRef part : parts) {
    for (size_t start = 0; start < part.size(); start += chunkBytes)
      chunks.emplace_back(part.substr(start, chunkBytes), total + start);
    total += part.size();
  }
  std::vector<llvm::XXH128_hash_t> hashes(chunks.size());
  size_t threads = std::clamp<size_t>(total / bytesPerThread, 1,
                                      std::min(rlx_available_cpus(), 8U));
  auto hashShare = [&](size_t share) {
    for (size_t i = chunks.size() * share / threads;
         i < chunks.size() * (share + 1) / threads; ++i) {
      if (fill)
        std::apply(fill, chunks[i]);
      hashes[i] = hashOf(chunks[i].first);
    }
  };
  std::vector<std::future<void>> helpers;
  for (size_t share = 1; share < threads; ++share)
    helpers.push_back(std::async(hashShare, share));
  hashShare(0);
  llvm::for_each(helpers, std::mem_fn(&std::future<void>::get));
  Writer all{std::move(seed)};
  all(hashes);
  return hashOf(all.bytes);
}

} // namespace

std::optional<std::string> entryKey(mlir::ModuleOp module,
                                    const PipelineOptions &options) {
  StringRef build = buildIdOf(hashOf);
  // With the locations, since messages and profiles name the nodes.
  std::string graph;
  llvm::raw_string_ostream stream(graph);
  mlir::BytecodeWriterConfig config;
  config.setElideResourceDataFlag();
  if (build.empty() ||
      failed(mlir::writeBytecodeToFile(module, stream, config)))
    return std::nullopt;
  Target target = Target::of(options.target);
  Writer key;
  key(build, buildIdOf(llvm::xxh3_128bits),
      buildIdOf(mlir::writeBytecodeToFile), options, target.cpu,
      target.features, target.l2Bytes, graph);
  std::vector<StringRef> blobs;
  mlir::AttrTypeWalker walker;
  walker.addWalk([&](mlir::DenseResourceElementsAttr weights) {
    blobs.push_back(bytesOf(toTensor(weights)));
  });
  module.walk([&](mlir::Operation *op) {
    if (mlir::isa<ConstantOp>(op) || !mlir::isa<ShapeRuleOp>(op))
      walker.walk(op->getAttrDictionary());
  });
  llvm::XXH128_hash_t hash = hashAll(key.bytes, blobs);
  return llvm::formatv("{0:x-16}{1:x-16}", hash.high64, hash.low64).str();
}

std::string entryHead(mlir::MLIRContext &context, const fs::path &path,
                      const Program &program) {
  Writer body, writer;
  body(program);
  writer(toBytecode(context, body.dims));
  writer.bytes += body.bytes;
  StringRef weights = bytesOf(program.weights);
  Header header{hashAll(path.filename(), {writer.bytes, weights}),
                writer.bytes.size(), weights.size()};
  return std::string(reinterpret_cast<char *>(&header), sizeof(header)) +
         writer.bytes;
}

std::optional<Program> readEntry(mlir::MLIRContext &context,
                                 const fs::path &path) {
  int file = -1;
  if (llvm::sys::fs::openFileForRead(path.string(), file))
    return std::nullopt;
  llvm::scope_exit close([&] { std::ignore = llvm::sys::fs::closeFile(file); });
  std::atomic<bool> isWhole = true;
  auto read = [&](StringRef space, size_t offset) {
    if (llvm::expectedToOptional(llvm::sys::fs::readNativeFileSlice(
            file, {const_cast<char *>(space.data()), space.size()}, offset)) !=
        space.size())
      isWhole = false;
  };
  Header header{};
  read({reinterpret_cast<char *>(&header), sizeof(header)}, 0);
  llvm::sys::fs::file_status status;
  if (!isWhole || llvm::sys::fs::status(file, status) ||
      status.getSize() - sizeof(header) !=
          llvm::SaturatingAdd(header.programBytes, header.weightBytes))
    return std::nullopt;

  // A copy, unlike a mapping of the file, is sure to be on huge pages.
  Program program;
  program.weights =
      Tensor::uninitialized(DType::U8, {int64_t(header.weightBytes)});
  std::string bytes(header.programBytes, 0);
  llvm::XXH128_hash_t checksum =
      hashAll(path.filename(), {bytes, bytesOf(program.weights)},
              [&](StringRef chunk, size_t offset) {
                read(chunk, sizeof(header) + offset);
              });
  if (!isWhole || checksum != header.checksum)
    return std::nullopt;
  Reader reader{bytes.data()};
  reader.dims = fromBytecode(context, reader.take<std::string>());
  reader.get(program);
  return program;
}

} // namespace rlx
