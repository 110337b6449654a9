#include "frontend/onnx/ml/Forest.h"

#include "builder/Tabular.h"
#include "builder/compose/Formulas.h"
#include "dialect/Trees.h"
#include "frontend/onnx/ml/Columns.h"
#include "ir/Limits.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

namespace rlx::importer {
namespace {

/// A table may have so many entries for each that the file has, beside some
/// that any may have. Shared nodes and sparse leaves are written out.
constexpr int64_t mostGrowth = 64, freeEntries = 1 << 22;

/// Small tables grow to one of a few sizes, so that their kernels are the same.
int64_t padded(int64_t count) {
  constexpr int64_t least = 128, most = 1024;
  return count > most ? count
                      : int64_t(llvm::PowerOf2Ceil(std::max(count, least)));
}

/// The nodes under `root`, each after its children.
class Order {
public:
  explicit Order(const Forest &forest)
      : nodes(forest.nodes), stamps(nodes.size()) {}

  std::vector<size_t> under(size_t root) {
    int64_t open = ++clock, closed = ++clock;
    std::vector<size_t> order, stack{root};
    while (!stack.empty()) {
      size_t top = stack.back();
      if (stamps[top] >= open) {
        stack.pop_back();
        if (std::exchange(stamps[top], closed) == open)
          order.push_back(top);
        continue;
      }
      stamps[top] = open;
      if (nodes[top].mode == TreeNode::Leaf)
        continue;
      for (size_t child : {nodes[top].ifTrue, nodes[top].ifFalse})
        if (stamps[child] == open)
          invalid("a tree has a cycle: its node {0} leads back to {1}",
                  nodes[top].id, nodes[child].id);
        else if (stamps[child] < open)
          stack.push_back(child);
    }
    return order;
  }

private:
  const std::vector<TreeNode> &nodes;
  std::vector<int64_t> stamps;
  int64_t clock = 0;
};

/// A leaf is the complement of its number, and an inner node its position.
using Reference = int64_t;
struct Inner {
  ColumnTest test;
  Reference low, high;
};

/// The inner nodes of one tree. Equal subtrees become one, so that the chain
/// which converters make of a set of categories can become one test.
class TreeBuilder {
public:
  Reference add(ColumnTest test, Reference low, Reference high) {
    if (test.mask >= 0 && low >= 0 && made[low].high == high &&
        made[low].test.column == test.column) {
      test.mask |= made[low].test.mask;
      low = made[low].low;
    }
    if (low == high)
      return low;
    auto [entry, isNew] = known.try_emplace(
        {test.column, test.threshold, test.mask, low, high}, made.size());
    if (isNew)
      made.push_back({test, low, high});
    return entry->second;
  }

  /// Appends those that `root` reaches, each ahead of its children.
  Reference finish(Reference root, std::vector<Inner> &all) const {
    if (root < 0)
      return root;
    std::vector<bool> isReached(root + 1);
    std::vector<Reference> places(root + 1);
    isReached[root] = true;
    size_t first = all.size();
    for (Reference node = root; node >= 0; --node) {
      if (!isReached[node])
        continue;
      places[node] = std::ssize(all);
      all.push_back(made[node]);
      for (Reference child : {made[node].low, made[node].high})
        if (child >= 0)
          isReached[child] = true;
    }
    for (Inner &inner : llvm::drop_begin(all, first))
      for (Reference *child : {&inner.low, &inner.high})
        *child = *child < 0 ? *child : places[*child];
    return places[root];
  }

private:
  std::vector<Inner> made;
  llvm::DenseMap<std::tuple<int64_t, int64_t, int64_t, int64_t, int64_t>,
                 Reference>
      known;
};

class Tables {
public:
  Tables(const Forest &forest, DType dtype, ReduceKind kind)
      : forest(forest), dtype(dtype), kind(kind), columns(dtype),
        neutral(kind == ReduceKind::Sum   ? 0
                : kind == ReduceKind::Max ? -HUGE_VAL
                                          : HUGE_VAL),
        lowered(forest.nodes.size()) {
    for (const TreeNode &node : forest.nodes)
      budget +=
          mostGrowth * int64_t(1 + node.weights.size() + node.values.size());
    spend(forest.targets);
    Order order(forest);
    std::vector<std::vector<size_t>> trees;
    for (size_t root : forest.roots)
      spend(std::ssize(trees.emplace_back(order.under(root))));
    Ints owners = chooseGroups(trees);
    for (auto [tree, owner] : llvm::zip(trees, owners))
      addTree(tree, groups[owner]);
    size_t longest = 1;
    for (const Spans &group : groups)
      longest = std::max(longest, group.size());
    for (Spans &group : groups)
      while (group.size() < longest)
        group.emplace_back(addLeaf({}), 0);
  }

