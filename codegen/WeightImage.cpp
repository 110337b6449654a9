#include "codegen/WeightImage.h"
#include "dialect/Bodies.h"
#include "dialect/Weights.h"
#include "passes/StridedConstant.h"
#include "passes/target/MemoryPlan.h"

#include <numbers>

namespace rlx {
namespace {

/// Packs the columns at these offsets. T is any type of the elements' size.
template <typename T>
void pack(const StridedView &view, const void *source,
          llvm::ArrayRef<int64_t> columns, size_t width, void *destination) {
  size_t rank = view.axes.size();
  std::vector<int64_t> rows = view.offsets(rank - 2, rank - 1);
  auto *out = static_cast<T *>(destination);
  for (int64_t matrix : view.offsets(0, rank - 2))
    for (size_t first = 0; first < columns.size(); first += width) {
      auto panel = columns.drop_front(first).take_front(width);
      for (int64_t row : rows) {
        const T *in = static_cast<const T *>(source) + matrix + row;
        for (int64_t column : panel)
          *out++ = in[column];
        out = std::fill_n(out, width - panel.size(), T());
      }
    }
}

/// Winograd's G for F(2, 3) and F(4, 3), at the points that WinogradConv.cpp
/// transforms the images for.
using FilterRow = std::array<float, 3>;
constexpr FilterRow filterRows2[] = {
    {1, 0, 0}, {.5F, .5F, .5F}, {.5F, -.5F, .5F}, {0, 0, 1}};
constexpr float root = std::numbers::sqrt2_v<float>;
constexpr FilterRow filterRows4[] = {{1, 0, 0},
                                     {-1.F / 3, -root / 6, -1.F / 6},
                                     {-1.F / 3, root / 6, -1.F / 6},
                                     {1.F / 6, root / 6, 1.F / 3},
                                     {1.F / 6, -root / 6, 1.F / 3},
                                     {0, 0, 1}};

/// Writes the sum of three arrays that lie `stride` apart, weighted by `row`.
void weigh(const FilterRow &row, const float *in, size_t stride,
           llvm::MutableArrayRef<float> out) {
  for (size_t i = 0; i < out.size(); ++i)
    out[i] =
        row[0] * in[i] + row[1] * in[stride + i] + row[2] * in[2 * stride + i];
}

/// G g G^T for each 3x3 filter g, a panel at a time.
void packForWinograd(WinogradPackOp op, const StridedView &view,
                     const void *source, float *out) {
  auto rows = op.getTile() == 4 ? llvm::ArrayRef(filterRows4) : filterRows2;
  std::vector<int64_t> shape = staticSizes(shapeOf(op));
  size_t panels = shape[1], width = shape[3], size = shape[2] * width;
  std::vector<int64_t> columns = view.offsets(2, 3);
  std::vector<float> taps(9 * size), half(3 * size);
  for (size_t panel = 0; panel < panels; ++panel) {
    pack<float>(
        view, source,
        llvm::ArrayRef(columns).drop_front(panel * width).take_front(width),
        width, taps.data());
    for (auto [i, vertical] : llvm::enumerate(rows)) {
      weigh(vertical, taps.data(), 3 * size, half);
      for (auto [j, horizontal] : llvm::enumerate(rows))
        weigh(horizontal, half.data(), size,
              {out + ((i * rows.size() + j) * panels + panel) * size, size});
    }
  }
}

void write(mlir::Operation *op, void *destination) {
  auto strided = op->getNumOperands() ? StridedConstant::of(op->getOperand(0))
                                      : std::nullopt;
  Tensor source = strided ? strided->values : constantOf(op->getResult(0));
  if (!strided) {
    std::copy_n(static_cast<const char *>(source.data()), source.byteSize(),
                static_cast<char *>(destination));
    return;
  }
  const StridedView &view = strided->view;
  if (auto winograd = mlir::dyn_cast<WinogradPackOp>(op))
    return packForWinograd(winograd, view, source.data(),
                           static_cast<float *>(destination));
  size_t size = byteSize(source.dtype()), rank = view.axes.size();
  auto packer = size == 1   ? pack<uint8_t>
                : size == 2 ? pack<uint16_t>
                : size == 4 ? pack<uint32_t>
                            : pack<uint64_t>;
  packer(view, source.data(), view.offsets(rank - 1, rank),
         mlir::cast<PackOp>(op).getWidth(), destination);
}

} // namespace

Tensor buildWeightImage(mlir::func::FuncOp model) {
  std::vector<std::pair<mlir::Operation *, int64_t>> weights;
  int64_t size = 0;
  for (mlir::func::FuncOp function : functionsOf(model))
    for (mlir::Operation &op : function.front()) {
      if (!isWeights(&op) || !hasPlace(op.getResult(0)))
        continue;
      TensorType type = typeOf(op.getResult(0));
      int64_t offset = placeOf(op.getResult(0)).index;
      weights.emplace_back(&op, offset);
      size = std::max(size, offset + bytesOf(type).value());
    }
  Tensor image = Tensor::uninitialized(DType::U8, {size});
  for (auto [op, offset] : weights)
    write(op, static_cast<char *>(image.data()) + offset);
  return image;
}

} // namespace rlx
