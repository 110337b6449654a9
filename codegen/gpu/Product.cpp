// A product takes the largest tiles that keep the device busy. If even small
// ones do not, or it has only a few rows, teams share each sum.

#include "codegen/gpu/Product.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/gpu/Generators.h"
#include "codegen/gpu/Team.h"

namespace rlx {
namespace {

/// The sums of a workgroup with a large tile, and with a small one. A thread
/// has registers for no more than the most.
constexpr int64_t largeTileSums = 8192, smallTileSums = 2048;
constexpr int64_t usualThreadSums = 64, mostThreadSums = 128;
/// A team's rows share the loads of a column.
constexpr int64_t teamRows = 4;
/// Tiles load far less than teams do, so they may leave most cores idle.
constexpr int64_t idleFactor = 4;

void multiplyInTeams(const Product &p, const Dim &isWanted) {
  const Dim &rows = p.left.count;
  int64_t height =
      rows.isConstant() ? std::min(rows.value(), teamRows) : teamRows;
  Dim block = p.kernel.formula.variable(ceilDiv(rows, height));
  TeamWork work{p.batch, p.depth, p.right.isAlong, isWanted};
  llvm::append_values(work.lines, block, p.right.line);
  Team::forEachLine(p.kernel, work, [&](Team &team) {
    Shader &s = team.s;
    Dim top = team.at.of(block) * height, column = team.at.of(p.right.line);
    bool isRagged = rows % height != 0;
    auto add = [&](const Dim &position, Vals &sums) {
      Val weight = p.read(s, p.right, team.at, column, position);
      for (auto [i, sum] : llvm::enumerate(sums)) {
        Dim row = top + int64_t(i);
        row = isRagged ? s.let(min(row, rows - 1)) : row;
        sum =
            multiplyAdd(p.read(s, p.left, team.at, row, position), weight, sum);
      }
    };
    Vals sums = team.fold(ReduceKind::Sum, p.dtype, height, add);
    team.once([&] {
      for (auto [i, sum] : llvm::enumerate(sums)) {
        Dim row = top + int64_t(i);
        p.write(s, team.at, row, column, sum,
                isRagged ? Bounds{{row, rows}} : Bounds());
      }
    });
  });
}

/// `rightIndex` turns an index of the right matrices into one of the operand.
void shadeProduct(Kernel &kernel, mlir::Operation *op,
                  llvm::function_ref<Shape(Shape)> rightIndex) {
  Formula &formula = kernel.formula;
  Shape shape = shapeOf(op->getResult(0));
  Nest result = formula.variables(shape), left = result, right = result;
  Product p{kernel, Nest(result.begin(), result.end() - 2)};
  p.depth = shapeOf(op->getOperand(0)).back();
  p.step = left.back() = right.end()[-2] = formula.variable(p.depth);
  p.dtype = widened(dtypeOf(op->getResult(0)));
  p.left = {formula.element(op->getOperand(0), left), result.end()[-2],
            shape.end()[-2]};
  p.right = {formula.element(op->getOperand(1), rightIndex(right)),
             result.back(), shape.back()};
  p.store = formula.store(result);
  formula.merge(p.batch);
  for (Product::Side *side : {&p.left, &p.right})
    side->isAlong = formula.distanceOf(side->element, p.step) <=
                    formula.distanceOf(side->element, side->line);

  int64_t busy = kernel.target.gpu->busyGroups;
  int64_t threads = kernel.target.gpu->groupThreads();
  Tile large = Tile::of(
      p, std::clamp(largeTileSums / threads, usualThreadSums, mostThreadSums));
  Tile small = Tile::of(p, std::min(smallTileSums / threads, usualThreadSums));
  // What holds with symbols of 1 mostly holds for any, and saves a shader.
  auto holds = [](const Dim &size, int64_t least) {
    return estimate(size, 1) >= least ? 1 : reaches(size, least);
  };
  // A tile reads its last step in place of those that follow it.
  Dim hasSteps = reaches(p.depth, 1);
  Dim fitsLarge = hasSteps * holds(p.left.count, large.rows / 2 + 1) *
                  holds(large.groups(p), busy);
  Dim fitsSmall = hasSteps * holds(p.left.count, 2 * teamRows + 1) *
                  holds(small.groups(p), busy / idleFactor);
  multiplyInTiles(p, large, fitsLarge);
  multiplyInTiles(p, small, (1 - fitsLarge) * fitsSmall);
  multiplyInTeams(p, (1 - fitsLarge) * (1 - fitsSmall));
}

} // namespace

Val Product::read(Shader &s, const Side &side, const Bindings &matrix,
                  const Dim &line, const Dim &position, bool mayOverrun) const {
  Dim safe = mayOverrun ? s.let(min(position, depth - 1)) : position;
  Val x = convert(
      s.value(side.element, matrix.with({side.line, step}, {line, safe})),
      widened(side.element->dtype), dtype);
  return mayOverrun ? choose(s.test({{position, depth}}), x, x.like(0)) : x;
}

void Product::write(Shader &s, const Bindings &matrix, const Dim &row,
                    const Dim &column, Val sum, Bounds exists) const {
  s.branch(std::move(exists), [&] {
    s.finish(store, matrix.with({left.line, right.line}, {row, column}), sum);
  });
}

void shade(Kernel &kernel, MatmulOp op) {
  shadeProduct(kernel, op, [](Shape index) { return index; });
}

void shade(Kernel &kernel, PackedMatmulOp op) {
  Shape panels = shapeOf(op.getPanels());
  shadeProduct(kernel, op, [&](Shape index) {
    Dim panel = panels.end()[-3] == 1 ? 0 : index.back() / panels.back();
    index.back() = index.back() - panel * panels.back();
    index.insert(index.end() - 2, panel);
    return Shape(index.end() - std::ssize(panels), index.end());
  });
}

} // namespace rlx
