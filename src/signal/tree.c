#include "tree.h"

#include <stdlib.h>

/* A cell's hash is its parent's times this, plus its key, so the key need not be stored. */
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

struct cell tree_root(uint64_t key)
{
    return (struct cell){.entry.hash = key};
}

uint64_t tree_key(const struct cell *cell)
{
    return cell->entry.hash - cell->parent->entry.hash * MIXER;
}

struct cell *tree_child(const struct table *cells, const struct cell *parent, uint64_t key)
{
    TABLE_EACH_MATCH(cell, struct cell, entry, cells, parent->entry.hash * MIXER + key) {
        if (cell->parent == parent) {
            return cell;
        }
    }
    return NULL;
}

void tree_add(struct table *cells, struct cell *root, const struct path *path, const void *item)
{
    struct cell *parent = root;
    for (size_t i = 0; i < path->length; i++) {
        bool may_exist = i + 1 < path->length && !tree_is_empty(parent);
        struct cell *cell = may_exist ? tree_child(cells, parent, path->keys[i]) : NULL;
        if (!cell) {
            cell = memory_new(1, sizeof *cell);
            cell->parent = parent;
            parent->child_count++;
            LIST_INSERT_HEAD(&parent->children, cell, sibling);
            table_add(cells, &cell->entry, parent->entry.hash * MIXER + path->keys[i]);
        }
        parent = cell;
    }
    parent->item = item;
}

void tree_remove(struct table *cells, struct cell *root, const struct path *path)
{
    struct cell *cell = root;
    for (size_t i = 0; cell && i < path->length; i++) {
        cell = tree_child(cells, cell, path->keys[i]);
    }
    while (cell && cell != root && tree_is_empty(cell)) {
        struct cell *parent = cell->parent;
        parent->child_count--;
        LIST_REMOVE(cell, sibling);
        table_remove(cells, &cell->entry);
        free(cell);
        cell = parent;
    }
}

static void free_cell(struct table_entry *entry)
{
    free(CONTAINER_OF(entry, struct cell, entry));
}

void tree_free(struct table *cells)
{
    table_free(cells, free_cell);
}
