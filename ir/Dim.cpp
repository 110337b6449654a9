#include "ir/DimTerms.h"
#include "ir/Limits.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace rlx {

struct detail::DimAccess {
  static int64_t offset(const Dim &dim) { return dim.offset; }
  static const DimTerms *terms(const Dim &dim) { return dim.terms.get(); }
  static Dim make(int64_t offset, DimTerms terms) {
    Dim dim(offset);
    dim.terms = std::make_shared<DimTerms>(std::move(terms));
    return dim;
  }
};

namespace {

/// Bounds the time and the stack that any operation on a Dim takes.
constexpr size_t maxComplexity = 2000;
/// Keeps a Dim's text within the nesting that the saved forms may have.
constexpr size_t maxDepth = 80;
constexpr size_t maxSymbolLength = 4096;

[[noreturn]] void tooComplex() {
  pastLimit("a symbolic size has more than {0} parts; pin some dimensions",
            maxComplexity);
}

int64_t checkedAdd(int64_t a, int64_t b) {
  int64_t sum;
  if (llvm::AddOverflow(a, b, sum))
    pastLimit<Error::Kind::Invalid>(
        "the size {0} + {1} does not fit in 64 bits", a, b);
  return sum;
}

int64_t checkedMul(int64_t a, int64_t b) {
  int64_t product;
  if (llvm::MulOverflow(a, b, product))
    pastLimit<Error::Kind::Invalid>(
        "the size {0} * {1} does not fit in 64 bits", a, b);
  return product;
}

std::strong_ordering compare(const Dim &a, const Dim &b);

template <typename Range, typename Compare>
std::strong_ordering compareAll(const Range &a, const Range &b, Compare each) {
  if (a.size() != b.size())
    return b.size() <=> a.size();
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(),
                                                b.end(), each);
}

std::strong_ordering compareAtoms(const DimFactor &a, const DimFactor &b) {
  if (a == b)
    return std::strong_ordering::equal;
  if (auto order = std::tie(a->kind, a->name) <=> std::tie(b->kind, b->name);
      order != 0)
    return order;
  return compareAll(a->operands, b->operands, compare);
}

bool atomBefore(const DimFactor &a, const DimFactor &b) {
  return compareAtoms(a, b) < 0;
}

/// Higher degrees come first, and multiplying two terms by a third keeps their
/// order. Long division ends because of that.
std::strong_ordering compareFactors(const DimTerm &a, const DimTerm &b) {
  return compareAll(a.factors, b.factors, compareAtoms);
}

std::strong_ordering compare(const Dim &a, const Dim &b) {
  auto order =
      compareAll(termsOf(a), termsOf(b), [](const auto &x, const auto &y) {
        auto byFactors = compareFactors(x, y);
        return byFactors != 0 ? byFactors : x.coefficient <=> y.coefficient;
      });
  return order != 0 ? order : constantPart(a) <=> constantPart(b);
}

Dim normalize(int64_t offset, std::vector<DimTerm> terms) {
  llvm::sort(terms, [](auto &a, auto &b) { return compareFactors(a, b) < 0; });
  detail::DimTerms sum{{}, 1};
  for (DimTerm &term : terms) {
    if (term.factors.empty())
      offset = checkedAdd(offset, term.coefficient);
    else if (!sum.terms.empty() && compareFactors(sum.terms.back(), term) == 0)
      sum.terms.back().coefficient =
          checkedAdd(sum.terms.back().coefficient, term.coefficient);
    else
      sum.terms.push_back(std::move(term));
  }
  llvm::erase_if(sum.terms, [](auto &term) { return term.coefficient == 0; });
  if (sum.terms.empty())
    return offset;
  for (const DimTerm &term : sum.terms)
    for (const DimFactor &factor : term.factors)
      sum.complexity += factor->complexity;
  if (sum.complexity > maxComplexity)
    tooComplex();
  return detail::DimAccess::make(offset, std::move(sum));
}

bool nestsDeeperThan(const Dim &dim, size_t depth) {
  if (complexity(dim) <= depth)
    return false;
  for (const DimTerm &term : termsOf(dim))
    for (const DimFactor &factor : term.factors)
      for (const Dim &operand : factor->operands)
        if (depth == 0 || nestsDeeperThan(operand, depth - 1))
          return true;
  return false;
}

Dim makeAtom(DimAtom::Kind kind, std::vector<Dim> operands,
             std::string name = {}) {
  size_t size = 1;
  for (const Dim &operand : operands) {
    size += complexity(operand);
    if (nestsDeeperThan(operand, maxDepth - 1))
      pastLimit("a symbolic size nests more than {0} deep; pin some "
                "dimensions",
                maxDepth);
  }
  return toDim(std::make_shared<const DimAtom>(
      DimAtom{kind, std::move(name), std::move(operands), size}));
}

