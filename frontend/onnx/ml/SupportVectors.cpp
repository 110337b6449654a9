// Support vector machines, with the conventions of LIBSVM.

#include "frontend/onnx/ml/Scores.h"

namespace rlx::importer {
namespace {

using enum DType;
using enum ReduceKind;

Value rowsAttr(Node &node, const char *name, int64_t rows) {
  auto values = node.attr<Floats>(name);
  return constantOfShape(node, name, values, {rows, std::ssize(values) / rows});
}

/// Of each row of the input with each of `count` support vectors.
Value kernelValues(Node &node, int64_t count) {
  Value x = featureRows(node),
        vectors = rowsAttr(node, "support_vectors", count);
  std::string kind =
      node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  Floats parameters = node.find<Floats>("kernel_params").value_or(Floats());
  parameters.resize(3);
  double gamma = parameters[0], offset = parameters[1], degree = parameters[2];
  if (kind == "RBF") {
    // The terms of a short distance cancel, so f32 would not do.
    x = cast(x, F64);
    vectors = cast(vectors, F64);
    Value squares = dotRows(node, x, vectors * -2) + reduce(x * x, Sum, {1}) +
                    mergeFrom(reduce(vectors * vectors, Sum, {1}), 0);
    return exp(cast(squares, F32) * -gamma);
  }
  Value dots = dotRows(node, x, vectors);
  if (kind == "LINEAR")
    return dots;
  dots = dots * gamma + offset;
  return kind == "POLY" ? pow(dots, degree) : tanh(dots);
}

/// Without support vectors, the coefficients are a linear model's.
Value linearScores(Node &node, int64_t count) {
  for (const char *name : {"kernel_type", "kernel_params", "support_vectors"})
    node.ignore(name);
  return dotRows(node, featureRows(node),
                 rowsAttr(node, "coefficients", count));
}

float firstOffset(Node &node) {
  auto offsets = node.attr<Floats>("rho");
  if (offsets.empty())
    invalid("attribute 'rho' is empty");
  return offsets[0];
}

Items regressor(Call &call) {
  Node &node = call.node;
  int64_t count = node.attr("n_supports", 0);
  Value y;
  if (count > 0) {
    // Hundreds of large terms cancel, and a reduction rounds less than a
    // product.
    Value weights = constantOfShape(node, "coefficients",
                                    node.attr<Floats>("coefficients"), {count});
    y = reduce(kernelValues(node, count) * weights, Sum, {1});
  } else {
    y = linearScores(node, 1);
  }
  y = y + firstOffset(node);
  // ONNX Runtime applies none.
  postTransform(node);
  return {node.flag("one_class") ? where(y > 0, 1, node.full(y.type(), -1))
                                 : y};
}

/// Each pair of classes has a decision of its own, which is above 0 for the
/// first.
class Pairs {
public:
  Pairs(Node &node, int64_t classes) : node(node), classes(classes) {
    // The file has an offset for each, which bounds these tables.
    auto offsets = node.attr<Floats>("rho");
    count = classes * (classes - 1) / 2;
    offset = constantOfShape(node, "rho", offsets, {count});
    Ints numbers(classes * classes);
    for (int64_t i = 0, pair = 0; i < classes; ++i)
      for (int64_t j = i + 1; j < classes; ++j, ++pair) {
        numbers[i * classes + j] = numbers[j * classes + i] = pair;
        ofFirst.push_back(i * (classes - 1) + j - 1);
        ofSecond.push_back(j * (classes - 1) + i);
      }
    pairOf = node.constant(Tensor::from({classes, classes}, numbers));
  }

  /// [pairs, rows]. A class's vectors have a weight against each other class.
  Value decisions(const Ints &sizes) const {
    Dim total;
    for (int64_t size : sizes)
      total = total + size;
    Value kernel = kernelValues(node, total.value());
    Value weights =
        constantOfShape(node, "coefficients", node.attr<Floats>("coefficients"),
                        {classes - 1, total});
    Values parts;
    Dim start;
    for (int64_t size : sizes) {
      parts.push_back(dotRows(node, slice(kernel, 1, start, size),
                              slice(weights, 1, start, size)));
      start = start + size;
    }
    Value all = permute(cat(parts, 1), {1, 0});
    auto side = [&](const Ints &rows) {
      return select(all, 0, node.constant(Tensor::from({count}, rows)));
    };
    return side(ofFirst) + side(ofSecond) + alignAt(offset, 0, 2);
  }

