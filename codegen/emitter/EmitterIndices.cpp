// How the emitter turns Dims into integers and addresses.

#include "codegen/emitter/Emitter.h"
#include "ir/DimTerms.h"
#include "ir/Fail.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace rlx {

Dim Emitter::bind(Val value, std::string name) {
  if (name.empty())
    name = "v" + std::to_string(symbols.size());
  symbols[name] = value;
  return Dim::symbol(std::move(name));
}

Dim Emitter::let(const Dim &dim) {
  return dim.isConstant() || dim.symbolName() ? dim : bind(index(dim));
}

bool Emitter::varies(const Dim &dim) const {
  bool found = false;
  forEachAtom(dim, [&](const DimAtom &atom) {
    Val value = symbols.lookup(atom.name);
    found |= value && value.isVector();
  });
  return found;
}

Dim Emitter::alignLanes(const Dim &dim) const {
  return replaceAtoms(dim, [&](const DimAtom &atom) -> std::optional<Dim> {
    if (atom.kind != DimAtom::Quotient || !varies(atom.operands[0]))
      return std::nullopt;
    Dim first = atom.operands[0] - lane();
    if (varies(first) || first % laneCount != 0 ||
        atom.operands[1] % laneCount != 0)
      return std::nullopt;
    return first / atom.operands[1];
  });
}

Val Emitter::atDepth(size_t depth, llvm::function_ref<Val()> emit) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  if (depth + 1 < scopes.size())
    builder.setInsertionPoint(scopes[depth + 1].block->getParentOp());
  else
    builder.setInsertionPointToEnd(scopes.back().block);
  return emit();
}

size_t Emitter::depthOf(Val value) const {
  for (auto [depth, scope] : llvm::enumerate(scopes))
    if (scope.block == value.value.getParentBlock())
      return depth;
  internalError("an index is used outside of its loop");
}

size_t Emitter::depthOf(const Dim &dim) const {
  size_t depth = 0;
  forEachAtom(dim, [&](const DimAtom &atom) {
    if (atom.kind != DimAtom::Symbol)
      return;
    Val value = symbols.lookup(atom.name);
    if (!value)
      internalError("the index {0} has no value", atom.name);
    depth = std::max(depth, depthOf(value));
  });
  return depth;
}

Dim Emitter::partAt(const Dim &dim, size_t depth) const {
  Dim part;
  for (const DimTerm &term : termsOf(dim))
    if (Dim one = toDim(term); depthOf(one) == depth)
      part = part + one;
  return part;
}

Val Emitter::index(const Dim &dim) {
  if (dim.isConstant())
    return constant(indexType, dim.value());
  size_t depth = depthOf(dim);
  if (auto known = scopes[depth].indices.find(dim);
      known != scopes[depth].indices.end())
    return known->second;
  Val value = atDepth(depth, [&] {
    Val given = precomputed(dim);
    return given ? given : computeIndex(dim, depth);
  });
  return scopes[depth].indices[dim] = value;
}

Val Emitter::computeIndex(const Dim &dim, size_t depth) {
  Dim inner = partAt(dim, depth);
  if (inner != dim)
    return index(dim - inner) + index(inner);
  DimTerm last = termsOf(dim).back();
  if (termsOf(dim).size() > 1)
    return index(dim - toDim(last)) + index(toDim(last));
  auto deepest = llvm::find_if(last.factors, [&](const DimFactor &factor) {
    return depthOf(toDim(factor)) == depth;
  });
  DimFactor factor = std::move(*deepest);
  last.factors.erase(deepest);
  Dim rest = toDim(last);
  return rest == 1 ? computeAtom(*factor) : index(toDim(factor)) * index(rest);
}

Val Emitter::computeAtom(const DimAtom &atom) {
  if (atom.kind == DimAtom::Symbol)
    return symbols.lookup(atom.name);
  Val a = index(atom.operands[0]);
  if (atom.kind == DimAtom::Quotient) {
    const Dim &divisor = atom.operands[1];
    Val b = index(divisor);
    // Indices are computed even above a loop that never runs, so none may trap.
    if (!divisor.isConstant())
      b = choose(equal(b, b.like(0)), b.like(1), b);
    if (atom.operands[0].isNonNegative() && divisor.isNonNegative())
      return combine<mlir::arith::DivUIOp>(a, b);
    Val quotient = a / b, remainder = a - quotient * b;
    Val roundedUp = (remainder * choose(b < 0, b.like(-1), b.like(1))) < 0;
    return choose(roundedUp, quotient - 1, quotient);
  }
  for (const Dim &operand : llvm::drop_begin(atom.operands)) {
    Val b = index(operand);
    a = choose(atom.kind == DimAtom::Min   ? b < a
               : atom.kind == DimAtom::Max ? a < b
                                           : equal(a, a.like(1)),
               b, a);
  }
  return a;
}

Val Emitter::pointer(Val base, const Dim &offset, int64_t size) {
  Dim bytes = offset * size;
  if (bytes == 0)
    return base;
  size_t depth = std::max(depthOf(base), depthOf(bytes));
  if (Val known = scopes[depth].pointers[base.value][bytes])
    return known;
  // The constant goes last, where it becomes part of the instruction.
  bool displaced = constantPart(bytes) != 0;
  Dim step = displaced ? constantPart(bytes) : partAt(bytes, depthOf(bytes));
  Val from = pointer(base, bytes - step, 1);
  // LLVM's loop passes see through all but a freeze, and would move the
  // arithmetic behind an invariant pointer back into the loop.
  if (!displaced && depthOf(from) < depth &&
      from.value.getDefiningOp<mlir::LLVM::GEPOp>()) {
    Val &frozen = scopes[depthOf(from)].pointers[from.value][0];
    if (!frozen)
      frozen = atDepth(depthOf(from),
                       [&] { return make<mlir::LLVM::FreezeOp>(from.value); });
    from = frozen;
  }
  auto add = [&] {
    Val amount = index(step);
    return make<mlir::LLVM::GEPOp>(
        amount.isVector() ? shapedLike(amount, base.elementType())
                          : from.value.getType(),
        builder.getI8Type(), from.value, mlir::ValueRange(amount.value));
  };
  if (displaced)
    return add();
  Val result = atDepth(depth, add);
  return scopes[depth].pointers[base.value][bytes] = result;
}

bool Emitter::prune(Bounds &bounds) {
  llvm::erase_if(bounds, [](const Bound &bound) {
    return bound.index.isNonNegative() &&
           (bound.limit - bound.index - 1).isNonNegative();
  });
  return llvm::none_of(bounds, [](const Bound &bound) {
    return bound.limit == 0 || (-bound.index - 1).isNonNegative() ||
           (bound.index - bound.limit).isNonNegative();
  });
}

Val Emitter::test(const Bounds &bounds) {
  Val all;
  for (const Bound &bound : bounds) {
    Val holds = belowUnsigned(index(bound.index), index(bound.limit));
    all = all ? all & holds : holds;
  }
  return all ? all : constant(builder.getI1Type(), true);
}

} // namespace rlx
