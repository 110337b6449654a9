// A kernel has one root, whose result it stores, and at most one anchor: an op
// such as a matmul that brings its own loops. The walk goes from the outputs
// up, and an op joins the kernel of its users if that repeats none of its work.
// Views cost nothing, so each kernel gets its own copy of those that it reads.
// All that this pass knows of an op is the contract in Anchor.td.

#include "dialect/Bodies.h"
#include "dialect/Kernels.h"
#include "passes/StridedConstant.h"
#include "passes/target/GpuOps.h"
#include "passes/target/Passes.h"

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

int64_t indexGrowthOf(mlir::Operation *op) {
  auto fusible = mlir::dyn_cast<FusibleOp>(op);
  return fusible ? fusible.indexGrowth() : 1;
}

/// The access that leaves only what both of these leave.
Access stricter(Access a, Access b) {
  auto [less, more] = std::minmax(a, b);
  return less == Access::Repeated && more == Access::Addressed ? Access::Stored
                                                               : more;
}

struct Group {
  bool hasAnchor = false;
  int size = 0;
};

/// All the uses of one value.
struct Demand {
  /// Null for a reader that is in no kernel.
  Group *group = nullptr;
  /// The nearest op below that changes the index. Uses on one path need the
  /// same element at the same time.
  mlir::Operation *path = nullptr;
  /// That of all the ops between here and the root, as is `indexGrowth`.
  Access access = Access::InStep;
  int64_t indexGrowth = 1;
  /// The views between here and the nearest op that is not one.
  int views = 0;

  void add(const Demand &use) {
    if (use.group != group || use.path != path)
      access = stricter(access, Access::Repeated);
    *this = {use.group, use.path, stricter(access, use.access),
             std::max(indexGrowth, use.indexGrowth),
             std::max(views, use.views)};
  }
};

bool joins(mlir::Operation *op) { return op->hasTrait<trait::Joining>(); }

class Fuser {
public:
  Fuser(mlir::Block &block, const Target &target)
      : block(block), target(target) {}

  void run() {
    for (mlir::Operation &op : block) {
      if (joins(&op) || &op == block.getTerminator())
        llvm::for_each(op.getOpOperands(),
                       [&](mlir::OpOperand &part) { claim(part); });
      else if (isControl(&op))
        claimForControl(op);
      else if (needsChannelsGathered(&op))
        shareCopy(op.getOpOperand(0));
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
    return !mlir::isa<ShapeRuleOp>(op) || joins(op) || isWeights(op);
  }

  bool needsChannelsGathered(mlir::Operation *op) const {
    auto reader = mlir::dyn_cast<FusibleOp>(op);
    return reader &&
           reader.wantsChannelsTogether(target.thresholds.channelsWorthACopy) &&
           !keepsRows(op->getOperand(0));
  }

  /// An output or a part of a cat is written straight to its place, and a value
  /// has only one place.
  void claim(mlir::OpOperand &use) {
    mlir::Operation *op = use.get().getDefiningOp();
    // The size of a cat may not be known before the last control op.
    if (!op || isView(op) || (staysOutside(op) && !joins(op)) ||
        (lastControl && op->isBeforeInBlock(lastControl) &&
         joins(use.getOwner())) ||
        !claimed.insert(op).second)
      copy(use);
  }

  /// A control op reads dense tensors, as inputs and its own results are.
  void claimForControl(mlir::Operation &op) {
    for (mlir::OpOperand &use : op.getOpOperands())
      if (mlir::Operation *source = use.get().getDefiningOp();
          source && !isControl(source))
        claim(use);
    if (!onlyChecks(op))
      lastControl = &op;
  }

  /// Whether `op` binds symbols that no tensor has in its shape.
  bool onlyChecks(mlir::Operation &op) {
    auto bind = mlir::dyn_cast<BindSizesOp>(op);
    if (bind && !shapeSymbols) {
      llvm::DenseSet<mlir::Type> types;
      for (mlir::Operation &each : block)
        types.insert_range(each.getResultTypes());
      shapeSymbols.emplace();
      for (mlir::Type type : types)
        for (const Dim &size : typeOf(type).shape)
          shapeSymbols->merge(size.symbols());
    }
    return bind && llvm::none_of(bind.getSymbols(), [&](const Dim &symbol) {
             return shapeSymbols->contains(symbol.symbolName().value_or(""));
           });
  }

  void copy(mlir::OpOperand &use) { roots.insert(insertCopy(use)); }

  void shareCopy(mlir::OpOperand &use) {
    auto [entry, isNew] = gathered.try_emplace(use.get());
    if (!isNew)
      return use.set(entry->second);
    copy(use);
    entry->second = use.get();
  }

  static bool canJoin(mlir::Operation *op, const Demand &demand) {
    if (demand.indexGrowth * indexGrowthOf(op) > maxIndexGrowth)
      return false;
    if (isView(op))
      return demand.views < maxOpsPerKernel;
    if (demand.access == Access::Stored)
      return false;
    if (demand.access == Access::Addressed)
      return op->hasTrait<trait::Addressing>();
    if (demand.access == Access::Repeated)
      return isWidening(op);
    if (demand.group->size >= maxOpsPerKernel)
      return false;
    auto anchor = mlir::dyn_cast<AnchorOp>(op);
    return !anchor || (anchor.takesEpilogue() && !demand.group->hasAnchor &&
                       demand.access == Access::InStep);
  }

  /// Such an op would take the others of its kernel to the CPU.
  bool staysAlone(mlir::Operation *op) const {
    return target.gpu && !isAnchor(op) && !suitsGpu(op, *target.gpu);
  }

  void assign(mlir::Operation *op) {
    Demand demand{nullptr, nullptr, Access::Stored};
    if (!staysOutside(op)) {
      auto found = demands.find(op);
      if (op->getNumResults() != 1 || found == demands.end() ||
          roots.contains(op) || staysAlone(op) || !canJoin(op, found->second)) {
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
        use.access = staysAlone(op) ? Access::Stored
                                    : stricter(use.access, accessOf(operand));
      if (!op->hasTrait<trait::Pointwise>())
        use.path = op;
      if (mlir::Operation *source = operand.get().getDefiningOp())
        demands.try_emplace(source, use).first->second.add(use);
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
  const Target &target;
  mlir::Operation *lastControl = nullptr;
  std::optional<std::set<std::string>> shapeSymbols;
  std::deque<Group> groups;
  llvm::DenseMap<mlir::Operation *, Demand> demands;
  llvm::DenseMap<mlir::Value, mlir::Value> gathered;
  llvm::DenseSet<mlir::Operation *> roots, claimed;
};

struct Fuse : ForTarget<impl::FuseBase<Fuse>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    Fuser(function.front(), target()).run();
  }
};

} // namespace
} // namespace rlx