/// The atom of that kind which is all of `dim` but for its constant part.
const DimAtom *soleAtom(const Dim &dim, DimAtom::Kind kind) {
  auto terms = termsOf(dim);
  if (terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1 || terms[0].factors[0]->kind != kind)
    return nullptr;
  return terms[0].factors[0].get();
}

/// An atom whose operands are a set: nested ones merge, and order is lost.
/// `absorbs(x, y)` says that y adds nothing to a set that holds x.
template <typename Absorbs>
Dim makeSet(DimAtom::Kind kind, const Dim &a, const Dim &b, Absorbs absorbs) {
  if (absorbs(a, b))
    return a;
  if (absorbs(b, a))
    return b;
  auto membersOf = [&](const Dim &side) {
    const DimAtom *nested = soleAtom(side, kind);
    return nested && constantPart(side) == 0 ? nested->operands
                                             : std::vector{side};
  };
  // No member of one side absorbs another of that side.
  std::vector<Dim> members = membersOf(a), added;
  for (const Dim &next : membersOf(b)) {
    if (llvm::any_of(members, [&](auto &old) { return absorbs(old, next); }))
      continue;
    llvm::erase_if(members, [&](auto &old) { return absorbs(next, old); });
    added.push_back(next);
  }
  llvm::append_range(members, added);
  llvm::sort(members, [](auto &x, auto &y) { return compare(x, y) < 0; });
  return members.size() == 1 ? members[0] : makeAtom(kind, std::move(members));
}

Dim divideByConstant(const Dim &a, int64_t divisor) {
  if (divisor == 0)
    invalid("the size {0} is divided by zero", a.str());
  if (divisor < 0)
    return divideByConstant(-a, checkedMul(divisor, -1));
  std::vector<DimTerm> whole, rest;
  int64_t common = divisor;
  for (DimTerm term : termsOf(a)) {
    if (term.coefficient % divisor == 0) {
      term.coefficient /= divisor;
      whole.push_back(std::move(term));
    } else {
      common = std::gcd(common, term.coefficient % divisor);
      rest.push_back(std::move(term));
    }
  }
  Dim quotient = normalize(llvm::divideFloorSigned(constantPart(a), divisor),
                           std::move(whole));
  if (rest.empty())
    return quotient;
  for (DimTerm &term : rest)
    term.coefficient /= common;
  Dim remainder =
      normalize(llvm::mod(constantPart(a), divisor) / common, std::move(rest));
  divisor /= common;
  // (x / m + c) / n is (x + c * m) / (m * n), so strided layers do not nest.
  const DimAtom *inner = soleAtom(remainder, DimAtom::Quotient);
  if (inner && inner->operands[1].isConstant()) {
    const Dim &m = inner->operands[1];
    return quotient +
           (inner->operands[0] + m * constantPart(remainder)) / (m * divisor);
  }
  return quotient + makeAtom(DimAtom::Quotient, {remainder, divisor});
}

std::optional<DimTerm> divideTerm(const DimTerm &a, const DimTerm &b) {
  if (a.coefficient == INT64_MIN || a.coefficient % b.coefficient != 0 ||
      !std::includes(a.factors.begin(), a.factors.end(), b.factors.begin(),
                     b.factors.end(), atomBefore))
    return std::nullopt;
  DimTerm quotient{a.coefficient / b.coefficient, {}};
  std::set_difference(a.factors.begin(), a.factors.end(), b.factors.begin(),
                      b.factors.end(), std::back_inserter(quotient.factors),
                      atomBefore);
  return quotient;
}

/// Long division. Returns the quotient, and leaves the remainder in `a`.
Dim takeMultiples(Dim &a, const Dim &b) {
  Dim quotient;
  for (size_t i = 0; i < termsOf(a).size(); ++i)
    while (i < termsOf(a).size()) {
      std::optional<DimTerm> part = divideTerm(termsOf(a)[i], termsOf(b)[0]);
      if (!part)
        break;
      quotient = quotient + toDim(*part);
      a = a - toDim(*part) * b;
    }
  return quotient;
}

bool atomIsNonNegative(const DimFactor &atom) {
  auto holds = [](const Dim &operand) { return operand.isNonNegative(); };
  // What broadcasts is the size of an axis.
  if (atom->kind == DimAtom::Broadcast)
    return true;
  return atom->kind == DimAtom::Max ? llvm::any_of(atom->operands, holds)
                                    : llvm::all_of(atom->operands, holds);
}

