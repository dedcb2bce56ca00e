/* Memory that is released all at once. A zeroed arena is empty and ready for use. */
#ifndef FRESHET_BASE_ARENA_H
#define FRESHET_BASE_ARENA_H

#include "freshet/base/buffer.h"

struct arena {
    struct arena_block *blocks; /* newest first */
    size_t used;                /* of the newest block */
};

/* Zeroed and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

/* The copy is followed by a NUL, so its `data` also serves as a C string. */
struct text arena_copy(struct arena *arena, struct text text);
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Like arena_copy() of the buffer's text, and frees the buffer. */
struct text arena_take(struct arena *arena, struct buffer *buffer);

/* The bytes that it has taken from the heap. */
size_t arena_size(const struct arena *arena);

/* Ends every allocation, but keeps one block so that the next use costs no malloc(). */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
