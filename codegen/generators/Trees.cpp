// Ensembles of trees. Nothing here branches on a test, and the code is the same
// for any count of trees and nodes.
//
// Rows go through a small tree together, in lanes: each inner node in turn
// moves on those that stand at it. Through a large one they walk, several at
// once, so that one's loads hide the others'. A few rows walk several trees at
// once instead.

#include "dialect/Trees.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Dots.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace rlx {
namespace {

/// Walks whose nodes fit in the integer registers together.
constexpr int64_t walksAtOnce = 8;
/// Between two looks at whether all walks have ended.
constexpr int64_t stepsAtOnce = 2;
/// Vectors of rows that share the loads of a node, and fit in registers.
constexpr int64_t sweptVectors = 8;
/// So many rows walk one tree while it is in the cache, if their keys fit there
/// too.
constexpr int64_t mostWalkingRows = 512, walkingBytes = 128 << 10;
/// A sweep costs a vector operation or so for each node, and a walk about as
/// much as so many for each lane.
constexpr int64_t nodesPerWalk = 10;
/// With fewer, most of a block's work would be for rows that are not there.
constexpr int64_t leastRowsInBlock = 12;

/// A vector of twice the lanes, each with the low half of an i32.
Val inEachHalf(Val number) {
  Emitter &e = *number.emitter;
  Val half = convert(number, DType::I32, DType::I16);
  return e.make<mlir::vector::BroadcastOp>(
      mlir::VectorType::get(2 * e.width(), half.elementType()), half.value);
}

/// Chooses between halves, by the lanes of two masks in turns. Merging those is
/// one blend, and a choice by the sign of each byte another.
Val chooseInTurns(Val even, Val odd, Val ifTrue, Val ifFalse) {
  Emitter &e = *even.emitter;
  auto halves = [&](Val mask) {
    Val zero = literal(e, 0, DType::I32);
    return asIntegers(choose(mask, zero.like(-1), zero), 16).value;
  };
  llvm::SmallVector<int64_t> lanes;
  for (int64_t half : llvm::seq(2 * e.width()))
    lanes.push_back(half + half % 2 * 2 * e.width());
  Val signs = asIntegers(
      e.make<mlir::vector::ShuffleOp>(halves(even), halves(odd), lanes), 8);
  Val zeros = asIntegers(literal(e, 0, DType::I32), 8);
  return asIntegers(
      choose(signs < zeros, asIntegers(ifTrue, 8), asIntegers(ifFalse, 8)), 16);
}

class Forest {
public:
  Forest(Kernel &kernel, TreesOp op)
      : kernel(kernel), formula(kernel.formula), kind(op.getKind()),
        keyType(dtypeOf(op.getRows())), leafType(dtypeOf(op)),
        rows(shapeOf(op)[0]), columns(shapeOf(op.getRows())[1].value()),
        groups(shapeOf(op)[1].value()), width(shapeOf(op)[2].value()),
        treeCount(shapeOf(op.getTrees())[1].value()),
        leafCount(shapeOf(op.getLeaves())[0].value()),
        nodeCount(shapeOf(op.getNodes())[0].value()),
        nodeEntries(shapeOf(op.getNodes())[1].value()),
        row(formula.variable(rows)), column(formula.variable(columns)),
        group(formula.variable(groups)), entry(formula.variable(width)),
        key(formula.element(op.getRows(), {row, column})),
        store(formula.store({row, group, entry})),
        roots(formula.element(op.getTrees(), {0, 0, 0})),
        nodes(formula.element(op.getNodes(), {0, 0})),
        leaves(formula.element(op.getLeaves(), {0, 0})) {
    kernel.width = kernel.target.lanes(keyType);
    // The widest vectors have masks of bits, which choose for free.
    constexpr int64_t widestWithoutMasks = 32;
    if (keyType == DType::I32 && nodeCount <= UINT16_MAX &&
        kernel.target.vectorBytes <= widestWithoutMasks)
      rowsInLane = 2;
    sumsPerRow = width == 1 ? 1 : int64_t(llvm::alignTo(width, kernel.width));
  }

  void generate() {
    Dim many = min(rows / (leastRowsInBlock * rowsInLane), 1);
    addStage(rows * (1 - many), 1, false, &Forest::walkAcrossTrees);
    int64_t innerNodes = (nodeCount - leafCount) / (groups * treeCount);
    if (innerNodes <= nodesPerWalk * kernel.width)
      return addStage(rows * many, sweptVectors * rowsInLane * kernel.width,
                      true, &Forest::sweep);
    int64_t fitting = walkingBytes / (columns * int64_t(byteSize(keyType)));
    addStage(rows * many,
             std::clamp(fitting, walksAtOnce, mostWalkingRows) / walksAtOnce *
                 walksAtOnce,
             false, &Forest::walkAcrossRows);
  }

private:
  /// The rows of one task. Those past `used` have keys too, and are never
  /// stored.
  struct Block {
    Site &site;
    int64_t size;
    Dim used;
    Buffer keys, sums, reached;
    Dim group;
  };

