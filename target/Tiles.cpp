// The sizes of vectors, register tiles and panels.

#include "target/Target.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>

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
    int64_t rows = tileRows(vectors), rest = needed % vectors;
    // A step is bound by its multiplies, by its loads, or by latency.
    auto step = [&](int64_t used) {
      return std::max({rows * used, rows + used, sumsInFlight});
    };
    int64_t total = needed / vectors * step(vectors) + (rest ? step(rest) : 0);
    // Among equals, the larger tile wins unless its panel crowds L2.
    bool crowds =
        (depth * vectors * vectorBytes - l2Bytes / panelsInL2).isNonNegative();
    return std::tuple(double(total) / double(rows), crowds ? vectors : 0,
                      -rows * vectors, -rows);
  };
  int64_t best = 1;
  for (int64_t vectors = 2; vectors <= std::min(needed, maxTileVectors);
       ++vectors)
    if (tileRows(vectors) >= vectors && cost(vectors) < cost(best))
      best = vectors;
  return best * lanes(dtype);
}

} // namespace rlx
