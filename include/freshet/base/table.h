/*
 * An intrusive hash table. It grows and shrinks by one bucket at a time (linear hashing), so no
 * operation pauses the loop to rehash a million series, and an entry costs two words.
 * A zeroed table is empty. It never owns its entries.
 */
#ifndef FRESHET_BASE_TABLE_H
#define FRESHET_BASE_TABLE_H

#include "freshet/base/memory.h"

#include <stddef.h>
#include <stdint.h>

struct table_entry {
    struct table_entry *next;
    uint64_t hash;
};

/* Adding moves entries only to a later bucket, so a walk by bucket that is paused misses none. */
struct table {
    struct table_entry **buckets;
    size_t bucket_count;
    size_t capacity;
    size_t count;
};

/* The first and further entries with this hash, or NULL. The caller compares keys. */
struct table_entry *table_find(const struct table *table, uint64_t hash);
struct table_entry *table_find_next(const struct table_entry *entry);

/* Declares `item`, which is in turn each `type` whose entry `member` has this hash. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be bracketed. */
#define TABLE_EACH_MATCH(item, type, member, table, hash)                                          \
    for (type *item = table_owner(table_find(table, hash), offsetof(type, member)); item;          \
         item = table_owner(table_find_next(&item->member), offsetof(type, member)))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *table_owner(struct table_entry *entry, size_t offset)
{
    return entry ? (char *)entry - offset : NULL;
}

/* Speeds up finding or adding all of these next, by waiting for their memory at once. */
void table_prefetch(const struct table *table, const uint64_t *hashes, size_t count);

void table_add(struct table *table, struct table_entry *entry, uint64_t hash);
void table_remove(struct table *table, struct table_entry *entry);

/* Walks all entries in no order: NULL gives the first. The table must not change meanwhile. */
struct table_entry *table_next(const struct table *table, const struct table_entry *entry);

/* Empties the table, passing each entry to `release` unless that is NULL. */
void table_free(struct table *table, void (*release)(struct table_entry *entry));

#endif