/// Each step of `depth` replaces one atom by bounds that do not hold it. The
/// search branches, so it gives up when it has looked at `effort` parts.
bool proveNonNegative(const Dim &dim, int depth, int64_t &effort) {
  if (effort -= static_cast<int64_t>(complexity(dim)); effort < 0)
    return false;
  if (constantPart(dim) >= 0 && llvm::all_of(termsOf(dim), [](auto &term) {
        return term.coefficient > 0 &&
               llvm::all_of(term.factors, atomIsNonNegative);
      }))
    return true;
  if (depth == 0)
    return false;
  for (const DimTerm &term : llvm::reverse(termsOf(dim))) {
    const DimAtom &atom = *term.factors[0];
    if (term.factors.size() != 1 || atom.kind == DimAtom::Symbol ||
        atom.kind == DimAtom::Broadcast)
      continue;
    Dim rest = dim - toDim(term);
    if (atom.kind == DimAtom::Quotient) {
      const Dim &divisor = atom.operands[1];
      if (!divisor.isConstant())
        continue;
      Dim bound = atom.operands[0] - (term.coefficient > 0 ? divisor - 1 : 0);
      // `dim` is an integer, so it is enough to be above -1.
      return proveNonNegative((rest + 1) * divisor - 1 +
                                  bound * term.coefficient,
                              depth - 1, effort);
    }
    auto holds = [&](const Dim &operand) {
      return effort > 0 && proveNonNegative(rest + operand * term.coefficient,
                                            depth - 1, effort);
    };
    return (atom.kind == DimAtom::Max) == (term.coefficient > 0)
               ? llvm::any_of(atom.operands, holds)
               : llvm::all_of(atom.operands, holds);
  }
  return false;
}

bool provablyAtMost(const Dim &a, const Dim &b) {
  if (a.isConstant() && b.isConstant())
    return a.value() <= b.value();
  try {
    return (b - a).isNonNegative();
  } catch (const Error &) {
    return false; // The difference overflows, which proves nothing.
  }
}

Dim rebuild(const DimAtom &atom) {
  if (atom.kind == DimAtom::Symbol)
    return Dim::symbol(atom.name);
  if (atom.kind == DimAtom::Quotient)
    return atom.operands[0] / atom.operands[1];
  auto combine = atom.kind == DimAtom::Min   ? min
                 : atom.kind == DimAtom::Max ? max
                                             : broadcast;
  return std::accumulate(atom.operands.begin() + 1, atom.operands.end(),
                         atom.operands[0], combine);
}

} // namespace

size_t complexity(const Dim &dim) {
  return dim.isConstant() ? 1 : detail::DimAccess::terms(dim)->complexity;
}

int64_t constantPart(const Dim &dim) { return detail::DimAccess::offset(dim); }

std::span<const DimTerm> termsOf(const Dim &dim) {
  if (dim.isConstant())
    return {};
  return detail::DimAccess::terms(dim)->terms;
}

Dim toDim(const DimTerm &term) { return normalize(0, {term}); }

Dim Dim::symbol(std::string name) {
  if (name.size() > maxSymbolLength)
    pastLimit("the name of the symbol '{0}...' is longer than {1} bytes",
              name.substr(0, 40), maxSymbolLength);
  return makeAtom(DimAtom::Symbol, {}, std::move(name));
}

int64_t Dim::value() const {
  if (!isConstant())
    unsupported("the size {0} must be a constant here", str());
  return offset;
}

std::optional<std::string> Dim::symbolName() const {
  const DimAtom *atom = soleAtom(*this, DimAtom::Symbol);
  return atom && offset == 0 ? std::optional(atom->name) : std::nullopt;
}

std::set<std::string> Dim::symbols() const {
  std::set<std::string> names;
  forEachAtom(*this, [&](const DimAtom &atom) {
    if (atom.kind == DimAtom::Symbol)
      names.insert(atom.name);
  });
  return names;
}

bool Dim::isNonNegative() const {
  try {
    int64_t effort = 8 * maxComplexity;
    return proveNonNegative(*this, 3, effort);
  } catch (const Error &) {
    return false; // A bound overflows, which proves nothing.
  }
}

Dim Dim::substitute(const std::map<std::string, Dim> &values) const {
  return replaceAtoms(*this, [&](const DimAtom &atom) -> std::optional<Dim> {
    auto found = values.find(atom.name);
    if (atom.kind != DimAtom::Symbol || found == values.end())
      return std::nullopt;
    return found->second;
  });
}

size_t Dim::hash() const {
  llvm::hash_code code = llvm::hash_value(offset);
  for (const DimTerm &term : termsOf(*this)) {
    code = llvm::hash_combine(code, term.coefficient);
    for (const DimFactor &factor : term.factors) {
      code = llvm::hash_combine(code, factor->kind, factor->name);
      for (const Dim &operand : factor->operands)
        code = llvm::hash_combine(code, operand.hash());
    }
  }
  return code;
}

