// A workgroup copies a few steps of its tile's rows and columns to its own
// memory, and multiplies them from there. All lanes of a subgroup read the same
// rows, and neighbouring columns.

#include "codegen/emitter/Conversions.h"
#include "codegen/gpu/Product.h"

namespace rlx {

namespace spirv = mlir::spirv;

namespace {

/// So many steps let one's loads overlap the other's products.
constexpr int64_t stepsAtOnce = 2;

/// One operand's part of a tile in workgroup memory, a step after a step.
struct Slab {
  SharedArray memory;
  const Product::Side &side;
  Dim first;
  int64_t lines;
  /// A subgroup's lines, the room that those take, and a step's.
  int64_t share, pitch, stride;
};

class Tiling {
public:
  Tiling(Shader &s, const Product &p, const Tile &tile, const Bindings &matrix,
         const Dim &top, const Dim &leftmost)
      : s(s), p(p), tile(tile), matrix(matrix),
        left(slabOf(p.left, top, tile.rows, tile.threadRows)),
        right(slabOf(p.right, leftmost, tile.columns, tile.subgroupColumns)),
        down(s.let(s.subgroup / tile.across())),
        across(tile.across() == 1 ? 0 : s.let(s.subgroup % tile.across())) {}

  void inRegisters() {
    Vals sums(tile.threadRows * tile.threadColumns, literal(s, 0, p.dtype));
    forEachSlab(sums, [&] {
      int64_t unrolled = std::min(tile.depth, stepsAtOnce);
      s.loop(0, tile.depth / unrolled, sums, [&](const Dim &turn) {
        for (int64_t i = 0; i < unrolled; ++i)
          addStep(turn * unrolled + i, sums);
      });
    });
    // The rows move up in turn, so the ops that follow are emitted only once.
    s.loop(0, tile.threadRows, sums, [&](const Dim &i) {
      for (int64_t j = 0; j < tile.threadColumns; ++j)
        write(i, columnOf(j), sums[j]);
      std::copy(sums.begin() + tile.threadColumns, sums.end(), sums.begin());
    });
  }

  void inMatrices() {
    const Gpu &gpu = s.gpu;
    int64_t high = tile.threadRows / gpu.matrixRows;
    int64_t wide = tile.subgroupColumns / gpu.matrixColumns;
    Val zero = literal(s, 0, DType::F32);
    Vals sums(high * wide, s.make<spirv::CompositeConstructOp>(
                               matrixType(zero.elementType(), gpu.matrixRows,
                                          gpu.matrixColumns, Use::MatrixAcc),
                               zero.value));
    forEachSlab(sums, [&] {
      for (int64_t step = 0; step < tile.depth; step += gpu.matrixDepth)
        for (int64_t i = 0; i < high; ++i) {
          Val rows =
              loadMatrix(left, step, down * left.pitch + i * gpu.matrixRows);
          for (int64_t j = 0; j < wide; ++j) {
            Val &sum = sums[i * wide + j];
            sum = s.make<spirv::KHRCooperativeMatrixMulAddOp>(
                rows.value,
                loadMatrix(right, step,
                           across * right.pitch + j * gpu.matrixColumns)
                    .value,
                sum.value);
          }
        }
    });
    SharedArray room =
        s.share(zero.elementType(),
                matrixElements() * gpu.groupThreads() / gpu.subgroup);
    s.loop(0, high * wide, sums, [&](const Dim &number) {
      writeMatrix(sums[0], room, number / wide * gpu.matrixRows,
                  number % wide * gpu.matrixColumns);
      std::copy(sums.begin() + 1, sums.end(), sums.begin());
    });
  }

private:
  using Use = spirv::CooperativeMatrixUseKHR;
  using Layout = spirv::CooperativeMatrixLayoutKHR;

  Slab slabOf(const Product::Side &side, const Dim &first, int64_t lines,
              int64_t share) {
    int64_t stride = tile.strideOf(lines, share);
    return {s.share(tile.usesMatrices ? s.builder.getF16Type()
                                      : registerType(s, p.dtype),
                    stride * tile.depth),
            side,
            first,
            lines,
            share,
            tile.pitchOf(share),
            stride};
  }

  Dim columnOf(int64_t j) const { return j * s.gpu.subgroup + s.subgroupLane; }

  void addStep(const Dim &step, Vals &sums) {
    Vals weights;
    for (int64_t j = 0; j < tile.threadColumns; ++j)
      weights.push_back(right.memory.load(step * right.stride +
                                          across * right.pitch + columnOf(j)));
    Val *sum = sums.begin();
    for (int64_t i = 0; i < tile.threadRows; ++i) {
      Val x = left.memory.load(step * left.stride + down * left.pitch + i);
      for (Val weight : weights) {
        *sum = multiplyAdd(x, weight, *sum);
        ++sum;
      }
    }
  }

