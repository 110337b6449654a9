#include "dialect/Ops.h"
#include "ir/Limits.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace rlx {
namespace {

/// Keeps every address and byte count far from overflow.
constexpr int64_t maxElements = int64_t(1) << 48;

std::optional<DType> fromMlir(mlir::Type type) {
  if (type.isF32())
    return DType::F32;
  if (type.isIntOrFloat())
    for (DType dtype : allDTypes())
      if (bitWidth(dtype) == type.getIntOrFloatBitWidth() &&
          toMlir(type.getContext(), dtype) == type)
        return dtype;
  return std::nullopt;
}

/// Empty and dynamic axes count as 1, since strides still multiply the others.
bool isAddressable(llvm::ArrayRef<int64_t> sizes) {
  std::optional<int64_t> count = 1;
  for (int64_t size : sizes)
    if (count)
      count = llvm::checkedMul(*count, std::max<int64_t>(size, 1));
  return count && *count <= maxElements;
}

} // namespace

mlir::Type toMlir(mlir::MLIRContext *context, DType dtype) {
  switch (dtype) {
  case DType::F64:
    return mlir::Float64Type::get(context);
  case DType::F32:
    return mlir::Float32Type::get(context);
  case DType::F16:
    return mlir::Float16Type::get(context);
  case DType::BF16:
    return mlir::BFloat16Type::get(context);
  case DType::F8E4M3FN:
    return mlir::Float8E4M3FNType::get(context);
  case DType::F8E4M3FNUZ:
    return mlir::Float8E4M3FNUZType::get(context);
  case DType::F8E5M2:
    return mlir::Float8E5M2Type::get(context);
  case DType::F8E5M2FNUZ:
    return mlir::Float8E5M2FNUZType::get(context);
  case DType::F8E8M0:
    return mlir::Float8E8M0FNUType::get(context);
  case DType::F4E2M1:
    return mlir::Float4E2M1FNType::get(context);
  default:
    return mlir::IntegerType::get(context, bitWidth(dtype),
                                  kindOf(dtype) == ScalarKind::UInt
                                      ? mlir::IntegerType::Unsigned
                                      : mlir::IntegerType::Signless);
  }
}

mlir::RankedTensorType toMlir(mlir::MLIRContext *context,
                              const TensorType &type) {
  if (type.rank() > maxRank)
    pastLimit("a tensor of rank {0} is above the limit of {1}", type.rank(),
              maxRank);
  llvm::SmallVector<int64_t> sizes;
  Shape dynamic;
  for (const Dim &size : type.shape) {
    if (!size.isConstant())
      dynamic.push_back(size);
    else if (size.value() < 0)
      invalid("the shape {0} has a negative size", str(type.shape));
    sizes.push_back(size.isConstant() ? size.value()
                                      : mlir::ShapedType::kDynamic);
  }
  if (!isAddressable(sizes))
    pastLimit("the shape {0} is above the limit of 2^48 elements",
              str(type.shape));
  return mlir::RankedTensorType::get(
      sizes, toMlir(context, type.dtype),
      dynamic.empty() ? DimsAttr() : DimsAttr::get(context, dynamic));
}

bool isTensorType(mlir::Type type) {
  auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
  if (!tensor || !fromMlir(tensor.getElementType()) ||
      tensor.getRank() > maxRank || !isAddressable(tensor.getShape()))
    return false;
  if (tensor.hasStaticShape())
    return !tensor.getEncoding();
  auto dims = mlir::dyn_cast_if_present<DimsAttr>(tensor.getEncoding());
  return dims && dims.getValue().size() == tensor.getNumDynamicDims() &&
         llvm::none_of(dims.getValue(), std::mem_fn(&Dim::isConstant));
}

TensorType typeOf(mlir::Type type) {
  auto tensor = mlir::cast<mlir::RankedTensorType>(type);
  Shape dynamic;
  if (tensor.getEncoding())
    dynamic = mlir::cast<DimsAttr>(tensor.getEncoding()).getValue();
  TensorType result{fromMlir(tensor.getElementType()).value_or(DType::F32), {}};
  result.shape.reserve(tensor.getRank());
  auto next = dynamic.begin();
  for (int64_t size : tensor.getShape())
    result.shape.push_back(mlir::ShapedType::isDynamic(size) ? *next++ : size);
  return result;
}

DType dtypeOf(mlir::Value value) { return typeOf(value).dtype; }

int64_t rankOf(mlir::Value value) {
  return mlir::cast<mlir::RankedTensorType>(value.getType()).getRank();
}

} // namespace rlx