  /// From the first class's share in each pair, each class's share against each
  /// other, as [classes, classes, rows] with zeros on the diagonal.
  Value shares(Value first) const {
    Value own = countUp(node, classes, 2), other = countUp(node, classes, 1);
    Value all = select(first, 0, pairOf);
    return where(own < other, all, where(own > other, 1 - all, 0));
  }

  int64_t count;

private:
  Node &node;
  int64_t classes;
  Value offset, pairOf;
  Ints ofFirst, ofSecond;
};

/// The probabilities [classes, rows] that fit `shares` best, by the second
/// method of Wu, Lin and Weng (2004). Each row stops where LIBSVM would, which
/// is far enough from the solution to show.
Value coupled(Node &node, Value shares) {
  constexpr int64_t mostRounds = 100;
  int64_t classes = shares.dim(0).value();
  double tolerance = 0.005 / double(classes);
  Value against = permute(shares, {1, 0, 2});
  Value form =
      where(equal(countUp(node, classes, 2), countUp(node, classes, 1)),
            reduce(against * against, Sum, {1}), -(against * shares));
  Value diagonal = dropAxes(reduce(against * against, Sum, {1}), {1});
  auto slopesAt = [&](Value p) {
    return dropAxes(reduce(form * p, Sum, {1}), {1});
  };
  auto valueAt = [](Value p, Value slopes) {
    return reduce(p * slopes, Sum, {0});
  };

  auto improveOne = [&](Value i, const Values &state) {
    Value p = state[0], slopes = state[1];
    Value step =
        (valueAt(p, slopes) - select(slopes, 0, i)) / select(diagonal, 0, i);
    p = where(equal(countUp(node, classes, 1), i), p + step, p);
    return Trip{
        {p / (1 + step), (slopes + step * select(form, 0, i)) / (1 + step)}};
  };
  auto round = [&](Value, const Values &state) {
    Value p = state[0], slopes = slopesAt(p);
    Value goesOn =
        reduce(abs(slopes - valueAt(p, slopes)), Max, {0}) >= tolerance;
    Value next = loop(node.graph, classes, {p, slopes}, improveOne)[0];
    Value anyGoesOn = reduce(cast(goesOn, I32), Max, {0, 1}) > 0;
    return Trip{{where(goesOn, next, p)}, {}, reshape(anyGoesOn, {})};
  };
  Value even =
      node.full({F32, {classes, shares.dim(2)}}, 1.0 / double(classes));
  return loop(node.graph, mostRounds, {even}, round)[0];
}

Items classifier(Call &call) {
  Node &node = call.node;
  Keys labels = classLabels(node, "classlabels_ints");
  Transform transform = postTransform(node);
  Ints sizes = node.find<Ints>("vectors_per_class").value_or(Ints());
  Floats slopes = node.find<Floats>("prob_a").value_or(Floats());
  Floats intercepts = node.find<Floats>("prob_b").value_or(Floats());
  if (llvm::all_of(sizes, [](int64_t size) { return size == 0; })) {
    Value y = linearScores(node, labels.size()) + firstOffset(node);
    return {bestLabels(node, labels, y), transformedTargets(y, transform)};
  }
  if (std::ssize(sizes) != labels.size() || sizes.size() < 2 ||
      std::ranges::min(sizes) < 0)
    invalid(
        "attribute 'vectors_per_class' needs a count for each of two classes "
        "or more");

  Pairs pairs(node, labels.size());
  Value decisions = pairs.decisions(sizes);
  Value votes =
      dropAxes(reduce(pairs.shares(cast(decisions > 0, F32)), Sum, {1}), {1});
  Item best = bestLabels(node, labels, permute(votes, {1, 0}));
  if (slopes.empty()) {
    Value y = permute(decisions, {1, 0});
    return {best, pairs.count == 1
                      ? twoScores(y, transform, transform != Transform::None)
                      : transformed(y, transform)};
  }
  constexpr double leastShare = 1e-7;
  Value odds =
      decisions * constantOfShape(node, "prob_a", slopes, {pairs.count, 1}) +
      constantOfShape(node, "prob_b", intercepts, {pairs.count, 1});
  Value first =
      clamp(apply(Function::Sigmoid, -odds), leastShare, 1 - leastShare);
  return {best, transformed(permute(coupled(node, pairs.shares(first)), {1, 0}),
                            transform)};
}

} // namespace

std::vector<CallHandler> supportVectorHandlers() {
  return {{"ai.onnx.ml.SVMClassifier", classifier},
          {"ai.onnx.ml.SVMRegressor", regressor}};
}

} // namespace rlx::importer
