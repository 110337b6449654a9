#include "codegen/emitter/Memory.h"
#include "codegen/emitter/Conversions.h"
#include "ir/DimTerms.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace rlx {

namespace LLVM = mlir::LLVM;

namespace {

Dim atLane(const Dim &address, int64_t lane) {
  return address.substitute({{Emitter::lane().str(), lane}});
}

/// One address, taken apart.
struct Pattern {
  Pattern(const Buffer &buffer, const Dim &given, const Dim &count)
      : e(*buffer.base.emitter), base(buffer.base), count(count),
        address(e.alignLanes(given)), size(int64_t(byteSize(buffer.dtype))),
        scalarType(storageType(e, buffer.dtype)),
        vectorType(mlir::VectorType::get(e.width(), scalarType)) {}

  bool isUniform() const { return !e.varies(address); }
  bool isContiguous() const { return !e.varies(address - Emitter::lane()); }
  bool isWhole() const { return count == e.width(); }
  /// Whether scalar code can work out the address of each lane.
  bool isUnrollable() const {
    return count.isConstant() && !e.varies(atLane(address, 0));
  }

  mlir::Value pointerOfLane(int64_t lane) const {
    return e.pointer(base, atLane(address, lane), size).value;
  }
  mlir::Value pointers() const {
    return e.splat(e.pointer(base, address, size)).value;
  }
  mlir::Value mask(const Bounds &bounds) const {
    Val all = e.test(bounds);
    return e.masked({0, count}, all, all.like(false)).value;
  }

  Emitter &e;
  Val base;
  Dim count, address;
  int64_t size;
  mlir::Type scalarType;
  mlir::VectorType vectorType;
};

/// The address of at least `bytes` zero bytes.
Val zeros(Emitter &e, int64_t bytes) {
  bytes = int64_t(llvm::PowerOf2Ceil(std::max<int64_t>(bytes, 128)));
  std::string name = "zeros" + std::to_string(bytes);
  auto module =
      e.builder.getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    auto builder = mlir::OpBuilder::atBlockBegin(module.getBody());
    auto type = LLVM::LLVMArrayType::get(builder.getI8Type(), bytes);
    global =
        LLVM::GlobalOp::create(builder, module.getLoc(), type,
                               /*isConstant=*/true, LLVM::Linkage::Internal,
                               name, {}, /*alignment=*/64);
    builder.createBlock(&global.getInitializerRegion());
    LLVM::ReturnOp::create(
        builder, module.getLoc(),
        LLVM::ZeroOp::create(builder, module.getLoc(), type));
  }
  return e.make<LLVM::AddressOfOp>(global);
}

/// Null unless the lanes lie at fixed distances within a few vectors. Reads
/// nothing before the lowest of them or after the highest.
Val loadNearby(const Pattern &access) {
  Emitter &e = access.e;
  Dim first = atLane(access.address, 0);
  llvm::SmallVector<int64_t> offsets(e.width());
  for (int64_t lane = 1; lane < e.width(); ++lane) {
    Dim offset = atLane(access.address, lane) - first;
    if (!offset.isConstant() ||
        std::abs(offset.value()) >= maxShuffledVectors * e.width())
      return {};
    offsets[lane] = offset.value();
  }
  int64_t lowest = *llvm::min_element(offsets);
  int64_t span = *llvm::max_element(offsets) - lowest + 1;
  auto load = [&](int64_t from, int64_t count) {
    return e.make<LLVM::LoadOp>(
        mlir::VectorType::get(count, access.scalarType),
        e.pointer(access.base, first + lowest + from, access.size).value,
        access.size);
  };
  for (int64_t &offset : offsets)
    offset -= lowest;
  if (span <= e.width()) {
    mlir::Value all = load(0, span).value;
    return e.make<mlir::vector::ShuffleOp>(all, all, offsets);
  }
  // The last vector overlaps the one before it.
  Vals vectors;
  for (int64_t from = 0; from < span; from += e.width())
    vectors.push_back(load(std::min(from, span - e.width()), e.width()));
  int64_t covered = std::ssize(vectors) * e.width();
  for (int64_t &offset : offsets)
    if (offset >= covered - e.width())
      offset += covered - span;
  return e.pick(vectors, offsets);
}

