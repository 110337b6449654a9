// The sizes of vectors, register tiles and panels.

#include "target/Target.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rlx {
namespace {

/// Each row needs an address register too.
constexpr int64_t maxTileRows = 8;
/// A wider tile leaves too few rows to share each vector that it loads.
constexpr int64_t maxTileVectors = 4;
/// An unknown count of columns is taken to be a large power of two.
constexpr int64_t likelyColumns = 1024;
/// So many panels should fit in L2: one, the next, and room for the rows.
constexpr int64_t panelsInL2 = 4;
/// Fewer independent sums than this leave two FMA units waiting on latency.
constexpr int64_t sumsInFlight = 8;
/// In multiply-adds of one element: reading one weight, for each lane.
constexpr double weightCostPerLane = 1.4;
/// In vector multiply-adds: adding up the lanes of a sum, and storing it.
constexpr double laneFoldCost = 8;
/// A row's vectors are seldom aligned, so some straddle two cache lines.
constexpr double unalignedPenalty = 1.2;

/// A step is bound by its multiplies, by its loads, or by latency.
int64_t stepCost(int64_t rows, int64_t vectors) {
  return std::max({rows * vectors, rows + vectors, sumsInFlight});
}

/// For one row, with tiles of so many `vectors` across `needed` in all.
double costOfRow(const Target &target, int64_t vectors, int64_t needed) {
  int64_t rows = target.tileRows(vectors), rest = needed % vectors;
  int64_t whole = needed / vectors;
  return double(whole * stepCost(rows, vectors) +
                (rest ? stepCost(rows, rest) : 0)) /
         double(rows);
}

} // namespace

int64_t Target::lanes(DType dtype) const {
  return vectorBytes / std::max<int64_t>(4, int64_t(byteSize(dtype)));
}

int64_t Target::tileRows(int64_t vectors, int64_t spare) const {
  // Beside the sums live one row of the panel and one broadcast element.
  return std::clamp<int64_t>((vectorRegisters - spare - vectors - 1) / vectors,
                             1, maxTileRows);
}

int64_t Target::panelWidth(DType dtype, const Dim &depth,
                           const Dim &columns) const {
  int64_t needed = llvm::divideCeilSigned(
      columns.isConstant() ? columns.value() : likelyColumns, lanes(dtype));
  auto cost = [&](int64_t vectors) {
    int64_t rows = tileRows(vectors);
    // Among equals, the larger tile wins unless its panel crowds L2.
    bool crowds =
        (depth * vectors * vectorBytes - l2Bytes / panelsInL2).isNonNegative();
    return std::tuple(costOfRow(*this, vectors, needed), crowds ? vectors : 0,
                      -rows * vectors, -rows);
  };
  int64_t best = 1;
  for (int64_t vectors = 2; vectors <= std::min(needed, maxTileVectors);
       ++vectors)
    if (tileRows(vectors) >= vectors && cost(vectors) < cost(best))
      best = vectors;
  return best * lanes(dtype);
}

int64_t Target::rowsPerWeightRead() const {
  return int64_t(weightCostPerLane * double(lanes(DType::F32)));
}

std::pair<int64_t, int64_t> Target::tileOfDots(int64_t columns) const {
  // The rows are to fill a vector of results in a few tiles.
  constexpr int64_t leastRows = 4;
  int64_t most = maxTileVectors;
  while (tileRows(most) < leastRows)
    --most;
  int64_t width =
      llvm::divideCeilSigned(columns, llvm::divideCeilSigned(columns, most));
  auto rows = int64_t(std::bit_floor(uint64_t(tileRows(width))));
  return {std::min(rows, lanes(DType::F32)), width};
}

double Target::costInPanels(DType dtype, int64_t columns) const {
  return costOfRow(*this, panelWidth(dtype, 1, columns) / lanes(dtype),
                   llvm::divideCeilSigned(columns, lanes(dtype)));
}

double Target::costInDots(int64_t columns, int64_t run, int64_t depth) const {
  if (columns < 1 || run < lanes(DType::F32) || depth < 1)
    return INFINITY;
  auto [rows, width] = tileOfDots(columns);
  double vectorsPerStep =
      double(llvm::divideCeilSigned(run, lanes(DType::F32))) / double(run);
  double perVector =
      double(llvm::divideCeilSigned(columns, width) * stepCost(rows, width)) /
      double(rows);
  return vectorsPerStep * perVector * unalignedPenalty +
         double(columns) * laneFoldCost / double(depth);
}

} // namespace rlx
