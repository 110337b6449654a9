#include "builder/Before.h"
#include "builder/Constants.h"
#include "dialect/Bodies.h"
#include "ir/DimTerms.h"
#include "ir/Fail.h"
#include "passes/target/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringSet.h"

#include <unordered_set>

namespace rlx {

#define GEN_PASS_DEF_SPECIALIZE
#include "passes/target/Passes.h.inc"

namespace {

using mlir::func::FuncOp;

constexpr const char *noBroadcast = "the shapes do not broadcast";

bool mayStretch(const Dim &from, const Dim &to) {
  return from != to && from != 1;
}

/// The pairs of sizes that `op` broadcasts.
std::vector<std::pair<Dim, Dim>> stretchesOf(mlir::Operation &op) {
  std::vector<std::pair<Dim, Dim>> pairs;
  if (auto guard = mlir::dyn_cast<GuardOp>(op);
      guard && guard.getRelation() == Relation::Stretches)
    pairs.emplace_back(guard.getSides()[0], guard.getSides()[1]);
  if (auto expand = mlir::dyn_cast<ExpandOp>(op))
    for (auto [from, to] :
         llvm::zip(shapeOf(expand.getInput()), shapeOf(expand)))
      pairs.emplace_back(from, to);
  return pairs;
}

/// A size that came from a broadcast may outlive the expands that checked it,
/// as in the shape of a tensor of ones. This gives it guards of its own.
void guardBroadcasts(FuncOp function) {
  std::unordered_set<Dim> seen;
  // By the size that they stretch to.
  std::unordered_map<Dim, Shape> checked;
  for (mlir::Operation &op : function.front())
    for (const auto &[from, to] : stretchesOf(op))
      checked[to].push_back(from);
  auto isChecked = [&](const Dim &from, const Dim &to) {
    return llvm::any_of(checked[to], [&](const Dim &part) {
      return broadcast(part, from) == part;
    });
  };
  llvm::DenseSet<const void *> visited;
  for (mlir::Operation &op : function.front()) {
    Shape sizes;
    for (mlir::Type type : op.getResultTypes())
      if (visited.insert(type.getAsOpaquePointer()).second)
        llvm::append_range(sizes, typeOf(type).shape);
    for (mlir::NamedAttribute attribute : op.getAttrDictionary())
      if (auto dims = mlir::dyn_cast<DimsAttr>(attribute.getValue()))
        llvm::append_range(sizes, dims.getValue());
    for (const Dim &size : sizes)
      forEachAtom(size, [&](const DimAtom &atom) {
        if (atom.kind != DimAtom::Broadcast)
          return;
        Dim to = toDim(std::make_shared<const DimAtom>(atom));
        if (seen.insert(to).second)
          for (const Dim &from : atom.operands)
            if (!isChecked(from, to))
              Builder(&op).guard(
                  {Relation::Stretches, from, to, noBroadcast, {from}, {to}});
      });
  }
}

/// The symbols that no variant can be compiled for, as a failed bet on them
/// would show only in the middle of a run.
class LateSymbols {
public:
  LateSymbols(const DataSymbols &data, llvm::ArrayRef<FuncOp> bodies) {
    names.insert_range(data.names);
    for (FuncOp body : bodies)
      for (mlir::Operation &op : body.front())
        for (const auto &[from, to] : stretchesOf(op))
          if (mayStretch(from, to)) {
            names.insert_range(from.symbols());
            names.insert_range(to.symbols());
          }
  }

