// A formula's variables, and the index algebra that reshapes its loops.

#include "codegen/emitter/Formula.h"
#include "ir/DimTerms.h"

namespace rlx {

Shape delinearize(Dim position, const Shape &shape) {
  Shape index(shape.size());
  auto outermost = llvm::find_if(shape, [](auto &size) { return size != 1; });
  if (outermost == shape.end() || llvm::is_contained(shape, 0))
    return index;
  size_t first = outermost - shape.begin();
  for (size_t axis = shape.size() - 1; axis > first; --axis) {
    index[axis] = position % shape[axis];
    position = position / shape[axis];
  }
  index[first] = position;
  return index;
}

Dim linearize(const Shape &index, const Shape &shape) {
  Dim position;
  for (auto [entry, size] : llvm::zip_equal(index, shape))
    position = position * size + entry;
  return position;
}

Dim Formula::variable(const Dim &extent) {
  std::string name = "i" + std::to_string(extents.size());
  extents[name] = extent;
  return Dim::symbol(name);
}

Nest Formula::variables(const Shape &sizes) {
  Nest nest;
  for (const Dim &size : sizes)
    nest.push_back(variable(size));
  return nest;
}

Dim Formula::extentOf(const Dim &variable) const {
  return extents.at(variable.str());
}

Shape Formula::extentsOf(const Nest &nest) const {
  Shape sizes;
  for (const Dim &variable : nest)
    sizes.push_back(extentOf(variable));
  return sizes;
}

Dim Formula::simplify(const Dim &dim) const {
  return replaceAtoms(dim, [&](const DimAtom &atom) -> std::optional<Dim> {
    if (atom.kind != DimAtom::Quotient || !atom.operands[0].isNonNegative())
      return std::nullopt;
    // A sum of growing terms is largest where each variable is.
    std::map<std::string, Dim> largest;
    bool grows = true;
    for (const DimTerm &term : termsOf(atom.operands[0]))
      for (const DimFactor &factor : term.factors)
        for (const std::string &name : toDim(factor).symbols())
          if (auto found = extents.find(name); found != extents.end()) {
            largest[name] = found->second - 1;
            grows &= term.coefficient > 0 && factor->kind == DimAtom::Symbol;
          }
    Dim room = atom.operands[1] - 1 - atom.operands[0].substitute(largest);
    return grows && room.isNonNegative() ? std::optional<Dim>(0) : std::nullopt;
  });
}

Shape Formula::reshapeIndex(const Shape &index, const Shape &from,
                            const Shape &to) {
  // Axes that both shapes start or end with keep their entries.
  auto [first, firstTo] = llvm::mismatch(from, to);
  auto [last, lastTo] =
      std::mismatch(from.rbegin(), std::make_reverse_iterator(first),
                    to.rbegin(), std::make_reverse_iterator(firstTo));
  auto begin = index.begin() + (first - from.begin());
  auto end = index.begin() + (last.base() - from.begin());
  // The others are digits, which are regrouped from the innermost on. One sum
  // of them all would hide that an outer axis does not depend on inner digits.
  Shape digits(begin, end), bases(first, last.base());
  Shape sizes(firstTo, lastTo.base()), entries(sizes.size());
  auto outermost = llvm::find_if(sizes, [](auto &size) { return size != 1; });
  if (outermost != sizes.end() && !llvm::is_contained(sizes, 0)) {
    size_t top = outermost - sizes.begin();
    for (size_t axis = sizes.size() - 1; axis > top; --axis)
      entries[axis] = takeDigits(digits, bases, sizes[axis]);
    entries[top] = linearize(digits, bases);
  }
  Shape result(index.begin(), begin);
  llvm::append_range(result, entries);
  result.insert(result.end(), end, index.end());
  return result;
}

Dim Formula::takeDigits(Shape &digits, Shape &bases, Dim size) const {
  Dim taken, scale = 1;
  while (size != 1 && !digits.empty()) {
    Dim digit = digits.back(), base = bases.back();
    if (digits.size() == 1 || base % size == 0) {
      digits.back() = simplify(digit / size);
      bases.back() = base / size;
      return taken + (digit - digits.back() * size) * scale;
    }
    digits.pop_back();
    bases.pop_back();
    if (size % base == 0) {
      taken = taken + digit * scale;
      scale = scale * base;
      size = size / base;
    } else {
      digits.back() = digits.back() * base + digit;
      bases.back() = bases.back() * base;
    }
  }
  return taken;
}

llvm::SetVector<const Element *>
Formula::partsOf(const Element *element) const {
  llvm::SetVector<const Element *> parts;
  parts.insert(element);
  auto addLookups = [&](const Dim &index) {
    for (const std::string &symbol : index.symbols())
      if (const Element *position = lookup(symbol))
        parts.insert(position);
  };
  for (size_t next = 0; next < parts.size(); ++next) {
    const Element *part = parts[next];
    parts.insert_range(part->operands);
    addLookups(part->index);
    for (const Bound &bound : part->bounds)
      addLookups(bound.index);
  }
  return parts;
}

std::vector<const Element *> Formula::loadsOf(const Element *element) const {
  std::vector<const Element *> loads;
  llvm::copy_if(
      partsOf(element), std::back_inserter(loads),
      [](const Element *part) { return part->kind == Element::Load; });
  return loads;
}

bool Formula::dependsOn(const Element *element, const Dim &variable) const {
  std::string name = variable.str();
  return llvm::any_of(partsOf(element), [&](const Element *part) {
    return mentions(part->index, name) ||
           llvm::any_of(part->bounds, [&](const Bound &bound) {
             return mentions(bound.index, name);
           });
  });
}

std::optional<Dim> Formula::strideOf(const Element *access,
                                     const Dim &variable) const {
  const Dim &index = access->index;
  for (const std::string &symbol : index.symbols())
    if (const Element *position = lookup(symbol);
        position && dependsOn(position, variable))
      return std::nullopt;
  Dim step = index.substitute({{variable.str(), variable + 1}}) - index;
  return mentions(step, variable.str()) ? std::nullopt : std::optional(step);
}

int64_t Formula::distanceOf(const Element *element, const Dim &variable) const {
  std::map<std::string, Dim> start;
  for (const auto &[name, extent] : extents)
    start[name] = 0;
  std::map<std::string, Dim> next = start;
  next[variable.str()] = 1;
  int64_t most = 0;
  for (const Element *load : loadsOf(element)) {
    Dim step = load->index.substitute(next) - load->index.substitute(start);
    most =
        std::max(most, step.isConstant() ? std::abs(step.value()) : INT64_MAX);
  }
  return most ? most : INT64_MAX;
}

void Formula::forEachDim(llvm::function_ref<void(Dim &)> visit) {
  for (Element &element : elements) {
    visit(element.index);
    for (Bound &bound : element.bounds)
      visit(bound.index);
  }
}

void Formula::substitute(const std::map<std::string, Dim> &values) {
  forEachDim([&](Dim &dim) { dim = simplify(dim.substitute(values)); });
  traced.clear();
}

void Formula::split(Nest &nest, int64_t leastInner) {
  for (size_t at = 0; at < nest.size();) {
    Dim whole = nest[at], extent = extentOf(whole);
    int64_t least =
        std::max<int64_t>(2, at + 1 == nest.size() ? leastInner : 1);
    std::optional<Dim> inner;
    auto consider = [&](const DimAtom &atom) {
      if (inner || atom.kind != DimAtom::Quotient)
        return;
      const Dim &dividend = atom.operands[0], &divisor = atom.operands[1];
      Dim step = dividend.substitute({{whole.str(), whole + 1}}) - dividend;
      if (step == 0 || mentions(step, whole.str()) || divisor % step != 0)
        return;
      Dim period = divisor / step;
      if (period != extent && extent % period == 0 &&
          (!period.isConstant() || period.value() >= least))
        inner = period;
    };
    if (extent != 0)
      forEachDim([&](const Dim &dim) { forEachAtom(dim, consider); });
    if (!inner) {
      ++at;
      continue;
    }
    nest[at] = variable(*inner);
    nest.insert(nest.begin() + std::ptrdiff_t(at), variable(extent / *inner));
    substitute({{whole.str(), nest[at] * *inner + nest[at + 1]}});
  }
}

void Formula::merge(Nest &nest) {
  Nest kept;
  for (const Dim &inner : nest)
    if (extentOf(inner) == 1)
      substitute({{inner.str(), 0}});
  for (const Dim &inner : nest) {
    Dim extent = extentOf(inner);
    if (extent == 1)
      continue;
    bool joins = !kept.empty();
    if (joins) {
      std::map<std::string, Dim> asOne{
          {kept.back().str(), 0}, {inner.str(), kept.back() * extent + inner}};
      forEachDim([&](const Dim &dim) {
        joins = joins && simplify(dim.substitute(asOne)) == dim;
      });
    }
    if (!joins) {
      kept.push_back(inner);
      continue;
    }
    Dim outer =
        std::exchange(kept.back(), variable(extentOf(kept.back()) * extent));
    substitute({{outer.str(), 0}, {inner.str(), kept.back()}});
  }
  nest = kept.empty() ? Nest{variable(1)} : kept;
}

} // namespace rlx
