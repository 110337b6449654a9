// The ops that join, cut, match and normalize strings.

#include "builder/Serial.h"
#include "builder/Tabular.h"
#include "frontend/onnx/Lookup.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Walker.h"
#include "runtime/text/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <re2/re2.h>
#include <utf8proc.h>

namespace rlx::importer {
namespace {

using enum DType;

Item stringInput(Call &call, size_t index) {
  Item x = call.tensor(index);
  if (!x.pool)
    invalid("expected strings as input {0}, found {1}", index,
            x.tensor.type().str());
  return x;
}

Value highestOf(Value x) { return relu(reduce(x, ReduceKind::Max, {0})); }

Items concat(Call &call) {
  Items both{stringInput(call, 0), stringInput(call, 1)};
  sharePool(call.node.graph, both);
  Shape shape = broadcastShapes(both[0].tensor.shape(), both[1].tensor.shape());
  auto column = [&](const Item &x) {
    return reshape(expand(x.tensor, shape), {product(shape), 1});
  };
  Value pairs = cat({column(both[0]), column(both[1])}, 1);
  Item copy = copyStrings(call.node.graph, stringsIn(both[0].pool, pairs));
  // The second lies right after the first.
  return {stringsIn(
      copy.pool,
      reshape(at(copy.tensor, 1, 0) + at(lengthsOf(copy), 1, 1), shape))};
}

/// What a routine that lists tokens has found.
class Tokens {
public:
  Tokens(Node &node, const Item &x, const std::string &routine,
         std::string_view argument, int64_t setting) {
    Value strings = mergeFrom(x.tensor, 0);
    Dim count = strings.dim(0);
    Dim bytes =
        sizeFrom(reduce(mergeFrom(lengthsOf(x), 0), ReduceKind::Sum, {0}));
    list = textRoutine(routine, strings, x.pool,
                       constantBytes(node.graph, argument), setting,
                       2 * count + bytes);
    Value ends = slice(list, 0, 0, count);
    starts = slice(cat({node.graph.dims({count}), ends}, 0), 0, 0, count);
    counts = ends - starts;
  }

  /// For each string, its tokens at `places`, or else `filler`.
  Value at(Value places, Operand filler) const {
    Value isToken =
        apply(Function::And, places >= 0, places < alignAt(counts, 0, 2));
    return where(isToken, select(list, 0, alignAt(starts, 0, 2) + places),
                 filler);
  }