  Value score(Node &node, Value x) const {
    int64_t leafCount = padded(std::ssize(leaves) / width);
    Tensor values(dtype, {leafCount, width});
    for (auto [position, value] : llvm::enumerate(leaves))
      values.set(int64_t(position), value);
    auto numberOf = [&](Reference node) {
      return node < 0 ? ~node : leafCount + node;
    };
    std::vector<int32_t> spans;
    for (const Spans &group : groups)
      for (auto [root, count] : group)
        llvm::append_values(spans, numberOf(root), numberOf(root) + count);
    Tensor roots = Tensor::from(
        {std::ssize(groups), std::ssize(groups[0]), trees::treeEntries}, spans);
    Tensor nodes = dtype == DType::F64 ? nodeTable<int64_t>(leafCount)
                                       : nodeTable<int32_t>(leafCount);
    Value y = mergeFrom(
        foldTrees(columns.of(node, x), roots, nodes, values, kind), 1);
    return kind != ReduceKind::Sum && hasGaps ? where(equal(y, neutral), 0, y)
                                              : y;
  }

  int64_t highestFeature = -1;

private:
  /// Each tree's root, and the count of its inner nodes.
  using Spans = std::vector<std::pair<Reference, int64_t>>;

  void spend(int64_t entries) {
    budget -= entries;
    if (budget < 0)
      exhausted("the trees grow too large when their shared nodes and their "
                "leaves are written out");
  }

  /// Boosting gives each class trees of its own, whose leaves then need only
  /// one number. Returns each tree's group.
  Ints chooseGroups(const std::vector<std::vector<size_t>> &trees) {
    Ints owners, counts(forest.targets);
    bool isSeparate = true;
    for (const std::vector<size_t> &tree : trees) {
      std::optional<int64_t> owner;
      for (size_t node : tree)
        for (auto [target, weight] : forest.nodes[node].weights) {
          if (target < 0 || target >= forest.targets)
            invalid("a leaf has the target {0}, but there are {1}", target,
                    forest.targets);
          isSeparate &= owner.value_or(target) == target;
          owner = target;
        }
      ++counts[owners.emplace_back(owner.value_or(0))];
    }
    // Each group is filled up to the longest.
    isSeparate &=
        std::ranges::max(counts) * forest.targets <= 2 * std::ssize(trees);
    width = isSeparate ? 1 : forest.targets;
    groups.resize(forest.targets / width);
    return isSeparate ? owners : Ints(trees.size());
  }

  Reference addLeaf(const TreeNode &leaf) {
    spend(width);
    std::vector<double> row(width, neutral);
    for (auto [target, weight] : leaf.weights) {
      double &entry = row[width == 1 ? 0 : target];
      entry = kind == ReduceKind::Sum   ? entry + weight
              : kind == ReduceKind::Max ? std::max(entry, weight)
                                        : std::min(entry, weight);
    }
    hasGaps |= llvm::is_contained(row, neutral);
    auto [entry, isNew] = leafNumbers.try_emplace(
        {reinterpret_cast<char *>(row.data()), row.size() * sizeof(double)},
        leafNumbers.size());
    if (isNew)
      llvm::append_range(leaves, row);
    return ~entry->second;
  }

