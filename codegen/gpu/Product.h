// A matmul, or a conv whose patches are one's left operand.

#ifndef RLX_CODEGEN_GPU_PRODUCT_H
#define RLX_CODEGEN_GPU_PRODUCT_H

#include "codegen/gpu/Dispatch.h"

namespace rlx {

struct Product {
  /// One operand, as lines of terms.
  struct Side {
    const Element *element;
    /// The variable of its rows, or of its columns, and how many those are.
    Dim line, count;
    /// Whether the terms of a line lie closer together than the lines do.
    bool isAlong;
  };

  /// In the type of the sums. It is zero past the last step if `mayOverrun`.
  Val read(Shader &s, const Side &side, const Bindings &matrix, const Dim &line,
           const Dim &position, bool mayOverrun = false) const;
  void write(Shader &s, const Bindings &matrix, const Dim &row,
             const Dim &column, Val sum, Bounds exists) const;

  Kernel &kernel;
  /// The variables that tell the matrices apart.
  Nest batch;
  Side left, right;
  Dim step, depth;
  DType dtype;
  const Element *store;
};

/// What one workgroup computes. Each subgroup has a block of it, in which the
/// lanes lie side by side.
struct Tile {
  /// Those of one thread, whose rows are its subgroup's.
  int64_t threadRows, threadColumns;
  int64_t subgroupColumns, rows, columns;
  /// The steps of the sums that are in workgroup memory at once.
  int64_t depth;
  bool usesMatrices;
  int64_t termBytes;

  /// The cheapest with at most so many sums in each thread.
  static Tile of(const Product &product, int64_t sums);
  Dim groups(const Product &product) const;
  int64_t across() const { return columns / subgroupColumns; }

  /// In workgroup memory, the terms from one subgroup's `share` of the lines to
  /// the next one's, and from one step of all `lines` to the next.
  int64_t pitchOf(int64_t share) const;
  int64_t strideOf(int64_t lines, int64_t share) const;
};

/// Adds a stage, which runs if `isWanted` is 1.
void multiplyInTiles(const Product &product, const Tile &tile,
                     const Dim &isWanted);

} // namespace rlx

#endif // RLX_CODEGEN_GPU_PRODUCT_H