  Value counts;

private:
  Value list, starts;
};

Items split(Call &call) {
  Node &node = call.node;
  Item x = stringInput(call, 0);
  Tokens tokens(node, x, "split",
                node.find<std::string>("delimiter").value_or(""),
                node.attr("maxsplit", -1));
  Dim most = sizeFrom(highestOf(tokens.counts));
  Value parts = tokens.at(countUp(node, most), 0);
  return {stringsIn(x.pool, reshape(parts, join({x.tensor.shape(), {most}}))),
          reshape(tokens.counts, x.tensor.shape())};
}

std::string checkedPattern(std::string pattern) {
  if (RE2 compiled(pattern, RE2::Quiet); !compiled.ok())
    invalid("the pattern '{0}' is wrong: {1}", pattern, compiled.error());
  return pattern;
}

Items fullMatch(Call &call) {
  Node &node = call.node;
  std::string pattern = node.find<std::string>("pattern").value_or("");
  return {forEachString("regex_full_match", stringInput(call, 0),
                        constantBytes(node.graph, checkedPattern(pattern)))};
}

/// If a pattern matches just the runs of some ASCII characters, as that of
/// scikit-learn's converter does, those characters. Finding runs is much
/// faster, and spares a library RE2.
std::optional<std::string> membersOfRuns(const std::string &pattern) {
  static const RE2 plainClass(R"((\\[wd]|\[(\\[wd]|[\w#'./@-])+\])\+)");
  if (!RE2::FullMatch(pattern, plainClass))
    return std::nullopt;
  RE2 compiled(pattern);
  std::string members;
  for (char c = 0; c < INT8_MAX; ++c)
    if (RE2::FullMatch(std::string(1, c), compiled))
      members += c;
  return members;
}

Tokens tokenize(Node &node, const Item &x) {
  int64_t least = countAttr(node, "mincharnum");
  auto separators = node.find<Texts>("separators");
  std::string pattern = node.find<std::string>("tokenexp").value_or("");
  if (separators ? separators->empty() : pattern.empty())
    invalid("expected the attribute 'separators' or 'tokenexp'");
  if (separators ? *separators == Texts{""} : pattern == ".") {
    if (least > 1)
      invalid("single characters cannot be {0} long", least);
    return {node, x, "characters", "", 0};
  }
  if (separators)
    return {node, x, "regex_split",
            llvm::join(llvm::map_range(*separators, checkedPattern),
                       std::string(1, char(RLX_PATTERN_BREAK))),
            least};
  if (auto members = membersOfRuns(checkedPattern(pattern)))
    return {node, x, "runs", *members, least};
  return {node, x, "regex_matches", pattern, least};
}

Items tokenizer(Call &call) {
  Node &node = call.node;
  bool marks = node.attr<int64_t>("mark") != 0;
  Items all{stringInput(call, 0),
            constantStrings(node.graph,
                            {node.attr<std::string>("pad_value"), "\2", "\3"})};
  sharePool(node.graph, all);
  auto own = [&](int64_t which) { return at(all[1].tensor, 0, which); };
  Tokens tokens = tokenize(node, all[0]);
  Value most = highestOf(tokens.counts);
  Dim width = sizeFrom(marks ? where(most > 0, most + 2, 0) : most);
  Value places = countUp(node, width) - int64_t(marks);
  Value filler = own(0);
  if (marks)
    filler = where(
        places < 0, own(1),
        where(equal(places, alignAt(tokens.counts, 0, 2)), own(2), filler));
  Shape shape = all[0].tensor.shape();
  return {stringsIn(
      all[0].pool, reshape(tokens.at(places, filler), join({shape, {width}})))};
}

/// Each character that has another case, and that one.
std::vector<int32_t> casePairs(int32_t (*change)(int32_t)) {
  // Later planes have no letters with a case.
  constexpr int32_t end = 0x20000;
  // Its capital is two letters, so Unicode's simple mapping has none.
  constexpr int32_t sharpS = 0xDF;
  std::vector<int32_t> pairs;
  for (int32_t point = 0; point < end; ++point)
    if (change(point) != point && point != sharpS)
      llvm::append_values(pairs, point, change(point));
  return pairs;
}

std::string lowered(const std::string &text) {
  std::wstring wide;
  std::string result;
  if (!llvm::ConvertUTF8toWide(text, wide))
    invalid("a stop word is not UTF-8");
  for (wchar_t &point : wide)
    point = utf8proc_tolower(point);
  llvm::convertWideToUTF8(wide, result);
  return result;
}

/// With no string left, there is one empty one.
Value withoutStopWords(Node &node, Value strings, Value isKept) {
  Value order = argSort(isKept, 0, /*descending=*/true);
  Value count = reduce(cast(isKept, I64), ReduceKind::Sum, {0});
  Value places = countUp(node, sizeFrom(apply(Function::Maximum, count, 1)));
  return where(places < count, select(strings, 0, select(order, 0, places)), 0);
}

Items normalizer(Call &call) {
  static const std::vector<int32_t> toLower = casePairs(utf8proc_tolower),
                                    toUpper = casePairs(utf8proc_toupper);
  Node &node = call.node;
  Item x = stringInput(call, 0);
  int64_t rank = x.tensor.rank();
  if (rank != 1 && rank != 2)
    invalid("expected strings of shape [C] or [1, C], found {0}",
            str(x.tensor.shape()));
  // Case follows Unicode's simple mapping in each.
  node.ignore("locale");
  std::string action =
      node.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  Item y =
      action == "NONE"
          ? x
          : copyStrings(node.graph, x, action == "LOWER" ? toLower : toUpper);
  bool heedsCase = node.flag("is_case_sensitive");
  Texts stopWords = node.find<Texts>("stopwords").value_or(Texts());
  if (stopWords.empty())
    return {y};
  if (rank == 2)
    requireEqual(node.graph, x.tensor.dim(0), 1, "the strings must be one row");
  if (!heedsCase) {
    llvm::transform(stopWords, stopWords.begin(), lowered);
    x = action == "LOWER" ? y : copyStrings(node.graph, x, toLower);
  }
  Value isKept = mergeFrom(findKeys(node.graph, x, stopWords), 0) < 0;
  Value kept = withoutStopWords(node, mergeFrom(y.tensor, 0), isKept);
  return {stringsIn(y.pool, alignAt(kept, rank - 1, rank))};
}

} // namespace

std::vector<CallHandler> textHandlers() {
  return {{"RegexFullMatch", fullMatch, true},
          {"StringConcat", concat, true},
          {"StringNormalizer", normalizer, true},
          {"StringSplit", split, true},
          {"com.microsoft.Tokenizer", tokenizer, true}};
}

} // namespace rlx::importer
