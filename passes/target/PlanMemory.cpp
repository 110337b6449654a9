// Sizes may be symbolic, so the arena is a row of slots rather than a set of
// fixed offsets: tensors that are never live together share a slot, and a run
// sizes each slot for the largest of them.

#include "ir/Fail.h"
#include "passes/ModelPass.h"
#include "passes/target/MemoryPlan.h"
#include "passes/target/Passes.h"
#include "passes/target/StridedConstant.h"

#include <deque>

namespace rlx {
namespace {

Dim byteCount(mlir::Value value) {
  return product(shapeOf(value)) *
         static_cast<int64_t>(byteSize(dtypeOf(value)));
}

class Slots {
public:
  /// Prefers the slot that was freed last, whose memory is still in cache.
  int64_t acquire(const Dim &bytes) {
    auto covers = [&](const Dim &size) {
      return (size - bytes).isNonNegative();
    };
    if (unused.empty()) {
      unused.push_back(std::ssize(sizes));
      sizes.emplace_back();
    }
    auto chosen = unused.end() - 1;
    for (auto slot = unused.end() - std::min(std::ssize(unused), searchDepth);
         slot != unused.end(); ++slot)
      if (llvm::any_of(sizes[*slot], covers))
        chosen = slot;
    int64_t index = *chosen;
    unused.erase(chosen);
    if (llvm::none_of(sizes[index], covers)) {
      llvm::erase_if(sizes[index], [&](const Dim &size) {
        return (bytes - size).isNonNegative();
      });
      sizes[index].push_back(bytes);
    }
    return index;
  }

  void release(int64_t index) { unused.push_back(index); }

  std::vector<Shape> sizes;

private:
  /// Keeps planning linear in a graph with very many live tensors.
  static constexpr ptrdiff_t searchDepth = 16;
  std::vector<int64_t> unused;
};

class Planner {
public:
  explicit Planner(mlir::func::FuncOp function) : function(function) {}

  void run() {
    findBuffers();
    for (mlir::Operation &op : function.front()) {
      if (!mlir::isa<KernelOp, CatOp>(op))
        continue;
      for (mlir::Value operand : op.getOperands())
        placeWeights(operand);
      for (mlir::Value result : op.getResults())
        place(result);
      for (mlir::Value value :
           llvm::concat<mlir::Value>(op.getOperands(), op.getResults())) {
        auto found = buffers.find(value);
        if (found != buffers.end() && found->second->lastUser == &op &&
            found->second->place.space == Place::Space::Slot) {
          slots.release(found->second->place.index);
          found->second->lastUser = nullptr;
        }
      }
    }
    setSlots(function, slots.sizes);
  }

private:
  /// The memory of one tensor, and of the parts that are joined into it.
  struct Buffer {
    mlir::Value whole;
    Place place;
    mlir::Operation *lastUser;
  };
  static constexpr int64_t noSlotYet = -1;

  /// From the end, so that a cat has its place before its parts ask for theirs.
  void findBuffers() {
    for (mlir::Operation &op : llvm::reverse(function.front())) {
      if (mlir::isa<mlir::func::ReturnOp>(op))
        for (auto [index, output] : llvm::enumerate(op.getOperands()))
          claim(output, addBuffer(output, Place::Space::Output, index), 0);
      if (!mlir::isa<KernelOp, CatOp>(op))
        continue;
      for (mlir::Value result : op.getResults())
        if (!buffers.contains(result))
          buffers[result] = addBuffer(result, Place::Space::Slot, noSlotYet);
      if (auto cat = mlir::dyn_cast<CatOp>(op)) {
        Buffer *buffer = buffers[cat];
        Dim offset = offsets.lookup(cat);
        for (mlir::Value part : cat.getParts()) {
          claim(part, buffer, offset);
          offset = offset + shapeOf(part)[cat.getAxis()] *
                                buffer->place.strides[cat.getAxis()];
        }
      }
    }
    for (mlir::Operation &op : function.front())
      for (mlir::Value value :
           llvm::concat<mlir::Value>(op.getOperands(), op.getResults()))
        if (Buffer *buffer = buffers.lookup(value))
          buffer->lastUser = &op;
  }

  Buffer *addBuffer(mlir::Value whole, Place::Space space, size_t index) {
    return &storage.emplace_back(
        Buffer{whole, Place::dense(space, int64_t(index), whole), nullptr});
  }

  void claim(mlir::Value value, Buffer *buffer, const Dim &offset) {
    if (!mlir::isa_and_present<KernelOp, CatOp>(value.getDefiningOp()) ||
        !buffers.try_emplace(value, buffer).second)
      invalid("an output or a part of a cat has no kernel of its own; run "
              "rlx-fuse first");
    offsets[value] = offset;
  }

  void place(mlir::Value value) {
    Buffer *buffer = buffers[value];
    if (buffer->place.index == noSlotYet)
      buffer->place.index = slots.acquire(byteCount(buffer->whole));
    Place place = buffer->place;
    place.offset = offsets.lookup(value);
    setPlace(value, place);
  }

  /// In order of use, so that reading ahead finds the next kernel's weights.
  void placeWeights(mlir::Value value) {
    mlir::Operation *op = value.getDefiningOp();
    if (!op || !isWeights(op) || !placedWeights.insert(op).second)
      return;
    setPlace(value, Place::dense(Place::Space::Weights, weightBytes, value));
    weightBytes += llvm::alignTo(byteCount(value).value(), bufferAlignment);
  }

  mlir::func::FuncOp function;
  std::deque<Buffer> storage;
  llvm::DenseMap<mlir::Value, Buffer *> buffers;
  llvm::DenseMap<mlir::Value, Dim> offsets;
  llvm::DenseSet<mlir::Operation *> placedWeights;
  Slots slots;
  int64_t weightBytes = 0;
};

struct PlanMemory : ModelPass<PlanMemory> {
  static constexpr auto name = "rlx-plan-memory";
  static constexpr auto description =
      "After rlx-fuse, give each tensor its place: an output, a slot of the "
      "arena, or an offset in the weights. Parts of a cat lie in its result";

  static void run(mlir::func::FuncOp function) { Planner(function).run(); }
};

} // namespace

std::unique_ptr<mlir::Pass> createPlanMemory() {
  return std::make_unique<PlanMemory>();
}

} // namespace rlx
