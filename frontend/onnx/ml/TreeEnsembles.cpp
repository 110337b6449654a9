// Reads the three ops for trees.

#include "frontend/onnx/ml/Forest.h"
#include "frontend/onnx/ml/Scores.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"

namespace rlx::importer {
namespace {

using Doubles = std::vector<double>;

template <typename List>
List ofLength(List list, const std::string &name, size_t length) {
  if (list.size() != length)
    invalid("expected {0} entries in attribute '{1}', found {2}", length, name,
            list.size());
  return list;
}

Ints integers(Node &node, const std::string &name, size_t length) {
  return ofLength(node.find<Ints>(name.c_str()).value_or(Ints()), name, length);
}

Doubles elementsOf(const std::optional<Tensor> &tensor) {
  Doubles values(tensor ? tensor->size() : 0);
  for (auto [position, value] : llvm::enumerate(values))
    value = tensor->get(int64_t(position)).as<double>();
  return values;
}

/// From opset 3 on, a list of floats may be a tensor instead.
Doubles numbers(Node &node, const std::string &name) {
  Floats narrow = node.find<Floats>(name.c_str()).value_or(Floats());
  Doubles wide = elementsOf(node.find<Tensor>((name + "_as_tensor").c_str()));
  return wide.empty() ? Doubles(narrow.begin(), narrow.end()) : wide;
}

/// The nodes of both forms, but for their modes, values and children.
std::vector<TreeNode> commonNodes(Node &node) {
  Ints features = node.attr<Ints>("nodes_featureids");
  const char *name = "nodes_missing_value_tracks_true";
  Ints missing = node.find<Ints>(name).value_or(Ints());
  if (!missing.empty())
    ofLength(missing, name, features.size());
  node.ignore("nodes_hitrates");
  std::vector<TreeNode> nodes(features.size());
  for (auto [i, each] : llvm::enumerate(nodes)) {
    each.id = int64_t(i);
    each.feature = features[i];
    each.missingIsTrue = !missing.empty() && missing[i];
  }
  return nodes;
}

TreeNode::Mode modeNamed(const std::string &name) {
  constexpr std::array<llvm::StringLiteral, 8> names{
      "BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
      "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};
  auto mode = TreeNode::Mode(llvm::find(names, name) - names.begin());
  if (mode >= names.size() || mode == TreeNode::Member)
    invalid("a tree's node has the unknown mode '{0}'", name);
  return mode;
}

/// The form in which each node has a tree's number and its own. `prefix` starts
/// the names of the leaves' attributes.
Forest numberedForest(Node &node, const std::string &prefix, int64_t targets) {
  Forest forest{commonNodes(node), {}, targets};
  size_t count = forest.nodes.size();
  Ints trees = integers(node, "nodes_treeids", count);
  Ints ids = integers(node, "nodes_nodeids", count);
  Ints ifTrue = integers(node, "nodes_truenodeids", count);
  Ints ifFalse = integers(node, "nodes_falsenodeids", count);
  Texts modes = ofLength(node.attr<Texts>("nodes_modes"), "nodes_modes", count);
  Doubles values =
      ofLength(numbers(node, "nodes_values"), "nodes_values", count);
  node.ignore("nodes_hitrates_as_tensor");

  // The map keeps the two highest numbers for itself.
  auto isUsable = [](int64_t tree) { return tree < INT64_MAX - 1; };
  llvm::DenseMap<std::pair<int64_t, int64_t>, size_t> positions(count);
  for (size_t i = 0; i < count; ++i)
    if (!isUsable(trees[i]) ||
        !positions.try_emplace({trees[i], ids[i]}, i).second)
      invalid("tree {0} cannot have another node {1}", trees[i], ids[i]);
  auto positionOf = [&](int64_t tree, int64_t id) {
    auto found = isUsable(tree) ? positions.find({tree, id}) : positions.end();
    if (found == positions.end())
      invalid("tree {0} has no node {1}", tree, id);
    return found->second;
  };
  std::vector<bool> isChild(count);
  for (auto [i, each] : llvm::enumerate(forest.nodes)) {
    each.id = ids[i];
    each.mode = modeNamed(modes[i]);
    if (each.mode == TreeNode::Leaf)
      continue;
    each.values = {values[i]};
    isChild[each.ifTrue = positionOf(trees[i], ifTrue[i])] = true;
    isChild[each.ifFalse = positionOf(trees[i], ifFalse[i])] = true;
  }
  // A root is listed first, unless the nodes have been put in another order.
  llvm::MapVector<int64_t, size_t> roots;
  for (size_t i = 0; i < count; ++i)
    if (size_t &root = roots.insert({trees[i], i}).first->second;
        isChild[root] && !isChild[i] && forest.nodes[i].mode != TreeNode::Leaf)
      root = i;
  llvm::append_range(forest.roots, llvm::make_second_range(roots));

  Doubles weights = numbers(node, prefix + "weights");
  Ints leafTrees = integers(node, prefix + "treeids", weights.size());
  Ints leafIds = integers(node, prefix + "nodeids", weights.size());
  Ints leafTargets = integers(node, prefix + "ids", weights.size());
  for (auto [tree, id, target, weight] :
       llvm::zip(leafTrees, leafIds, leafTargets, weights))
    if (TreeNode &leaf = forest.nodes[positionOf(tree, id)];
        leaf.mode == TreeNode::Leaf)
      leaf.weights.emplace_back(target, weight);
  return forest;
}

/// The form of opset 5, which lists the leaves apart.
Forest indexedForest(Node &node) {
  Forest forest{commonNodes(node), {}, countAttr(node, "n_targets")};
  size_t count = forest.nodes.size();
  auto tensor = [&](const char *name, size_t length) {
    return ofLength(elementsOf(node.find<Tensor>(name)), name, length);
  };
  Ints targets = node.attr<Ints>("leaf_targetids");
  auto positionOf = [&](bool isLeaf, int64_t index) {
    if (index < 0 ||
        std::cmp_greater_equal(index, isLeaf ? targets.size() : count))
      invalid("the trees have no {0} {1}", isLeaf ? "leaf" : "node", index);
    return index + (isLeaf ? count : 0);
  };
  Doubles members = elementsOf(node.find<Tensor>("membership_values"));
  auto member = members.begin();
  for (auto [each, mode, split] :
       llvm::zip(forest.nodes, tensor("nodes_modes", count),
                 tensor("nodes_splits", count))) {
    if (!(mode >= 0 && mode < double(TreeNode::Leaf)))
      invalid("a tree's node has the unknown mode {0}", mode);
    each.mode = TreeNode::Mode(int(mode));
    each.values = {split};
    if (each.mode != TreeNode::Member)
      continue;
    if (member == members.end())
      invalid("attribute 'membership_values' has no set for node {0}", each.id);
    auto end = std::find_if(member, members.end(),
                            [](double value) { return std::isnan(value); });
    each.values.assign(member, end);
    member = end + (end != members.end());
  }
  for (auto [side, child] : {std::pair("nodes_true", &TreeNode::ifTrue),
                             std::pair("nodes_false", &TreeNode::ifFalse)})
    for (auto [each, isLeaf, index] : llvm::zip(
             forest.nodes, integers(node, side + std::string("leafs"), count),
             integers(node, side + std::string("nodeids"), count)))
      each.*child = positionOf(isLeaf, index);
  for (auto [target, weight] :
       llvm::zip(targets, tensor("leaf_weights", targets.size())))
    forest.nodes.push_back({.weights = {{target, weight}}});
  for (int64_t root : node.attr<Ints>("tree_roots"))
    forest.roots.push_back(positionOf(false, root));
  return forest;
}

/// Integers are compared as f32, as in ONNX Runtime.
Value treeRows(Node &node) {
  return featureRows(node, node.input(0).dtype() == DType::F64 ? DType::F64
                                                               : DType::F32);
}

/// In the order of TreeEnsemble's numbers.
constexpr std::array aggregates{ReduceKind::Mean, ReduceKind::Sum,
                                ReduceKind::Min, ReduceKind::Max};

Value aggregate(Node &node, const Forest &forest, ReduceKind kind) {
  if (kind != ReduceKind::Mean)
    return scoreForest(node, treeRows(node), forest, kind);
  return scoreForest(node, treeRows(node), forest, ReduceKind::Sum) /
         double(forest.roots.size());
}

Value withBases(Node &node, Value scores, const Doubles &bases) {
  if (bases.empty())
    return scores;
  ofLength(bases, "base_values", scores.dim(1).value());
  return scores + cast(node.constant(Tensor::from({std::ssize(bases)}, bases)),
                       scores.dtype());
}

Items ensemble(Call &call) {
  Node &node = call.node;
  auto kind = uint64_t(node.attr("aggregate_function", 1));
  auto transform = uint64_t(node.attr("post_transform", 0));
  if (kind >= aggregates.size() || transform > uint64_t(Transform::Probit))
    invalid("'aggregate_function' or 'post_transform' is out of range");
  Value y = aggregate(node, indexedForest(node), aggregates[kind]);
  return {
      cast(transformedTargets(y, Transform(transform)), node.input(0).dtype())};
}

Items regressor(Call &call) {
  Node &node = call.node;
  std::string name =
      node.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  ReduceKind kind = name == "SUM"   ? ReduceKind::Sum
                    : name == "MIN" ? ReduceKind::Min
                    : name == "MAX" ? ReduceKind::Max
                                    : ReduceKind::Mean;
  Forest forest =
      numberedForest(node, "target_", countAttr(node, "n_targets", 1));
  Value y = withBases(node, aggregate(node, forest, kind),
                      numbers(node, "base_values"));
  return {cast(transformedTargets(y, postTransform(node)), DType::F32)};
}

Items classifier(Call &call) {
  Node &node = call.node;
  Keys labels = classLabels(node, "classlabels_int64s");
  Forest forest = numberedForest(node, "class_", labels.size());
  Doubles bases = numbers(node, "base_values");
  Transform transform = postTransform(node);
  std::set<int64_t> scored;
  bool isProbability = true;
  for (const TreeNode &leaf : forest.nodes)
    for (auto [target, weight] : leaf.weights) {
      scored.insert(target);
      isProbability &= weight >= 0;
    }
  auto sum = [&](const Doubles &added) {
    return withBases(node, aggregate(node, forest, ReduceKind::Sum), added);
  };

  if (labels.size() == 2 && scored.size() == 1) {
    // The one score tells the second class, whichever it is listed under.
    int64_t own = *scored.begin();
    forest.targets = own == 0 ? 1 : 2;
    Doubles added(forest.targets);
    if (own == 0 || own == 1)
      added[own] = own < std::ssize(bases) ? bases[own] : 0;
    Value sums = sum(added), score = slice(sums, 1, own, 1);
    Value both = own == 0 && bases.size() < 2
                     ? twoScores(score, transform, isProbability)
                     : transformed(pad(sums, {0, 0}, {0, 1 - own}), transform);
    return {eitherLabel(node, labels, score > (isProbability ? 0.5 : 0)),
            cast(both, DType::F32)};
  }
  if (labels.size() == 2 && bases.size() == 1)
    bases.push_back(0);
  Value sums = sum(bases), ranked = sums;
  // A class that nothing scores cannot win.
  if (bases.empty() && std::ssize(scored) < labels.size()) {
    Doubles handicaps(labels.size(), -HUGE_VAL);
    for (int64_t target : scored)
      handicaps[target] = 0;
    ranked = withBases(node, sums, handicaps);
  }
  return {bestLabels(node, labels, ranked),
          cast(transformedTargets(sums, transform), DType::F32)};
}

} // namespace

std::vector<CallHandler> treeHandlers() {
  return {{"ai.onnx.ml.TreeEnsemble", ensemble},
          {"ai.onnx.ml.TreeEnsembleClassifier", classifier},
          {"ai.onnx.ml.TreeEnsembleRegressor", regressor}};
}

} // namespace rlx::importer
