/* Handing a store's contents to the one that replaces it, while it stays in use. */
#include "store_state.h"

void store_name_heir(struct store *store, struct store *heir)
{
    if (store->heir) {
        store->heir->is_heir = false;
    }
    store->heir = heir;
    if (heir) {
        heir->is_heir = true;
    }
}

bool store_inherit_series(struct store *store, const struct store *old, size_t *cursor,
                          size_t budget, millis now)
{
    for (; *cursor < old->series.bucket_count; ++*cursor) {
        if (budget-- == 0) {
            return false;
        }
        for (const struct table_entry *entry = old->series.buckets[*cursor]; entry;
             entry = entry->next) {
            const struct series *series = CONTAINER_OF(entry, struct series, entry);
            const struct batch_series copy = {series_labels(series), series_samples(series)};
            store_add(store, &copy, INTAKE_HISTORY, now);
        }
    }
    return true;
}

void store_inherit_reads(struct store *store, const struct store *old)
{
    ARRAY_EACH(feed, &store->router.feeds) {
        const struct feed *known = router_find(&old->router, (*feed)->text);
        if (known && (*feed)->read_at == TIME_MIN) {
            (*feed)->read_at = known->read_at;
            (*feed)->is_failing = known->is_failing;
            if ((*feed)->dropped_at == TIME_MIN) {
                (*feed)->dropped_at = known->dropped_at;
                (*feed)->failure = known->failure;
            }
        }
    }
    scrapes_inherit(store_scrapes(store), &old->scrapes);
    /* The old store has watched the same upstream for longer. */
    bool has_failed = store->continuity.read_at != TIME_MIN && store->continuity.has_failed;
    if (old->continuity.read_at != TIME_MIN) {
        store->continuity = old->continuity;
        store->continuity.has_failed |= has_failed;
    }
}
