#include "dialect/Model.h"
#include "dialect/ShapeRules.h"
#include "dialect/Trees.h"
#include "dialect/Weights.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace rlx {
namespace {

using enum DType;

/// The constant that an operand is, in or out of a kernel.
ConstantOp tableOf(mlir::Value value) {
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value))
    if (auto kernel =
            mlir::dyn_cast<KernelOp>(argument.getOwner()->getParentOp()))
      value = kernel.getOperand(argument.getArgNumber());
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return constant;
  invalid("the trees, the nodes and the leaves must be constants");
}

bool isMissing(ConstantOp table) {
  auto resource =
      mlir::dyn_cast<mlir::DenseResourceElementsAttr>(table.getValue());
  return resource && !resource.getRawHandle().getBlob();
}

/// Generated code follows these tables without a check.
template <typename Key>
void checkTables(const Tensor &roots, const Tensor &nodes, int64_t columns,
                 int64_t leaves) {
  int64_t count = nodes.shape()[0], width = nodes.shape()[1];
  std::span entries = nodes.values<Key>();
  // For each node, the end that a tree which holds it needs.
  std::vector<int64_t> reach(count);
  for (int64_t node = 0; node < count; ++node) {
    std::span own = entries.subspan(node * width, width);
    if (own[trees::column] < 0 || own[trees::column] >= columns)
      invalid("node {0} reads a column that is not there", node);
    for (int64_t next : {own[trees::low], own[trees::high]}) {
      if (node < leaves
              ? next != node
              : next < 0 || next >= count || (next >= leaves && next <= node))
        invalid("node {0} cannot lead to {1}", node, next);
      reach[node] = std::max(reach[node], next < leaves ? 0 : next + 1);
    }
  }
  // Groups may share a tree, which is checked once.
  std::set<std::pair<int64_t, int64_t>> checked;
  int64_t covered = 0;
  std::span spans = roots.values<int32_t>();
  for (size_t i = 0; i < spans.size(); i += trees::treeEntries)
    checked.emplace(spans[i + trees::root], spans[i + trees::end]);
  for (auto [root, end] : checked) {
    bool fits = root < leaves ? root >= 0 && end == root
                              : root >= covered && root < end && end <= count;
    if (!fits || std::any_of(reach.begin() + root, reach.begin() + end,
                             [&](int64_t needed) { return needed > end; }))
      invalid("the nodes from {0} up to {1} are no tree of their own", root,
              end);
    covered = end;
  }
}

} // namespace

ResultTypes TreesOp::inferTypes(Conditions &) {
  Shape rows = shapeOf(getRows()), roots = shapeOf(getTrees());
  Shape nodes = shapeOf(getNodes()), leaves = shapeOf(getLeaves());
  if (rows.size() != 2 || roots.size() != 3 || nodes.size() != 2 ||
      leaves.size() != 2 || !rows[1].isConstant() || !isStatic(roots) ||
      !isStatic(nodes) || !isStatic(leaves) || roots[2] != trees::treeEntries ||
      (nodes[1] != trees::mask && nodes[1] != trees::mask + 1) ||
      product(roots) == 0 || product(leaves) == 0 ||
      nodes[0].value() < leaves[0].value())
    invalid("the shapes {0}, {1}, {2} and {3} are not those of rows, trees, "
            "nodes and leaves",
            str(rows), str(roots), str(nodes), str(leaves));
  DType keys = commonDType({getRows(), getNodes()}, Accepts::Integers);
  if ((keys != I32 && keys != I64) || dtypeOf(getTrees()) != I32 ||
      !llvm::is_contained({F32, F64}, dtypeOf(getLeaves())))
    invalid("expected rows of i32 or i64, trees of i32, and leaves of f32 or "
            "f64");
  if (getKind() == ReduceKind::Mean || getKind() == ReduceKind::Prod)
    invalid("leaves are folded by sum, max or min");
  return {{dtypeOf(getLeaves()), {rows[0], roots[0], leaves[1]}}};
}

mlir::LogicalResult TreesOp::verify() {
  return emitOnThrow(getLoc(), [&] {
    Conditions unused;
    inferTypes(unused);
    ConstantOp roots = tableOf(getTrees()), nodes = tableOf(getNodes());
    tableOf(getLeaves());
    // Text without its weights can be read, but not run.
    if (isMissing(roots) || isMissing(nodes))
      return;
    (dtypeOf(nodes) == I32
         ? checkTables<int32_t>
         : checkTables<int64_t>)(constantOf(roots), constantOf(nodes),
                                 shapeOf(getRows())[1].value(),
                                 shapeOf(getLeaves())[0].value());
  });
}

ResultTypes TextOp::inferTypes(Conditions &conditions) {
  static const llvm::StringMap<std::pair<DType, DType>> routines = {
#define ROUTINE(name, argument, result) {#name, {argument, result}},
#include "runtime/text/text.def"
  };
  auto found = routines.find(getRoutine());
  if (found == routines.end())
    invalid("there is no routine '{0}'", getRoutine());
  auto [argument, result] = found->second;
  for (auto [operand, dtype] :
       llvm::zip(getOperands(), std::array{I64, U8, argument}))
    if (dtypeOf(operand) != dtype || rankOf(operand) != 1)
      invalid("expected a vector of {0}, found {1}", name(dtype),
              typeOf(operand).str());
  checkLength(getSize().size(), 1, "size");
  conditions.require({Relation::AtLeast,
                      getSize().front(),
                      0,
                      "the size is negative",
                      getSize(),
                      {0}});
  return {{result, getSize()}};
}

/// The routine stores the result itself.
bool TextOp::takesEpilogue() { return false; }

} // namespace rlx