bool operator==(const Dim &a, const Dim &b) {
  return a.offset == b.offset && (a.terms == b.terms || compare(a, b) == 0);
}

Dim operator+(const Dim &a, const Dim &b) {
  int64_t offset = checkedAdd(a.offset, b.offset);
  if (a.isConstant() || b.isConstant()) {
    Dim sum = a.isConstant() ? b : a;
    sum.offset = offset;
    return sum;
  }
  std::vector<DimTerm> terms = a.terms->terms;
  llvm::append_range(terms, b.terms->terms);
  return normalize(offset, std::move(terms));
}

Dim operator*(const Dim &a, const Dim &b) {
  if (a == 1 || b == 1)
    return a == 1 ? b : a;
  // Like terms merge, but never so many that this would be within the limit.
  if (termsOf(a).size() * termsOf(b).size() > 2 * maxComplexity)
    tooComplex();
  std::vector<DimTerm> terms;
  for (const DimTerm &y : termsOf(b))
    terms.push_back({checkedMul(y.coefficient, a.offset), y.factors});
  for (const DimTerm &x : termsOf(a)) {
    terms.push_back({checkedMul(x.coefficient, b.offset), x.factors});
    for (const DimTerm &y : termsOf(b)) {
      DimTerm &term = terms.emplace_back();
      term.coefficient = checkedMul(x.coefficient, y.coefficient);
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(),
                 y.factors.end(), std::back_inserter(term.factors), atomBefore);
    }
  }
  return normalize(checkedMul(a.offset, b.offset), std::move(terms));
}

Dim operator/(const Dim &a, const Dim &b) {
  if (b.isConstant())
    return divideByConstant(a, b.offset);
  Dim remainder = a;
  Dim quotient = takeMultiples(remainder, b);
  if (remainder == 0)
    return quotient;
  // x * n / (c * n) is x / c, even where c does not divide x.
  uint64_t factor = llvm::AbsoluteValue(b.offset);
  for (const DimTerm &term : termsOf(b))
    factor = std::gcd(factor, llvm::AbsoluteValue(term.coefficient));
  if (auto common = static_cast<int64_t>(factor); common > 1) {
    Dim rest = remainder;
    Dim multiples = takeMultiples(rest, b / common);
    if (rest == 0)
      return quotient + multiples / common;
  }
  return quotient + makeAtom(DimAtom::Quotient, {remainder, b});
}

Dim min(const Dim &a, const Dim &b) {
  return makeSet(DimAtom::Min, a, b, provablyAtMost);
}

Dim max(const Dim &a, const Dim &b) {
  return makeSet(DimAtom::Max, a, b,
                 [](auto &x, auto &y) { return provablyAtMost(y, x); });
}

Dim ceilDiv(const Dim &a, const Dim &b) { return (a + b - 1) / b; }

Dim broadcast(const Dim &a, const Dim &b) {
  return makeSet(DimAtom::Broadcast, a, b, [](const Dim &x, const Dim &y) {
    return x == y || y == 1 || (x.isConstant() && x != 1);
  });
}

void forEachAtom(const Dim &dim,
                 const std::function<void(const DimAtom &)> &visit) {
  for (const DimTerm &term : termsOf(dim))
    for (const DimFactor &factor : term.factors) {
      for (const Dim &operand : factor->operands)
        forEachAtom(operand, visit);
      visit(*factor);
    }
}

Dim replaceAtoms(
    const Dim &dim,
    const std::function<std::optional<Dim>(const DimAtom &)> &replace) {
  auto replaceOne = [&](const DimFactor &factor) {
    DimAtom atom = *factor;
    for (Dim &operand : atom.operands)
      operand = replaceAtoms(operand, replace);
    if (std::optional<Dim> replacement = replace(atom))
      return *replacement;
    return atom.operands == factor->operands ? toDim(factor) : rebuild(atom);
  };
  int64_t offset = constantPart(dim);
  std::vector<DimTerm> terms;
  for (const DimTerm &term : termsOf(dim)) {
    Dim product = term.coefficient;
    for (const DimFactor &factor : term.factors)
      product = product * replaceOne(factor);
    offset = checkedAdd(offset, constantPart(product));
    llvm::append_range(terms, termsOf(product));
  }
  return normalize(offset, std::move(terms));
}

bool mentions(const Dim &dim, std::string_view symbol) {
  bool found = false;
  forEachAtom(dim, [&](const DimAtom &atom) {
    found |= atom.kind == DimAtom::Symbol && atom.name == symbol;
  });
  return found;
}

} // namespace rlx
