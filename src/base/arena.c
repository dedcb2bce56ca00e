#include "freshet/base/arena.h"

#include "freshet/base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Under ASan, unused space and a gap after each allocation are poisoned, so overruns show. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GAP 16
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#define GAP 0
#endif

#define FIRST_BLOCK_SIZE ((size_t)1000)
#define LARGEST_KEPT_SIZE ((size_t)64 << 10)
#define LARGEST_BLOCK_SIZE ((size_t)1 << 20)

struct arena_block {
    struct arena_block *next;
    size_t size;
    alignas(max_align_t) char data[];
};

static void add_block(struct arena *arena, size_t needed)
{
    size_t size = arena->blocks ? 2 * arena->blocks->size : FIRST_BLOCK_SIZE;
    size = size < LARGEST_BLOCK_SIZE ? size : LARGEST_BLOCK_SIZE;
    size = size > needed ? size : needed;

    struct arena_block *block = memory_resize(NULL, 1, sizeof *block + size);
    block->next = arena->blocks;
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->data, size);
    arena->blocks = block;
    arena->used = 0;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        abort();
    }
    size_t padded = (bytes + GAP + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->blocks || arena->blocks->size - arena->used < padded) {
        add_block(arena, padded);
    }
    char *memory = arena->blocks->data + arena->used;
    arena->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memset(memory, 0, bytes);
}

struct text arena_copy(struct arena *arena, struct text text)
{
    char *copy = arena_alloc(arena, text.length + 1, 1);
    if (text.length > 0) {
        memcpy(copy, text.data, text.length);
    }
    return (struct text){copy, text.length};
}

struct text arena_take(struct arena *arena, struct buffer *buffer)
{
    struct text copy = arena_copy(arena, buffer_text(buffer));
    buffer_free(buffer);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *string = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

size_t arena_size(const struct arena *arena)
{
    size_t size = 0;
    for (const struct arena_block *block = arena->blocks; block; block = block->next) {
        size += block->size;
    }
    return size;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept || kept->size > LARGEST_KEPT_SIZE) {
        arena_free(arena);
        return;
    }
    free_blocks(kept->next);
    kept->next = NULL;
    ASAN_POISON_MEMORY_REGION(kept->data, kept->size);
    arena->used = 0;
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}
