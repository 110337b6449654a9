// Reads memory as fast as one thread can, for time_language_models.py.

#include <stddef.h>

long readAll(const long *words, size_t count) {
  enum { line = 8, ahead = 256 };
  long sum = 0;
  for (size_t i = 0; i + ahead < count; i += line) {
    __builtin_prefetch(words + i + ahead);
    sum += words[i];
  }
  return sum;
}
