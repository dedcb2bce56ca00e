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

static int compare_texts(const void *a, const void *b)
{
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

void texts_sort_distinct(struct texts *texts)
{
    ARRAY_SORT(texts, compare_texts);
    size_t kept = 0;
    ARRAY_EACH(text, texts) {
        if (kept == 0 || !text_equal(*text, texts->items[kept - 1])) {
            texts->items[kept++] = *text;
        }
    }
    texts->count = kept;
}

bool texts_search(const struct texts *texts, struct text text)
{
    return texts->count > 0 &&
           bsearch(&text, texts->items, texts->count, sizeof text, compare_texts);
}