  bool affect(llvm::ArrayRef<Dim> sizes) const {
    return !names.empty() && llvm::any_of(sizes, [&](const Dim &size) {
      return llvm::any_of(size.symbols(), [&](const std::string &name) {
        return names.contains(name);
      });
    });
  }

private:
  llvm::StringSet<> names;
};

/// Checks each late broadcast of `op` for both of its cases. An expand then
/// reads element min(i, size - 1) of that axis.
void stretchAtRunTime(mlir::Operation &op, const LateSymbols &late) {
  for (auto [axis, sizes] : llvm::enumerate(stretchesOf(op))) {
    auto [from, to] = sizes;
    if (!mayStretch(from, to) || !late.affect({from, to}))
      continue;
    Shape fits{min(max(from - 1, 1 - from), max(from - to, to - from)), 0};
    if (auto guard = mlir::dyn_cast<GuardOp>(op)) {
      guard.setRelation(Relation::Equal);
      guard.setSides(fits);
      continue;
    }
    Builder(&op).guard({Relation::Equal, fits[0], fits[1], noBroadcast,
                        shapeOf(op.getOperand(0)), shapeOf(op.getResult(0))});
    Before b(&op);
    Value positions = b.arange(to);
    Value last = b.makeAs<DimsOp>({DType::I64, {1}}, Shape{from - 1});
    op.setOperand(0, unwrap(select(b(op.getOperand(0)), int64_t(axis),
                                   apply(Function::Minimum, positions, last))));
  }
}

/// Makes those of `ones` that `op` broadcasts the constant 1, under a guard.
void stretchOnes(mlir::Operation &op, llvm::ArrayRef<std::string> ones) {
  for (auto [axis, sizes] : llvm::enumerate(stretchesOf(op))) {
    auto [from, to] = sizes;
    if (!mayStretch(from, to) || !llvm::is_contained(ones, from.str()))
      continue;
    Builder b(&op);
    b.guard({Relation::Stretches, from, 1, noBroadcast, {from}, {to}});
    if (auto guard = mlir::dyn_cast<GuardOp>(op)) {
      guard.setSides({1, to});
      continue;
    }
    Shape shape = shapeOf(op.getOperand(0));
    shape[axis] = 1;
    op.setOperand(0, b.reshape(op.getOperand(0), shape));
  }
}

/// Holds if a tensor of `shape` is small enough, and cannot itself overflow.
Condition isAddressable(const Shape &shape) {
  Dim room = maxBoundSize;
  for (const Dim &size : shape)
    room = room / max(size, 1);
  return {Relation::AtLeast,
          room,
          1,
          "the number of elements is above the limit",
          shape,
          {maxBoundSize}};
}

/// Bets that sizes which broadcast together are equal. The expands that made
/// them meet become guards on that.
Dim assumeNoBroadcast(const Dim &dim, const LateSymbols &late,
                      llvm::ArrayRef<std::string> ones) {
  return replaceAtoms(dim, [&](const DimAtom &atom) -> std::optional<Dim> {
    if (atom.kind != DimAtom::Broadcast || late.affect(atom.operands))
      return std::nullopt;
    // Any size that can exceed 1 would do; a short one makes for simple code.
    return *llvm::min_element(atom.operands, [&](auto &a, auto &b) {
      auto cost = [&](const Dim &size) {
        std::string text = size.str();
        return std::pair((1 - size).isNonNegative() ||
                             llvm::is_contained(ones, text),
                         text.size());
      };
      return cost(a) < cost(b);
    });
  });
}

/// Hands the bodies of `op` the captured values that have become constants.
void sinkConstants(mlir::Operation &op, BodyIndex &index) {
  auto loop = mlir::dyn_cast<LoopOp>(op);
  // A loop has two operands ahead of its inputs, and its body one argument.
  unsigned first = loop ? 2 + loop.getCarried() : 1;
  for (unsigned operand = op.getNumOperands(); operand-- > first;) {
    if (!isConstant(op.getOperand(operand), Through::Folding))
      continue;
    for (FuncOp body : bodiesOf(&op, index)) {
      mlir::IRMapping copies;
      if (mlir::Value captured = body.getArgument(operand - 1);
          !captured.use_empty())
        captured.replaceAllUsesWith(
            copyBefore(&body.front().front(), op.getOperand(operand), copies));
      (void)body.eraseArgument(operand - 1);
    }
    op.eraseOperand(operand);
  }
}

struct Specialize : impl::SpecializeBase<Specialize> {
  using SpecializeBase::SpecializeBase;