  void addStage(const Dim &count, int64_t size, bool isTurned,
                void (Forest::*fold)(const Block &) const) {
    int64_t keyCount = size * columns + size;
    int64_t sumsStart = int64_t(llvm::alignTo(keyCount * byteSize(keyType),
                                              kernel.target.cacheLineBytes));
    Grid grid{{ceilDiv(count, size)},
              size * groups * treeCount * nodesPerWalk,
              sumsStart + size * sumsPerRow * int64_t(byteSize(leafType))};
    kernel.addStage(grid, [&](Task &task) {
      Emitter &e = task.e;
      Dim first = task.index[0] * size;
      Buffer keys{task.scratch, keyType};
      Block block{task,
                  size,
                  size == 1 ? 1 : e.let(min(rows - first, size)),
                  keys,
                  {e.pointer(task.scratch, sumsStart, 1), leafType},
                  keys.at(size * columns)};
      copyKeys(block, first, isTurned);
      e.loop(0, groups, [&](const Dim &number) {
        block.group = number;
        Val start = identityOf(e, kind, leafType);
        e.sweep(size * sumsPerRow, [&](const Lanes &lanes) {
          block.sums.store(start, lanes.begin + Emitter::lane(), lanes.count);
        });
        (this->*fold)(block);
        finish(block, first);
      });
    });
  }

  void copyKeys(const Block &block, const Dim &first, bool isTurned) const {
    Emitter &e = block.site.e;
    e.loop(0, block.size, [&](const Dim &i) {
      Bindings at = Bindings().with(row, e.let(first + min(i, block.used - 1)));
      e.sweep(columns, [&](const Lanes &lanes) {
        Dim each = lanes.begin + Emitter::lane();
        block.keys.store(block.site.value(key, at.with(column, lanes)),
                         isTurned ? each * block.size + i : i * columns + each,
                         lanes.count);
      });
    });
  }

  void finish(const Block &block, const Dim &first) const {
    Emitter &e = block.site.e;
    Bindings at = Bindings().with(group, block.group);
    if (width == 1)
      return e.sweep(block.used, [&](const Lanes &lanes) {
        block.site.finish(
            store,
            at.with(entry, 0).with(row,
                                   Lanes{first + lanes.begin, lanes.count}),
            block.sums.load(lanes.begin + Emitter::lane(), lanes.count));
      });
    e.loop(0, block.used, [&](const Dim &i) {
      e.sweep(width, [&](const Lanes &lanes) {
        block.site.finish(
            store, at.with(row, first + i).with(entry, lanes),
            block.sums.load(i * sumsPerRow + lanes.begin + Emitter::lane()));
      });
    });
  }

  static Buffer table(Site &site, const Element *first) {
    return site.bufferOf(first).at(first->index);
  }
  /// An entry that is known not to be negative.
  static Dim numberAt(const Buffer &buffer, const Dim &address) {
    Val number = buffer.load(address);
    return buffer.base.emitter->bind(
        buffer.dtype == DType::I64 ? number
                                   : convert(number, DType::U32, DType::I64));
  }
  Dim ofTree(const Block &block, const Dim &tree, int64_t which) const {
    return numberAt(table(block.site, roots),
                    (block.group * treeCount + tree) * trees::treeEntries +
                        which);
  }

  Val goesHigh(const Buffer &node, Val keys) const {
    if (nodeEntries > trees::mask)
      keys = keys & node.load(trees::mask);
    return node.load(trees::threshold) < keys;
  }

  void addLeaf(const Block &block, const Dim &i, const Dim &leaf) const {
    Buffer values = table(block.site, leaves).at(leaf * width);
    auto add = [&](const Dim &at, const Dim &count) {
      Dim place = i * sumsPerRow + at;
      block.sums.store(
          compute(foldOf(kind), leafType,
                  {block.sums.load(place), values.load(at, count)}),
          place);
    };
    if (width == 1)
      return add(0, 1);
    block.site.e.sweep(width, [&](const Lanes &lanes) {
      add(lanes.begin + Emitter::lane(), lanes.count);
    });
  }

  /// One for each row from `first` on.
  void addLeaves(const Block &block, const Dim &first,
                 const Shape &reached) const {
    if (width > 1 || std::ssize(reached) != kernel.width) {
      for (auto [i, leaf] : llvm::enumerate(reached))
        addLeaf(block, first + int64_t(i), leaf);
      return;
    }
    Vals values;
    for (const Dim &leaf : reached)
      values.push_back(table(block.site, leaves).load(leaf));
    Dim place = first + Emitter::lane();
    block.sums.store(
        compute(foldOf(kind), leafType,
                {block.sums.load(place), block.site.e.vectorOf(values)}),
        place);
  }

