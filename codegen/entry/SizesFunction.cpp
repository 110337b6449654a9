// A model's first entry point works out all that its inputs' shapes decide.

#include "codegen/Passes.h"
#include "codegen/entry/EntryFunction.h"
#include "codegen/entry/EntryPoints.h"
#include "dialect/Bodies.h"
#include "ir/DimTerms.h"
#include "rlx/runtime.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <unordered_set>

namespace rlx {
namespace {

/// No machine has this much memory, and no one slot takes a sum from below it
/// to an overflow.
constexpr int64_t maxBytes = int64_t{1} << 52;
/// A few such terms add up to no overflow.
constexpr double maxTerm = 0x1p60;

class SizesEmitter : EntryFunction {
public:
  SizesEmitter(mlir::Operation *before, const Schedule &schedule,
               const Stages &stages)
      : EntryFunction(before, schedule), stages(stages) {}

  void run() {
    define(sizesFunctionName, {pointer, integer, pointer},
           [&](const Vals &arguments) {
             store(arguments[0], symbols);
             store(arguments[1], threads);
             store(arguments[2], results);
             store(index(0), status);
             sizeArena();
             sizePorts();
             inParts(schedule.shapesAhead.size(), [&](size_t i) {
               require(isAddressable(schedule.shapesAhead[i]), RLX_NO_MEMORY);
             });
             // Backwards, as the last failure stands.
             inParts(schedule.checksAhead.size(), [&](size_t i) {
               const Schedule::Check &check = schedule.checksAhead.rbegin()[i];
               require(holds(check), check.number);
             });
             Val found = load(integer, status);
             failUnless(equal(found, index(0)), found);
           });
  }

private:
  void require(Val condition, int64_t otherwise) {
    store(choose(condition, load(integer, status), index(otherwise)), status);
  }

  void requireFit(Val bytes) {
    require(belowUnsigned(bytes, index(maxBytes)), RLX_NO_MEMORY);
  }

  void sizeArena() {
    Shape scratch;
    std::unordered_set<Dim> listed;
    for (const std::vector<Stage> &routine : stages)
      for (const Stage &stage : routine)
        if (!schedule.dependsOnData(stage.scratch) &&
            listed.insert(stage.scratch).second)
          scratch.push_back(stage.scratch);
    Word perThread = addWords(1), slots = addWords(1);
    store(index(0), perThread);
    raise(perThread, scratch);
    requireFit(load(integer, perThread));
    layOutSlots(slots, [&](size_t, Val offset) { requireFit(offset); });
    store(load(integer, slots) +
              load(integer, threads) * load(integer, perThread),
          load(pointer, results));
  }

  void sizePorts() {
    inParts(schedule.portSizes.size(), [&](size_t i) {
      const Dim &size = schedule.portSizes[i];
      store(index(schedule.dependsOnData(size) ? -1 : size),
            entry(load(pointer, results), i + 1));
    });
  }

  /// Whether a tensor is within the limit on elements. The products are
  /// repeated in floats, which cannot wrap around.
  Val isAddressable(const Shape &shape) {
    Val all = e->test({}), one = e->constant(e->builder.getF64Type(), 1.0);
    auto asFloat = [&](const Dim &dim) {
      return e->make<mlir::arith::SIToFPOp>(one.elementType(),
                                            index(dim).value);
    };
    auto checkTerms = [&](const Dim &dim) {
      for (const DimTerm &term : termsOf(dim)) {
        if (toDim(term) == toDim(term.factors[0]) ||
            !checkedTerms.insert(toDim(term)).second)
          continue;
        Val value = one.like(static_cast<double>(term.coefficient));
        for (const DimFactor &factor : term.factors)
          value = value * asFloat(toDim(factor));
        all = all & (value < maxTerm) & (-maxTerm < value);
      }
    };
    Val count = one;
    for (const Dim &size : shape) {
      checkTerms(size);
      forEachAtom(size, [&](const DimAtom &atom) {
        llvm::for_each(atom.operands, checkTerms);
      });
      count = count * asFloat(max(size, 1));
    }
    return all & (count <= static_cast<double>(maxBoundSize));
  }

  const Stages &stages;
  Word threads = addWords(1), results = addWords(1), status = addWords(1);
  std::unordered_set<Dim> checkedTerms;
};

} // namespace

void emitSizes(mlir::Operation *before, const Schedule &schedule,
               const Stages &stages) {
  SizesEmitter(before, schedule, stages).run();
}

} // namespace rlx