Val loadRaw(const Buffer &buffer, const Pattern &access, const Bounds &bounds) {
  Emitter &e = access.e;
  bool sameBounds = llvm::none_of(
      bounds, [&](const Bound &bound) { return e.varies(bound.index); });
  if (sameBounds &&
      (access.isUniform() || (access.isContiguous() && access.isWhole()))) {
    Val pointer =
        buffer.orZeros(atLane(access.address, 0), bounds, e.width()).base;
    return e.make<LLVM::LoadOp>(access.isUniform() ? access.scalarType
                                                   : access.vectorType,
                                pointer.value, access.size);
  }
  Val zero = e.constant(access.scalarType, 0);
  if (access.isContiguous()) {
    // Bounds that the lanes share choose the pointer. Spread over a mask that
    // LLVM 22 has to split, they make it load lanes that the mask leaves out.
    Bounds shared, ofLanes;
    for (const Bound &bound : bounds)
      (e.varies(bound.index) ? ofLanes : shared).push_back(bound);
    Val pointer =
        shared.empty()
            ? e.wrap(access.pointerOfLane(0))
            : buffer.orZeros(atLane(access.address, 0), shared, e.width()).base;
    return e.make<LLVM::MaskedLoadOp>(access.vectorType, pointer.value,
                                      access.mask(ofLanes), e.splat(zero).value,
                                      access.size);
  }
  bool isPlain = bounds.empty() && access.isUnrollable();
  if (Val nearby = isPlain && access.isWhole() ? loadNearby(access) : Val())
    return nearby;
  // A gather instruction is slower than single loads on AMD's CPUs, and on
  // those of Intel's whose microcode guards against Downfall.
  Val pointers = isPlain
                     ? Val()
                     : choose(e.wrap(access.mask(bounds)),
                              e.wrap(access.pointers()), zeros(e, access.size));
  int64_t used = access.count.isConstant() ? access.count.value() : e.width();
  llvm::SmallVector<mlir::Value> elements(e.width(), zero.value);
  for (int64_t lane = 0; lane < used; ++lane)
    elements[lane] =
        e.make<LLVM::LoadOp>(access.scalarType,
                             isPlain ? access.pointerOfLane(lane)
                                     : e.laneOf(pointers, lane).value,
                             access.size)
            .value;
  return e.make<mlir::vector::FromElementsOp>(access.vectorType, elements);
}

} // namespace

Val Buffer::load(const Dim &address, const Dim &count, Bounds bounds) const {
  Emitter &e = *base.emitter;
  for (Bound &bound : bounds)
    bound.index = e.alignLanes(bound.index);
  if (!Emitter::prune(bounds))
    return literal(e, 0, dtype);
  if (e.isShader())
    return fromStorage(e.loadScalar(*this, address, bounds), dtype);
  Pattern access(*this, address, count);
  // With no lane in use, even an address that they share may be out of range.
  if (access.isUniform() && !count.isConstant())
    bounds.push_back({0, max(count, 0)});
  return fromStorage(loadRaw(*this, access, bounds), dtype);
}

Val Buffer::load(const Dim &address) const {
  return load(address, base.emitter->width());
}

Val Buffer::loadWord(const Dim &address, Bounds bounds) const {
  Emitter &e = *base.emitter;
  if (!Emitter::prune(bounds))
    return literal(e, 0, DType::I32);
  return e.make<LLVM::LoadOp>(e.builder.getI32Type(),
                              orZeros(address, bounds, 4).base.value,
                              byteSize(dtype));
}

void Buffer::store(Val value, const Dim &address, const Dim &count) const {
  if (base.emitter->isShader())
    return base.emitter->storeScalar(toStorage(value, dtype), *this, address);
  Pattern access(*this, address, count);
  Emitter &e = access.e;
  mlir::Value vector = e.splat(toStorage(value, dtype)).value;
  auto write = [&](Val part, int64_t lane) {
    LLVM::StoreOp::create(e.builder, e.location, part.value,
                          access.pointerOfLane(lane), access.size);
  };
  if (access.isContiguous() && access.isWhole()) {
    write(e.wrap(vector), 0);
  } else if (access.isContiguous() && count.isConstant()) {
    // A few narrow stores are far faster than a masked one on AMD's CPUs.
    write(e.make<mlir::vector::ShuffleOp>(
              vector, vector, llvm::to_vector(llvm::seq(count.value()))),
          0);
  } else if (access.isContiguous()) {
    LLVM::MaskedStoreOp::create(e.builder, e.location, vector,
                                access.pointerOfLane(0), access.mask({}),
                                access.size);
  } else if (access.isUnrollable()) {
    for (int64_t lane = 0; lane < count.value(); ++lane)
      write(e.make<mlir::vector::ExtractOp>(vector, lane), lane);
  } else {
    LLVM::masked_scatter::create(e.builder, e.location, vector,
                                 access.pointers(), access.mask({}),
                                 access.size);
  }
}

void Buffer::store(Val value, const Dim &address) const {
  Emitter &e = *base.emitter;
  store(value, address, e.varies(address) ? e.width() : 1);
}

Buffer Buffer::orZeros(const Dim &address, const Bounds &bounds,
                       int64_t size) const {
  Emitter &e = *base.emitter;
  auto elementSize = int64_t(byteSize(dtype));
  Val pointer = e.pointer(base, address, elementSize);
  if (!bounds.empty())
    pointer = choose(e.test(bounds), pointer, zeros(e, size * elementSize));
  return {pointer, dtype};
}

void Buffer::prefetch(const Dim &address) const {
  Emitter &e = *base.emitter;
  constexpr uint32_t forReading = 0, intoL2 = 2, ofData = 1;
  LLVM::Prefetch::create(e.builder, e.location, at(address).base.value,
                         forReading, intoL2, ofData);
}

Val Emitter::loadScalar(const Buffer &, const Dim &, const Bounds &) {
  llvm_unreachable("only a shader is asked");
}

void Emitter::storeScalar(Val, const Buffer &, const Dim &) {
  llvm_unreachable("only a shader is asked");
}

Val loadPointer(Val array, int64_t number) {
  Emitter &e = *array.emitter;
  return e.make<LLVM::LoadOp>(array.value.getType(),
                              e.pointer(array, number, sizeof(void *)).value);
}

void storePointer(Val pointer, Val array, int64_t number) {
  Emitter &e = *array.emitter;
  LLVM::StoreOp::create(e.builder, e.location, pointer.value,
                        e.pointer(array, number, sizeof(void *)).value);
}

} // namespace rlx