  /// Neighbouring threads read what lies together. A line past the end repeats
  /// the last, and its results are dropped.
  void fill(const Slab &slab, const Dim &firstStep) {
    int64_t threads = s.gpu.groupThreads(), count = slab.lines * tile.depth;
    int64_t run = slab.side.isAlong ? tile.depth : slab.lines;
    for (int64_t done = 0; done < count; done += threads) {
      Dim position = s.thread + done;
      if (count % threads != 0)
        position = s.let(min(position, count - 1));
      Dim line = s.let(position % run), step = s.let(position / run);
      if (slab.side.isAlong)
        std::swap(line, step);
      Dim source = slab.first + line;
      if (slab.side.count % slab.lines != 0)
        source = s.let(min(source, slab.side.count - 1));
      Val x = p.read(s, slab.side, matrix, source, firstStep + step,
                     /*mayOverrun=*/p.depth % tile.depth != 0);
      slab.memory.store(tile.usesMatrices ? toStorage(x, DType::F16) : x,
                        step * slab.stride + line +
                            line / slab.share * (slab.pitch - slab.share));
    }
  }

  void forEachSlab(Vals &sums, llvm::function_ref<void()> multiply) {
    s.loop(0, ceilDiv(p.depth, tile.depth), sums, [&](const Dim &number) {
      fill(left, number * tile.depth);
      fill(right, number * tile.depth);
      s.barrier();
      multiply();
      s.barrier();
    });
  }

  /// The place counts within this subgroup's part of the tile.
  void write(Dim row, Dim column, Val sum) {
    row = left.first + down * left.share + row;
    column = right.first + across * right.share + column;
    Bounds exists;
    if (p.left.count % tile.rows != 0)
      exists.push_back({row, p.left.count});
    if (p.right.count % tile.columns != 0)
      exists.push_back({column, p.right.count});
    p.write(s, matrix, row, column, sum, exists);
  }

  int64_t matrixElements() const {
    return s.gpu.matrixRows * s.gpu.matrixColumns;
  }

  static mlir::Type matrixType(mlir::Type element, int64_t rows,
                               int64_t columns, Use use) {
    return spirv::CooperativeMatrixType::get(element, rows, columns,
                                             spirv::Scope::Subgroup, use);
  }

  Val loadMatrix(const Slab &slab, int64_t step, const Dim &line) {
    const Gpu &gpu = s.gpu;
    mlir::Type half = s.builder.getF16Type();
    bool isLeft = &slab == &left;
    return s.make<spirv::KHRCooperativeMatrixLoadOp>(
        isLeft ? matrixType(half, gpu.matrixRows, gpu.matrixDepth, Use::MatrixA)
               : matrixType(half, gpu.matrixDepth, gpu.matrixColumns,
                            Use::MatrixB),
        slab.memory.pointerTo(step * slab.stride + line),
        isLeft ? Layout::ColumnMajor : Layout::RowMajor,
        s.index(slab.stride).value, slab.memory.access, nullptr);
  }

  /// Only in memory is it known where a matrix has each element.
  void writeMatrix(Val sums, const SharedArray &room, const Dim &row,
                   const Dim &column) {
    int64_t width = s.gpu.matrixColumns, lanes = s.gpu.subgroup;
    Dim own = s.subgroup * matrixElements();
    spirv::KHRCooperativeMatrixStoreOp::create(
        s.builder, s.location, room.pointerTo(own), sums.value,
        Layout::RowMajor, s.index(width).value, room.access, nullptr);
    s.barrier();
    s.loop(0, matrixElements() / lanes, [&](const Dim &turn) {
      Dim position = s.let(turn * lanes + s.subgroupLane);
      write(row + position / width, column + s.let(position % width),
            room.load(own + position));
    });
    s.barrier();
  }

  Shader &s;
  const Product &p;
  const Tile &tile;
  const Bindings &matrix;
  Slab left, right;
  /// Where this subgroup is among the others.
  Dim down, across;
};

} // namespace

void multiplyInTiles(const Product &p, const Tile &tile, const Dim &isWanted) {
  Formula &formula = p.kernel.formula;
  Dim down = formula.variable(ceilDiv(p.left.count, tile.rows));
  Dim across = formula.variable(ceilDiv(p.right.count, tile.columns));
  Nest tiles = p.batch;
  llvm::append_values(tiles, down, across);
  auto emit = [&](Shader &s) {
    Bindings at = pointAt(s, tiles, s.group);
    Tiling tiling(s, p, tile, at, at.of(down) * tile.rows,
                  at.of(across) * tile.columns);
    tile.usesMatrices ? tiling.inMatrices() : tiling.inRegisters();
  };
  addShader(p.kernel, isWanted * tile.groups(p), emit, tile.usesMatrices);
}

} // namespace rlx
