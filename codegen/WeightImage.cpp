#include "codegen/WeightImage.h"
#include "dialect/Bodies.h"
#include "dialect/Weights.h"
#include "dialect/WinogradForm.h"
#include "passes/StridedConstant.h"
#include "passes/target/MemoryPlan.h"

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

/// A row of Winograd's G: the taps as a polynomial at one point, divided by
/// that point's distances from the others.
llvm::SmallVector<float> filterRow(const WinogradAxis &axis, int64_t number) {
  llvm::SmallVector<float> row(axis.taps());
  if (number == axis.points - 1) {
    row.back() = 1;
    return row;
  }
  llvm::SmallVector<double> points{0};
  for (double size : axis.pairs())
    points.append({size, -size});
  double point = points[number], factor = 1;
  for (double other : points)
    factor /= other == point ? 1 : point - other;
  for (float &entry : row)
    entry = float(std::exchange(factor, factor * point));
  return row;
}

/// Transforms one panel of the weights for each point and segment, an axis at a
/// time.
class FilterTransform {
public:
  FilterTransform(const WinogradForm &form, size_t tapSize, size_t pointSize)
      : form(form), tapSize(tapSize), pointSize(pointSize),
        partial(form.axes.size()) {}

  /// `taps` is [the kernel from `axis` on..., tapSize].
  void run(llvm::ArrayRef<float> taps, float *panel, size_t axis = 0,
           int64_t point = 0, int64_t segment = 0) {
    const WinogradAxis &along = form.axes[axis];
    size_t size = taps.size() / along.kernel;
    bool isLast = axis + 1 == form.axes.size();
    partial[axis].resize(size);
    for (int64_t p : llvm::seq(along.points))
      for (int64_t s : llvm::seq(along.segments())) {
        int64_t nextPoint = point * along.points + p;
        int64_t nextSegment = segment * along.segments() + s;
        float *out = isLast
                         ? panel + nextPoint * pointSize + nextSegment * tapSize
                         : partial[axis].data();
        std::fill_n(out, size, 0.F);
        int64_t tap = along.firstTap(s).value();
        for (float factor : filterRow(along, p)) {
          if (tap < along.kernel && factor != 0)
            addScaled(taps.slice(tap * size, size), factor, out);
          tap += along.spacing();
        }
        if (!isLast)
          run(partial[axis], panel, axis + 1, nextPoint, nextSegment);
      }
  }

private:
  static void addScaled(llvm::ArrayRef<float> in, float factor, float *out) {
    for (size_t i = 0; i < in.size(); ++i)
      out[i] += factor * in[i];
  }

  WinogradForm form;
  size_t tapSize, pointSize;
  std::vector<std::vector<float>> partial;
};

/// `shape` is that of the result.
void packForWinograd(const WinogradForm &form, llvm::ArrayRef<int64_t> shape,
                     const StridedView &view, const void *source, float *out) {
  std::vector<int64_t> sizes = view.sizes();
  size_t width = shape[3], tapSize = sizes[1] * width;
  std::vector<int64_t> columns = view.offsets(2, 3);
  std::vector<float> taps(sizes[0] * tapSize);
  FilterTransform transform(form, tapSize,
                            llvm::product_of(shape.drop_front()));
  for (int64_t panel : llvm::seq(shape[1])) {
    pack<float>(
        view, source,
        llvm::ArrayRef(columns).drop_front(panel * width).take_front(width),
        width, taps.data());
    transform.run(taps, out + panel * shape[2] * width);
  }
}

std::function<void(void *)> writerOf(mlir::Operation *op) {
  auto strided = op->getNumOperands() ? StridedConstant::of(op->getOperand(0))
                                      : std::nullopt;
  if (!strided)
    return [source = constantOf(op->getResult(0))](void *destination) {
      std::copy_n(static_cast<const char *>(source.data()), source.byteSize(),
                  static_cast<char *>(destination));
    };
  std::vector<int64_t> shape = staticSizes(shapeOf(op->getResult(0)));
  if (auto winograd = mlir::dyn_cast<WinogradPackOp>(op))
    return [source = *strided, shape,
            form = WinogradForm::of(winograd)](void *destination) {
      packForWinograd(form, shape, source.view, source.values.data(),
                      static_cast<float *>(destination));
    };
  return [source = *strided, width = shape.back()](void *destination) {
    const auto &[values, view] = source;
    size_t size = byteSize(values.dtype()), rank = view.axes.size();
    auto packer = size == 1   ? pack<uint8_t>
                  : size == 2 ? pack<uint16_t>
                  : size == 4 ? pack<uint32_t>
                              : pack<uint64_t>;
    packer(view, values.data(), view.offsets(rank - 1, rank), width,
           destination);
  };
}

} // namespace

std::vector<mlir::Operation *> storedWeights(mlir::func::FuncOp model) {
  std::multimap<int64_t, mlir::Operation *> byOffset;
  for (mlir::func::FuncOp function : functionsOf(model))
    for (mlir::Operation &op : function.front())
      if (isWeights(&op) && hasPlace(op.getResult(0)))
        byOffset.emplace(placeOf(op.getResult(0)).index, &op);
  auto ops = llvm::make_second_range(byOffset);
  return {ops.begin(), ops.end()};
}

WeightWriter::WeightWriter(mlir::func::FuncOp model) {
  for (mlir::Operation *op : storedWeights(model)) {
    int64_t offset = placeOf(op->getResult(0)).index;
    int64_t bytes = bytesOf(typeOf(op->getResult(0))).value();
    // Equal weights have one place, and an empty one has that of the next.
    if (spans.empty() || spans.back().offset != offset)
      spans.push_back({offset});
    if (bytes <= spans.back().bytes)
      continue;
    spans.back() = {offset, bytes, !mlir::isa<ConstantOp>(op)};
    jobs.emplace_back(offset, writerOf(op));
  }
  auto tableBytes =
      int64_t(llvm::alignTo(spans.size() * sizeof(int64_t), bufferAlignment));
  for (WeightSpan &span : spans) {
    span.offset += tableBytes;
    imageBytes = std::max(imageBytes, span.offset + span.bytes);
  }
  for (auto &[offset, job] : jobs)
    offset += tableBytes;
}

Tensor WeightWriter::write() && {
  Tensor image = Tensor::uninitialized(DType::U8, {imageBytes});
  auto *start = static_cast<char *>(image.data());
  // The gaps are zeros, so that one model always gives the same file.
  int64_t end = 0;
  for (const WeightSpan &span : spans) {
    std::fill(start + std::min(end, span.offset), start + span.offset, 0);
    end = span.offset + span.bytes;
  }
  llvm::transform(spans, static_cast<int64_t *>(image.data()),
                  std::mem_fn(&WeightSpan::offset));
  for (auto &[offset, job] : jobs)
    std::exchange(job, nullptr)(start + offset);
  return image;
}

} // namespace rlx
