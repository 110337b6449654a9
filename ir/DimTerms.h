// The normal form of a Dim, for code that prints or compiles one: a constant
// plus a sorted sum of terms, each a coefficient times a product of atoms.

#ifndef RLX_IR_DIMTERMS_H
#define RLX_IR_DIMTERMS_H

#include "rlx/Dim.h"

#include <span>
#include <vector>

namespace rlx {

/// What a polynomial cannot say.
struct DimAtom {
  enum Kind : uint8_t { Symbol, Quotient, Min, Max, Broadcast };
  Kind kind;
  std::string name;
  std::vector<Dim> operands;
  /// The number of nodes in the expression.
  size_t complexity;
};

using DimFactor = std::shared_ptr<const DimAtom>;

struct DimTerm {
  int64_t coefficient;
  std::vector<DimFactor> factors;
};

namespace detail {
struct DimTerms {
  std::vector<DimTerm> terms;
  size_t complexity;
};
} // namespace detail

/// The size that two sizes broadcast to: the one that is not 1.
Dim broadcast(const Dim &a, const Dim &b);

/// The number of nodes in the expression.
size_t complexity(const Dim &dim);
int64_t constantPart(const Dim &dim);
std::span<const DimTerm> termsOf(const Dim &dim);
Dim toDim(const DimTerm &term);
inline Dim toDim(const DimFactor &atom) { return toDim(DimTerm{1, {atom}}); }

/// Calls `visit` on each atom, inner ones first.
void forEachAtom(const Dim &dim,
                 const std::function<void(const DimAtom &)> &visit);

/// Rebuilds `dim`, inner atoms first. `replace` gets an atom's kind and name
/// with its rebuilt operands, and may return what is to stand for it.
Dim replaceAtoms(
    const Dim &dim,
    const std::function<std::optional<Dim>(const DimAtom &)> &replace);

bool mentions(const Dim &dim, std::string_view symbol);

/// Prints `dim`, with `spell` choosing how each symbol is written.
std::string print(const Dim &dim,
                  const std::function<std::string(const std::string &)> &spell);

} // namespace rlx

#endif // RLX_IR_DIMTERMS_H
