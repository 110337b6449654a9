// The negative log of the probability of all ways to align a target with its
// input. A state is a label of the target, or a blank before or after one.

#include "frontend/burn/Layers.h"

namespace rlx::importer::burn {
namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();

/// Drops the axis.
Value logSumExp(Value x, int64_t axis) {
  Value largest = reduce(x, ReduceKind::Max, {axis});
  largest = where(apply(Function::IsInf, largest), 0, largest);
  Value total = reduce(exp(x - largest), ReduceKind::Sum, {axis});
  return dropAxes(log(total) + largest, {axis});
}

/// For each of [N, states], what lies `by` states before it.
Value earlier(Value x, int64_t by, Scalar fill) {
  Shape after(2, 0), before = after;
  before[1] = by;
  return slice(pad(x, before, after, PadMode::Constant, fill), 1, 0, x.dim(1));
}

} // namespace

Value ctcLoss(Operation &op) {
  Value input = ofRank(op, "log_probs", 3);
  Value targets = cast(ofRank(op, "targets", 2), DType::I64);
  auto lengthsIn = [&](const char *field) {
    return alignAt(cast(ofRank(op, field, 1), DType::I64), 0, 2);
  };
  Value inputLengths = lengthsIn("input_lengths");
  Value lastState = lengthsIn("target_lengths") * 2;

  Value state = countUp(op, 2 * targets.dim(1) + 1);
  Value labels = where(equal(apply(Function::Rem, state, 2), 0),
                       op.count("blank"), select(targets, 1, state / 2));
  // Only a blank between two labels that differ may be skipped.
  Value repeats = equal(labels, earlier(labels, 2, -1));
  Value emissions = gather(
      widen(input), 2, expand(labels, join({{input.dim(0)}, labels.shape()})));

  auto step = [&](Value time, const Values &carried) {
    Value paths = carried.front();
    Values ways{paths, earlier(paths, 1, impossible),
                where(repeats, impossible, earlier(paths, 2, impossible))};
    for (Value &way : ways)
      way = alignAt(way, 1, 3);
    Value next = logSumExp(cat(ways, 0), 0) + select(emissions, 0, time);
    return Trip{Values{where(time < inputLengths, next, paths)}, {}, {}};
  };
  Value start =
      where(equal(state, 0), op.full({emissions.dtype(), labels.shape()}, 0),
            impossible);
  Value paths =
      loop(valueOf(op, input.dim(0)), Value(), Values{start}, step).front();
  Value isFinal =
      apply(Function::Or, equal(state, lastState), equal(state, lastState - 1));
  return cast(-logSumExp(where(isFinal, paths, impossible), 1), input.dtype());
}

} // namespace rlx::importer::burn
