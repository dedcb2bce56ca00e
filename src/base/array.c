#include "freshet/base/array.h"

#include "freshet/base/memory.h"

void *array_grow(struct arena *arena, void *items, size_t *capacity, size_t size)
{
    size_t old_capacity = *capacity;
    *capacity = old_capacity ? 2 * old_capacity : 2;
    if (!arena) {
        return memory_resize(items, *capacity, size);
    }
    void *grown = arena_alloc(arena, *capacity, size);
    return old_capacity ? memcpy(grown, items, old_capacity * size) : grown;
}

bool texts_contain(const struct texts *texts, struct text text)
{
    ARRAY_EACH(each, texts) {
        if (text_equal(*each, text)) {
            return true;
        }
    }
    return false;
}
