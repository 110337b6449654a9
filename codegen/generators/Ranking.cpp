#include "codegen/generators/Ranking.h"
#include "codegen/emitter/Conversions.h"
#include "runtime/sort.h"

namespace rlx {

using enum DType;

Val sortKey(Val x, DType dtype, bool descending) {
  dtype = widened(dtype);
  DType keyType = bitWidth(dtype) == 64 ? I64 : I32;
  int64_t highest = llvm::maxIntN(bitWidth(keyType));
  Val key;
  if (isFloat(dtype)) {
    // From a sign and a magnitude to two's complement.
    Val bits = reinterpret(x, dtype, keyType), magnitude = bits & highest;
    key = choose(equal(x, x), choose(bits < 0, 0 - magnitude, magnitude),
                 bits.like(highest));
  } else if (dtype == U32 || dtype == U64) {
    key = x ^ ~highest;
  } else {
    key = convert(x, dtype, keyType);
  }
  return descending ? key ^ -1 : key;
}

/// The sort needs as much again.
Dim Ranking::bytesFor(const Dim &capacity) {
  return 2 * capacity * sizeof(rlx_entry);
}

Ranking::Ranking(Val memory, const Dim &capacity)
    : e(*memory.emitter), words{memory, I64}, capacity(capacity) {}

void Ranking::set(const Dim &entry, Val key, const Dim &position) const {
  words.store(key.elementType().isInteger(32) ? convert(key, I32, I64) : key,
              2 * entry);
  words.store(e.index(position), 2 * entry + 1);
}

void Ranking::append(Val keys, Val mask, const Lanes &lanes,
                     Vals &count) const {
  e.forEachLane(
      e.masked(lanes, mask, mask.like(false)), count, [&](const Dim &lane) {
        set(e.bind(count[0]), e.laneOf(keys, lane), lanes.begin + lane);
        count[0] = count[0] + 1;
      });
}

void Ranking::sort(const Dim &begin, const Dim &end, const Dim &wanted) const {
  e.callRuntime("rlx_sort",
                {words.at(2 * begin).base, words.at(2 * capacity).base,
                 e.index(end - begin), e.index(wanted)});
}

} // namespace rlx
