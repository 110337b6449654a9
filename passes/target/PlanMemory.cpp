// Sizes may be symbolic, so the arena is a row of slots rather than a set of
// fixed offsets: tensors that are never live together share a slot, and a run
// sizes each slot for the largest of them.

#include "dialect/Bodies.h"
#include "ir/Fail.h"
#include "passes/StridedConstant.h"
#include "passes/target/MemoryPlan.h"
#include "passes/target/Passes.h"

#include <deque>

namespace rlx {

#define GEN_PASS_DEF_PLANMEMORY
#include "passes/target/Passes.h.inc"

namespace {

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

/// What the functions of a model share.
struct Totals {
  int64_t weightBytes = 0;
  /// Layers that share weights, as the steps of an unrolled loop do, share a
  /// place.
  std::map<Recipe, int64_t> weightOffsets;
  int64_t buffers = scratchBuffer + 1;
};

bool touchesMemory(mlir::Operation &op) {
  return mlir::isa<KernelOp, CatOp>(op) || isControl(&op);
}

class Planner {
public:
  Planner(mlir::func::FuncOp function, const DataSymbols &data, Totals &totals)
      : function(function), data(data), totals(totals) {}

  void run() {
    findBuffers();
    for (mlir::Operation &op : function.front()) {
      if (!touchesMemory(op))
        continue;
      for (mlir::Value operand : op.getOperands())
        placeWeights(operand);
      setPlaces(&op, llvm::map_to_vector(op.getResults(), [&](auto result) {
        return place(result);
      }));
      for (mlir::Value value :
           llvm::concat<mlir::Value>(op.getOperands(), op.getResults())) {
        auto found = buffers.find(value);
        if (found != buffers.end() && found->second->lastUser == &op)
          release(*found->second);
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
    bool isOpen = false;
  };
  static constexpr int64_t noSlotYet = -1;

  /// From the end, so that a cat has its place before its parts ask for theirs.
  void findBuffers() {
    for (mlir::Operation &op : llvm::reverse(function.front())) {
      if (mlir::isa<mlir::func::ReturnOp>(op))
        for (auto [index, output] : llvm::enumerate(op.getOperands()))
          claim(output, addBuffer(output, Space::Output, index), 0);
      if (!touchesMemory(op))
        continue;
      for (mlir::Value result : op.getResults())
        if (!buffers.contains(result))
          buffers[result] = addBuffer(
              result,
              isControl(&op) || data.affect(shapeOf(result)) ? Space::Buffer
                                                             : Space::Slot,
              noSlotYet);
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

  Buffer *addBuffer(mlir::Value whole, Space space, size_t index) {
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

  Place place(mlir::Value value) {
    Buffer *buffer = buffers[value];
    if (buffer->place.index == noSlotYet)
      buffer->place.index = acquire(*buffer);
    Place place = buffer->place;
    Shape whole = shapeOf(buffer->whole);
    bool isFoundLate = data.affect(whole) ||
                       (place.space == Space::Output && function.isPrivate());
    if (isFoundLate && !std::exchange(buffer->isOpen, true))
      place.opens = whole;
    place.offset = offsets.lookup(value);
    return place;
  }

  int64_t acquire(const Buffer &buffer) {
    if (buffer.place.space == Space::Slot)
      return slots.acquire(bytesOf(typeOf(buffer.whole)));
    // A carried value alternates between two neighbours.
    auto result = mlir::cast<mlir::OpResult>(buffer.whole);
    auto loop = mlir::dyn_cast<LoopOp>(result.getOwner());
    if (loop && result.getResultNumber() < loop.getCarried())
      return std::exchange(totals.buffers, totals.buffers + 2);
    return unusedBuffers.empty() ? totals.buffers++
                                 : unusedBuffers.pop_back_val();
  }

  void release(Buffer &buffer) {
    if (buffer.place.space == Space::Slot)
      slots.release(buffer.place.index);
    if (buffer.place.space == Space::Buffer)
      unusedBuffers.push_back(buffer.place.index);
    buffer.lastUser = nullptr;
  }

  /// In order of use, so that reading ahead finds the next kernel's weights.
  void placeWeights(mlir::Value value) {
    mlir::Operation *op = value.getDefiningOp();
    if (!op || !isWeights(op) || !placedWeights.insert(op).second)
      return;
    auto [entry, isNew] =
        totals.weightOffsets.try_emplace(recipeOf(value), totals.weightBytes);
    setPlaces(op, Place::dense(Space::Weights, entry->second, value));
    if (isNew)
      totals.weightBytes +=
          llvm::alignTo(bytesOf(typeOf(value)).value(), bufferAlignment);
  }

  mlir::func::FuncOp function;
  const DataSymbols &data;
  Totals &totals;
  std::deque<Buffer> storage;
  llvm::DenseMap<mlir::Value, Buffer *> buffers;
  llvm::DenseMap<mlir::Value, Dim> offsets;
  llvm::DenseSet<mlir::Operation *> placedWeights;
  Slots slots;
  llvm::SmallVector<int64_t> unusedBuffers;
};

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void run(mlir::func::FuncOp model) override {
    if (model.isPrivate())
      return;
    DataSymbols data(model);
    Totals totals;
    std::vector<mlir::func::FuncOp> functions = functionsOf(model);
    for (mlir::func::FuncOp function : functions)
      Planner(function, data, totals).run();
    if (!data.names.empty() || functions.size() > 1)
      setBufferCount(model, totals.buffers);
  }
};

} // namespace
} // namespace rlx
