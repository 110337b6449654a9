#include "codegen/gpu/Shader.h"
#include "codegen/emitter/Conversions.h"
#include "ir/DimTerms.h"
#include "runtime/vulkan/gpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace rlx {

namespace arith = mlir::arith;
namespace spirv = mlir::spirv;

namespace {

Val widen(Val index) {
  Emitter &e = *index.emitter;
  return e.make<arith::ExtSIOp>(e.builder.getI64Type(), index.value);
}

Val shorten(Val number) {
  Emitter &e = *number.emitter;
  return e.make<arith::TruncIOp>(e.builder.getI32Type(), number.value);
}

/// What an access through a device address must say of itself.
std::pair<spirv::MemoryAccessAttr, mlir::IntegerAttr> aligned(Emitter &e,
                                                              size_t bytes) {
  return {
      e.builder.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
      e.builder.getI32IntegerAttr(int32_t(bytes))};
}

Val loadAligned(Val pointer, size_t bytes) {
  auto [access, alignment] = aligned(*pointer.emitter, bytes);
  return pointer.emitter->make<spirv::LoadOp>(pointer.value, access, alignment);
}

} // namespace

mlir::Value SharedArray::pointerTo(const Dim &index) const {
  Emitter &e = *array.emitter;
  return e.make<spirv::AccessChainOp>(array.value, e.index(index).value).value;
}

Val SharedArray::load(const Dim &index) const {
  return array.emitter->make<spirv::LoadOp>(pointerTo(index), access);
}

void SharedArray::store(Val value, const Dim &index) const {
  Emitter &e = *array.emitter;
  spirv::StoreOp::create(e.builder, e.location, pointerTo(index), value.value,
                         access, nullptr);
}

Shader::Shader(const Kernel &kernel, spirv::FuncOp function)
    : Emitter(&function.front(), function.getLoc()),
      Site(*this, kernel.formula), gpu(*kernel.target.gpu),
      module(function->getParentOfType<spirv::ModuleOp>()),
      hasVulkanMemoryModel(module.getMemoryModel() ==
                           spirv::MemoryModel::Vulkan),
      tensorCount(kernel.routine.places.size()) {
  using enum spirv::BuiltIn;
  mlir::Type i32 = builder.getI32Type();
  auto builtIn = [&](spirv::BuiltIn which, mlir::Type type) {
    return make<spirv::LoadOp>(
        variable(type, spirv::StorageClass::Input, which).value);
  };
  Val position = builtIn(WorkgroupId, mlir::VectorType::get(3, i32));
  auto along = [&](int32_t axis) {
    return make<spirv::CompositeExtractOp>(position.value,
                                           llvm::ArrayRef(axis));
  };
  Val row = along(1) * int64_t{RLX_GROUPS_IN_ROW};
  group = bind(row + along(0));
  unknownZero = along(2);
  subgroup = bind(builtIn(SubgroupId, i32));
  subgroupLane = bind(builtIn(SubgroupLocalInvocationId, i32));
  thread = let(subgroup * gpu.subgroup + subgroupLane);

  auto words = spirv::ArrayType::get(builder.getI64Type(), RLX_PUSHED_WORDS,
                                     sizeof(int64_t));
  pushed = variable(spirv::StructType::get({words}, {0}),
                    spirv::StorageClass::PushConstant);
  for (size_t i = 0; i < tensorCount; ++i)
    tensors.push_back(givenWord(i));
  for (const auto &[number, name] : kernel.routine.symbols)
    hostSymbols.insert(name);
  for (const Dim &parameter : kernel.routine.parameters)
    hostSymbols.insert(parameter.str());
  // These tell only that they are known from the start.
  for (const std::string &name : hostSymbols)
    bind(index(0), name);
}

Val Shader::variable(mlir::Type type, spirv::StorageClass storage,
                     std::optional<spirv::BuiltIn> builtIn) {
  auto top = mlir::OpBuilder::atBlockBegin(module.getBody());
  mlir::Type pointer = spirv::PointerType::get(type, storage);
  std::string name = "global" + std::to_string(variableCount++);
  auto global =
      builtIn ? spirv::GlobalVariableOp::create(top, location, pointer, name,
                                                *builtIn)
              : spirv::GlobalVariableOp::create(top, location, pointer, name);
  return atDepth(0, [&] { return make<spirv::AddressOfOp>(global); });
}

Val Shader::givenWord(size_t number) {
  constexpr size_t last = RLX_PUSHED_WORDS - 1, size = sizeof(int64_t);
  auto entry = [&](size_t i) {
    return make<spirv::ConstantOp>(builder.getI32Type(),
                                   builder.getI32IntegerAttr(int32_t(i)))
        .value;
  };
  Val found = make<spirv::LoadOp>(
      make<spirv::AccessChainOp>(
          pushed.value,
          mlir::ValueRange{entry(0), entry(std::min(number, last))})
          .value);
  if (number < last)
    return found;
  return loadAligned(
      pointerAt(found + int64_t((number - last) * size), found.elementType()),
      size);
}

