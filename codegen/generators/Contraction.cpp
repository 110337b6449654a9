// Matmul, and conv as the matmul of a patch matrix. A tile of the result stays
// in registers for the whole sum, and the fused ops run on it before the store.
// The left operand is read where it lies, one broadcast element at a time.
//
// The right operand's panels are taken in blocks that fit in L2. A task is one
// tile of rows against one block, so those rows stay in L1.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Multiplier.h"
#include "ir/DimTerms.h"

namespace rlx {
namespace {

/// Innermost loops of the sum with at most so many steps in all are unrolled.
constexpr int64_t maxUnrolledSteps = 9;

/// The rounding error of a float sum grows with its length, so a long one is
/// made of partial sums. Shorter parts than the least would slow it down.
constexpr int64_t leastPartSteps = 128, mostPartSteps = 256, longSumSteps = 512;

/// From this much padding on, it pays to ask if a whole tile lies in it.
constexpr int64_t widePadding = 4;

class Contraction {
public:
  Contraction(Kernel &kernel, mlir::Operation *op)
      : kernel(kernel), formula(kernel.formula), multiplier(kernel.target, op),
        dtype(multiplier.dtype()) {
    mlir::Value packed = op->getOperand(1);
    mlir::ValueRange factors = op->getOperands().drop_front(2);
    Shape panelsShape = shapeOf(packed);
    batch = formula.variables(shapeOf(op->getResult(0)));
    store = formula.store(batch);
    column = batch.back();
    row = batch.end()[-2];
    batch.resize(batch.size() - 2);
    rows = formula.extentOf(row);
    columns = formula.extentOf(column);
    panelWidth = kernel.widthOf(packed);
    panels = panelsShape.end()[-3];
    depth = panelsShape.end()[-2];

    Dim blocks = factors.empty() ? 1 : shapeOf(factors[0]).end()[-2];
    Dim perBlock = depth / blocks / multiplier.panelRows;
    int64_t span = multiplier.leftParts * multiplier.partSize;
    scaledBlocks = {formula.variable(blocks)};
    steps = {formula.variable(perBlock)};
    inStep = formula.variable(span);
    panelRow = formula.variable(multiplier.panelRows);
    panel = formula.variable(panels);
    inPanel = formula.variable(panelWidth);
    Dim step =
        factors.empty() ? steps[0] : scaledBlocks[0] * perBlock + steps[0];
    lhs = formula.element(
        op->getOperand(0),
        inBatch({row, span == 1 ? step : step * span + inStep}));
    rhs = formula.element(
        packed,
        inBatch({panel, step * multiplier.panelRows + panelRow, inPanel}));
    for (mlir::Value factor : factors)
      scales.push_back(formula.element(
          factor, scales.empty() ? Shape{panel, scaledBlocks[0], inPanel}
                                 : Shape{row, scaledBlocks[0]}));
    formula.split(scaledBlocks);
    formula.split(steps);
    formula.merge(steps);
    findTaps();
    findLeftStream(op->getOperand(0));
    if (kernel.outgrowsCache(bytesOf(typeOf(op->getResult(0)))))
      findStreams(store);
  }

  void generate() {
    auto [one, several] = oneOrSeveral(rows);
    if (several != 0)
      generateTiles(several);
    if (one != 0)
      generateMatrixVector(one);
  }

private:
  /// Where each step asks for a cache line, in the buffer of `access`.
  struct Prefetch {
    const Element *access;
    Dim address;
  };

  Shape inBatch(const Shape &index) const {
    Shape all = batch;
    llvm::append_range(all, index);
    return all;
  }

  /// In a padded conv, the outer steps choose a tap of the window, and the
  /// border is tested once for all the channels under it.
  void findTaps() {
    if (lhs->kind != Element::Load || lhs->bounds.empty())
      return;
    Dim last = steps.back(), extent = formula.extentOf(last);
    Dim stride = lhs->index.substitute({{last.str(), last + 1}}) - lhs->index;
    if (stride.isConstant() && stride.value() >= 0 && extent.isConstant() &&
        scales.empty() &&
        (multiplier.partSize == 1 ||
         !mentions(lhs->index - inStep, inStep.str())) &&
        llvm::none_of(lhs->bounds, [&](const Bound &bound) {
          return mentions(bound.index, last.str()) ||
                 mentions(bound.index, inStep.str());
        }))
      channelStride = stride.value();
  }

