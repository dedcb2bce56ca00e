#include "freshet/base/table.h"

#include "freshet/base/memory.h"

#include <stdlib.h>

/* Few buckets have more entries. */
#define USUAL_CHAIN 3

/* In buckets: enough for one entry to load before the next is reached through it. */
#define SPLIT_LEAD 4

/* The highest power of two that is at most `number`, which is not 0. */
static size_t top_bit(size_t number)
{
    return (size_t)1 << (63 - __builtin_clzll(number));
}

static size_t bucket_of(const struct table *table, uint64_t hash)
{
    size_t half = top_bit(table->bucket_count);
    size_t bucket = hash & (2 * half - 1);
    return bucket < table->bucket_count ? bucket : bucket - half;
}

static void link_entry(struct table *table, struct table_entry *entry)
{
    struct table_entry **bucket = &table->buckets[bucket_of(table, entry->hash)];
    entry->next = *bucket;
    *bucket = entry;
}

/* Deals one bucket's entries out again, after the number of buckets has changed. */
static void redistribute(struct table *table, size_t bucket)
{
    struct table_entry *entry = table->buckets[bucket];
    table->buckets[bucket] = NULL;
    while (entry) {
        struct table_entry *next = entry->next;
        link_entry(table, entry);
        entry = next;
    }
}

/* Only quick if the entries before that one have been loaded. */
static void prefetch_chain(const struct table *table, size_t bucket, size_t depth)
{
    const struct table_entry *entry = bucket < table->bucket_count ? table->buckets[bucket] : NULL;
    while (entry && depth-- > 0) {
        entry = entry->next;
    }
    memory_prefetch(entry, 1);
}

static void set_capacity(struct table *table, size_t capacity)
{
    table->buckets = memory_resize(table->buckets, capacity, sizeof *table->buckets);
    table->capacity = capacity;
}

static void add_bucket(struct table *table)
{
    if (table->bucket_count == table->capacity) {
        set_capacity(table, table->capacity ? 2 * table->capacity : 4);
    }
    size_t added = table->bucket_count++;
    table->buckets[added] = NULL;
    if (added == 0) {
        return;
    }
    size_t split = added - top_bit(added);
    redistribute(table, split);
    for (size_t depth = 0; depth < USUAL_CHAIN; depth++) {
        prefetch_chain(table, split + (USUAL_CHAIN - depth) * SPLIT_LEAD, depth);
    }
}

static void remove_bucket(struct table *table)
{
    redistribute(table, --table->bucket_count);
    if (4 * table->bucket_count < table->capacity) {
        set_capacity(table, table->capacity / 2);
    }
}

static struct table_entry *first_with_hash(struct table_entry *entry, uint64_t hash)
{
    while (entry && entry->hash != hash) {
        entry = entry->next;
    }
    return entry;
}

struct table_entry *table_find(const struct table *table, uint64_t hash)
{
    return table->count ? first_with_hash(table->buckets[bucket_of(table, hash)], hash) : NULL;
}

struct table_entry *table_find_next(const struct table_entry *entry)
{
    return first_with_hash(entry->next, entry->hash);
}

void table_prefetch(const struct table *table, const uint64_t *hashes, size_t count)
{
    count = table->count ? count : 0;
    for (size_t i = 0; i < count; i++) {
        memory_prefetch(&table->buckets[bucket_of(table, hashes[i])], 1);
    }
    for (size_t depth = 0; depth < USUAL_CHAIN; depth++) {
        for (size_t i = 0; i < count; i++) {
            prefetch_chain(table, bucket_of(table, hashes[i]), depth);
        }
    }
}

void table_add(struct table *table, struct table_entry *entry, uint64_t hash)
{
    if (++table->count > table->bucket_count) {
        add_bucket(table);
    }
    entry->hash = hash;
    link_entry(table, entry);
}

void table_remove(struct table *table, struct table_entry *entry)
{
    struct table_entry **link = &table->buckets[bucket_of(table, entry->hash)];
    while (*link != entry) {
        link = &(*link)->next;
    }
    *link = entry->next;
    table->count--;
    while (table->bucket_count > 2 * table->count + 1) {
        remove_bucket(table);
    }
}

struct table_entry *table_next(const struct table *table, const struct table_entry *entry)
{
    struct table_entry *next = entry ? entry->next : NULL;
    size_t bucket = entry ? bucket_of(table, entry->hash) + 1 : 0;
    while (!next && bucket < table->bucket_count) {
        next = table->buckets[bucket++];
    }
    return next;
}

void table_free(struct table *table, void (*release)(struct table_entry *entry))
{
    struct table_entry *entry = release ? table_next(table, NULL) : NULL;
    while (entry) {
        struct table_entry *next = table_next(table, entry);
        release(entry);
        entry = next;
    }
    free(table->buckets);
    *table = (struct table){0};
}
