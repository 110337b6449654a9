#include "codegen/generators/WinogradTransforms.h"

namespace rlx {
namespace {

using Terms = llvm::SmallVector<std::pair<double, Val>>;

/// A factor of 1 or -1 takes no multiplication.
Val sumOf(Terms terms) {
  auto isOne = [](const auto &term) { return float(term.first) == 1; };
  if (auto *one = llvm::find_if(terms, isOne); one != terms.end())
    std::swap(*one, terms.front());
  Val sum;
  for (auto [exact, x] : terms) {
    auto factor = float(exact);
    if (!sum)
      sum = factor == 1 ? x : x * factor;
    else if (std::abs(factor) == 1)
      sum = factor > 0 ? sum + x : sum - x;
    else
      sum = multiplyAdd(x.like(factor), x, sum);
  }
  return sum;
}

/// Every other entry of `d` from `first` on, weighted by the coefficients of
/// the polynomial in x^2 that is zero at all `pairs` but the one to `skip`.
Val weighEveryOther(const Vals &d, size_t first, llvm::ArrayRef<double> pairs,
                    double skip = 0) {
  llvm::SmallVector<double> coefficients{1};
  for (double size : pairs) {
    if (size == skip)
      continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t i = 0; i + 1 < coefficients.size(); ++i)
      coefficients[i] -= size * size * coefficients[i + 1];
  }
  Terms terms;
  for (auto [i, coefficient] : llvm::enumerate(coefficients))
    terms.emplace_back(coefficient, d[first + 2 * i]);
  return sumOf(terms);
}

} // namespace

Vals transformInput(const WinogradAxis &packed, const Vals &d) {
  llvm::ArrayRef<double> pairs = packed.pairs().take_front(d.size() / 2 - 1);
  Vals points{weighEveryOther(d, 0, pairs)};
  for (double size : pairs) {
    Val odd = weighEveryOther(d, 1, pairs, size);
    Val even = weighEveryOther(d, 2, pairs, size);
    points.push_back(sumOf({{1, even}, {size, odd}}));
    points.push_back(sumOf({{1, even}, {-size, odd}}));
  }
  points.push_back(weighEveryOther(d, 1, pairs));
  return points;
}

Vals transformOutput(const WinogradAxis &packed, const Vals &m) {
  size_t used = m.size() / 2 - 1;
  // The weights were also divided by their distances from the unused points.
  auto restoring = [&](double point) {
    double factor = 1;
    for (double unused : packed.pairs().drop_front(used))
      factor *= point * point - unused * unused;
    return factor;
  };
  std::vector<Terms> outputs(m.size() - packed.taps() + 1);
  outputs.front().emplace_back(restoring(0), m.front());
  for (auto [i, size] : llvm::enumerate(packed.pairs().take_front(used))) {
    Val plus = m[2 * i + 1], minus = m[2 * i + 2];
    std::array evenAndOdd{plus + minus, plus - minus};
    for (auto [power, terms] : llvm::enumerate(outputs))
      terms.emplace_back(restoring(size) * std::pow(size, power),
                         evenAndOdd[power % 2]);
  }
  outputs.back().emplace_back(1, m.back());
  return llvm::map_to_vector(outputs, sumOf);
}

} // namespace rlx
