// A kernel has one root, whose result it stores, and at most one anchor: an op
// such as a matmul that brings its own loops. The walk goes from the outputs
// up, and an op joins the kernel of its users if that repeats none of its work.
// Views cost nothing, so each kernel gets its own copy of those that it reads.

#include "dialect/Bodies.h"
#include "dialect/Builder.h"
#include "passes/target/Anchor.h"
#include "passes/target/Passes.h"
#include "passes/target/StridedConstant.h"

#include "mlir/IR/IRMapping.h"

#include <deque>

namespace rlx {

#define GEN_PASS_DEF_FUSE
#include "passes/target/Passes.h.inc"

namespace {

/// Bounds the size of a kernel, and the depth of recursion over it.
constexpr int maxOpsPerKernel = 64;

/// Bounds the expression of an index, which is exponential in a chain of views.
constexpr int64_t maxIndexGrowth = 256;

/// How many times the index that `op` reads at repeats the one that it is read
/// at. A remainder repeats its operand twice, and a reflection five times.
int64_t indexGrowthOf(mlir::Operation *op) {
  if (auto pad = mlir::dyn_cast<PadOp>(op))
    return pad.getMode() == PadMode::Reflect ? 5
           : pad.getMode() == PadMode::Wrap  ? 2
                                             : 1;
  if (!mlir::isa<ReshapeOp>(op))
    return 1;
  Shape from = shapeOf(op->getOperand(0)), to = shapeOf(op->getResult(0));
  llvm::erase(from, 1);
  llvm::erase(to, 1);
  auto [first, firstTo] = llvm::mismatch(from, to);
  auto last = std::mismatch(from.rbegin(), std::make_reverse_iterator(first),
                            to.rbegin(), std::make_reverse_iterator(firstTo));
  // Each regrouped axis but the first is a remainder.
  return std::max<int64_t>(2 * (last.first.base() - first) - 1, 1);
}

bool isView(mlir::Operation *op) { return op->hasTrait<trait::View>(); }

bool isMatmul(mlir::Operation *op) {
  return mlir::isa<PackedMatmulOp, WordMatmulOp>(op);
}

/// Whether `op` is a step of turning bytes into wider numbers. Each reader had
/// better repeat that than read four times as much.
bool isDequantizing(mlir::Operation *op, int steps = 2) {
  auto elementwise = mlir::dyn_cast_if_present<ElementwiseOp>(op);
  if (!elementwise)
    return false;
  DType from = dtypeOf(op->getOperand(0));
  if (mlir::isa<CastOp>(op))
    return isInteger(from) && byteSize(from) == 1;
  return steps > 0 && mlir::isa<SubScalarOp, MulScalarOp>(op) &&
         isDequantizing(op->getOperand(0).getDefiningOp(), steps - 1);
}

struct Group {
  bool hasAnchor = false;
  int size = 0;
};

/// How a kernel reads the elements of a value, from best to worst.
enum class Reads : uint8_t {
  InStep,   ///< Each once, for the one element of the root that it becomes.
  Once,     ///< Each at most once.
  Patches,  ///< As a matmul's left operand, which is addressed in place.
  Repeated, ///< Some more than once, so the value has to be stored.
};

/// All the uses of one value.
struct Demand {
  Group *group = nullptr;
  /// The nearest op below that changes the index. Uses on one path need the
  /// same element at the same time.
  mlir::Operation *path = nullptr;
  Reads reads = Reads::InStep;
  /// The views between here and the nearest op that is not one.
  int views = 0;
  /// Whether a reader cannot afford any arithmetic for each read.
  bool wantsMemory = false;
  /// That of all the ops between here and the root.
  int64_t indexGrowth = 1;

