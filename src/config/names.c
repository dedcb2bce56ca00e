#include "names.h"

#include "freshet/base/memory.h"

#include <ctype.h>

#define LONGEST_SUGGESTED 64

struct name {
    struct table_entry entry;
    struct text text;
    void *value;
};

static struct name *find(const struct table *names, struct text text)
{
    for (struct table_entry *entry = table_find(names, text_hash(text, 0)); entry;
         entry = table_find_next(entry)) {
        struct name *name = CONTAINER_OF(entry, struct name, entry);
        if (text_equal(name->text, text)) {
            return name;
        }
    }
    return NULL;
}

void *names_get(const struct table *names, struct text name)
{
    const struct name *found = find(names, name);
    return found ? found->value : NULL;
}

void names_put(struct arena *arena, struct table *names, struct text name, void *value)
{
    struct name *found = find(names, name);
    if (!found) {
        found = arena_alloc(arena, 1, sizeof *found);
        found->text = name;
        table_add(names, &found->entry, text_hash(name, 0));
    }
    found->value = value;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance, without regard to letter case. */
static size_t edit_distance(struct text a, struct text b)
{
    size_t row[LONGEST_SUGGESTED + 1] = {0};
    for (size_t j = 0; j <= b.length; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < a.length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.length; j++) {
            bool differs = tolower((unsigned char)a.data[i]) != tolower((unsigned char)b.data[j]);
            size_t replaced = diagonal + differs;
            diagonal = row[j + 1];
            row[j + 1] = smaller(replaced, smaller(row[j], row[j + 1]) + 1);
        }
    }
    return row[b.length];
}

void suggestion_consider(struct suggestion *suggestion, struct text candidate)
{
    if (suggestion->word.length > LONGEST_SUGGESTED || candidate.length > LONGEST_SUGGESTED) {
        return;
    }
    size_t distance = edit_distance(suggestion->word, candidate);
    bool is_near = distance <= 3 && distance <= candidate.length / 2;
    if (is_near && (suggestion->best.length == 0 || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
