#include "codegen/generators/Taps.h"
#include "ir/DimTerms.h"

namespace rlx {

/// From this much padding on, which a dilated conv has, so many taps lie in it
/// that it pays to ask if they do for a whole tile.
static constexpr int64_t widePadding = 4;

std::optional<Taps> Taps::of(const PackedProduct &p) {
  const Element &lhs = *p.lhs;
  if (lhs.kind != Element::Load || lhs.bounds.empty() || !p.scales.empty())
    return std::nullopt;
  Dim channel = p.steps.back();
  Dim stride = lhs.index.substitute({{channel.str(), channel + 1}}) - lhs.index;
  bool isRegular = stride.isConstant() && stride.value() >= 0 &&
                   p.formula.extentOf(channel).isConstant();
  bool partsLieTogether = p.microkernel.partSize == 1 ||
                          !mentions(lhs.index - p.inStep, p.inStep.str());
  bool sharesBounds = llvm::none_of(lhs.bounds, [&](const Bound &bound) {
    return mentions(bound.index, channel.str()) ||
           mentions(bound.index, p.inStep.str());
  });
  if (isRegular && partsLieTogether && sharesBounds)
    return Taps(p, stride.value());
  return std::nullopt;
}

void Taps::forEach(
    Site &site, const Bindings &outer, const Shape &rows, Vals &sums,
    llvm::function_ref<void(const Bindings &, Left)> body) const {
  Dim channel = p.steps.back();
  int64_t size = p.formula.extentOf(channel).value() * stride +
                 p.formula.extentOf(p.inStep).value();
  Nest taps(p.steps.begin(), p.steps.end() - 1);
  site.loops(taps, outer, sums, [&](const Bindings &tap) {
    std::vector<Bindings> points;
    // The channels under the tap, or zeros.
    std::vector<Buffer> pixels;
    for (const Dim &row : rows) {
      points.push_back(tap.with({p.row, channel, p.inStep}, {row, 0, 0}));
      pixels.push_back(site.bufferOf(p.lhs).orZeros(
          points.back().of(p.lhs->index), boundsAt(points.back()), size));
    }
    unlessAllPadding(site.e, points, sums, [&] {
      body(tap, [&](const Bindings &step, size_t row, int64_t part) {
        return p.microkernel.loadLeft(pixels[row],
                                      step.of(channel) * stride +
                                          part * p.microkernel.partSize);
      });
    });
  });
}

Bounds Taps::boundsAt(const Bindings &at) const {
  Bounds bounds = p.lhs->bounds;
  for (Bound &bound : bounds)
    bound.index = at.of(bound.index);
  return bounds;
}

void Taps::unlessAllPadding(Emitter &e, llvm::ArrayRef<Bindings> pixels,
                            Vals &sums, llvm::function_ref<void()> body) const {
  if (llvm::all_of(p.lhs->bounds, [](const Bound &bound) {
        return -constantPart(bound.index) < widePadding;
      }))
    return body();
  // A loop of one trip or none, as only loops carry values.
  Val trips = e.index(0);
  for (const Bindings &at : pixels)
    trips = choose(e.test(boundsAt(at)), e.index(1), trips);
  e.loop(0, e.bind(trips), sums, [&](const Dim &) { body(); });
}

} // namespace rlx
