#include "codegen/generators/ReadAhead.h"

#include "llvm/ADT/SetVector.h"

namespace rlx {

ReadAhead::ReadAhead(const PackedProduct &product, mlir::Operation *op)
    : p(product) {
  mlir::Value left = op->getOperand(0);
  while (left.getDefiningOp() && left.getDefiningOp()->getNumOperands() == 1)
    left = left.getDefiningOp()->getOperand(0);
  if (p.lhs->kind == Element::Load && !left.getDefiningOp() &&
      p.scales.empty() && p.kernel.outgrowsCache(bytesOf(typeOf(left))))
    leftElements = rlx::product(shapeOf(left));

  if (!p.kernel.outgrowsCache(bytesOf(typeOf(op->getResult(0)))))
    return;
  llvm::SetVector<const Element *> reached;
  reached.insert(p.store);
  for (size_t i = 0; i < reached.size(); ++i) {
    const Element *next = reached[i];
    reached.insert_range(next->operands);
    std::set<std::string> symbols = next->index.symbols();
    if ((next->kind == Element::Load || next->kind == Element::Store) &&
        symbols.contains(p.row.str()) && symbols.contains(p.column.str()) &&
        llvm::none_of(symbols,
                      [&](auto &name) { return p.formula.lookup(name); }))
      streams.push_back(next);
  }
}

Prefetch ReadAhead::nextBlock(Emitter &e, const Dim &first, const Dim &size,
                              const Dim &panel, const Dim &tile,
                              const Dim &tiles) const {
  int64_t width = p.microkernel.panelWidth;
  Dim pace = e.let(ceilDiv(width, max(tiles, 1)));
  Dim turn = e.let(min(tile, ceilDiv(width, pace) - 1));
  Nest nest = p.scales.empty() ? Nest() : p.blocks;
  llvm::append_range(nest, p.steps);
  Dim done =
      (turn * size + panel - first) * p.depth +
      linearize(nest, p.formula.extentsOf(nest)) * p.microkernel.panelRows;
  return {p.rhs, (first + size) * p.depth * width + done * pace};
}

Prefetch ReadAhead::nextColumns(const Dim &number, int64_t size) const {
  if (p.scales.empty() || p.rhs->kind != Element::Load ||
      p.scales[0]->kind != Element::Load)
    return {};
  auto ahead = [&](const Nest &nest) {
    Shape extents = p.formula.extentsOf(nest);
    return ((number + 1) * product(extents) + linearize(nest, extents)) * size;
  };
  Nest words = p.blocks;
  llvm::append_range(words, p.steps);
  return {p.rhs, ahead(words), size, p.scales[0], ahead(p.blocks)};
}

Prefetch ReadAhead::nextRows(Emitter &e, const Bindings &batch, const Dim &next,
                             int64_t height, const Dim &panel) const {
  if (!leftElements)
    return {};
  Shape steps = p.formula.extentsOf(p.steps);
  Shape batches = p.formula.extentsOf(p.batch);
  // Under a window, only the last row of taps reaches new pixels.
  Shape lastTaps = steps;
  for (Dim &entry : lastTaps)
    entry = entry - 1;
  lastTaps.back() = 0;
  Bindings start = Bindings()
                       .with(p.batch, Shape(p.batch.size(), 0))
                       .with(p.steps, lastTaps)
                       .with({p.row, p.inStep}, {next, 0});
  Dim pace = ceilDiv(*leftElements / max(p.rows, 1) * height,
                     max(product(batches) * p.panels * product(steps), 1));
  Dim done = (batch.of(linearize(p.batch, batches)) * p.panels + panel) *
                 product(steps) +
             linearize(p.steps, steps);
  return {p.lhs, start.of(p.lhs->index) + done * e.let(pace)};
}

void ReadAhead::fetchForEpilogue(Site &site, const Bindings &batch,
                                 const Shape &rows, Columns columns) const {
  const Target &target = p.kernel.target;
  size_t perLine =
      std::max<int64_t>(target.cacheLineBytes / target.vectorBytes, 1);
  for (const Dim &row : rows)
    for (size_t i = 0; i < columns.size(); i += perLine)
      for (const Element *access : streams)
        site.bufferOf(access).prefetch(
            batch.with({p.row, p.column}, {row, columns[i].begin})
                .of(access->index));
}

} // namespace rlx
