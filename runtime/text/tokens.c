// Cuts strings into tokens.

#include "text.h"

#include <limits.h>

static void cutCharacters(rlx_tokens *tokens, rlx_span rest,
                          const void *unused) {
  while (rest.begin < rest.end) {
    const uint8_t *first = rest.begin;
    rest.begin = rlx_after_character(rest);
    rlx_add_token(tokens, first, rest.begin);
  }
}

void rlx_text_characters(const rlx_text *text) {
  rlx_list_tokens(text, cutCharacters, NULL);
}

static void cutRuns(rlx_tokens *tokens, rlx_span rest, const void *members) {
  const bool *isMember = members;
  for (const uint8_t *next = rest.begin; next < rest.end;) {
    while (next < rest.end && !isMember[*next])
      ++next;
    const uint8_t *first = next;
    while (next < rest.end && isMember[*next])
      ++next;
    if (next > first && next - first >= tokens->text->setting)
      rlx_add_token(tokens, first, next);
  }
}

void rlx_text_runs(const rlx_text *text) {
  bool isMember[UCHAR_MAX + 1] = {false};
  for (int64_t i = 0; i < text->argument_count; ++i)
    isMember[((const uint8_t *)text->argument)[i]] = true;
  rlx_list_tokens(text, cutRuns, isMember);
}

static bool isSpace(uint8_t byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static void cutAtSpaces(rlx_tokens *tokens, rlx_span rest, const void *unused) {
  while (rest.begin < rest.end && isSpace(rest.end[-1]))
    --rest.end;
  for (uint64_t cuts = tokens->text->setting; rest.begin < rest.end; --cuts) {
    while (isSpace(*rest.begin))
      ++rest.begin;
    const uint8_t *first = rest.begin;
    while (rest.begin < rest.end && (cuts == 0 || !isSpace(*rest.begin)))
      ++rest.begin;
    rlx_add_token(tokens, first, rest.begin);
  }
}

static void cutAtDelimiter(rlx_tokens *tokens, rlx_span rest,
                           const void *delimiter) {
  size_t length = (size_t)tokens->text->argument_count;
  if (rest.begin == rest.end)
    return;
  for (uint64_t cuts = tokens->text->setting; cuts > 0; --cuts) {
    const uint8_t *found =
        memmem(rest.begin, (size_t)(rest.end - rest.begin), delimiter, length);
    if (!found)
      break;
    rlx_add_token(tokens, rest.begin, found);
    rest.begin = found + length;
  }
  rlx_add_token(tokens, rest.begin, rest.end);
}

void rlx_text_split(const rlx_text *text) {
  rlx_list_tokens(text, text->argument_count ? cutAtDelimiter : cutAtSpaces,
                  text->argument);
}
