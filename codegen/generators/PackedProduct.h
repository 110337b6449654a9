// A packed matmul in the terms of its kernel's formula.

#ifndef RLX_CODEGEN_GENERATORS_PACKEDPRODUCT_H
#define RLX_CODEGEN_GENERATORS_PACKEDPRODUCT_H

#include "codegen/emitter/Kernel.h"
#include "codegen/generators/Microkernel.h"

namespace rlx {

struct PackedProduct {
  /// For a packed_matmul or a word_matmul.
  PackedProduct(Kernel &kernel, mlir::Operation *op);

  /// The bytes in one panel.
  Dim panelBytes() const {
    return depth * microkernel.panelWidth * int64_t(byteSize(rhs->dtype));
  }

  const Kernel &kernel;
  const Formula &formula;
  Microkernel microkernel;

  /// The variables of the result.
  Nest batch;
  Dim row, column;
  /// Those of the sum: blocks of weights that share their scales, steps, and
  /// the left elements and the rows of a panel that one step takes.
  Nest blocks, steps;
  Dim inStep, panelRow;
  PanelIndex inPanels;

  /// `depth` counts the rows of a panel.
  Dim rows, columns, depth, panels;
  const Element *lhs, *rhs, *store;
  /// The operands that follow the panels.
  std::vector<const Element *> scales;
};

/// For floats times quantized weights. Its tasks run only if `enabled` is 1.
void addUnpackingStage(Kernel &kernel, const PackedProduct &product,
                       const Dim &enabled);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_PACKEDPRODUCT_H