  void findLeftStream(mlir::Value left) {
    while (left.getDefiningOp() && left.getDefiningOp()->getNumOperands() == 1)
      left = left.getDefiningOp()->getOperand(0);

    if (lhs->kind == Element::Load && !left.getDefiningOp() && scales.empty() &&
        kernel.outgrowsCache(bytesOf(typeOf(left))))
      leftStream = product(shapeOf(left));
  }

  /// The accesses of the fused ops that touch new memory for each element.
  void findStreams(const Element *root) {
    llvm::SetVector<const Element *> reached;
    reached.insert(root);
    for (size_t i = 0; i < reached.size(); ++i) {
      const Element *next = reached[i];
      reached.insert_range(next->operands);
      std::set<std::string> symbols = next->index.symbols();
      if ((next->kind == Element::Load || next->kind == Element::Store) &&
          symbols.contains(row.str()) && symbols.contains(column.str()) &&
          llvm::none_of(symbols,
                        [&](auto &name) { return formula.lookup(name); }))
        streams.push_back(next);
    }
  }

  /// As many panels as leave room in L2 for the next block and the rows.
  Dim panelsPerBlock() const {
    Dim bytes = depth * panelWidth * int64_t(byteSize(rhs->dtype));
    Dim most = max(kernel.target.l2Bytes / 4 / max(bytes, 1), 1);
    return ceilDiv(panels, max(ceilDiv(panels, most), 1));
  }

  /// Whether the batches of the result lie inside its rows, and the right
  /// operands of all of them fit in L2 together.
  bool batchesInterleave() const {
    if (batch.empty())
      return false;
    auto strideOf = [&](const Dim &variable) {
      return store->index.substitute({{variable.str(), variable + 1}}) -
             store->index;
    };
    Dim bytes = product(formula.extentsOf(batch)) * panels * depth *
                panelWidth * int64_t(byteSize(rhs->dtype));
    return strideOf(batch.back()) == columns && !kernel.outgrowsCache(bytes);
  }

  /// Tiles have one of two heights, which differ by one, so that none is left
  /// with too few rows to hide the latency of its sums.
  void generateTiles(const Dim &enabled) {
    int64_t height = multiplier.tileRows(panelWidth / kernel.width);
    Dim tiles = ceilDiv(rows, height);
    if (rows.isConstant())
      height = ceilDiv(rows, tiles).value();
    Dim tall = max(rows - (height - 1) * tiles, 0);
    Dim perBlock = panelsPerBlock();
    Dim cost = perBlock * depth * height * (panelWidth / kernel.width);

    Shape counts = formula.extentsOf(batch);
    counts.push_back(ceilDiv(panels, max(perBlock, 1)));
    counts.push_back(tiles * enabled);
    // The groups of a conv share cache lines, so they take each tile in turn.
    bool tileFirst = batchesInterleave();
    if (tileFirst)
      std::rotate(counts.begin(), counts.end() - 1, counts.end());
    kernel.addStage({counts, cost}, [&](Task &task) {
      Emitter &e = task.e;
      if (tileFirst)
        std::rotate(task.index.begin(), task.index.begin() + 1,
                    task.index.end());
      Bindings at = Bindings().with(batch, task.index);
      Dim tile = task.index.back(), size = e.let(perBlock);
      Dim firstPanel = task.index.end()[-2] * size;
      Dim firstRow = e.let(tile * (height - 1) + min(tile, e.let(tall)));
      auto emit = [&](int64_t count, bool mayOverhang) {
        Shape tileRows;
        for (int64_t i = 0; i < count; ++i)
          tileRows.push_back(mayOverhang ? e.let(min(firstRow + i, rows - 1))
                                         : firstRow + i);
        e.loop(firstPanel, min(firstPanel + size, panels), [&](const Dim &p) {
          std::optional<Prefetch> ahead;
          if (perBlock != panels && rhs->kind == Element::Load)
            ahead = {rhs, readAhead(e, tile, tiles, firstPanel, size, p)};
          else if (leftStream && (batch.empty() || tileFirst))
            ahead = {lhs, readRowsAhead(e, at, firstRow + height, height, p)};
          e.block(p, panelWidth, columns, [&](llvm::ArrayRef<Lanes> vectors) {
            emitTile(task, at, tileRows, vectors, ahead);
          });
        });
      };
      if (tall == tiles)
        return emit(height, false);
      // With very few rows, a tile repeats the last one.
      e.branch(
          {{tile, tall}}, [&] { emit(height, false); },
          [&] { emit(height - 1, !rows.isConstant()); });
    });
  }

