// Between strings and numbers, whatever the program's locale.

#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/// A longer string is taken for no number.
enum { longestNumber = 1023 };

/// For "C", glibc gives an object that it has anyway.
static locale_t usePlainLocale(void) {
  return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void restoreLocale(locale_t earlier) { freelocale(uselocale(earlier)); }

static void parse(const rlx_text *text, bool floats) {
  int64_t *result = text->result, count = rlx_served(text, 2, sizeof *result);
  locale_t earlier = usePlainLocale();
  for (int64_t i = 0; i < count; ++i, result += 2) {
    rlx_span span = rlx_span_of(text, text->strings[i]);
    size_t length = (size_t)(span.end - span.begin);
    char copy[longestNumber + 1], *end = copy;
    length = length > longestNumber ? 0 : length;
    if (length)
      memcpy(copy, span.begin, length);
    copy[length] = 0;
    errno = 0;
    if (floats)
      memcpy(result, &(double){strtod(copy, &end)}, sizeof *result);
    else if (text->setting)
      *result = (int64_t)strtoull(copy, &end, 10);
    else
      *result = strtoll(copy, &end, 10);
    result[1] = end > copy && (floats || errno == 0);
  }
  restoreLocale(earlier);
}

void rlx_text_parse_floats(const rlx_text *text) { parse(text, true); }

void rlx_text_parse_integers(const rlx_text *text) { parse(text, false); }

static void printFloat(char *out, int64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  if (isfinite(value))
    snprintf(out, RLX_PRINTED_BYTES, "%.8g", value);
  else
    snprintf(out, RLX_PRINTED_BYTES, "%s",
             isnan(value) ? "NaN"
             : value < 0  ? "-INF"
                          : "INF");
}

static void print(const rlx_text *text, bool floats) {
  char *out = text->result;
  int64_t count = rlx_served(text, RLX_PRINTED_BYTES, 1);
  memset(out, 0, (size_t)count * RLX_PRINTED_BYTES);
  locale_t earlier = usePlainLocale();
  for (int64_t i = 0; i < count; ++i, out += RLX_PRINTED_BYTES)
    if (floats)
      printFloat(out, text->strings[i]);
    else if (text->setting)
      snprintf(out, RLX_PRINTED_BYTES, "%" PRIu64, (uint64_t)text->strings[i]);
    else
      snprintf(out, RLX_PRINTED_BYTES, "%" PRId64, text->strings[i]);
  restoreLocale(earlier);
}

void rlx_text_print_floats(const rlx_text *text) { print(text, true); }

void rlx_text_print_integers(const rlx_text *text) { print(text, false); }