  Reference addBranch(const TreeNode &node, TreeBuilder &tree) {
    if (node.feature < 0)
      invalid("a tree's node {0} reads the feature {1}", node.id, node.feature);
    highestFeature = std::max(highestFeature, node.feature);
    Reference yes = lowered[node.ifTrue], no = lowered[node.ifFalse];
    bool missing = node.missingIsTrue;
    switch (node.mode) {
    case TreeNode::Leq:
    case TreeNode::Lt:
      return tree.add(columns.above(node.feature, node.values[0],
                                    node.mode == TreeNode::Lt, !missing, true),
                      yes, no);
    case TreeNode::Gte:
    case TreeNode::Gt:
      return tree.add(columns.above(node.feature, node.values[0],
                                    node.mode == TreeNode::Gte, missing, false),
                      no, yes);
    case TreeNode::Neq:
      return tree.add(columns.equals(node.feature, node.values[0], false), yes,
                      no);
    default:
      auto members = node.values;
      llvm::sort(members);
      if (members.empty())
        members.push_back(NAN);
      for (double member : members)
        no = tree.add(columns.equals(node.feature, member, missing), no, yes);
      return no;
    }
  }

  void addTree(const std::vector<size_t> &order, Spans &group) {
    TreeBuilder tree;
    for (size_t position : order) {
      const TreeNode &node = forest.nodes[position];
      spend(std::ssize(node.values) + std::ssize(node.weights));
      lowered[position] =
          node.mode == TreeNode::Leaf ? addLeaf(node) : addBranch(node, tree);
    }
    int64_t before = std::ssize(inner);
    Reference root = tree.finish(lowered[order.back()], inner);
    group.emplace_back(root, std::ssize(inner) - before);
  }

  template <typename Key>
  Tensor nodeTable(int64_t leafCount) const {
    int64_t entries = trees::mask + columns.needsMasks();
    int64_t count = leafCount + padded(std::ssize(inner));
    if (count > INT32_MAX)
      exhausted("the trees have more than 2^31 nodes");
    // The inner nodes that fill it up lead to the first leaf.
    Tensor table(dtypeOf<Key>(), {count, entries});
    std::span all = table.values<Key>();
    for (int64_t leaf = 0; leaf < leafCount; ++leaf)
      all[leaf * entries + trees::low] = all[leaf * entries + trees::high] =
          Key(leaf);
    auto numberOf = [&](Reference node) {
      return node < 0 ? ~node : leafCount + node;
    };
    for (auto [position, node] : llvm::enumerate(inner)) {
      std::array own{node.test.column, node.test.threshold, numberOf(node.low),
                     numberOf(node.high), node.test.mask};
      std::copy_n(own.begin(), entries, &all[(leafCount + position) * entries]);
    }
    return table;
  }

  const Forest &forest;
  DType dtype;
  ReduceKind kind;
  Columns columns;
  double neutral;
  int64_t budget = freeEntries, width = 1;
  bool hasGaps = false;
  /// What each of the forest's nodes has become, in the latest tree.
  std::vector<Reference> lowered;
  std::vector<Spans> groups;
  std::vector<Inner> inner;
  std::vector<double> leaves;
  llvm::StringMap<int64_t> leafNumbers;
};

} // namespace

Value scoreForest(Node &node, Value x, const Forest &forest, ReduceKind kind) {
  Tables tables(forest, x.dtype(), kind);
  requireAtLeast(node.graph, x.dim(1) - 1, tables.highestFeature,
                 llvm::formatv("a tree reads the feature {0}, which the input "
                               "does not have",
                               tables.highestFeature));
  return tables.score(node, x);
}

} // namespace rlx::importer