  /// Where in the panels to prefetch at each step. The tiles of one block take
  /// turns to walk over the next, which has arrived when they are done.
  Dim readAhead(Emitter &e, const Dim &tile, const Dim &tiles,
                const Dim &firstPanel, const Dim &blockSize,
                const Dim &current) const {
    Dim pace = e.let(ceilDiv(panelWidth, max(tiles, 1)));
    Dim turn = e.let(min(tile, ceilDiv(panelWidth, pace) - 1));
    Nest nest = scales.empty() ? Nest() : scaledBlocks;
    llvm::append_range(nest, steps);
    Dim done = (turn * blockSize + current - firstPanel) * depth +
               linearize(nest, formula.extentsOf(nest)) * multiplier.panelRows;
    return (firstPanel + blockSize) * depth * panelWidth + done * pace;
  }

  /// With all of the panels in cache, the steps of a tile walk over the memory
  /// that the tile from row `next` on is the first to read.
  Dim readRowsAhead(Emitter &e, const Bindings &at, const Dim &next,
                    int64_t height, const Dim &current) const {
    Shape last = formula.extentsOf(steps), counts = formula.extentsOf(batch);
    for (Dim &entry : last)
      entry = entry - 1;
    last.back() = 0;
    Bindings start = Bindings()
                         .with(batch, Shape(batch.size(), 0))
                         .with(steps, last)
                         .with({row, inStep}, {next, 0});
    Dim perPanel = product(formula.extentsOf(steps));
    Dim pace = ceilDiv(*leftStream / max(rows, 1) * height,
                       max(product(counts) * panels * perPanel, 1));
    Dim done =
        (linearize(batch, counts).substitute(at.values) * panels + current) *
            perPanel +
        linearize(steps, formula.extentsOf(steps));
    return lhs->index.substitute(start.values) + done * e.let(pace);
  }

  /// One row is bound by memory: it reads several panels side by side.
  void generateMatrixVector(const Dim &enabled) {
    constexpr int64_t vectorsPerTask = 8;
    int64_t size =
        std::max<int64_t>(vectorsPerTask * kernel.width / panelWidth, 1) *
        panelWidth;
    Shape counts = formula.extentsOf(batch);
    counts.push_back(ceilDiv(columns, size) * enabled);
    kernel.addStage({counts, 2 * vectorsPerTask * depth}, [&](Task &task) {
      Bindings at = Bindings().with(batch, task.index);
      task.e.block(task.index.back(), size, columns, [&](auto vectors) {
        emitTile(task, at, {0}, vectors, std::nullopt);
      });
    });
  }

