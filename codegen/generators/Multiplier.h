#ifndef RLX_CODEGEN_GENERATORS_MULTIPLIER_H
#define RLX_CODEGEN_GENERATORS_MULTIPLIER_H

#include "codegen/emitter/Kernel.h"

namespace rlx {

/// One step of a matmul on a tile of sums, for each form of its operands. A
/// step takes `leftParts` values from each row, each of `partSize` elements,
/// and `panelRows` rows of the panels.
struct Multiplier {
  enum Form : uint8_t {
    Elements,
    Bytes,
    Bf16,
    FloatsByFields, ///< Integer weights, which become floats in registers.
    BytesByNibbles,
  };

  /// For a packed_matmul or a word_matmul.
  Multiplier(const Target &target, mlir::Operation *op);

  /// The type of the sums.
  DType dtype() const { return sumType; }
  int64_t tileRows(int64_t vectors) const;

  using Left = llvm::function_ref<Val(size_t row, int64_t part)>;
  /// `right` has the vectors of each row of the panels.
  void step(Vals &sums, Left left, llvm::ArrayRef<Vals> right) const;

  Form form = Elements;
  int64_t leftParts = 1, partSize = 1, panelRows = 1;

private:
  const Target &target;
  DType sumType;
  bool isShort = false;
};

/// The `size` elements from `first` on along `variable`, as one i32.
Val loadWord(Task &task, const Element *element, const Bindings &at,
             const Dim &variable, const Dim &first, int64_t size);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_MULTIPLIER_H
