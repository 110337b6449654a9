#ifndef RLX_CODEGEN_GENERATORS_TAPS_H
#define RLX_CODEGEN_GENERATORS_TAPS_H

#include "codegen/generators/PackedProduct.h"

namespace rlx {

/// The padding of a conv. The outer steps of its sum choose a tap of the
/// window, and the border is tested once for all the channels under that.
class Taps {
public:
  /// Empty unless the left operand has padding, and is read in that order.
  static std::optional<Taps> of(const PackedProduct &product);

  /// Gives a part of a left row, at a step of the sum.
  using Left =
      llvm::function_ref<Val(const Bindings &step, size_t row, int64_t part)>;

  /// Runs `body`, which is to sum over `channels()`, for each tap of `rows`.
  void forEach(Site &site, const Bindings &outer, const Shape &rows, Vals &sums,
               llvm::function_ref<void(const Bindings &tap, Left)> body) const;

  Nest channels() const { return {p.steps.back()}; }

private:
  Taps(const PackedProduct &product, int64_t stride)
      : p(product), stride(stride) {}

  Bounds boundsAt(const Bindings &at) const;
  void unlessAllPadding(Emitter &e, llvm::ArrayRef<Bindings> pixels, Vals &sums,
                        llvm::function_ref<void()> body) const;

  const PackedProduct &p;
  /// The elements from one step under a tap to the next.
  int64_t stride;
};

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_TAPS_H