  void emitTile(Task &task, const Bindings &outer, const Shape &tileRows,
                llvm::ArrayRef<Lanes> vectors,
                const std::optional<Prefetch> &ahead) {
    Emitter &e = task.e;
    Vals sums(tileRows.size() * vectors.size(), e.splat(literal(e, 0, dtype)));
    auto pointOf = [&](size_t i) {
      return outer.with(row, tileRows[i / vectors.size()])
          .with(column, vectors[i % vectors.size()]);
    };
    // What the fused ops read and write arrives while the sums are made.
    auto lineVectors =
        size_t(std::max<int64_t>(64 / kernel.target.vectorBytes, 1));
    for (size_t i = 0; i < sums.size(); ++i)
      if (i % vectors.size() % lineVectors == 0)
        for (const Element *access : streams)
          task.bufferOf(access).prefetch(
              access->index.substitute(pointOf(i).values)
                  .substitute({{Emitter::lane().str(), 0}}));

    auto step = [&](const Bindings &at, Multiplier::Left left) {
      std::vector<Vals> right(multiplier.panelRows);
      for (auto [i, loaded] : llvm::enumerate(right))
        loaded = loadPanels(task, rhs, at.with(panelRow, int64_t(i)), vectors);
      multiplier.step(sums, left, right);
      if (ahead)
        task.bufferOf(ahead->access)
            .prefetch(ahead->address.substitute(at.values));
    };
    int64_t partSize = multiplier.partSize;
    auto sumDirectly = [&](const Bindings &block) {
      walk(task, steps, block, sums, [&](const Bindings &at) {
        step(at, [&](size_t i, int64_t part) {
          return loadWord(task, lhs, at.with(row, tileRows[i]), inStep,
                          part * partSize, partSize);
        });
      });
    };

    if (!scales.empty()) {
      Vals totals(sums.size(), e.splat(literal(e, 0, DType::F32)));
      task.loops(scaledBlocks, outer, totals, [&](const Bindings &block) {
        llvm::fill(sums, e.splat(literal(e, 0, dtype)));
        sumDirectly(block);
        addScaled(task, block, tileRows, vectors, sums, totals);
      });
      sums = totals;
    } else if (channelStride) {
      Dim channel = steps.back();
      Nest taps(steps.begin(), steps.end() - 1);
      task.loops(taps, outer, sums, [&](const Bindings &tap) {
        std::vector<Bindings> points;
        std::vector<Buffer> pixels;
        for (const Dim &r : tileRows) {
          points.push_back(tap.with({row, channel, inStep}, {r, 0, 0}));
          pixels.push_back(pixelAt(task, points.back()));
        }
        unlessAllPadding(e, points, sums, [&] {
          walk(task, {channel}, tap, sums, [&](const Bindings &at) {
            Dim offset = channel.substitute(at.values) * *channelStride;
            step(at, [&](size_t i, int64_t part) {
              return partSize == 1
                         ? pixels[i].load(offset)
                         : pixels[i].loadWord(offset + part * partSize);
            });
          });
        });
      });
    } else {
      sumDirectly(outer);
    }

    e.interleave(sums.size(),
                 [&](size_t i) { task.finish(store, pointOf(i), sums[i]); });
  }

  Vals loadPanels(Task &task, const Element *element, const Bindings &at,
                  llvm::ArrayRef<Lanes> vectors) const {
    Vals loaded;
    for (const Lanes &lanes : vectors) {
      // A vector that a dynamic count leaves unused stays in the panels too.
      Dim p = lanes.begin / panelWidth;
      if (!lanes.count.isConstant())
        p = min(p, panels - 1);
      loaded.push_back(task.value(
          element,
          at.with(panel, p).with(
              inPanel, Lanes{lanes.begin % panelWidth, task.e.width()})));
    }
    return loaded;
  }

  /// Adds the sums of one block of quantized weights to the totals.
  void addScaled(Task &task, const Bindings &block, const Shape &tileRows,
                 llvm::ArrayRef<Lanes> vectors, const Vals &sums,
                 Vals &totals) const {
    Vals factors = loadPanels(task, scales[0], block, vectors);
    for (auto [i, total] : llvm::enumerate(totals)) {
      Val sum = sums[i], factor = factors[i % vectors.size()];
      if (multiplier.form == Multiplier::BytesByNibbles) {
        Bindings at = block.with(row, tileRows[i / vectors.size()]);
        sum = convert(sum, dtype, DType::F32) - task.value(scales[2], at) * 8;
        factor = factor * task.value(scales[1], at);
      }
      total = multiplyAdd(sum, factor, total);
    }
  }

