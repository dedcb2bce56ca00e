/* A map from names to pointers, which keeps loading linear in the number of keys and signals. */
#ifndef FRESHET_CONFIG_NAMES_H
#define FRESHET_CONFIG_NAMES_H

#include "freshet/base/arena.h"
#include "freshet/base/table.h"

/* NULL when the name is not there. */
void *names_get(const struct table *names, struct text name);

/* Borrows the name, and replaces its earlier value. The entry lives in the arena. */
void names_put(struct arena *arena, struct table *names, struct text name, void *value);

/* Remembers the candidate that is nearest to a misspelt word, if any is near at all. */
struct suggestion {
    struct text word;
    struct text best; /* empty until one is found */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, struct text candidate);

#endif
