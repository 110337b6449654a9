#include "codegen/emitter/Sums.h"

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"

namespace rlx {
namespace {

/// So many equal terms are off by about 2e-6. Adding a part to its total takes
/// a few instructions.
constexpr int64_t stepsPerPart = 128;

} // namespace

Folds::Folds(Val identity, size_t count, bool isSum, const Dim &steps)
    : e(*identity.emitter), identity(identity),
      isInParts(isSum && identity.elementType().isF32() &&
                !(stepsPerPart - steps).isNonNegative()) {
  totals.assign(count, isInParts ? convert(identity, DType::F32, DType::F64)
                                 : identity);
}

void Folds::loop(const Dim &begin, const Dim &end,
                 llvm::function_ref<void(const Dim &, Vals &)> body) {
  if (!isInParts)
    return e.loop(begin, end, totals, [&](const Dim &i) { body(i, totals); });
  e.loop(0, ceilDiv(end - begin, stepsPerPart), totals, [&](const Dim &part) {
    Vals sums(totals.size(), identity);
    Dim first = begin + part * stepsPerPart;
    e.loop(first, min(first + stepsPerPart, end), sums,
           [&](const Dim &i) { body(i, sums); });
    for (auto [total, sum] : llvm::zip(totals, sums))
      total = total + convert(sum, DType::F32, DType::F64);
  });
}

void Folds::sweep(const Dim &count,
                  llvm::function_ref<void(const Lanes &, Vals &)> body) {
  int64_t width = e.width();
  Dim whole = count / width;
  loop(0, whole,
       [&](const Dim &i, Vals &sums) { body({i * width, width}, sums); });
  loop(whole, ceilDiv(count, width), [&](const Dim &, Vals &sums) {
    body({whole * width, count % width}, sums);
  });
}

Vals Folds::results() const {
  Vals sums = totals;
  for (Val &sum : sums)
    sum = isInParts ? convert(sum, DType::F64, DType::F32) : sum;
  return sums;
}

Val meanOf(Val sum, const Dim &count, DType dtype) {
  // A narrow integer could not hold the count.
  DType wide = isFloat(dtype) || dtype == DType::U64 ? dtype : DType::I64;
  Val divisor = convert(sum.emitter->wideIndex(count), DType::I64, wide);
  return convert(
      compute(Function::Div, wide, {convert(sum, dtype, wide), divisor}), wide,
      dtype);
}

} // namespace rlx
