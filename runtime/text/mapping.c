// Copies strings, with some characters replaced. The argument has pairs of code
// points, in the order of the first.

#include "text.h"

enum { asciiCount = 0x80, longestCharacter = 4 };

static uint32_t replaced(const rlx_text *text, uint32_t point) {
  const uint32_t *pairs = text->argument;
  for (int64_t low = 0, high = text->argument_count / 2; low < high;) {
    int64_t middle = (low + high) / 2;
    if (pairs[2 * middle] == point)
      return pairs[2 * middle + 1];
    if (pairs[2 * middle] < point)
      low = middle + 1;
    else
      high = middle;
  }
  return point;
}

/// Takes the first character of `rest`, which is not ASCII, and writes what it
/// becomes. A byte that is not UTF-8 stays as it is. Returns the length.
static int mapCharacter(const rlx_text *text, rlx_span *rest, uint8_t *out) {
  const uint8_t *in = rest->begin;
  int length = *in >= 0xF0 ? 4 : *in >= 0xE0 ? 3 : *in >= 0xC0 ? 2 : 1;
  uint32_t point = *in & 0x7FU >> length;
  for (int i = 1; i < length; ++i)
    if (in + i == rest->end || rlx_starts_character(in[i]))
      length = 1;
    else
      point = point << 6 | (in[i] & 0x3F);
  rest->begin += length;
  uint32_t other = length == 1 ? point : replaced(text, point);
  if (other == point) {
    memcpy(out, in, (size_t)length);
    return length;
  }
  length = other < 0x80 ? 1 : other < 0x800 ? 2 : other < 0x10000 ? 3 : 4;
  for (int i = length - 1; i > 0; --i, other >>= 6)
    out[i] = 0x80 | (other & 0x3F);
  out[0] = (uint8_t)(length == 1 ? other : 0xFF00U >> length | other);
  return length;
}

void rlx_text_mapped_lengths(const rlx_text *text) {
  int64_t *result = text->result, count = rlx_served(text, 1, sizeof *result);
  for (int64_t i = 0; i < count; ++i) {
    int64_t length = 0;
    uint8_t unused[longestCharacter];
    for (rlx_span rest = rlx_span_of(text, text->strings[i]);
         rest.begin < rest.end;)
      if (*rest.begin < asciiCount)
        ++rest.begin, ++length;
      else
        length += mapCharacter(text, &rest, unused);
    result[i] = length;
  }
}

void rlx_text_mapped_bytes(const rlx_text *text) {
  uint8_t ascii[asciiCount], character[longestCharacter];
  for (int point = 0; point < asciiCount; ++point)
    ascii[point] = (uint8_t)point;
  const uint32_t *pairs = text->argument;
  for (int64_t i = 0; i + 1 < text->argument_count && pairs[i] < asciiCount;
       i += 2)
    ascii[pairs[i]] = (uint8_t)pairs[i + 1];

  uint8_t *out = text->result, *end = out + text->result_count;
  for (int64_t i = 0; i < text->count; ++i)
    for (rlx_span rest = rlx_span_of(text, text->strings[i]);
         rest.begin < rest.end && out < end;)
      if (*rest.begin < asciiCount) {
        *out++ = ascii[*rest.begin++];
      } else {
        int length = mapCharacter(text, &rest, character);
        for (int j = 0; j < length && out < end; ++j)
          *out++ = character[j];
      }
  memset(out, 0, (size_t)(end - out));
}
