// A matmul with too few columns to fill the lanes, which lie along the sums
// instead. The partial sums of as many rows as there are lanes wait in scratch
// memory, and then become one vector of results for each column.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

/// Lane i of the result is the sum of the lanes of vector i.
Val sumEach(Emitter &e, Vals vectors) {
  for (int64_t half = e.width() / 2; half > 0; half /= 2) {
    llvm::SmallVector<int64_t> low, high;
    for (int64_t lane : llvm::seq(e.width())) {
      low.push_back(lane & half ? e.width() + lane - half : lane);
      high.push_back(low.back() + half);
    }
    for (int64_t i : llvm::seq(half)) {
      std::array pair{vectors[i], vectors[i + half]};
      vectors[i] = e.pick(pair, low) + e.pick(pair, high);
    }
  }
  return vectors[0];
}

class DotProducts {
public:
  DotProducts(Kernel &kernel, PackedMatmulOp op)
      : kernel(kernel), formula(kernel.formula), dtype(widened(dtypeOf(op))),
        batch(formula.variables(shapeOf(op))), store(formula.store(batch)),
        row(batch.end()[-2]), column(batch.back()), rows(formula.extentOf(row)),
        columns(formula.extentOf(column).value()),
        depth(shapeOf(op.getLhs()).back()), steps{formula.variable(depth)} {
    batch.resize(batch.size() - 2);
    auto trace = [&](mlir::Value operand, const Shape &index) {
      Shape all = batch;
      llvm::append_range(all, index);
      return formula.element(operand, all);
    };
    lhs = trace(op.getLhs(), {row, steps[0]});
    rhs = trace(op.getPanels(), {column, steps[0], 0});
    formula.split(steps);
    formula.merge(steps);
    std::tie(height, width) = kernel.target.tileOfDots(columns);
    height = std::min(height, kernel.width);
  }

  void generate() {
    int64_t lanes = kernel.width;
    Grid grid{formula.extentsOf(batch), columns * depth,
              int64_t(llvm::alignTo(columns, width) * byteSize(dtype)) * lanes *
                  lanes};
    grid.counts.push_back(ceilDiv(rows, lanes));
    kernel.addStage(grid, [&](Task &task) {
      emitRegion(task, task.at(batch), task.index.back());
    });
  }

private:
  /// Emits one `block` of rows, which has one for each lane.
  void emitRegion(Site &site, const Bindings &outer, const Dim &block) const {
    Emitter &e = site.e;
    e.loop(0, e.width() / height, [&](const Dim &tile) {
      std::vector<Bindings> points;
      for (int64_t i : llvm::seq(height)) {
        Dim number = block * e.width() + tile * height + i;
        points.push_back(outer.with(
            row,
            e.let(rows % e.width() == 0 ? number : min(number, rows - 1))));
      }
      e.branch(
          awayFromPadding(points),
          [&] { emitTiles(site, points, tile, /*isInside=*/true); },
          [&] { emitTiles(site, points, tile, /*isInside=*/false); });
    });
    e.block(block, e.width(), rows, [&](auto lanes) {
      e.loop(0, columns, [&](const Dim &number) {
        Vals sums;
        for (int64_t i : llvm::seq(e.width()))
          sums.push_back(partialSums(site, number, i).load(Emitter::lane()));
        site.finish(store, outer.with(column, number).with(row, lanes[0]),
                    sumEach(e, sums));
      });
    });
  }

  Buffer partialSums(Site &site, const Dim &ofColumn, const Dim &ofRow) const {
    return Buffer{site.scratch, dtype}.at((ofColumn * kernel.width + ofRow) *
                                          kernel.width);
  }

  /// A window is inside the image if its first and its last tap are.
  Bounds awayFromPadding(llvm::ArrayRef<Bindings> points) const {
    Shape last = formula.extentsOf(steps);
    for (Dim &entry : last)
      entry = entry - 1;
    Bounds bounds;
    for (const Bindings &point : points)
      for (const Shape &tap : {Shape(steps.size()), last})
        for (const Bound &bound : lhs->bounds)
          bounds.push_back(
              {point.with(steps, tap).of(bound.index), bound.limit});
    return bounds;
  }

  /// Whether that holds: no bound may move back as a step goes on.
  bool boundsOnlyGrow() const {
    return llvm::all_of(lhs->bounds, [&](const Bound &bound) {
      return llvm::all_of(steps, [&](const Dim &step) {
        return (Bindings().with(step, step + 1).of(bound.index) - bound.index)
            .isNonNegative();
      });
    });
  }

  void emitTiles(Site &site, llvm::ArrayRef<Bindings> points, const Dim &tile,
                 bool isInside) const {
    Emitter &e = site.e;
    Element unchecked = *lhs;
    if (isInside && lhs->kind == Element::Load && boundsOnlyGrow())
      unchecked.bounds.clear();
    Nest outer(steps.begin(), steps.end() - 1);
    e.loop(0, llvm::divideCeilSigned(columns, width), [&](const Dim &group) {
      Vals sums(height * width, e.splat(literal(e, 0, dtype)));
      site.loops(outer, {}, sums, [&](const Bindings &tap) {
        e.sweep(formula.extentOf(steps.back()), sums, [&](const Lanes &lanes) {
          auto read = [&](const Element *element, Bindings at) {
            at.values.insert(tap.values.begin(), tap.values.end());
            Val x = site.value(element, at.with(steps.back(), lanes));
            // A load gives zero in the unused lanes by itself.
            return x.isVector() && element->kind == Element::Load
                       ? x
                       : e.masked(lanes, x, x.like(0));
          };
          Vals right;
          for (int64_t j : llvm::seq(width))
            right.push_back(
                read(rhs, points[0].with(column,
                                         min(group * width + j, columns - 1))));
          for (auto [i, point] : llvm::enumerate(points)) {
            Val left = read(&unchecked, point);
            for (auto [j, factor] : llvm::enumerate(right))
              sums[i * width + j] =
                  multiplyAdd(left, factor, sums[i * width + j]);
          }
        });
      });
      for (auto [i, sum] : llvm::enumerate(sums))
        partialSums(site, group * width + int64_t(i) % width,
                    tile * height + int64_t(i) / width)
            .store(sum, Emitter::lane());
    });
  }

  Kernel &kernel;
  Formula &formula;
  DType dtype;
  Nest batch;
  const Element *store, *lhs, *rhs;
  Dim row, column, rows;
  int64_t columns;
  Dim depth;
  Nest steps;
  /// The rows and the columns of a register tile.
  int64_t height, width;
};

} // namespace

void generateDotProducts(Kernel &kernel, PackedMatmulOp op) {
  DotProducts(kernel, op).generate();
}

} // namespace rlx
