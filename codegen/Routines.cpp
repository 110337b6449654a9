#include "codegen/Routines.h"
#include "dialect/Model.h"
#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

/// All that a kernel's code depends on. Types and attributes are uniqued, so
/// their addresses stand for them.
using Signature = std::vector<uintptr_t>;

Signature signatureOf(KernelOp kernel, llvm::ArrayRef<Place> places) {
  Signature signature;
  auto add = [&](auto uniqued) {
    signature.push_back(
        reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  for (const Place &place : places)
    add(DimsAttr::get(kernel.getContext(), place.strides));
  llvm::DenseMap<mlir::Value, uintptr_t> numbers;
  auto define = [&](mlir::Value value) {
    numbers.try_emplace(value, numbers.size());
    add(value.getType());
  };
  llvm::for_each(kernel.getBody()->getArguments(), define);
  for (mlir::Operation &op : *kernel.getBody()) {
    add(op.getName());
    add(op.getAttrDictionary());
    for (mlir::Value operand : op.getOperands())
      signature.push_back(numbers[operand]);
    llvm::for_each(op.getResults(), define);
  }
  return signature;
}

/// If the kernel reads only a slice of `argument`, moves the start of that into
/// its address. The steps of an unrolled loop then differ in nothing.
void moveStartToAddress(mlir::Value argument, Place &place) {
  Shape strides = place.strides;
  auto denseStrides = [](mlir::Value value) {
    return Place::dense(Space::Slot, 0, value).strides;
  };
  for (mlir::Value value = argument; value.hasOneUse();) {
    mlir::Operation *user = *value.user_begin();
    if (auto slice = mlir::dyn_cast<SliceOp>(user)) {
      if (*llvm::min_element(slice.getSteps()) < 0)
        return;
      for (auto [start, stride] : llvm::zip(slice.getStarts(), strides))
        place.offset = place.offset + start * stride;
      return slice.setStarts(Shape(strides.size()));
    }
    if (auto permute = mlir::dyn_cast<PermuteOp>(user))
      strides = permuted(strides, permute.getAxes());
    else if (mlir::isa<ReshapeOp>(user) && strides == denseStrides(value))
      strides = denseStrides(user->getResult(0));
    else
      return;
    value = user->getResult(0);
    if (strides.empty())
      return;
  }
}

class Sharer {
public:
  explicit Sharer(Schedule &schedule) : schedule(schedule) {}

  void assign(Schedule::Launch &launch, KernelOp kernel) {
    for (auto [argument, tensor] :
         llvm::zip(kernel.getBody()->getArguments(), launch.tensors))
      if (rankOf(argument) > 0)
        moveStartToAddress(argument, tensor.place);
    Schedule::Routine routine{kernel};
    for (const Schedule::Stored &tensor : launch.tensors)
      routine.places.push_back(tensor.place);
    kernel->removeAttr(placesAttrName);
    nameSymbols(routine, launch.arguments);
    auto [entry, isNew] = numbers.try_emplace(
        signatureOf(kernel, routine.places), schedule.routines.size());
    launch.routine = entry->second;
    routine.name = "kernel" + std::to_string(launch.number);
    if (isNew)
      schedule.routines.push_back(std::move(routine));
  }

private:
  void nameSymbols(Schedule::Routine &routine, Shape &arguments) {
    std::map<std::string, Dim> renamed;
    auto rename = [&](const Dim &dim) {
      for (const std::string &name : dim.symbols())
        if (Dim symbol = Dim::symbol(name); !schedule.dependsOnData(symbol)) {
          routine.symbols.emplace(schedule.symbolNumbers.lookup(name), name);
        } else if (!renamed.contains(name)) {
          routine.parameters.push_back(parameter(arguments.size()));
          renamed.emplace(name, routine.parameters.back());
          arguments.push_back(symbol);
        }
      return renamed.empty() ? dim : dim.substitute(renamed);
    };
    replaceDims(routine.kernel, rename);
    for (Place &place : routine.places)
      for (Dim &stride : place.strides)
        stride = rename(stride);
  }

  Dim parameter(size_t number) {
    std::string name = "p" + std::to_string(number);
    schedule.symbolNumbers.try_emplace(name, schedule.symbolNumbers.size());
    return Dim::symbol(name);
  }

  Schedule &schedule;
  std::map<Signature, size_t> numbers;
};

} // namespace

void shareRoutines(Schedule &schedule, llvm::ArrayRef<KernelOp> kernels) {
  Sharer sharer(schedule);
  for (Schedule::Sequence &sequence : schedule.sequences)
    for (Schedule::Step &step : sequence.steps)
      if (auto *launch = std::get_if<Schedule::Launch>(&step))
        sharer.assign(*launch, kernels[launch->number]);
}

} // namespace rlx
