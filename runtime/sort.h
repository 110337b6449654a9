// The sort that generated code calls. It branches on data, so no shape would
// make it faster.

#ifndef RLX_RUNTIME_SORT_H
#define RLX_RUNTIME_SORT_H

#include <stdint.h>

// This is C, and named as C is.
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

typedef struct rlx_entry {
  int64_t key, position;
} rlx_entry;

/// Puts the `wanted` lowest keys first, in order. Equal keys keep their order,
/// among the rest too. `spare` has room for `count` entries.
void rlx_sort(rlx_entry *entries, rlx_entry *spare, int64_t count,
              int64_t wanted);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif // RLX_RUNTIME_SORT_H