  void add(const Demand &use, bool first) {
    if (!first && (use.group != group || use.path != path))
      reads = Reads::Repeated;
    *this = {use.group,
             use.path,
             std::max(reads, use.reads),
             std::max(views, use.views),
             wantsMemory || use.wantsMemory,
             std::max(indexGrowth, use.indexGrowth)};
  }
};

/// How `op` itself reads one of its operands.
Reads readsOf(mlir::OpOperand &operand) {
  mlir::Operation *op = operand.getOwner();
  if (mlir::isa<ElementwiseOp>(op))
    return shapeOf(operand.get()) == shapeOf(op->getResult(0))
               ? Reads::InStep
               : Reads::Repeated;
  if (op->hasTrait<trait::Rearranging>())
    return Reads::InStep;
  if (auto expand = mlir::dyn_cast<ExpandOp>(op))
    return llvm::none_of(
               llvm::zip(shapeOf(expand.getInput()), shapeOf(expand)),
               [](auto sizes) { return std::apply(stretches, sizes); })
               ? Reads::Once
               : Reads::Repeated;
  if (isMatmul(op) && operand.getOperandNumber() == 0)
    return Reads::Patches;
  // Ops that only walk along the axes of their input.
  if (mlir::isa<TransposableOp, PackOp>(op))
    return Reads::Once;
  return Reads::Repeated;
}

/// Whether the views above `value` keep neighbours on its last axis together.
bool keepsRows(mlir::Value value) {
  for (mlir::Operation *op = value.getDefiningOp();
       op && isView(op) && op->getNumOperands() == 1;
       op = op->getOperand(0).getDefiningOp()) {
    Shape from = shapeOf(op->getOperand(0)), to = shapeOf(op->getResult(0));
    auto lastLong = [](const Shape &shape) {
      return llvm::find_if(llvm::reverse(shape),
                           [](const Dim &size) { return size != 1; })
                 .base() -
             shape.begin() - 1;
    };
    int64_t axis = lastLong(to);
    if (axis < 0 || mlir::isa<ReshapeOp>(op))
      continue;
    if (auto permute = mlir::dyn_cast<PermuteOp>(op))
      axis = permute.getAxes()[axis];
    auto slice = mlir::dyn_cast<SliceOp>(op);
    if (axis != lastLong(from) || (slice && slice.getSteps()[axis] != 1))
      return false;
  }
  return true;
}

/// Whether `op` gains more from having each pixel's channels side by side than
/// a copy of its input costs.
bool wantsChannelsTogether(mlir::Operation *op) {
  constexpr int64_t manyChannels = 16;
  auto patches = mlir::dyn_cast<Im2colOp>(op);
  if (!patches)
    return mlir::isa<PoolOp, DepthwiseConvOp, WinogradConvOp>(op);
  return patches.getChannelsLast() &&
         llvm::product_of(patches.getWindow().kernel) > 1 &&
         (shapeOf(patches.getInput()).back() - manyChannels).isNonNegative();
}

class Fuser {
public:
  explicit Fuser(mlir::Block &block) : block(block) {}

  void run() {
    for (mlir::Operation &op : block) {
      if (mlir::isa<CatOp, mlir::func::ReturnOp>(op))
        llvm::for_each(op.getOpOperands(),
                       [&](mlir::OpOperand &part) { claim(part); });
      else if (isControl(&op))
        claimForControl(op);
      else if (wantsChannelsTogether(&op) && !keepsRows(op.getOperand(0)))
        copy(op.getOpOperand(0));
    }
    auto ops = llvm::to_vector(llvm::make_pointer_range(block));
    for (mlir::Operation *op : llvm::reverse(ops))
      assign(op);
    // From the last, so that the operands of each kernel are still the old ops.
    for (mlir::Operation *op : llvm::reverse(ops)) {
      if (roots.contains(op))
        outline(op);
      else if (!staysOutside(op) && op->use_empty())
        op->erase();
    }
  }

private:
  static bool staysOutside(mlir::Operation *op) {
    return !mlir::isa<ShapeRuleOp>(op) || mlir::isa<CatOp>(op) || isWeights(op);
  }

  /// An output or a part of a cat is written straight to its place, and a value
  /// has only one place.
  void claim(mlir::OpOperand &use) {
    mlir::Operation *op = use.get().getDefiningOp();
    // The size of a cat may not be known before the last control op.
    if (!op || isView(op) || isWeights(op) || isControl(op) ||
        (lastControl && op->isBeforeInBlock(lastControl) &&
         mlir::isa<CatOp>(use.getOwner())) ||
        !claimed.insert(op).second)
      copy(use);
  }

  /// A control op reads dense tensors, as inputs and its own results are.
  void claimForControl(mlir::Operation &op) {
    for (mlir::OpOperand &use : op.getOpOperands())
      if (mlir::Operation *source = use.get().getDefiningOp();
          source && !isControl(source))
        claim(use);
    lastControl = &op;
  }

