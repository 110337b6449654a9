// Sorts, and selects. Most of a long line is no better than the worst of the
// best so far, and vectors pass over that.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Lines.h"
#include "codegen/generators/Ranking.h"

namespace rlx {
namespace {

/// In vector operations: for a vector that is tested, and an entry that is
/// sorted.
constexpr int64_t testCost = 8, sortCost = 32;

/// Bools need no comparisons: one sweep for each value lists its positions.
void listByValue(const Line &line, const Dim &length, const Dim &count,
                 bool descending) {
  Emitter &e = line.site.e;
  Vals written{e.index(0)};
  auto list = [&](bool value) {
    e.sweep(length, written, [&](const Lanes &lanes) {
      Val matches = line.read(lanes) ^ !value;
      e.forEachLane(e.masked(lanes, matches, matches.like(false)), written,
                    [&](const Dim &lane) {
                      Dim slot = e.bind(written[0]);
                      e.branch({{slot, count}}, [&] {
                        line.write(slot, e.index(lanes.begin + lane));
                      });
                      written[0] = written[0] + 1;
                    });
    });
  };
  list(descending);
  e.when(written[0] < e.index(count), written, [&] { list(!descending); });
}

} // namespace

template <>
void generate(Kernel &kernel, ArgSortOp op) {
  DType dtype = dtypeOf(op.getInput());
  Dim length = shapeOf(op.getInput())[op.getAxis()];
  Dim count = shapeOf(op)[op.getAxis()];
  if (count == 0)
    return;
  kernel.width = kernel.target.lanes(dtype);
  Lines lines(kernel.formula, op.getAxis());
  Dim scanCost = testCost * ceilDiv(length, kernel.width);
  if (dtype == DType::Bool)
    return lines.forEach(kernel, scanCost + count, 0, [&](const Line &line) {
      listByValue(line, length, count, op.getDescending());
    });

  // The list is cut back whenever it has doubled, so that each entry is sorted
  // a few times at most, whatever the order of the line.
  Dim kept = max(count, 1), limit = 2 * kept, head = min(length, limit);
  Dim capacity = min(length, limit + kernel.width);
  auto select = [&](const Line &line) {
    Emitter &e = line.site.e;
    Ranking ranking(line.site.scratch, capacity);
    auto keyAt = [&](const auto &position) {
      return sortKey(line.read(position), dtype, op.getDescending());
    };
    e.loop(0, head, [&](const Dim &i) { ranking.set(i, keyAt(i), i); });
    ranking.sort(0, head, kept);
    e.branch({{0, max(length - head, 0)}}, [&] {
      auto cutBack = [&] {
        DType keyType = bitWidth(dtype) == 64 ? DType::I64 : DType::I32;
        Val worst = convert(ranking.key(kept - 1), DType::I64, keyType);
        return Vals{e.index(kept), e.splat(worst)};
      };
      Vals state = cutBack();
      e.sweep(e.let(length - head), state, [&](Lanes lanes) {
        lanes.begin = lanes.begin + head;
        Val keys = keyAt(lanes), isBetter = keys < state[1];
        e.when(e.any(isBetter), state, [&] {
          Vals entries{state[0]};
          ranking.append(keys, isBetter, lanes, entries);
          state[0] = entries[0];
          e.when(e.index(limit) <= state[0], state, [&] {
            ranking.sort(0, e.bind(state[0]), kept);
            state = cutBack();
          });
        });
      });
      ranking.sort(0, e.bind(state[0]), kept);
    });
    e.loop(0, count, [&](const Dim &i) { line.write(i, ranking.position(i)); });
  };
  lines.forEach(kernel, scanCost + sortCost * head, Ranking::bytesFor(capacity),
                select);
}

} // namespace rlx