  Bounds boundsAt(const Bindings &at) const {
    Bounds bounds = lhs->bounds;
    for (Bound &bound : bounds)
      bound.index = bound.index.substitute(at.values);
    return bounds;
  }

  /// The channels under one tap, or zeros if it is in the padding.
  Buffer pixelAt(Task &task, const Bindings &at) const {
    int64_t size = formula.extentOf(steps.back()).value() * *channelStride +
                   formula.extentOf(inStep).value();
    return task.bufferOf(lhs).orZeros(lhs->index.substitute(at.values),
                                      boundsAt(at), size);
  }

  /// A dilated conv can have most of its taps in the padding.
  void unlessAllPadding(Emitter &e, llvm::ArrayRef<Bindings> points, Vals &sums,
                        llvm::function_ref<void()> body) const {
    if (llvm::all_of(lhs->bounds, [](const Bound &bound) {
          return -constantPart(bound.index) < widePadding;
        }))
      return body();
    Val trips = e.index(0);
    for (const Bindings &at : points)
      trips = choose(e.test(boundsAt(at)), e.index(1), trips);
    e.loop(0, e.bind(trips), sums, [&](const Dim &) { body(); });
  }

  /// Task::loops, with the short innermost loops unrolled.
  void walk(Task &task, Nest nest, const Bindings &outer, Vals &sums,
            llvm::function_ref<void(const Bindings &)> body) const {
    Nest unrolled;
    int64_t count = 1;
    for (; !nest.empty(); nest.pop_back()) {
      Dim extent = formula.extentOf(nest.back());
      if (!extent.isConstant() ||
          extent.value() * count * multiplier.leftParts > maxUnrolledSteps)
        break;
      count *= extent.value();
      unrolled.insert(unrolled.begin(), nest.back());
    }
    if (std::optional<int64_t> part =
            count == 1 ? partLength(nest) : std::nullopt)
      return sumInParts(task, nest, *part, outer, sums, body);
    task.loops(nest, outer, sums, [&](const Bindings &at) {
      for (int64_t i = 0; i < count; ++i)
        body(at.with(unrolled, delinearize(i, formula.extentsOf(unrolled))));
    });
  }

  std::optional<int64_t> partLength(const Nest &nest) const {
    if (nest.empty() || !isFloat(dtype) || !scales.empty() ||
        !(depth - longSumSteps).isNonNegative())
      return std::nullopt;
    Dim extent = formula.extentOf(nest.back());
    for (int64_t length = mostPartSteps; length >= leastPartSteps; --length)
      if (extent % length == 0)
        return length;
    return std::nullopt;
  }

  void sumInParts(Task &task, Nest nest, int64_t length, const Bindings &outer,
                  Vals &sums,
                  llvm::function_ref<void(const Bindings &)> body) const {
    Emitter &e = task.e;
    Dim inner = nest.back();
    nest.pop_back();
    Vals totals = sums;
    task.loops(nest, outer, totals, [&](const Bindings &at) {
      e.loop(0, formula.extentOf(inner) / length, totals, [&](const Dim &part) {
        llvm::fill(sums, e.splat(literal(e, 0, dtype)));
        e.loop(0, length, sums,
               [&](const Dim &i) { body(at.with(inner, part * length + i)); });
        for (auto [total, sum] : llvm::zip(totals, sums))
          total = total + sum;
      });
    });
    sums = totals;
  }

  Kernel &kernel;
  Formula &formula;
  Multiplier multiplier;
  DType dtype;
  Nest batch, scaledBlocks, steps;
  Dim row, column, inStep, panelRow, panel, inPanel;
  Dim rows, columns, depth, panels;
  int64_t panelWidth;
  const Element *lhs, *rhs, *store;
  std::vector<const Element *> scales, streams;
  /// The size of the left operand, if it has to come from beyond the cache.
  std::optional<Dim> leftStream;
  /// Set if the last of the steps runs under taps, with this stride.
  std::optional<int64_t> channelStride;
};

} // namespace

void generateContraction(Kernel &kernel, mlir::Operation *op) {
  Contraction(kernel, op).generate();
}

} // namespace rlx
