// Compares strings, and looks them up.

#include "text.h"

static bool areEqual(rlx_span a, rlx_span b) {
  size_t length = (size_t)(a.end - a.begin);
  return length == (size_t)(b.end - b.begin) &&
         (length == 0 || memcmp(a.begin, b.begin, length) == 0);
}

void rlx_text_equal(const rlx_text *text) {
  const int64_t *others = text->argument;
  for (int64_t i = 0, count = rlx_served(text, 1, 1); i < count; ++i)
    ((uint8_t *)text->result)[i] = i < text->argument_count &&
                                   areEqual(rlx_span_of(text, text->strings[i]),
                                            rlx_span_of(text, others[i]));
}

/// A free one has a negative position.
typedef struct Slot {
  uint32_t start, length;
  int32_t position;
} Slot;

static int64_t positionOf(const rlx_text *text, rlx_span string) {
  const uint8_t *table = text->argument;
  uint64_t tableBytes = (uint64_t)text->argument_count * sizeof(int32_t);
  uint64_t count = (uint64_t)text->setting, hash = rlx_hash_of(string);
  if (count > tableBytes / sizeof(Slot))
    return -1;
  for (uint64_t probe = 0; probe < count; ++probe) {
    Slot slot = ((const Slot *)table)[(hash + probe) & (count - 1)];
    uint64_t end = (uint64_t)slot.start + slot.length;
    if (slot.position < 0 || end > tableBytes)
      break;
    if (areEqual(string, (rlx_span){table + slot.start, table + end}))
      return slot.position;
  }
  return -1;
}

void rlx_text_find(const rlx_text *text) {
  int64_t *result = text->result, count = rlx_served(text, 1, sizeof *result);
  // Padding repeats one string.
  for (int64_t i = 0; i < count; ++i)
    result[i] = i > 0 && text->strings[i] == text->strings[i - 1]
                    ? result[i - 1]
                    : positionOf(text, rlx_span_of(text, text->strings[i]));
}
