// A radix sort from the highest bits in which the keys differ. It leaves alone
// each bucket that starts past what is wanted, which makes it a selection too.

#include "sort.h"

#include <string.h>

enum {
  /// Up to here, counting costs more than the moves that it saves.
  mostToInsert = 24,
  /// The counts stay small on the stack, and the buckets' ends in L1.
  mostDigitBits = 8,
};

static int bitWidth(uint64_t nonzero) { return 64 - __builtin_clzll(nonzero); }

static void insertionSort(rlx_entry *entries, int64_t count) {
  for (int64_t next = 1; next < count; ++next) {
    rlx_entry entry = entries[next];
    int64_t at = next;
    for (; at > 0 && entries[at - 1].key > entry.key; --at)
      entries[at] = entries[at - 1];
    entries[at] = entry;
  }
}

void rlx_sort(rlx_entry *entries, rlx_entry *spare, int64_t count,
              int64_t wanted) {
  if (count <= mostToInsert) {
    insertionSort(entries, count);
    return;
  }
  int64_t lowest = entries[0].key, highest = lowest;
  for (int64_t i = 1; i < count; ++i) {
    lowest = entries[i].key < lowest ? entries[i].key : lowest;
    highest = entries[i].key > highest ? entries[i].key : highest;
  }
  if (lowest == highest)
    return;
  uint64_t base = (uint64_t)lowest, range = (uint64_t)highest - base;
  int bits = bitWidth((uint64_t)count);
  bits = bits < mostDigitBits ? bits : mostDigitBits;
  int shift = bitWidth(range) > bits ? bitWidth(range) - bits : 0;
  size_t buckets = (range >> shift) + 1;

  int64_t ends[1 << mostDigitBits];
  memset(ends, 0, buckets * sizeof(ends[0]));
  for (int64_t i = 0; i < count; ++i)
    ++ends[((uint64_t)entries[i].key - base) >> shift];
  int64_t begin = 0;
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    int64_t size = ends[bucket];
    ends[bucket] = begin;
    begin += size;
  }
  for (int64_t i = 0; i < count; ++i)
    spare[ends[((uint64_t)entries[i].key - base) >> shift]++] = entries[i];
  memcpy(entries, spare, (size_t)count * sizeof(rlx_entry));

  // Small buckets side by side are sorted in one go, as no entry leaves its
  // own.
  int64_t sorted = 0;
  begin = 0;
  for (size_t bucket = 0; begin < wanted && bucket < buckets; ++bucket) {
    int64_t size = ends[bucket] - begin;
    if (size > mostToInsert) {
      insertionSort(entries + sorted, begin - sorted);
      rlx_sort(entries + begin, spare, size, wanted - begin);
      sorted = ends[bucket];
    }
    begin = ends[bucket];
  }
  insertionSort(entries + sorted, begin - sorted);
}
