/*
 * Heap allocation. Running out of memory ends the process: what input can claim is bounded by
 * limits, nothing is stored, and a restart is safer than answers made from half the data.
 */
#ifndef FRESHET_BASE_MEMORY_H
#define FRESHET_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The result belongs to the caller, who releases it with free(). New memory is zeroed. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));

/* Like realloc(): added memory is not zeroed. */
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/*
 * Starts loading memory that is needed soon. NULL is allowed, and so is a size that reaches past
 * the object. A large fleet outgrows the processor's cache, and a walk over it is only as fast as
 * it overlaps those waits.
 */
static inline void memory_prefetch(const void *memory, size_t size)
{
    enum {
        CACHE_LINE = 64
    };
    uintptr_t start = (uintptr_t)memory;
    for (uintptr_t line = start - start % CACHE_LINE; memory && line < start + size;
         line += CACHE_LINE) {
        __builtin_prefetch((const void *)line); /* NOLINT(performance-no-int-to-ptr) */
    }
    /* Or else GCC finds that a function which only prefetches does nothing, and drops its calls. */
    __asm__ volatile("");
}

#endif
