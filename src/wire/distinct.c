#include "distinct.h"

static int compare_texts(const void *a, const void *b)
{
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

void distinct_sort(struct texts *texts)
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

bool distinct_contain(const struct texts *texts, struct text text)
{
    return texts->count > 0 &&
           bsearch(&text, texts->items, texts->count, sizeof text, compare_texts);
}
