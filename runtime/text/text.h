// The work on strings that generated code calls. It branches on data, so no
// shape would make it faster. Whatever the operands hold, a routine stays
// within them and writes all of its result.

#ifndef RLX_RUNTIME_TEXT_TEXT_H
#define RLX_RUNTIME_TEXT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// This is C, and named as C is.
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

/// A string is an i64, with its start among the bytes above its length.
enum { RLX_LENGTH_BITS = 32 };
/// The bytes that each printed number takes, with the zeros that follow it.
enum { RLX_PRINTED_BYTES = 24 };
/// Stands between the patterns of one argument. UTF-8 has no such byte.
enum { RLX_PATTERN_BREAK = 0xFF };

/// The operands of one rlx.text. Each count is of elements.
typedef struct rlx_text {
  const int64_t *strings;
  int64_t count;
  const uint8_t *bytes;
  int64_t byte_count;
  const void *argument;
  int64_t argument_count;
  void *result;
  int64_t result_count;
  int64_t setting;
} rlx_text;

#define ROUTINE(name, ...) void rlx_text_##name(const rlx_text *text);
#include "text.def"

typedef struct rlx_span {
  const uint8_t *begin, *end;
} rlx_span;

/// Empty if the string does not lie within the bytes.
static inline rlx_span rlx_span_of(const rlx_text *text, int64_t string) {
  uint64_t start = (uint64_t)string >> RLX_LENGTH_BITS;
  uint64_t end = start + (uint32_t)string;
  bool fits = end <= (uint64_t)text->byte_count;
  rlx_span span = {text->bytes, text->bytes};
  if (fits && end) {
    span.begin += start;
    span.end += end;
  }
  return span;
}

/// FNV-1a, with its high bits mixed down. Saved tables depend on it.
static inline uint32_t rlx_hash_of(rlx_span span) {
  uint32_t hash = 2166136261U;
  for (; span.begin < span.end; ++span.begin)
    hash = (hash ^ *span.begin) * 16777619U;
  return hash ^ hash >> 15;
}

static inline bool rlx_starts_character(uint8_t byte) {
  return (byte & 0xC0) != 0x80;
}

/// The first character's end. `span` is not empty.
static inline const uint8_t *rlx_after_character(rlx_span span) {
  do
    ++span.begin;
  while (span.begin < span.end && !rlx_starts_character(*span.begin));
  return span.begin;
}

static inline bool rlx_has_characters(rlx_span span, int64_t least) {
  for (; least > 0 && span.begin < span.end; ++span.begin)
    least -= rlx_starts_character(*span.begin);
  return least <= 0;
}

/// A result that lists tokens: for each string, where in the result its tokens
/// end; then the tokens; then zeros.
typedef struct rlx_tokens {
  const rlx_text *text;
  int64_t end;
} rlx_tokens;

static inline void rlx_add_token(rlx_tokens *tokens, const uint8_t *begin,
                                 const uint8_t *end) {
  const rlx_text *text = tokens->text;
  uint64_t start = (uint64_t)(begin - text->bytes);
  if (tokens->end < text->result_count)
    ((uint64_t *)text->result)[tokens->end++] =
        start << RLX_LENGTH_BITS | (uint64_t)(end - begin);
}

/// Makes that result, with `cut` adding the tokens of each string.
static inline void rlx_list_tokens(const rlx_text *text,
                                   void (*cut)(rlx_tokens *, rlx_span,
                                               const void *),
                                   const void *state) {
  int64_t *result = (int64_t *)text->result;
  int64_t count =
      text->count < text->result_count ? text->count : text->result_count;
  rlx_tokens tokens = {text, count};
  for (int64_t i = 0; i < count; ++i) {
    cut(&tokens, rlx_span_of(text, text->strings[i]), state);
    result[i] = tokens.end;
  }
  memset(result + tokens.end, 0,
         (size_t)(text->result_count - tokens.end) * sizeof *result);
}

/// How many strings have room for `each` elements of `size` bytes in the
/// result. Zeroes what they leave of it.
static inline int64_t rlx_served(const rlx_text *text, int64_t each,
                                 size_t size) {
  int64_t room = text->result_count / each;
  int64_t count = text->count < room ? text->count : room;
  memset((char *)text->result + (size_t)(count * each) * size, 0,
         (size_t)(text->result_count - count * each) * size);
  return count;
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif // RLX_RUNTIME_TEXT_TEXT_H
