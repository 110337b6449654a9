#include "codegen/generators/Planes.h"
#include "codegen/emitter/Conversions.h"
#include "ir/Fail.h"

namespace rlx {
namespace {

/// A task's rows are at most so long, which still reads memory in long runs.
constexpr int64_t maxRowPixels = 512;
/// It has at most so many, which share the rows under their windows.
constexpr int64_t maxBandRows = 16;

void forEachIndex(Emitter &e, const Shape &counts, Shape index,
                  llvm::function_ref<void(Shape)> body) {
  if (index.size() == counts.size())
    return body(index);
  index.emplace_back();
  e.loop(0, counts[index.size() - 1], [&](const Dim &i) {
    index.back() = i;
    forEachIndex(e, counts, index, body);
  });
}

} // namespace

Planes::Planes(Kernel &kernel, Window sliding, int64_t channels,
               int64_t vectors, Scalar fill)
    : kernel(kernel), formula(kernel.formula), window(std::move(sliding)),
      last(window.rank() - 1), channels(channels), fill(fill) {
  if (window.strides[last] > maxShuffledVectors)
    invalid("this window must be channels-last; run rlx-channels-last first");
  mlir::Value operand = formula.anchor()->getOperand(0);
  mlir::Value result = formula.anchor()->getResult(0);
  dtype = widened(dtypeOf(result));
  source = formula.variables(shapeOf(operand));
  pixel = formula.variables(shapeOf(result));
  input = formula.element(operand, source);
  checkedInput = formula.element(operand, source, {inRow(source)});
  store = formula.store(pixel);

  Dim length = shapeOf(result).back();
  if (length.isConstant())
    vectors = evenPart(ceilDiv(length, kernel.width).value(), vectors);
  tileWidth = vectors * kernel.width;
  int64_t tiles = maxRowPixels / tileWidth;
  if (length.isConstant())
    tiles = evenPart(ceilDiv(length, tileWidth).value(), tiles);
  band.assign(last, 1);
  band.push_back(tiles * tileWidth);
  if (last == 0)
    return;
  // The copy shares L2 with what it was made from.
  band[last - 1] = maxBandRows;
  while (band[last - 1] > 1 && kernel.outgrowsCache(2 * copyBytes()))
    band[last - 1] /= 2;
}

void Planes::forEachTile(const Dim &cost,
                         llvm::function_ref<void(const Tile &)> body) {
  Grid grid{
      {formula.extentOf(source[0]), formula.extentOf(source[1]) / channels},
      llvm::product_of(band) / kernel.width * cost,
      copyBytes()};
  for (auto [axis, size] : llvm::enumerate(band))
    grid.counts.push_back(ceilDiv(formula.extentOf(pixel[axis + 2]), size));
  kernel.addStage(grid, [&](Task &task) {
    Shape first = task.index, counts;
    for (size_t axis = 0; axis <= last; ++axis) {
      first[axis + 2] = first[axis + 2] * band[axis];
      counts.push_back(usedOf(first, axis));
    }
    copyInputs(task, first);
    counts.back() = ceilDiv(counts.back(), tileWidth);
    forEachIndex(task.e, counts, {}, [&](Shape offset) {
      offset.back() = offset.back() * tileWidth;
      Shape at = first;
      for (auto [entry, more] : llvm::zip(llvm::drop_begin(at, 2), offset))
        entry = entry + more;
      task.e.block(at.back() / tileWidth, tileWidth,
                   formula.extentOf(pixel.back()), [&](Columns columns) {
                     body({task, Bindings().with(pixel, at), columns, offset});
                   });
    });
  });
}

Val Planes::load(const Tile &tile, const Dim &channel, llvm::ArrayRef<Dim> tap,
                 const Lanes &lanes) const {
  Shape index{channel};
  for (size_t axis = 0; axis < last; ++axis)
    index.push_back(tile.offset[axis] * window.strides[axis] +
                    tap[axis] * window.dilations[axis]);
  Dim shift = tap[last] * window.dilations[last];
  llvm::append_values(index, shift % window.strides[last],
                      tile.offset[last] + shift / window.strides[last] +
                          lanes.begin - tile.columns[0].begin);
  return Buffer{tile.site.scratch, dtype}.load(linearize(index, copyShape()) +
                                               Emitter::lane());
}

Bound Planes::inRow(const Shape &index) const {
  return {index.back(), formula.extentOf(source.back())};
}

/// [channels, rows..., phases, pixels]
Shape Planes::copyShape() const {
  Shape shape{channels};
  for (size_t axis = 0; axis < last; ++axis)
    shape.push_back((band[axis] - 1) * window.strides[axis] +
                    window.span(axis));
  Dim pixels = band[last] + (window.span(last) - 1) / window.strides[last];
  llvm::append_values(shape, window.strides[last],
                      ceilDiv(pixels, kernel.width) * kernel.width);
  return shape;
}

Dim Planes::copyBytes() const {
  return product(copyShape()) * int64_t(byteSize(dtype));
}

/// How many outputs along `axis` the task from `first` on has.
Dim Planes::usedOf(const Shape &first, size_t axis) const {
  Dim size = formula.extentOf(pixel[axis + 2]);
  return size % band[axis] == 0 ? band[axis]
                                : min(size - first[axis + 2], band[axis]);
}

/// `first` has an image, a group and the first output on each axis.
void Planes::copyInputs(Site &site, const Shape &first) const {
  Emitter &e = site.e;
  Shape shape = copyShape(), used{channels};
  for (size_t axis = 0; axis < last; ++axis)
    used.push_back((usedOf(first, axis) - 1) * window.strides[axis] +
                   window.span(axis));
  forEachIndex(e, used, {}, [&](Shape index) {
    Shape at{first[0], first[1] * channels + index[0]};
    index.resize(shape.size());
    Bounds exists;
    for (size_t axis = 0; axis <= last; ++axis) {
      at.push_back(first[axis + 2] * window.strides[axis] + index[axis + 1] -
                   window.padBefore[axis]);
      if (axis < last)
        exists.push_back({at.back(), formula.extentOf(source[axis + 2])});
    }
    Buffer row = Buffer{site.scratch, dtype}.at(linearize(index, shape));
    auto fillRow = [&] {
      e.sweep(window.strides[last] * shape.back(), [&](const Lanes &lanes) {
        row.store(literal(e, fill, dtype), lanes.begin + Emitter::lane());
      });
    };
    e.branch(exists, [&] { copyRow(site, at, row); }, fillRow);
  });
}

void Planes::copyRow(Site &site, Shape at, Buffer to) const {
  Emitter &e = site.e;
  Dim start = at.back(), size = formula.extentOf(source.back());
  Dim pitch = copyShape().back();
  int64_t stride = window.strides[last], width = e.width();
  e.loop(0, pitch / width, [&](const Dim &i) {
    Dim left = start + i * width * stride;
    auto copy = [&](bool isInside) {
      Vals vectors;
      for (int64_t number : llvm::seq(stride)) {
        Lanes lanes{left + number * width, width};
        at.back() = lanes.begin + Emitter::lane();
        Bindings point = Bindings().with(source, at).with(source.back(), lanes);
        vectors.push_back(
            isInside ? site.value(input, point)
                     : site.valueOr(checkedInput, point, {inRow(at)}, fill));
      }
      for (int64_t phase : llvm::seq(stride)) {
        auto from = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
          return lane * stride + phase;
        });
        to.store(stride == 1 ? vectors[0] : e.pick(vectors, from),
                 phase * pitch + i * width + Emitter::lane());
      }
    };
    e.branch(
        {{left, size}, {left + width * stride - 1, size}}, [&] { copy(true); },
        [&] { copy(false); });
  });
}

} // namespace rlx
