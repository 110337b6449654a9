// Einsum, as a chain of matrix products.

#include "frontend/onnx/Handlers.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx::importer {
namespace {

/// A tensor with a label for each axis: a letter, or for the axes that an
/// ellipsis covers, ..., -2, -1.
struct Term {
  Value value;
  Ints labels;

  bool has(int64_t label) const { return llvm::is_contained(labels, label); }
  int64_t axisOf(int64_t label) const {
    return llvm::find(labels, label) - labels.begin();
  }
  Shape sizesOf(const Ints &wanted) const {
    Shape sizes;
    for (int64_t label : wanted)
      sizes.push_back(value.dim(axisOf(label)));
    return sizes;
  }
  Value inOrder(const Ints &order) const {
    Ints axes;
    for (int64_t label : order)
      axes.push_back(axisOf(label));
    return permute(value, axes);
  }
};

Ints concat(std::initializer_list<Ints> parts) {
  Ints all;
  for (const Ints &part : parts)
    llvm::append_range(all, part);
  return all;
}

Ints parseLabels(llvm::StringRef text, int64_t ellipsisRank) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    invalid("expected letters and at most one ellipsis, found '{0}'", text);
  return concat({{before.begin(), before.end()},
                 axisRange(text.contains("...") ? -ellipsisRank : 0, 0),
                 {after.begin(), after.end()}});
}

/// Keeps the elements where the axes that share a label have the same index.
Term takeDiagonals(Node &node, Term term) {
  for (int64_t axis = term.value.rank() - 1; axis > 0; --axis) {
    int64_t first = term.axisOf(term.labels[axis]);
    if (first == axis)
      continue;
    Shape shape = term.value.shape();
    shape[axis] = shape[first];
    Value square = reshape(term.value, shape);
    shape[axis] = 1;
    Value indices = expand(node.positions(square, first), shape);
    term.value = dropAxes(gather(square, axis, indices), {axis});
    term.labels.erase(term.labels.begin() + axis);
  }
  return term;
}

Term sumAllBut(const Term &term, const Ints &needed) {
  Ints axes, kept;
  for (int64_t label : term.labels)
    llvm::is_contained(needed, label) ? kept.push_back(label)
                                      : axes.push_back(term.axisOf(label));
  return {dropAxes(reduce(term.value, ReduceKind::Sum, axes), axes), kept};
}

/// The product of two terms, summed over the labels that are not `needed`.
Term contract(Term a, Term b, const Ints &needed) {
  a = sumAllBut(a, concat({needed, b.labels}));
  b = sumAllBut(b, concat({needed, a.labels}));
  Ints batch, rows, summed, columns;
  for (int64_t label : a.labels)
    (!b.has(label)                       ? rows
     : llvm::is_contained(needed, label) ? batch
                                         : summed)
        .push_back(label);
  llvm::copy_if(b.labels, std::back_inserter(columns),
                [&](int64_t label) { return !a.has(label); });

  Shape depth = broadcastShapes(a.sizesOf(summed), b.sizesOf(summed));
  Shape height = a.sizesOf(rows), width = b.sizesOf(columns);
  auto matrices = [&](const Term &term, const Ints &order, const Shape &down,
                      const Shape &across) {
    Shape lead = term.sizesOf(batch);
    return reshape(expand(term.inOrder(order), join({lead, down, across})),
                   join({lead, {product(down), product(across)}}));
  };
  Value y = matmul(matrices(a, concat({batch, rows, summed}), height, depth),
                   matrices(b, concat({batch, summed, columns}), depth, width));
  return {
      reshape(y, join({subShape(y.shape(), 0, y.rank() - 2), height, width})),
      concat({batch, rows, columns})};
}

/// The multiplications of a chain in this `order`.
double costOf(const std::vector<Term> &terms, const Ints &order,
              const Ints &output) {
  // A size that is not known yet is more likely large than small.
  constexpr double unknownSize = 256;
  std::map<int64_t, double> sizes;
  double cost = 0;
  for (auto [step, number] : llvm::enumerate(order)) {
    const Term &term = terms[number];
    for (auto [label, size] : llvm::zip(term.labels, term.value.shape()))
      sizes[label] = std::max(
          sizes[label], size.isConstant() ? double(size.value()) : unknownSize);
    if (step > 0)
      cost += llvm::product_of(llvm::make_second_range(sizes), 1.0);
    std::erase_if(sizes,
                  [&, later = llvm::drop_begin(order, step + 1)](auto &entry) {
                    return !llvm::is_contained(output, entry.first) &&
                           llvm::none_of(later, [&](int64_t i) {
                             return terms[i].has(entry.first);
                           });
                  });
  }
  return cost;
}

std::vector<Term> inCheapestOrder(const std::vector<Term> &terms,
                                  const Ints &output) {
  constexpr size_t mostToPermute = 6;
  if (terms.size() < 3 || terms.size() > mostToPermute)
    return terms;
  Ints order = axisRange(0, std::ssize(terms)), best = order;
  while (std::ranges::next_permutation(order).found)
    if (costOf(terms, order, output) < costOf(terms, best, output))
      best = order;
  std::vector<Term> sorted;
  for (int64_t number : best)
    sorted.push_back(terms[number]);
  return sorted;
}

Value einsum(Node &node) {
  auto equation = node.attr<std::string>("equation");
  std::erase(equation, ' ');
  auto [left, right] = llvm::StringRef(equation).split("->");
  llvm::SmallVector<llvm::StringRef> texts;
  left.split(texts, ',');
  std::vector<Value> inputs = node.inputs();
  if (texts.size() != inputs.size())
    invalid("the equation has {0} terms for {1} inputs", texts.size(),
            inputs.size());

  std::vector<Term> terms;
  std::map<int64_t, size_t> counts, lastTerms;
  int64_t ellipsisRank = 0;
  for (auto [text, x] : llvm::zip(texts, inputs)) {
    int64_t unnamed = x.rank() - llvm::count_if(text, llvm::isAlpha);
    Ints labels = parseLabels(text, unnamed);
    if (std::ssize(labels) != x.rank())
      invalid("the term '{0}' does not fit the shape {1}", text,
              str(x.shape()));
    ellipsisRank = std::max(ellipsisRank, unnamed);
    for (int64_t label : labels)
      ++counts[label];
    terms.push_back(takeDiagonals(node, {widen(x), labels}));
  }

  Ints output = parseLabels(right, ellipsisRank);
  if (left.size() == equation.size())
    for (auto [label, count] : counts)
      if (label < 0 || count == 1)
        output.push_back(label);
  for (int64_t label : output)
    if (!counts.contains(label) || llvm::count(output, label) > 1)
      invalid("the output's label '{0}' repeats, or is in no input",
              static_cast<char>(label));

  terms = inCheapestOrder(terms, output);
  for (auto [number, term] : llvm::enumerate(terms))
    for (int64_t label : term.labels)
      lastTerms[label] = number;
  Term result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    Ints needed = output;
    for (auto [label, last] : lastTerms)
      if (last > next)
        needed.push_back(label);
    result = contract(result, terms[next], needed);
  }
  return cast(sumAllBut(result, output).inOrder(output), inputs[0].dtype());
}

} // namespace

std::vector<Handler> einsumHandlers() { return {{"Einsum", einsum}}; }

} // namespace rlx::importer
