/*
 * Growable typed arrays: `struct points ARRAY(struct point);`. A zeroed one is empty. An array
 * lives either on the heap (ARRAY_PUSH, then ARRAY_FREE) or in one arena (ARENA_PUSH).
 */
#ifndef FRESHET_BASE_ARRAY_H
#define FRESHET_BASE_ARRAY_H

#include "freshet/base/arena.h"

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be bracketed. */
#define ARRAY(type)                                                                                \
    {                                                                                              \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Declares `item`, a pointer to each element in turn. */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ARENA_PUSH(arena, array, ...)                                                              \
    do {                                                                                           \
        if ((array)->count == (array)->capacity) {                                                 \
            (array)->items =                                                                       \
                array_grow(arena, (array)->items, &(array)->capacity, sizeof *(array)->items);     \
        }                                                                                          \
        (array)->items[(array)->count] = (__VA_ARGS__);                                            \
        (array)->count++;                                                                          \
    } while (0)

/* For an empty array whose size is known, which then leaves no outgrown copies in the arena. */
#define ARENA_RESERVE(arena, array, room)                                                          \
    ((array)->capacity = (room),                                                                   \
     (array)->items = arena_alloc(arena, (array)->capacity, sizeof *(array)->items))

#define ARRAY_PUSH(array, ...) ARENA_PUSH(NULL, array, __VA_ARGS__)

#define ARRAY_FREE(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)   \
                        : (void)0)

/* -1, 0 or 1, for the functions that ARRAY_SORT takes. */
#define COMPARE_NUMBERS(left, right) (((left) > (right)) - ((left) < (right)))

/* For the macros above: doubles the capacity, in the arena or else on the heap. */
void *array_grow(struct arena *arena, void *items, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

struct texts ARRAY(struct text);

bool texts_contain(const struct texts *texts, struct text text);

/* Sorts the texts, and keeps one of each. */
void texts_sort_distinct(struct texts *texts);

/* As texts_contain(), in logarithmic time, for texts that are sorted. */
bool texts_search(const struct texts *texts, struct text text);

#endif
