#include "watch.h"

static bool is_guarded(const struct promql_use *use)
{
    const struct text *name = selector_required(use->selector, LABEL_NAME);
    return !use->is_shifted && !use->is_inside_absent && !(name && text_is(*name, "up"));
}

const char *guard_exemption(const struct promql_query *query)
{
    size_t count = 0;
    ARRAY_EACH(use, promql_uses(query)) {
        count += is_guarded(use);
    }
    if (count == 0) {
        return "the query has no selector to guard";
    }
    return count > GUARD_MOST_SELECTORS ? "the query has too many selectors" : NULL;
}

static uint64_t hash_series(const struct series *series)
{
    return series->entry.hash;
}

struct note *watch_find(const struct watch *watch, const struct series *series)
{
    TABLE_EACH_MATCH(note, struct note, entry, &watch->by_series, hash_series(series)) {
        if (note->series == series) {
            return note;
        }
    }
    return NULL;
}

static void add_note(struct subscriber *subscriber, const struct series *series)
{
    struct watch *watch = CONTAINER_OF(subscriber, struct watch, subscriber);
    /* A pattern may match `up`, which is never guarded. */
    if (series->is_up) {
        return;
    }
    struct note *note = memory_new(1, sizeof *note);
    note->series = series;
    note->known_since = note->first_read = TIME_MAX;
    note->newest = note->restarted_at = note->settled = TIME_MIN;
    note->marked_at = note->failed_at = TIME_MIN;
    table_add(&watch->by_series, &note->entry, hash_series(series));
    LIST_INSERT_HEAD(&watch->notes, note, link);
}

static void remove_note(struct subscriber *subscriber, const struct series *series, millis now)
{
    struct watch *watch = CONTAINER_OF(subscriber, struct watch, subscriber);
    struct note *note = watch_find(watch, series);
    if (note) {
        const struct condition condition = note_condition(watch, note, now);
        endings_add(&watch->endings, note, &condition);
        table_remove(&watch->by_series, &note->entry);
        LIST_REMOVE(note, link);
        free(note);
    }
}

struct guard *guard_new(const struct promql_query *query, struct guard_settings settings,
                        struct wheel *wheel)
{
    struct guard *guard = memory_new(1, sizeof *guard);
    guard->settings = settings;
    guard->store = store_new(wheel, GUARD_MOST_SERIES);
    guard->looked_at = guard->data_lost_at = TIME_MIN;
    ARRAY_EACH(use, promql_uses(query)) {
        if (is_guarded(use)) {
            ARRAY_PUSH(&guard->watches, (struct watch){
                                            .subscriber = {add_note, remove_note},
                                            .guard = guard,
                                            .use = use,
                                            .endings = {TIME_MIN, TIME_MIN},
                                        });
        }
    }
    ARRAY_EACH(watch, &guard->watches) {
        const struct retention retention = {
            .history = time_min(watch->use->range, FIRST_LOOK) + LOOKBACK_DELTA,
            /* Longer than the ttl, because a series may be up to this late and still be sound. */
            .ttl = settings.ttl + LOOKBACK_DELTA,
            .max_age = settings.max_age,
        };
        watch->feed =
            store_subscribe(guard->store, watch->use->selector, retention, &watch->subscriber);
    }
    return guard;
}

static void free_note(struct table_entry *entry)
{
    free(CONTAINER_OF(entry, struct note, entry));
}

void guard_free(struct guard *guard)
{
    if (!guard) {
        return;
    }
    store_free(guard->store);
    ARRAY_EACH(watch, &guard->watches) {
        table_free(&watch->by_series, free_note);
    }
    ARRAY_FREE(&guard->watches);
    free(guard);
}

struct store *guard_store(const struct guard *guard)
{
    return guard->store;
}

bool guard_has_looked(const struct guard *guard)
{
    return guard->looked_at != TIME_MIN;
}

bool guard_is_overflowing(const struct guard *guard, millis now)
{
    ARRAY_EACH(watch, &guard->watches) {
        if (store_is_overflowing(guard->store, watch->feed, now)) {
            return true;
        }
    }
    return false;
}

struct guarded_selectors guard_selectors(const struct guard *guard, struct arena *arena)
{
    struct guarded_selectors selectors = {0};
    ARRAY_EACH(watch, &guard->watches) {
        if (!watch_is_repeat(watch)) {
            ARENA_PUSH(arena, &selectors,
                       (struct guarded_selector){watch->feed, time_max(watch->endings.outlived_at,
                                                                       watch->endings.cut_off_at)});
        }
    }
    return selectors;
}
