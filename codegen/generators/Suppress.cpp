// Non-maximum suppression. Each candidate, from the best on, is compared with
// whole vectors of the boxes that were kept before it.

#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Lines.h"
#include "codegen/generators/Ranking.h"

namespace rlx {
namespace {

/// In vector operations, for one box. Few are candidates.
constexpr int64_t boxCost = 4;
/// The first round sorts so many candidates for each box that may be kept. That
/// mostly finds them all, and spares sorting the rest.
constexpr int64_t candidatesPerKept = 4;

/// The entries of a box: its lower ends on two axes, its upper ends, its area.
constexpr int64_t upperEnds = 2, area = 4, boxEntries = 5;

Val larger(Val a, Val b) { return choose(a < b, b, a); }
Val smaller(Val a, Val b) { return choose(b < a, b, a); }

/// NaN if either box has a NaN, as its area then has.
Val intersectionOverUnion(const Vals &a, const Vals &b) {
  auto side = [&](int64_t axis) {
    Val low = larger(a[axis], b[axis]);
    Val high = smaller(a[upperEnds + axis], b[upperEnds + axis]);
    return larger(high - low, low.like(0));
  };
  Val shared = side(0) * side(1);
  return shared / (a[area] + b[area] - shared);
}

} // namespace

template <>
void generate(Kernel &kernel, SuppressOp op) {
  Formula &formula = kernel.formula;
  Dim length = shapeOf(op.getScores())[2], count = shapeOf(op)[2];
  kernel.width = kernel.target.lanes(DType::F32);
  Lines lines(formula, 2);
  std::vector<const Element *> ends;
  for (int64_t end : llvm::seq(area))
    ends.push_back(
        formula.element(op.getBoxes(), {lines.others[0], lines.along, end}));
  const Element *overlap = formula.element(op.getOverlap(), {0});
  Dim rankingBytes = Ranking::bytesFor(length);

  auto suppress = [&](const Line &line) {
    Site &site = line.site;
    Emitter &e = site.e;
    Ranking ranking(site.scratch, length);
    Vals found{e.index(0)};
    e.sweep(length, found, [&](const Lanes &lanes) {
      Val scores = e.splat(line.read(lanes)), isNumber = equal(scores, scores);
      e.when(e.any(isNumber), found, [&] {
        ranking.append(sortKey(scores, DType::F32, /*descending=*/true),
                       isNumber, lanes, found);
      });
    });
    Dim candidates = e.bind(found[0]);

    Buffer keptBoxes{e.pointer(site.scratch, rankingBytes, 1), DType::F32};
    Val mostOverlap = site.value(overlap, line.at);
    Vals kept{e.index(0)};
    auto consider = [&](const Dim &position) {
      Vals box;
      for (const Element *end : ends)
        box.push_back(site.value(end, line.at.with(line.along, position)));
      box.push_back((box[upperEnds] - box[0]) * (box[upperEnds + 1] - box[1]));
      Dim slot = e.bind(kept[0]);
      Vals isFree{e.test({})};
      e.sweep(slot, isFree, [&](const Lanes &lanes) {
        e.when(isFree[0], isFree, [&] {
          Vals others;
          for (int64_t entry : llvm::seq(boxEntries))
            others.push_back(keptBoxes.load(
                entry * count + lanes.begin + Emitter::lane(), lanes.count));
          Val hits = mostOverlap < intersectionOverUnion(others, box);
          isFree[0] = e.any(e.masked(lanes, hits, hits.like(false))) ^ true;
        });
      });
      e.when(isFree[0], kept, [&] {
        for (int64_t entry : llvm::seq(boxEntries))
          keptBoxes.store(box[entry], entry * count + slot);
        line.write(slot, e.index(position));
        kept[0] = kept[0] + 1;
      });
    };
    auto whileThereIsRoom = [&](llvm::function_ref<void()> body) {
      e.when(kept[0] < e.index(count), kept, body);
    };
    Dim first = e.let(min(candidates, candidatesPerKept * count));
    e.loop(0, 2, kept, [&](const Dim &round) {
      Dim begin = round * first, end = max(first, round * candidates);
      whileThereIsRoom([&] {
        ranking.sort(begin, candidates, end - begin);
        e.loop(begin, end, kept, [&](const Dim &i) {
          whileThereIsRoom([&] { consider(e.bind(ranking.position(i))); });
        });
      });
    });
    Dim used = e.bind(kept[0]);
    e.sweep(e.let(count - used), [&](const Lanes &lanes) {
      line.write(Lanes{used + lanes.begin, lanes.count}, e.index(-1));
    });
  };
  lines.forEach(kernel, boxCost * length,
                rankingBytes + boxEntries * count * sizeof(float), suppress);
}

} // namespace rlx
