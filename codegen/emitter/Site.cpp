#include "codegen/emitter/Site.h"

namespace rlx {

Bindings Bindings::with(const Dim &variable, const Dim &value) const {
  return with(Nest{variable}, value);
}

Bindings Bindings::with(const Nest &variables,
                        llvm::ArrayRef<Dim> given) const {
  Bindings more = *this;
  for (auto [variable, value] : llvm::zip_first(variables, given))
    more.values[variable.str()] = value;
  return more;
}

Bindings Bindings::with(const Dim &variable, const Lanes &lanes) const {
  Bindings more = with(variable, lanes.begin + Emitter::lane());
  more.count = lanes.count;
  return more;
}

Val Site::valueOr(const Element *element, const Bindings &at,
                  const Bounds &bounds, Scalar fill) {
  Val x = value(element, at);
  // A bare load gives zero there by itself.
  if (bounds.empty() || (element->kind == Element::Load && fill.bits() == 0))
    return x;
  return choose(e.test(bounds), x, x.like(fill));
}

void Site::loops(const Nest &nest, const Bindings &outer, Vals &carried,
                 llvm::function_ref<void(const Bindings &)> body) {
  if (nest.empty())
    return body(outer);
  e.loop(0, formula.extentOf(nest[0]), carried, [&](const Dim &i) {
    loops(Nest(nest.begin() + 1, nest.end()), outer.with(nest[0], i), carried,
          body);
  });
}

} // namespace rlx
