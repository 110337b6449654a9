#include "codegen/WeightImage.h"
#include "dialect/Weights.h"
#include "passes/target/MemoryPlan.h"
#include "passes/target/StridedConstant.h"

namespace rlx {
namespace {

/// T is any type of the elements' size.
template <typename T>
void pack(const StridedConstant &view, const void *source, size_t width,
          void *destination) {
  size_t rank = view.axes.size();
  std::vector<int64_t> rows = view.offsets(rank - 2, rank - 1);
  std::vector<int64_t> columns = view.offsets(rank - 1, rank);
  auto *out = static_cast<T *>(destination);
  for (int64_t matrix : view.offsets(0, rank - 2))
    for (size_t first = 0; first < columns.size(); first += width) {
      auto panel = llvm::ArrayRef(columns).drop_front(first).take_front(width);
      for (int64_t row : rows) {
        const T *in = static_cast<const T *>(source) + matrix + row;
        for (int64_t column : panel)
          *out++ = in[column];
        out = std::fill_n(out, width - panel.size(), T());
      }
    }
}

void write(mlir::Operation *op, void *destination) {
  auto packing = mlir::dyn_cast<PackOp>(op);
  auto view = packing ? StridedConstant::of(packing.getInput()) : std::nullopt;
  Tensor source = constantOf((view ? view->constant : op)->getResult(0));
  if (!view) {
    std::copy_n(static_cast<const char *>(source.data()), source.byteSize(),
                static_cast<char *>(destination));
    return;
  }
  size_t size = byteSize(source.dtype());
  auto packer = size == 1   ? pack<uint8_t>
                : size == 2 ? pack<uint16_t>
                : size == 4 ? pack<uint32_t>
                            : pack<uint64_t>;
  packer(*view, source.data(), packing.getWidth(), destination);
}

} // namespace

Tensor buildWeightImage(mlir::func::FuncOp model) {
  std::vector<std::pair<mlir::Operation *, int64_t>> weights;
  int64_t size = 0;
  for (mlir::Operation &op : model.front()) {
    if (!mlir::isa<ConstantOp, PackOp>(op) || !hasPlace(op.getResult(0)))
      continue;
    TensorType type = typeOf(op.getResult(0));
    int64_t offset = placeOf(op.getResult(0)).index;
    weights.emplace_back(&op, offset);
    size = std::max(size, offset + product(type.shape).value() *
                                       int64_t(byteSize(type.dtype)));
  }
  Tensor image = Tensor::uninitialized(DType::U8, {size});
  for (auto [op, offset] : weights)
    write(op, static_cast<char *>(image.data()) + offset);
  return image;
}

} // namespace rlx
