#include "rlx/runtime.h"

#include <string.h>
#include <sys/mman.h>

enum { hugePage = 2 << 20 };

int rlx_arena_reserve(rlx_arena *arena, size_t size) {
  if (arena->data && size <= arena->size)
    return 0;
  rlx_arena_release(arena);
  if (size > SIZE_MAX / 2)
    return -1;
  // A huge page needs an aligned range, which is cut from a larger mapping.
  size_t slack = size >= hugePage / 4 ? hugePage : 0;
  size = slack ? (size + hugePage - 1) / hugePage * hugePage : size + 1;
  char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return -1;
  if (slack) {
    size_t head = -(uintptr_t)start % hugePage;
    if (head)
      munmap(start, head);
    start += head;
    munmap(start + size, slack - head);
    madvise(start, size, MADV_HUGEPAGE);
  }
  *arena = (rlx_arena){start, size};
  return 0;
}

void *rlx_arena_grow(rlx_arena *arena, size_t size, size_t kept) {
  if (arena->data && size <= arena->size)
    return arena->data;
  rlx_arena grown = {NULL, 0};
  if (rlx_arena_reserve(&grown,
                        size / 2 < arena->size ? 2 * arena->size : size))
    return NULL;
  if (arena->data)
    memcpy(grown.data, arena->data, kept);
  rlx_arena_release(arena);
  *arena = grown;
  return arena->data;
}

void rlx_arena_release(rlx_arena *arena) {
  if (arena->data)
    munmap(arena->data, arena->size);
  *arena = (rlx_arena){NULL, 0};
}