  void copy(mlir::OpOperand &use) {
    Builder b(use.getOwner());
    if (mlir::Operation *source = use.get().getDefiningOp())
      b.location = source->getLoc();
    use.set(b.makeAs<ReshapeOp>(typeOf(use.get()), use.get()));
    roots.insert(use.get().getDefiningOp());
  }

  bool canJoin(mlir::Operation *op, const Demand &demand) const {
    if (demand.indexGrowth * indexGrowthOf(op) > maxIndexGrowth)
      return false;
    if (isView(op))
      return demand.views < maxOpsPerKernel;
    // It reads its result back, so nothing may come between it and the store.
    if (mlir::isa<ScatterOp>(op))
      return false;
    if (demand.reads == Reads::Patches)
      return mlir::isa<Im2colOp>(op);
    if (demand.reads == Reads::Repeated && !demand.wantsMemory &&
        isDequantizing(op))
      return true;
    if (demand.reads == Reads::Repeated ||
        demand.group->size >= maxOpsPerKernel)
      return false;
    return !isAnchor(op) ||
           (demand.reads == Reads::InStep && !demand.group->hasAnchor);
  }

  void assign(mlir::Operation *op) {
    Demand demand{nullptr, nullptr, Reads::Repeated};
    if (!staysOutside(op)) {
      auto found = demands.find(op);
      if (op->getNumResults() != 1 || found == demands.end() ||
          roots.contains(op) || !canJoin(op, found->second)) {
        roots.insert(op);
        demand = {&groups.emplace_back()};
      } else {
        demand = found->second;
      }
      demand.indexGrowth *= indexGrowthOf(op);
      if (!isView(op)) {
        ++demand.group->size;
        demand.group->hasAnchor |= isAnchor(op);
      }
    }
    for (mlir::OpOperand &operand : op->getOpOperands()) {
      Demand use = demand;
      use.views = isView(op) && use.group ? use.views + 1 : 0;
      if (use.group)
        use.reads = std::max(use.reads, readsOf(operand));
      use.wantsMemory |=
          !use.group ||
          (isAnchor(op) && !mlir::isa<PoolOp, DepthwiseConvOp>(op) &&
           readsOf(operand) != Reads::Once);
      if (!mlir::isa<ElementwiseOp>(op))
        use.path = op;
      if (mlir::Operation *source = operand.get().getDefiningOp()) {
        auto [entry, first] = demands.try_emplace(source);
        entry->second.add(use, first);
      }
    }
  }

  void outline(mlir::Operation *root) {
    llvm::SetVector<mlir::Value> inputs;
    llvm::SetVector<mlir::Operation *> members;
    collect(root, members, inputs);
    auto *anchor = llvm::find_if(members, isAnchor);
    mlir::Location location =
        (anchor == members.end() ? root : *anchor)->getLoc();

    mlir::OpBuilder builder(root);
    auto kernel = KernelOp::create(builder, location, root->getResultTypes(),
                                   inputs.getArrayRef());
    mlir::Block *body = builder.createBlock(&kernel.getRegion());
    mlir::IRMapping mapping;
    for (mlir::Value input : inputs)
      mapping.map(input, body->addArgument(input.getType(), input.getLoc()));
    for (mlir::Operation *member : members)
      builder.clone(*member, mapping);
    YieldOp::create(builder, location, body->back().getResults());
    root->replaceAllUsesWith(kernel);
    root->erase();
  }

  void collect(mlir::Operation *op, llvm::SetVector<mlir::Operation *> &members,
               llvm::SetVector<mlir::Value> &inputs) const {
    for (mlir::Value operand : op->getOperands()) {
      mlir::Operation *source = operand.getDefiningOp();
      if (!source || roots.contains(source) || staysOutside(source))
        inputs.insert(operand);
      else if (!members.contains(source))
        collect(source, members, inputs);
    }
    members.insert(op);
  }

  mlir::Block &block;
  mlir::Operation *lastControl = nullptr;
  std::deque<Group> groups;
  llvm::DenseMap<mlir::Operation *, Demand> demands;
  llvm::DenseSet<mlir::Operation *> roots, claimed;
};

struct Fuse : ForTarget<impl::FuseBase<Fuse>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    Fuser(function.front()).run();
  }
};

} // namespace
} // namespace rlx
