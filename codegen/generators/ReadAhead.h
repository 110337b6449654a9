// What a product prefetches, so that memory arrives while the sums are made.

#ifndef RLX_CODEGEN_GENERATORS_READAHEAD_H
#define RLX_CODEGEN_GENERATORS_READAHEAD_H

#include "codegen/generators/PackedProduct.h"

namespace rlx {

/// A walk over memory, of which each step of a sum asks for one cache line.
struct Prefetch {
  /// In whose buffer. Null to fetch nothing.
  const Element *access = nullptr;
  /// In the variables of the sum.
  Dim address;

  /// How many elements from there on a step asks for, if more than a line.
  int64_t length = 1;
  /// The same for the scales of each block.
  const Element *scales = nullptr;
  Dim scalesAddress;

  void emit(Site &site, const Bindings &step) const {
    fetch(site, access, step.of(address));
  }
  void emitForBlock(Site &site, const Bindings &block) const {
    fetch(site, scales, block.of(scalesAddress));
  }

private:
  void fetch(Site &site, const Element *what, const Dim &first) const {
    constexpr int64_t wordsInLine = 16;
    for (int64_t i = 0; what && i < length; i += wordsInLine)
      site.bufferOf(what).prefetch(first + i);
  }
};

class ReadAhead {
public:
  /// `op` is the one that `product` was made of.
  ReadAhead(const PackedProduct &product, mlir::Operation *op);

  /// For `panel` of the block of `size` panels from `first` on, as the `tile`
  /// of so many `tiles` does it. They take turns to walk over the next block,
  /// which has arrived when they are done.
  Prefetch nextBlock(Emitter &e, const Dim &first, const Dim &size,
                     const Dim &panel, const Dim &tile, const Dim &tiles) const;

  /// For when all panels stay in cache: a tile walks over the memory that the
  /// `height` rows from `next` on are the first to read.
  Prefetch nextRows(Emitter &e, const Bindings &batch, const Dim &next,
                    int64_t height, const Dim &panel) const;

  /// For one row times quantized weights: the task `number`, which takes `size`
  /// columns, walks over those of the next.
  Prefetch nextColumns(const Dim &number, int64_t size) const;

  /// Asks for what the fused ops will read and write for one tile.
  void fetchForEpilogue(Site &site, const Bindings &batch, const Shape &rows,
                        Columns columns) const;

private:
  const PackedProduct &p;
  /// The size of the left operand, if it has to come from beyond the cache.
  std::optional<Dim> leftElements;
  /// The accesses of the fused ops that touch new memory for each element.
  std::vector<const Element *> streams;
};

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_READAHEAD_H
