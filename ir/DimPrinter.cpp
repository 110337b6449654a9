#include "ir/DimTerms.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace rlx {
namespace {

using Spell = std::function<std::string(const std::string &)>;

std::string printOperand(const Dim &dim, const Spell &spell) {
  bool simple = dim.isConstant() || dim.symbolName();
  return simple ? print(dim, spell) : "(" + print(dim, spell) + ")";
}

std::string printAtom(const DimAtom &atom, const Spell &spell) {
  if (atom.kind == DimAtom::Symbol)
    return spell(atom.name);
  if (atom.kind == DimAtom::Quotient)
    return printOperand(atom.operands[0], spell) + " / " +
           printOperand(atom.operands[1], spell);
  std::string text = atom.kind == DimAtom::Min   ? "min("
                     : atom.kind == DimAtom::Max ? "max("
                                                 : "broadcast(";
  llvm::ListSeparator comma;
  for (const Dim &operand : atom.operands)
    text += llvm::StringRef(comma).str() + print(operand, spell);
  return text + ")";
}

} // namespace

std::string print(const Dim &dim, const Spell &spell) {
  std::string text;
  auto append = [&](const DimTerm &term) {
    bool negative = term.coefficient < 0, first = text.empty();
    if (!first)
      text += negative ? " - " : " + ";
    else if (negative)
      text += "-";
    std::vector<std::string> parts;
    if (uint64_t size = llvm::AbsoluteValue(term.coefficient);
        size != 1 || term.factors.empty())
      parts.push_back(std::to_string(size));
    bool alone =
        parts.empty() && term.factors.size() == 1 && !(first && negative);
    for (const DimFactor &factor : term.factors) {
      std::string part = printAtom(*factor, spell);
      parts.push_back(factor->kind == DimAtom::Quotient && !alone
                          ? "(" + part + ")"
                          : part);
    }
    text += llvm::join(parts, " * ");
  };
  for (const DimTerm &term : termsOf(dim))
    append(term);
  if (constantPart(dim) != 0 || text.empty())
    append({constantPart(dim), {}});
  return text;
}

std::string Dim::str() const {
  return print(*this, [](const std::string &name) { return name; });
}

} // namespace rlx
