#include "codegen/generators/PackedProduct.h"

namespace rlx {

PackedProduct::PackedProduct(Kernel &kernel, mlir::Operation *op)
    : kernel(kernel), formula(kernel.formula),
      microkernel(Microkernel::of(kernel.target, op)) {
  Formula &f = kernel.formula;
  mlir::Value packed = op->getOperand(1);
  mlir::ValueRange factors = op->getOperands().drop_front(2);
  batch = f.variables(shapeOf(op->getResult(0)));
  store = f.store(batch);
  column = batch.back();
  row = batch.end()[-2];
  batch.resize(batch.size() - 2);
  rows = f.extentOf(row);
  columns = f.extentOf(column);
  panels = shapeOf(packed).end()[-3];
  depth = shapeOf(packed).end()[-2];

  Dim blockCount = factors.empty() ? 1 : shapeOf(factors[0]).end()[-2];
  Dim perBlock = depth / blockCount / microkernel.panelRows;
  int64_t perStep = microkernel.leftParts * microkernel.partSize;
  blocks = {f.variable(blockCount)};
  steps = {f.variable(perBlock)};
  inStep = f.variable(perStep);
  panelRow = f.variable(microkernel.panelRows);
  auto &[panel, inPanel] = inPanels;
  panel = f.variable(panels);
  inPanel = f.variable(microkernel.panelWidth);

  auto trace = [&](mlir::Value operand, const Shape &index) {
    Shape all = batch;
    llvm::append_range(all, index);
    return f.element(operand, all);
  };
  Dim step = factors.empty() ? steps[0] : blocks[0] * perBlock + steps[0];
  lhs = trace(op->getOperand(0),
              {row, perStep == 1 ? step : step * perStep + inStep});
  rhs =
      trace(packed, {panel, step * microkernel.panelRows + panelRow, inPanel});
  for (mlir::Value factor : factors)
    scales.push_back(f.element(factor, scales.empty()
                                           ? Shape{panel, blocks[0], inPanel}
                                           : Shape{row, blocks[0]}));
  f.split(blocks);
  f.split(steps);
  f.merge(steps);
}

} // namespace rlx