  void run(mlir::func::FuncOp function) override {
    // A body is specialized along with its model.
    if (function.isPrivate())
      return;
    freezeDefaults(function);
    std::map<std::string, Dim> values;
    for (llvm::StringRef pin : dims) {
      auto [symbol, text] = pin.rsplit('=');
      int64_t value;
      if (text.getAsInteger(10, value) || value < 0)
        invalid("expected NAME=SIZE, found \"{0}\"", pin);
      values[symbol.str()] = value;
    }
    // Checked before the types change, so that an error can name its node.
    if (!values.empty())
      function.walk([&](ShapeRuleOp op) {
        blame(op.getLoc(), [&] {
          Conditions before, after;
          op.inferTypes(before);
          for (const Condition &condition : before.open())
            after.require(condition.substitute(values));
        });
      });
    BodyIndex index;
    std::vector<FuncOp> functions = functionsOf(function, index);
    for (FuncOp each : functions) {
      replaceDims(each, [&](const Dim &dim) { return dim.substitute(values); });
      guardBroadcasts(each);
    }
    DataSymbols data(function, &index);
    LateSymbols late(data, llvm::ArrayRef(functions).drop_front());
    for (FuncOp each : functions) {
      replaceDims(each, [&](const Dim &dim) {
        return assumeNoBroadcast(dim, late, *ones);
      });
      for (mlir::Operation &op : each.front())
        if (!ones.empty())
          stretchOnes(op, *ones);
      for (mlir::Operation &op : each.front())
        if (mlir::isa<IfOp, LoopOp>(op))
          sinkConstants(op, index);
        else
          stretchAtRunTime(op, late);
      addGuards(each, data);
    }
  }

  void freezeDefaults(mlir::func::FuncOp function) {
    auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
    for (mlir::BlockArgument input : function.getArguments()) {
      unsigned index = input.getArgNumber();
      auto fallback = mlir::dyn_cast_if_present<mlir::ElementsAttr>(
          function.removeArgAttr(index, defaultAttrName));
      if (fallback && !llvm::is_contained(fed, inputName(function, index)))
        input.replaceAllUsesWith(ConstantOp::create(builder, input.getLoc(),
                                                    input.getType(), fallback));
    }
  }

  static void addGuards(FuncOp function, const DataSymbols &data) {
    mlir::MLIRContext *context = function.getContext();
    llvm::DenseSet<std::pair<int, mlir::Attribute>> known;
    for (mlir::Operation &each : llvm::make_early_inc_range(function.front())) {
      if (auto guard = mlir::dyn_cast<GuardOp>(each))
        known.insert({int(guard.getRelation()), guard.getSidesAttr()});
      auto op = mlir::dyn_cast<ShapeRuleOp>(each);
      if (!op)
        continue;
      blame(op.getLoc(), [&] {
        Conditions conditions;
        if (Shape shape = shapeOf(op->getResult(0)); data.affect(shape))
          conditions.require(isAddressable(shape));
        ResultTypes types = op.inferTypes(conditions);
        Builder b(op);
        for (const Condition &open : conditions.open()) {
          Shape sides{open.lhs, open.rhs};
          if (known.insert({int(open.relation), DimsAttr::get(context, sides)})
                  .second)
            b.guard(open);
        }
        for (auto [result, type] : llvm::zip(op->getResults(), types))
          respell(result, type);
      });
    }
  }

  /// A size can have two normal forms, one from substitution and one from the
  /// op's rule. The op takes the rule's, and its users keep theirs.
  static void respell(mlir::OpResult result, const TensorType &type) {
    TensorType old = typeOf(result);
    if (old == type)
      return;
    result.setType(toMlir(result.getContext(), type));
    Builder b(result.getOwner());
    b.builder.setInsertionPointAfterValue(result);
    mlir::Value same = b.reshape(result, old.shape);
    result.replaceAllUsesExcept(same, same.getDefiningOp());
  }
};

} // namespace
} // namespace rlx
