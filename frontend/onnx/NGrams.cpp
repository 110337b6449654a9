// TfIdfVectorizer. Tokens become numbers, and so does each start of one of the
// pool's n-grams: from that of its own start, and that of its last token.

#include "builder/Serial.h"
#include "frontend/onnx/Lookup.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Walker.h"

#include "llvm/ADT/MapVector.h"

namespace rlx::importer {
namespace {

/// The starts of n-grams that have one length.
struct Level {
  /// From a start's key to its number. The first level's key is the token.
  llvm::MapVector<int64_t, int64_t> numbers;
  /// For each number, the n-gram of the pool that it is, or -1.
  Ints grams;

  int64_t add(int64_t key) {
    int64_t number = numbers.insert({key, grams.size()}).first->second;
    grams.resize(numbers.size(), -1);
    return number;
  }
  Ints keys() const {
    auto range = llvm::make_first_range(numbers);
    return {range.begin(), range.end()};
  }
};

/// Each entry of a pool, as the position of its first occurrence.
template <typename Token>
Ints firstPositions(const std::vector<Token> &pool) {
  std::map<Token, int64_t> first;
  Ints positions;
  for (const Token &token : pool)
    positions.push_back(first.emplace(token, positions.size()).first->second);
  return positions;
}

std::vector<Level> levelsOf(Node &node, const Ints &pool, int64_t gramCount) {
  auto starts = node.attr<Ints>("ngram_counts");
  auto shortest = node.attr<int64_t>("min_gram_length");
  auto longest = node.attr<int64_t>("max_gram_length");
  int64_t size = std::ssize(pool), gram = 0;
  starts.push_back(size);
  std::vector<Level> levels;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    int64_t begin = starts[n - 1], end = starts[n];
    if (begin < 0 || end < begin || end > size || (end - begin) % n != 0 ||
        gram + (end - begin) / n > gramCount)
      invalid("'ngram_counts' and 'ngram_indexes' do not fit the pool");
    for (; begin < end; begin += n, ++gram) {
      if (n < shortest || n > longest)
        continue;
      levels.resize(n);
      int64_t number = 0;
      for (int64_t i = 0; i < n; ++i)
        number = levels[i].add(number * size + pool[begin + i]);
      levels[n - 1].grams[number] = gram;
    }
  }
  return levels;
}

/// For each row of `tokens`, the n-grams that occur there, and -1 for others.
Value occurrences(Node &node, Value tokens, const std::vector<Level> &levels,
                  int64_t poolSize) {
  Dim rows = tokens.dim(0), length = tokens.dim(1);
  int64_t skips = std::max<int64_t>(node.attr<int64_t>("max_skip_count"), 0);
  Value strides = countUp(node, min(skips, length) + 1, 1) + 1;
  Values found{node.full({DType::I64, {rows, 0}}, 0)};
  Value numbers;
  for (auto [n, level] : llvm::enumerate(levels)) {
    Value keys;
    if (n == 0) {
      keys = reshape(tokens, {rows, 1, length});
    } else {
      // Past the row's end, a lookup gives 0.
      Value last =
          select(tokens + 1, 1, countUp(node, length) + strides * n) - 1;
      keys = where(last < 0, -1, numbers * poolSize + last);
    }
    numbers = findKeys(node.graph, keys, level.keys());
    Ints grams = level.grams;
    grams.push_back(-1);
    if (std::ranges::max(grams) >= 0)
      found.push_back(
          mergeFrom(pick(Keys(grams).constant(node.graph), numbers).tensor, 1));
  }
  return cat(found, 1);
}

Items tfIdfVectorizer(Call &call) {
  Node &node = call.node;
  Item x = call.tensor(0);
  int64_t rank = x.tensor.rank();
  if (rank > 2)
    invalid("expected one row or a matrix, found {0}", str(x.tensor.shape()));
  auto texts = node.find<Texts>("pool_strings").value_or(Texts());
  auto integers = node.find<Ints>("pool_int64s").value_or(Ints());
  Ints pool = x.pool ? firstPositions(texts) : firstPositions(integers);
  auto columns = node.attr<Ints>("ngram_indexes");
  if (pool.empty() || columns.empty() || std::ranges::min(columns) < 0)
    invalid("expected a pool of the input's type, and 'ngram_indexes' that are "
            "not negative");
  Value tokens = findKeys(node.graph, x, x.pool ? Keys(texts) : Keys(integers));
  Value grams =
      occurrences(node, alignAt(tokens, 2 - rank, 2),
                  levelsOf(node, pool, std::ssize(columns)), std::ssize(pool));

  std::string mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  auto weights = node.find<std::vector<float>>("weights");
  Value scores = node.full({DType::F32, grams.shape()}, 1);
  if (weights && !weights->empty() && mode != "TF") {
    if (weights->size() != columns.size())
      invalid("expected {0} weights, found {1}", columns.size(),
              weights->size());
    scores = pick(Keys(*weights).constant(node.graph), grams).tensor;
  }
  // What is scattered out of range is dropped.
  Dim width = Dim(std::ranges::max(columns)) + 1;
  columns.push_back(width.value());
  Value y =
      scatter(node.full({DType::F32, {grams.dim(0), width}}, 0), 1,
              pick(Keys(columns).constant(node.graph), grams).tensor, scores,
              mode == "IDF" ? std::nullopt : std::optional(ReduceKind::Sum));
  return {rank == 2 ? y : dropAxes(y, {0})};
}

} // namespace

std::vector<CallHandler> nGramHandlers() {
  return {{"TfIdfVectorizer", tfIdfVectorizer, true}};
}

} // namespace rlx::importer
