/*
 * Trees whose cells are found by a path of 64-bit keys, all in one hash table. They arrange a
 * signal's series by group, backend and copy, and add or remove one in constant time.
 */
#ifndef FRESHET_SIGNAL_TREE_H
#define FRESHET_SIGNAL_TREE_H

#include "freshet/base/table.h"

#include <stdbool.h>
#include <sys/queue.h>

struct cell {
    struct table_entry entry;
    struct cell *parent; /* NULL in a root, which its owner embeds */
    LIST_ENTRY(cell) sibling;
    LIST_HEAD(, cell) children;
    union {
        const void *item;   /* of a leaf */
        size_t child_count; /* of any other cell */
    };
};

struct path {
    uint64_t keys[3];
    size_t length;
};

/* Roots that share a table need different keys. */
struct cell tree_root(uint64_t key);

/* The whole path must be new. */
void tree_add(struct table *cells, struct cell *root, const struct path *path, const void *item);

/* Also removes the cells that this leaves empty. */
void tree_remove(struct table *cells, struct cell *root, const struct path *path);

/* NULL if there is none. */
struct cell *tree_child(const struct table *cells, const struct cell *parent, uint64_t key);
uint64_t tree_key(const struct cell *cell);

/* Frees every cell but the roots. */
void tree_free(struct table *cells);

static inline bool tree_is_empty(const struct cell *cell)
{
    return LIST_EMPTY(&cell->children);
}

/* That of one of the leaves at or below a cell, which is not an empty root. */
static inline const void *tree_any_item(const struct cell *cell)
{
    while (!tree_is_empty(cell)) {
        cell = LIST_FIRST(&cell->children);
    }
    return cell->item;
}

#endif
