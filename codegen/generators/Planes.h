// A window over a channels-first image, with the pixels of a row across the
// lanes. A task copies the inputs of some rows into scratch memory, with their
// padding, and with the phases of a stride apart. Each tap then reads whole
// vectors that lie side by side.

#ifndef RLX_CODEGEN_GENERATORS_PLANES_H
#define RLX_CODEGEN_GENERATORS_PLANES_H

#include "codegen/emitter/Kernel.h"
#include "codegen/generators/Microkernel.h"

namespace rlx {

/// The size of equal parts of `count`, of at most `most`.
inline int64_t evenPart(int64_t count, int64_t most) {
  return llvm::divideCeilSigned(count, llvm::divideCeilSigned(count, most));
}

class Planes {
public:
  /// Each group has so many `channels` of the input. A tile has at most so many
  /// `vectors`, and the padding reads as `fill`.
  Planes(Kernel &kernel, Window window, int64_t channels, int64_t vectors,
         Scalar fill);

  /// Some pixels of one row.
  struct Tile {
    Site &site;
    /// Binds `pixel` to the first, with the group in place of a channel.
    Bindings at;
    Columns columns;
    /// From the first pixel of the task.
    Shape offset;
  };
  /// `cost` is that of one vector of pixels.
  void forEachTile(const Dim &cost,
                   llvm::function_ref<void(const Tile &)> body);

  /// The inputs of a channel of the group, under a `tap` of the window.
  Val load(const Tile &tile, const Dim &channel, llvm::ArrayRef<Dim> tap,
           const Lanes &lanes) const;

  Kernel &kernel;
  Formula &formula;
  Window window;
  DType dtype;
  Nest source, pixel;
  const Element *store;

private:
  Bound inRow(const Shape &index) const;
  Shape copyShape() const;
  Dim copyBytes() const;
  Dim usedOf(const Shape &first, size_t axis) const;
  void copyInputs(Site &site, const Shape &first) const;
  void copyRow(Site &site, Shape at, Buffer to) const;

  size_t last;
  int64_t channels, tileWidth;
  Scalar fill;
  const Element *input, *checkedInput;
  /// The most outputs that a task has along each axis.
  std::vector<int64_t> band;
};

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_PLANES_H
