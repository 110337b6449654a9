#include "codegen/gpu/Submissions.h"

namespace rlx {
namespace {

using Symbols = std::set<std::string>;

bool mentionsAny(const Dim &size, const Symbols &symbols) {
  return llvm::any_of(size.symbols(), [&](const std::string &name) {
    return symbols.contains(name);
  });
}

Symbols symbolsOfTensors(const Schedule &schedule) {
  Symbols used;
  auto add = [&](llvm::ArrayRef<Dim> sizes) {
    for (const Dim &size : sizes)
      used.merge(size.symbols());
  };
  auto addStored = [&](const Schedule::Stored &tensor) {
    add(tensor.type.shape);
    add(tensor.place.offset);
    add(tensor.place.opens.value_or(Shape()));
  };
  add(schedule.portSizes);
  for (const Schedule::Step &step : schedule.sequences[0].steps)
    if (const auto *launch = std::get_if<Schedule::Launch>(&step)) {
      add(launch->arguments);
      llvm::for_each(launch->tensors, addStored);
    } else if (const auto *bind = std::get_if<Schedule::BindSizes>(&step)) {
      addStored(bind->values);
    }
  return used;
}

/// Ops are total, so those that follow a failed check do no harm.
void putChecksOff(Schedule &schedule) {
  Symbols used = symbolsOfTensors(schedule), late;
  std::vector<Schedule::Step> &steps = schedule.sequences[0].steps;
  // A check that also has a size in it may be what makes that size safe.
  for (const Schedule::Step &step : steps)
    if (const auto *check = std::get_if<Schedule::Check>(&step)) {
      Symbols both = check->lhs.symbols();
      both.merge(check->rhs.symbols());
      if (llvm::any_of(both, [&](const std::string &name) {
            return used.contains(name) &&
                   schedule.dependsOnData(Dim::symbol(name));
          }))
        used.merge(both);
    }
  std::erase_if(steps, [&](Schedule::Step &step) {
    if (auto *bind = std::get_if<Schedule::BindSizes>(&step);
        bind && llvm::none_of(bind->symbols, [&](const Dim &symbol) {
          return mentionsAny(symbol, used);
        })) {
      bind->isLate = true;
      schedule.stepsLast.push_back(step);
      for (const Dim &symbol : bind->symbols)
        late.insert(symbol.str());
    }
    const auto *check = std::get_if<Schedule::Check>(&step);
    bool isLate = check && (mentionsAny(check->lhs, late) ||
                            mentionsAny(check->rhs, late));
    if (isLate)
      schedule.stepsLast.push_back(step);
    return isLate;
  });
}

} // namespace

void adaptToGpu(Schedule &schedule) {
  schedule.isForGpu = true;
  for (Schedule::Sequence &sequence : schedule.sequences)
    for (Schedule::Step &step : sequence.steps)
      if (auto *repeat = std::get_if<Schedule::Repeat>(&step)) {
        repeat->stateSlot = std::ssize(sequence.slots);
        sequence.slots.push_back({2 * sizeof(int64_t)});
      }
  // Past a failed check, a loop might never end.
  if (schedule.sequences.size() == 1)
    putChecksOff(schedule);
}

} // namespace rlx
