// The routines that need RE2. A pattern that it refuses matches nothing.

#include "text.h"

#include <re2/re2.h>

#include <deque>
#include <map>
#include <utility>
#include <vector>

namespace {

using Patterns = std::deque<RE2>;

re2::StringPiece pieceOf(rlx_span span) {
  return {reinterpret_cast<const char *>(span.begin),
          size_t(span.end - span.begin)};
}

/// Each thread compiles its own, and so takes no lock that a fork could strand.
const Patterns &patternsOf(const rlx_text *text) {
  constexpr size_t mostKept = 64;
  thread_local std::map<std::string, Patterns, std::less<>> kept;
  std::string_view all(static_cast<const char *>(text->argument),
                       text->argument_count);
  if (auto found = kept.find(all); found != kept.end())
    return found->second;
  if (kept.size() == mostKept)
    kept.clear();
  Patterns &patterns = kept[std::string(all)];
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(true);
  for (size_t start = 0, end = 0; start <= all.size(); start = end + 1) {
    end = std::min(all.find(char(RLX_PATTERN_BREAK), start), all.size());
    patterns.emplace_back(std::string(all.substr(start, end - start)), options);
  }
  return patterns;
}

/// The first match in `whole` from `from` on.
bool search(const RE2 &pattern, rlx_span whole, const uint8_t *from,
            rlx_span &match) {
  re2::StringPiece found, all = pieceOf(whole);
  if (from >= whole.end || !pattern.Match(all, from - whole.begin, all.size(),
                                          RE2::UNANCHORED, &found, 1))
    return false;
  match.begin = whole.begin + (found.data() - all.data());
  match.end = match.begin + found.size();
  return true;
}

void cutMatches(rlx_tokens *tokens, rlx_span whole, const void *pattern) {
  rlx_span match{};
  for (const uint8_t *from = whole.begin;
       search(*static_cast<const RE2 *>(pattern), whole, from, match) &&
       match.begin < whole.end;)
    if (match.end > match.begin &&
        rlx_has_characters(match, tokens->text->setting)) {
      rlx_add_token(tokens, match.begin, match.end);
      from = match.end;
    } else {
      from = rlx_after_character({match.begin, whole.end});
    }
}

/// Each pattern cuts the parts that those before it have left.
void cutAtMatches(rlx_tokens *tokens, rlx_span string, const void *patterns) {
  std::vector<rlx_span> parts{string};
  auto keep = [&](rlx_span part) {
    if (rlx_has_characters(part, tokens->text->setting))
      parts.push_back(part);
  };
  for (const RE2 &pattern : *static_cast<const Patterns *>(patterns))
    for (rlx_span whole : std::exchange(parts, {})) {
      const uint8_t *from = whole.begin;
      for (rlx_span match{};
           search(pattern, whole, from, match) && match.begin < whole.end;) {
        keep({from, match.begin});
        from = match.end > match.begin
                   ? match.end
                   : rlx_after_character({match.begin, whole.end});
      }
      keep({from, whole.end});
    }
  for (rlx_span part : parts)
    rlx_add_token(tokens, part.begin, part.end);
}

} // namespace

void rlx_text_regex_full_match(const rlx_text *text) {
  const RE2 &pattern = patternsOf(text).front();
  for (int64_t i = 0, count = rlx_served(text, 1, 1); i < count; ++i)
    static_cast<uint8_t *>(text->result)[i] =
        RE2::FullMatch(pieceOf(rlx_span_of(text, text->strings[i])), pattern);
}

void rlx_text_regex_matches(const rlx_text *text) {
  rlx_list_tokens(text, cutMatches, &patternsOf(text).front());
}

void rlx_text_regex_split(const rlx_text *text) {
  rlx_list_tokens(text, cutAtMatches, &patternsOf(text));
}