bool Shader::isKnownToHost(const Dim &dim) const {
  return std::ranges::includes(hostSymbols, dim.symbols());
}

Val Shader::argument(const Dim &dim) {
  size_t number = llvm::find(arguments, dim) - arguments.begin();
  if (number == arguments.size())
    arguments.push_back(dim);
  return givenWord(tensorCount + number);
}

/// The host has 64 bits, which the inside of a quotient may need.
Val Shader::precomputed(const Dim &dim) {
  return isKnownToHost(dim) ? shorten(argument(dim)) : Val();
}

Val Shader::wideIndex(const Dim &dim) {
  if (dim.isConstant())
    return constant(builder.getI64Type(), dim.value());
  Dim known;
  for (const DimTerm &term : termsOf(dim))
    if (isKnownToHost(toDim(term)))
      known = known + toDim(term);
  if (known == dim)
    return argument(dim);
  Val own = widen(index(dim - known));
  return known == 0 ? own : own + wideIndex(known);
}

Dim Shader::bindWide(Val value) {
  return bind(shorten(choose(value < INT32_MAX, value, value.like(INT32_MAX))));
}

Val Shader::disguise(Val x) {
  bool isHalf = x.elementType().isF16();
  Val zero = convert(unknownZero, DType::I32, isHalf ? DType::I16 : DType::I32);
  return bitcast(bitcast(x, zero.elementType()) ^ zero, x.elementType());
}

Val Shader::pointerAt(Val address, mlir::Type type) {
  return make<spirv::ConvertUToPtrOp>(
      spirv::PointerType::get(type, spirv::StorageClass::PhysicalStorageBuffer),
      address.value);
}

/// The constant goes last, where it becomes part of the instruction.
Val Shader::addressOf(const Buffer &buffer, const Dim &address) {
  auto size = int64_t(byteSize(buffer.dtype));
  int64_t fixed = Dim(constantPart(address)).value();
  // The rest of the address must fit 32 bits too.
  fixed = llvm::isInt<16>(fixed) ? fixed : 0;
  Val at = buffer.base;
  if (address != fixed)
    at = at + widen(index(address - fixed)) * size;
  return fixed ? at + fixed * size : at;
}

/// Outside the bounds it reads the first element, which even an empty tensor
/// has. A branch would keep loads from overlapping, and lavapipe loads what all
/// lanes share even on the side that they do not take.
Val Shader::loadScalar(const Buffer &buffer, const Dim &address,
                       const Bounds &bounds) {
  Val at = addressOf(buffer, address);
  Val isInside = bounds.empty() ? Val() : test(bounds);
  Val x =
      loadAligned(pointerAt(isInside ? choose(isInside, at, buffer.base) : at,
                            storageType(*this, buffer.dtype)),
                  byteSize(buffer.dtype));
  return isInside ? choose(isInside, x, x.like(0)) : x;
}

void Shader::storeScalar(Val value, const Buffer &buffer, const Dim &address) {
  auto [access, alignment] = aligned(*this, byteSize(buffer.dtype));
  Val pointer = pointerAt(addressOf(buffer, address), value.elementType());
  spirv::StoreOp::create(builder, location, pointer.value, value.value, access,
                         alignment);
}

SharedArray Shader::share(mlir::Type type, int64_t count) {
  return {variable(spirv::ArrayType::get(type, count),
                   spirv::StorageClass::Workgroup),
          hasVulkanMemoryModel ? builder.getAttr<spirv::MemoryAccessAttr>(
                                     spirv::MemoryAccess::NonPrivatePointer)
                               : nullptr};
}

void Shader::barrier() {
  using enum spirv::MemorySemantics;
  spirv::ControlBarrierOp::create(
      builder, location, spirv::Scope::Workgroup, spirv::Scope::Workgroup,
      AcquireRelease | WorkgroupMemory |
          (hasVulkanMemoryModel ? MakeAvailable | MakeVisible : None));
}

Val Shader::fromLane(Val x, const Dim &other) {
  return make<spirv::GroupNonUniformShuffleOp>(spirv::Scope::Subgroup, x.value,
                                               index(other).value);
}

Val Shader::acrossSubgroup(Val x, int64_t first, int64_t end,
                           llvm::function_ref<Val(Val, Val)> fold) {
  for (int64_t bit = first; bit < end; bit *= 2)
    x = fold(x, make<spirv::GroupNonUniformShuffleXorOp>(
                    spirv::Scope::Subgroup, x.value, index(bit).value));
  return x;
}

} // namespace rlx
