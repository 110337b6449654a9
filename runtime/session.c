// A session's memory.

#include "session.h"

#include <string.h>

void rlx_release(const rlx_options *options, rlx_arena *arena) {
  if (!options->release)
    rlx_arena_release(arena);
  else if (arena->data)
    options->release(options->host, arena->data);
  *arena = (rlx_arena){NULL, 0};
}

void *rlx_grow(const rlx_options *options, rlx_arena *arena, size_t size,
               size_t kept) {
  if (!options->allocate)
    return rlx_arena_grow(arena, size, kept);
  if (arena->data && size <= arena->size)
    return arena->data;
  if (size > SIZE_MAX / 2)
    return NULL;
  // A multiple of the alignment, as aligned_alloc wants, and never 0.
  size = (size / 2 < arena->size ? 2 * arena->size : size) / 64 * 64 + 64;
  void *data = options->allocate(options->host, size);
  if (!data)
    return NULL;
  if (arena->data)
    memcpy(data, arena->data, kept);
  rlx_release(options, arena);
  *arena = (rlx_arena){data, size};
  return data;
}

bool rlx_session_load(rlx_session *s, const rlx_program *p) {
  s->program = NULL;
  s->is_planned = false;
  size_t buffers =
      p->buffer_count > s->buffer_count ? p->buffer_count : s->buffer_count;
  size_t symbols = p->symbol_count + p->data_symbol_count;
  size_t kept = s->buffer_count * sizeof(rlx_arena);
  size_t bytes = buffers * sizeof(rlx_arena) +
                 (symbols + 3 * p->size_count) * sizeof(int64_t) +
                 (p->code_input_count + 1 + p->output_count) * sizeof(void *);
  if (!rlx_grow(&s->options, &s->tables, bytes, kept))
    return false;
  memset((char *)s->tables.data + kept, 0, bytes - kept);
  s->program = p;
  s->buffers = s->tables.data;
  s->buffer_count = buffers;
  s->symbols = (int64_t *)(s->buffers + buffers);
  s->sizes = s->symbols + symbols;
  s->shapes = s->sizes + p->size_count;
  s->input_data = (const void **)(s->shapes + 2 * p->size_count);
  s->output_data = (void **)(s->input_data + p->code_input_count + 1);
  return true;
}

void rlx_session_release(rlx_session *session) {
  for (size_t i = 0; i < session->buffer_count; ++i)
    rlx_release(&session->options, &session->buffers[i]);
  rlx_release(&session->options, &session->tables);
  rlx_release(&session->options, &session->arena);
}
