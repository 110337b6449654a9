#include "codegen/gpu/Team.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"

#include <bit>

namespace rlx {
namespace {

/// With fewer, a member would mostly wait for the others.
constexpr int64_t leastSteps = 4;
/// A longer sum goes in parts, so that no accumulator dwarfs its terms.
constexpr int64_t stepsPerPart = 256;
/// A symbol in a line's length is taken for a text's or an image's side, and
/// one in the count of lines for a batch.
constexpr int64_t usualLength = 128, usualBatch = 1;

int64_t teamSize(const Gpu &gpu, const TeamWork &work, int64_t lines) {
  auto roundedUp = [](int64_t n) {
    return int64_t(std::bit_ceil(uint64_t(n)));
  };
  int64_t threads = gpu.groupThreads();
  int64_t toKeepBusy = roundedUp(gpu.busyGroups * threads / lines);
  int64_t useful = roundedUp(estimate(work.length, usualLength) / leastSteps);
  // A subgroup is to read elements that lie together.
  if (work.isAlong)
    return std::min({std::max(toKeepBusy, gpu.subgroup), useful, threads});
  return std::min(
      {toKeepBusy, useful, threads / std::min(roundedUp(lines), gpu.subgroup)});
}

} // namespace

void Team::forEachLine(Kernel &kernel, const TeamWork &work,
                       llvm::function_ref<void(Team &)> body) {
  const Gpu &gpu = *kernel.target.gpu;
  Dim lines = product(kernel.formula.extentsOf(work.lines));
  int64_t size = teamSize(gpu, work, estimate(lines, usualBatch));
  addShader(kernel, work.isWanted * ceilDiv(lines, gpu.groupThreads() / size),
            [&](Shader &s) {
              Team team(s, work, size);
              body(team);
            });
}

Team::Team(Shader &s, const TeamWork &work, int64_t size)
    : s(s), work(work), size(size) {
  int64_t teams = s.gpu.groupThreads() / size, lanes = s.gpu.subgroup;
  spacing = work.isAlong ? 1 : teams;
  // In these terms, a driver sees what all lanes of a subgroup have in common.
  int64_t run = work.isAlong ? size : teams;
  Dim slow = run >= lanes ? s.subgroup / (run / lanes) : s.thread / run;
  Dim fast = s.let(s.thread - slow * run);
  member = size == 1 ? 0 : work.isAlong ? fast : s.let(slow);
  Dim line = s.group * teams + (teams == 1 ? 0 : work.isAlong ? slow : fast);
  Dim lines = product(s.formula.extentsOf(work.lines));
  if (lines % teams != 0) {
    isReal.push_back({line, lines});
    line = min(line, lines - 1);
  }
  at = pointAt(s, work.lines, line);
}

Dim Team::steps() const {
  return work.length % size == 0
             ? work.length / size
             : s.let((work.length + s.let(size - 1 - member)) / size);
}

void Team::gather(Vals &values, llvm::function_ref<Val(Val, Val)> combine) {
  int64_t lanes = s.gpu.subgroup, threads = s.gpu.groupThreads();
  int64_t end = size * spacing, apart = std::max(spacing, lanes);
  for (Val &value : values)
    value = s.acrossSubgroup(value, spacing, std::min(end, lanes), combine);
  if (end <= apart)
    return;
  SharedArray parts =
      s.share(values[0].elementType(), threads * std::ssize(values));
  for (auto [i, value] : llvm::enumerate(values))
    parts.store(value, int64_t(i) * threads + s.thread);
  s.barrier();
  Dim first = s.thread / end * end + s.thread % apart;
  for (auto [i, value] : llvm::enumerate(values)) {
    value = parts.load(int64_t(i) * threads + first);
    for (int64_t other = apart; other < end; other += apart)
      value = combine(value, parts.load(int64_t(i) * threads + first + other));
  }
}

Vals Team::fold(ReduceKind kind, DType dtype, size_t count,
                llvm::function_ref<void(const Dim &, Vals &)> step) {
  auto combine = [&](Val a, Val b) {
    return compute(foldOf(kind), dtype, {a, b});
  };
  Vals none(count, identityOf(s, kind, dtype)), totals = none;
  Dim own = steps();
  auto run = [&](const Dim &begin, const Dim &end, Vals &values) {
    s.loop(begin, end, values,
           [&](const Dim &i) { step(i * size + member, values); });
  };
  if (foldOf(kind) != Function::Add || dtype != DType::F32 ||
      (stepsPerPart * size - work.length).isNonNegative()) {
    run(0, own, totals);
  } else {
    s.loop(0, ceilDiv(own, stepsPerPart), totals, [&](const Dim &part) {
      Vals sums = none;
      run(part * stepsPerPart, min((part + 1) * stepsPerPart, own), sums);
      for (auto [total, sum] : llvm::zip(totals, sums))
        total = total + sum;
    });
  }
  gather(totals, combine);
  return totals;
}

Val Team::fold(ReduceKind kind, DType dtype,
               llvm::function_ref<Val(const Dim &)> term) {
  return fold(kind, dtype, 1, [&](const Dim &position, Vals &values) {
    values[0] = compute(foldOf(kind), dtype, {values[0], term(position)});
  })[0];
}

void Team::once(llvm::function_ref<void()> body) {
  Bounds isFirst = isReal;
  isFirst.push_back({member, 1});
  s.branch(isFirst, body);
}

void Team::forEachPosition(llvm::function_ref<void(const Dim &)> body) {
  s.branch(isReal, [&] {
    s.loop(0, steps(), [&](const Dim &i) { body(i * size + member); });
  });
}

} // namespace rlx