  /// The leaf that each of `starts` ends at, with the keys from its `offsets`.
  Shape walk(const Block &block, const Shape &starts,
             const Shape &offsets) const {
    Emitter &e = block.site.e;
    Buffer all = table(block.site, nodes);
    Vals at;
    for (const Dim &start : starts)
      at.push_back(e.index(start));
    e.repeat(at, [&] {
      for (int64_t step = 0; step < stepsAtOnce; ++step)
        for (auto [number, offset] : llvm::zip(at, offsets)) {
          Buffer node = all.at(e.bind(number) * nodeEntries);
          Val isHigh = goesHigh(
              node, block.keys.load(offset + numberAt(node, trees::column)));
          number = e.index(numberAt(
              node,
              trees::low + e.bind(convert(isHigh, DType::Bool, DType::I64))));
        }
      // Negative where a walk has reached a leaf.
      Val ended = at[0] - leafCount;
      for (Val number : llvm::drop_begin(at))
        ended = ended & (number - leafCount);
      return 0 <= ended;
    });
    Shape ends;
    for (Val number : at)
      ends.push_back(e.bind(number));
    return ends;
  }

  void walkAcrossTrees(const Block &block) const {
    auto walkSome = [&](const Dim &first, int64_t count) {
      Shape starts;
      for (int64_t i : llvm::seq(count))
        starts.push_back(ofTree(block, first + i, trees::root));
      for (const Dim &leaf : walk(block, starts, Shape(count, 0)))
        addLeaf(block, 0, leaf);
    };
    block.site.e.loop(0, treeCount / walksAtOnce, [&](const Dim &i) {
      walkSome(i * walksAtOnce, walksAtOnce);
    });
    if (int64_t rest = treeCount % walksAtOnce)
      walkSome(treeCount - rest, rest);
  }

  void walkAcrossRows(const Block &block) const {
    Emitter &e = block.site.e;
    e.loop(0, treeCount, [&](const Dim &tree) {
      Shape starts(walksAtOnce, ofTree(block, tree, trees::root));
      e.loop(0, ceilDiv(block.used, walksAtOnce), [&](const Dim &some) {
        Block own = block;
        own.keys = block.keys.at(some * walksAtOnce * columns);
        Shape offsets;
        for (int64_t i : llvm::seq(walksAtOnce))
          offsets.emplace_back(i * columns);
        addLeaves(block, some * walksAtOnce, walk(own, starts, offsets));
      });
    });
  }

  /// Where the rows of a block end in one tree, as a vector for each
  /// `rowsInLane` vectors of rows.
  Vals sweepTree(const Block &block, const Dim &tree) const {
    Emitter &e = block.site.e;
    Buffer all = table(block.site, nodes);
    auto spread = [&](Val number) {
      return rowsInLane == 1 ? e.splat(number) : inEachHalf(number);
    };
    auto numberOf = [&](const Dim &node) {
      return spread(convert(e.index(node), DType::I64, keyType));
    };
    Dim root = ofTree(block, tree, trees::root);
    Vals at(sweptVectors, numberOf(root));
    e.loop(root, ofTree(block, tree, trees::end), at, [&](const Dim &number) {
      Buffer node = all.at(number * nodeEntries);
      Buffer keys = block.keys.at(numberAt(node, trees::column) * block.size);
      Val own = numberOf(number), low = spread(node.load(trees::low));
      Val high = spread(node.load(trees::high));
      auto isHigh = [&](size_t vector) {
        return goesHigh(node, keys.load(lanesOf(vector)));
      };
      for (auto [i, numbers] : llvm::enumerate(at)) {
        Val next =
            rowsInLane == 1
                ? choose(isHigh(i), high, low)
                : chooseInTurns(isHigh(2 * i), isHigh(2 * i + 1), high, low);
        numbers = choose(equal(numbers, own), next, numbers);
      }
    });
    return at;
  }

  Dim lanesOf(size_t vector) const {
    return int64_t(vector) * kernel.width + Emitter::lane();
  }

  void sweep(const Block &block) const {
    Emitter &e = block.site.e;
    e.loop(0, treeCount, [&](const Dim &tree) {
      for (auto [i, numbers] : llvm::enumerate(sweepTree(block, tree))) {
        if (rowsInLane == 1) {
          block.reached.store(numbers, lanesOf(i));
          continue;
        }
        Val pairs = asIntegers(numbers, 32);
        block.reached.store(pairs & UINT16_MAX, lanesOf(2 * i));
        block.reached.store(pairs >> 16 & UINT16_MAX, lanesOf(2 * i + 1));
      }
      e.loop(0, ceilDiv(block.used, kernel.width), [&](const Dim &vector) {
        Shape reached;
        for (int64_t lane : llvm::seq(kernel.width))
          reached.push_back(
              numberAt(block.reached, vector * kernel.width + lane));
        addLeaves(block, vector * kernel.width, reached);
      });
    });
  }

  Kernel &kernel;
  Formula &formula;
  ReduceKind kind;
  DType keyType, leafType;
  Dim rows;
  int64_t columns, groups, width, treeCount, leafCount, nodeCount, nodeEntries;
  int64_t sumsPerRow = 0;
  /// In a sweep, two rows share a lane if a node's number fits in half of it.
  int64_t rowsInLane = 1;
  Dim row, column, group, entry;
  const Element *key, *store, *roots, *nodes, *leaves;
};

} // namespace

template <>
void generate(Kernel &kernel, TreesOp op) {
  Forest(kernel, op).generate();
}

} // namespace rlx
