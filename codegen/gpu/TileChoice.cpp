// The shape of a product's tiles, from the device's limits and the product's
// sizes.

#include "codegen/gpu/Product.h"

namespace rlx {
namespace {

constexpr int64_t mostThreadRows = 16, mostThreadColumns = 8;
/// A line then gives 64 bytes or more, which memory moves in one piece.
constexpr int64_t usualDepth = 16;
/// So much, if it is aligned, is one load from workgroup memory. As padding, it
/// puts the steps of a line into different banks.
constexpr int64_t wideLoadBytes = 16;
/// In multiply-adds of a subgroup: to load a term for each lane, to load one
/// for all lanes, and to bring one for each from the device's memory.
constexpr double laneLoadCost = 4, commonLoadCost = 1, copyCost = 16;
/// Large tiles are for large products.
constexpr int64_t usualSymbol = 128;

int64_t sharedBytesOf(const Tile &tile, const Gpu &gpu) {
  int64_t terms = tile.strideOf(tile.rows, tile.threadRows) +
                  tile.strideOf(tile.columns, tile.subgroupColumns);
  int64_t results = gpu.groupThreads() / gpu.subgroup * gpu.matrixRows *
                    gpu.matrixColumns * int64_t(sizeof(float));
  return tile.depth * terms * tile.termBytes + tile.usesMatrices * results;
}

/// Sets the depth, and tells whether the device can run the tile.
bool fit(Tile &tile, const Product &p, const Gpu &gpu) {
  if (tile.usesMatrices) {
    tile.depth = int64_t(llvm::alignTo(usualDepth, gpu.matrixDepth));
    return tile.threadRows % gpu.matrixRows == 0 &&
           tile.subgroupColumns % gpu.matrixColumns == 0 &&
           sharedBytesOf(tile, gpu) <= gpu.sharedBytes;
  }
  for (tile.depth = usualDepth;
       tile.depth > 1 && (tile.depth / 2 - p.depth).isNonNegative();)
    tile.depth /= 2;
  if (sharedBytesOf(tile, gpu) > gpu.sharedBytes && tile.depth > 1)
    tile.depth /= 2;
  return sharedBytesOf(tile, gpu) <= gpu.sharedBytes;
}

/// Of one step of a whole matrix of that size, with its padding.
double costOf(const Tile &tile, const Gpu &gpu, int64_t rows, int64_t columns) {
  int64_t subgroups = gpu.groupThreads() / gpu.subgroup;
  double ofSubgroup =
      double(tile.threadColumns) * (double(tile.threadRows) + laneLoadCost) +
      double(tile.threadRows) * commonLoadCost;
  double ofTile =
      ofSubgroup * double(subgroups) +
      copyCost * double(tile.rows + tile.columns) / double(gpu.subgroup);
  return ofTile * double(llvm::divideCeil(rows, tile.rows)) *
         double(llvm::divideCeil(columns, tile.columns));
}

std::optional<Tile> cheapest(const Product &p, int64_t sums,
                             bool usesMatrices) {
  const Gpu &gpu = *p.kernel.target.gpu;
  int64_t subgroups = gpu.groupThreads() / gpu.subgroup;
  int64_t rows = estimate(p.left.count, usualSymbol);
  int64_t columns = estimate(p.right.count, usualSymbol);
  std::optional<Tile> best;
  for (int64_t down = subgroups; down > 0; down /= 2)
    for (int64_t wide = 1; wide <= mostThreadColumns; ++wide)
      for (int64_t high = std::min(sums / wide, mostThreadRows); high > 0;
           --high) {
        Tile tile{.threadRows = high,
                  .threadColumns = wide,
                  .subgroupColumns = wide * gpu.subgroup,
                  .rows = high * down,
                  .columns = wide * gpu.subgroup * (subgroups / down),
                  .usesMatrices = usesMatrices,
                  .termBytes = usesMatrices ? 2 : int64_t(byteSize(p.dtype))};
        if ((!best || costOf(tile, gpu, rows, columns) <
                          costOf(*best, gpu, rows, columns)) &&
            fit(tile, p, gpu))
          best = tile;
      }
  return best;
}

} // namespace

Tile Tile::of(const Product &p, int64_t sums) {
  const Gpu &gpu = *p.kernel.target.gpu;
  if (gpu.matrixRows && p.dtype == DType::F32 &&
      gpu.matrixRows * gpu.matrixColumns % gpu.subgroup == 0)
    if (std::optional<Tile> tile =
            cheapest(p, std::max(sums, gpu.matrixRows), /*usesMatrices=*/true))
      return *tile;
  // An f64 or an i64 takes two registers.
  return cheapest(p, byteSize(p.dtype) == 8 ? sums / 2 : sums,
                  /*usesMatrices=*/false)
      .value();
}

Dim Tile::groups(const Product &p) const {
  return product(p.kernel.formula.extentsOf(p.batch)) *
         ceilDiv(p.left.count, rows) * ceilDiv(p.right.count, columns);
}

int64_t Tile::pitchOf(int64_t share) const {
  return int64_t(llvm::alignTo(share, wideLoadBytes / termBytes));
}

int64_t Tile::strideOf(int64_t lines, int64_t share) const {
  return lines / share * pitchOf(share) + wideLoadBytes / termBytes;
}

} // namespace rlx
