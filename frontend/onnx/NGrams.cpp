// TfIdfVectorizer on integers. Each n-gram of the pool is compared with each of
// the input's.

#include "builder/Serial.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// How often each of `grams`, [count, n], occurs in each row of `text`, with up
/// to `skips` tokens between its own.
Value occurrences(Node &node, Value text, Value grams, int64_t skips) {
  int64_t n = grams.dim(1).value();
  Dim length = text.dim(1), strides = n == 1 ? 1 : min(skips, length) + 1;
  Value stride = alignAt(node.graph.arange(strides) + 1, 0, 3);
  Value start = alignAt(node.graph.arange(length), 1, 3);
  Value matches = start + stride * (n - 1) < node.operand(length);
  for (int64_t i = 0; i < n; ++i)
    matches = apply(Function::And, matches,
                    equal(select(text, 1, start + stride * i),
                          dropAxes(slice(grams, 1, i, 1), {1})));
  return dropAxes(reduce(cast(matches, DType::F32), ReduceKind::Sum, {1, 2}),
                  {1, 2});
}

Value tfIdfVectorizer(Node &node) {
  if (node.ignore("pool_strings"))
    unsupported("strings are not supported");
  auto constant = [&](const auto &values) {
    return node.graph.constant(Tensor::from({std::ssize(values)}, values));
  };
  Value x = cast(node.input(0), DType::I64), text = alignAt(x, 2 - x.rank(), 2);
  Value pool = constant(node.attr<Ints>("pool_int64s"));
  auto starts = node.attr<Ints>("ngram_counts");
  auto columns = node.attr<Ints>("ngram_indexes");
  auto shortest = node.attr<int64_t>("min_gram_length");
  auto longest = node.attr<int64_t>("max_gram_length");
  auto skips = node.attr<int64_t>("max_skip_count");
  if (columns.empty())
    invalid("attribute 'ngram_indexes' is empty");

  starts.push_back(pool.dim(0).value());
  Values parts;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    Dim size = Dim(starts[n]) - starts[n - 1];
    Value grams = reshape(slice(pool, 0, starts[n - 1], size), {size / n, n});
    parts.push_back(
        n < shortest || n > longest || size == 0
            ? node.graph.full({DType::F32, {text.dim(0), size / n}}, 0)
            : occurrences(node, text, grams, skips));
  }
  Value scores = cat(parts, 1);
  std::string mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == "IDF")
    scores = apply(Function::Minimum, scores, 1);
  if (auto weights = node.find<std::vector<float>>("weights");
      weights && mode != "TF")
    scores = scores * constant(*weights);

  Dim width = Dim(std::ranges::max(columns)) + 1;
  Value y = scatter(node.graph.full({DType::F32, {text.dim(0), width}}, 0), 1,
                    expand(constant(columns), scores.shape()), scores,
                    ReduceKind::Sum);
  return x.rank() == 2 ? y : dropAxes(y, {0});
}

} // namespace

std::vector<Handler> nGramHandlers() {
  return {{"TfIdfVectorizer", tfIdfVectorizer}};
}

} // namespace rlx::importer
