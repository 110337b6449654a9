// Turns the elements of a formula into code, at one point of the loops.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Site.h"
#include "ir/DimTerms.h"

namespace rlx {
namespace {

/// Emits each element once.
class Point {
public:
  Point(Site &site, const Bindings &at, Val anchored)
      : site(site), e(site.e), formula(site.formula), values(at.values),
        count(at.count.value_or(1)), anchored(anchored) {}

  Val value(const Element *element) {
    if (Val known = emitted.lookup(element))
      return known;
    Val result = emit(*element);
    return emitted[element] = result;
  }

  Val word(const Element *load) {
    return site.bufferOf(load).loadWord(resolve(load->index),
                                        resolve(load->bounds));
  }

private:
  Val emit(const Element &element) {
    switch (element.kind) {
    case Element::Literal:
      return literal(e, element.literal, element.dtype);
    case Element::Index:
      return e.wideIndex(resolve(element.index));
    case Element::Inside:
      return e.test(resolve(element.bounds));
    case Element::Anchored:
      return narrow(anchored, element.dtype);
    case Element::Load:
      return site.bufferOf(&element).load(resolve(element.index), count,
                                          resolve(element.bounds));
    case Element::Store:
      site.bufferOf(&element).store(valueToStore(element.operands[0]),
                                    resolve(element.index), count);
      return {};
    case Element::Byte:
      return roundToByte(value(element.operands[0]));
    case Element::Shortcut:
      return emitShortcut(element);
    case Element::Apply:
      break;
    }
    if (Val shortcut = emitWithOperand(element))
      return shortcut;
    Vals operands;
    for (const Element *operand : element.operands)
      operands.push_back(value(operand));
    DType from = element.operands[0]->dtype;
    if (element.function == Function::Cast)
      return convert(operands[0], from, element.dtype);
    if (element.function == Function::Bitcast)
      return reinterpret(operands[0], from, element.dtype);
    return narrow(compute(element.function, from, operands), element.dtype);
  }

  Val emitShortcut(const Element &element) {
    Bound bound = resolve(element.bounds)[0];
    Dim first = bound.index - Emitter::lane();
    if (!e.varies(bound.index) || e.varies(first))
      return value(element.operands[1]);
    Val isInside =
        e.test({{first, bound.limit}, {first + e.width() - 1, bound.limit}});
    Vals result{e.splat(literal(e, 0, element.dtype))};
    for (size_t side : {0, 1})
      e.when(side ? isInside ^ true : isInside, result, [&] {
        // What a copy emits in the branch stays unknown to this point.
        result[0] = e.splat(Point(*this).value(element.operands[side]));
      });
    return result[0];
  }

  /// The first operand of `element` if that applies `function`, or else null.
  static const Element *under(const Element *element, Function function) {
    return element && element->kind == Element::Apply &&
                   element->function == function
               ? element->operands[0]
               : nullptr;
  }

  /// A store rounds by itself.
  Val valueToStore(const Element *element) {
    const Element *wide = under(element, Function::Cast);
    return value(wide && wide->dtype == widened(element->dtype) ? wide
                                                                : element);
  }

  /// Null unless `element` takes less code together with its first operand.
  Val emitWithOperand(const Element &element) {
    using enum Function;
    if (element.dtype != DType::F32)
      return {};
    // A byte that is widened again need not leave f32.
    if (const Element *byte = under(&element, Cast);
        byte && byte->kind == Element::Byte)
      return clampToByte(compute(Round, DType::F32, value(byte->operands[0])));
    const Element *product = under(&element, Add), *term = under(product, Mul);
    const Element *integer = under(term, Cast);
    if (integer && isInteger(integer->dtype) && bitWidth(integer->dtype) <= 32)
      return multiplyAdd(value(term), value(product->operands[1]),
                         value(element.operands[1]));
    return {};
  }

  Dim resolve(const Dim &dim) {
    for (const std::string &symbol : dim.symbols())
      if (const Element *lookup = formula.lookup(symbol);
          lookup && !values.contains(symbol))
        values[symbol] = e.bindWide(value(lookup));
    return dim.substitute(values);
  }

  Bounds resolve(Bounds bounds) {
    for (Bound &bound : bounds)
      bound.index = resolve(bound.index);
    return bounds;
  }

  Site &site;
  Emitter &e;
  const Formula &formula;
  std::map<std::string, Dim> values;
  Dim count;
  Val anchored;
  llvm::DenseMap<const Element *, Val> emitted;
};

} // namespace

Val Site::value(const Element *element, const Bindings &at, Val anchored) {
  return Point(*this, at, anchored).value(element);
}

void Site::finish(const Element *store, const Bindings &at, Val anchored) {
  value(store, at, anchored);
}

Val Site::word(const Element *element, const Bindings &at,
               const Dim &variable) {
  if (element->kind != Element::Load ||
      mentions(element->index - variable, variable.str()) ||
      llvm::any_of(element->index.symbols(),
                   [&](auto &name) { return formula.lookup(name); }) ||
      llvm::any_of(element->bounds, [&](const Bound &bound) {
        return mentions(bound.index, variable.str());
      }))
    return {};
  return Point(*this, at, {}).word(element);
}

} // namespace rlx
