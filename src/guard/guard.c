#include "watch.h"

#define FIRST_LOOK (10 * MINUTE)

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

static struct note *find_note(const struct watch *watch, const struct series *series)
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
    note->known_since = TIME_MAX;
    note->newest = note->restarted_at = note->settled = TIME_MIN;
    table_add(&watch->by_series, &note->entry, hash_series(series));
    LIST_INSERT_HEAD(&watch->notes, note, link);
}

static void remove_note(struct subscriber *subscriber, const struct series *series, millis now)
{
    struct watch *watch = CONTAINER_OF(subscriber, struct watch, subscriber);
    struct note *note = find_note(watch, series);
    if (note) {
        const struct condition condition = note_condition(watch, note, now);
        note_ending(note, &condition, &watch->ended_at, &watch->cut_off_at);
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
    guard->looked_at = TIME_MIN;
    ARRAY_EACH(use, promql_uses(query)) {
        if (is_guarded(use)) {
            ARRAY_PUSH(&guard->watches, (struct watch){
                                            .subscriber = {add_note, remove_note},
                                            .guard = guard,
                                            .use = use,
                                            .ended_at = TIME_MIN,
                                            .cut_off_at = TIME_MIN,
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

static bool has_marker(const struct note *note)
{
    return sample_is_marker(samples_last(series_samples(note->series)));
}

static millis interval_of(const struct condition *condition)
{
    return condition->interval ? condition->interval : DEFAULT_INTERVAL;
}

static bool is_settled(const struct note *note)
{
    return note->settled == samples_last(series_samples(note->series)).time;
}

bool guard_is_due(const struct guard *guard, millis time)
{
    ARRAY_EACH(watch, &guard->watches) {
        bool has_live = false;
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            if (is_settled(note)) {
                continue;
            }
            struct samples samples = series_samples(note->series);
            /* A scrape may start a little early. */
            millis due_at = samples_last(samples).time + samples_interval(samples) * 15 / 16;
            if (has_marker(note) || note->has_vanished || time >= due_at) {
                return true;
            }
            has_live = true;
        }
        if (!has_live) {
            return true;
        }
    }
    return false;
}

struct wanted guard_wants_series(const struct guard *guard, millis now, struct arena *arena)
{
    struct wanted wanted = {.since = guard->looked_at - 5 * SECOND};
    ARRAY_EACH(watch, &guard->watches) {
        bool has_live = false;
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            /* Reading samples again that are known already is what shows that they are lost. */
            if (!has_marker(note) && !is_settled(note)) {
                const struct condition condition = note_condition(watch, note, now);
                wanted.since = time_min(wanted.since, note->newest - 2 * interval_of(&condition));
                has_live = true;
            }
        }
        wanted.since = has_live ? wanted.since : time_min(wanted.since, now - LOOKBACK_DELTA);
        bool is_repeat = false;
        for (const struct watch *earlier = guard->watches.items; earlier < watch; earlier++) {
            is_repeat |= earlier->feed == watch->feed;
        }
        if (!is_repeat) {
            ARENA_PUSH(arena, &wanted.selectors, *watch->use->selector);
        }
    }
    wanted.since = time_max(wanted.since, now - FIRST_LOOK);
    return wanted;
}

void guard_take(struct guard *guard, const struct batch *batch, enum intake intake, millis now)
{
    ARRAY_EACH(series, &batch->series) {
        store_add(guard->store, series, intake, now);
    }
}

static void mark_seen(struct guard *guard, const struct batch_series *incoming, millis since)
{
    const struct series *series = store_find(guard->store, incoming->labels);
    ARRAY_EACH(watch, &guard->watches) {
        struct note *note = series ? find_note(watch, series) : NULL;
        if (!note) {
            continue;
        }
        note->is_seen = true;
        millis first = incoming->samples.items[0].time;
        millis interval = samples_interval(series_samples(series));
        if (note->has_vanished || (note->newest - interval >= since && first > note->newest)) {
            note->restarted_at = first > note->newest ? first : note->restarted_at;
        }
    }
}

/*
 * An old timestamp is a frozen exporter, or one whose samples always arrive late. A sample that
 * was not there at the last look, though older than that, proves the second. A series that is
 * already old at first sight gets the benefit of the doubt, once.
 */
static void learn_lag(struct note *note, millis looked_at, millis now)
{
    struct samples samples = series_samples(note->series);
    millis newest = samples_last(samples).time;
    millis age = now - newest;
    if (has_marker(note) || newest == note->newest) {
        return;
    }
    if (note->newest == TIME_MIN) {
        bool is_old = age > 2 * samples_interval(samples) && age < LOOKBACK_DELTA;
        note->lag = is_old && samples.count > 1 ? age : 0;
    } else {
        note->lag = time_max(time_min(note->lag, age), looked_at - newest);
    }
}

void guard_take_series(struct guard *guard, const struct batch *batch, millis since,
                       millis asked_at, enum intake intake, millis now)
{
    store_begin_read(guard->store, now);
    guard_take(guard, batch, intake, now);
    ARRAY_EACH(series, &batch->series) {
        mark_seen(guard, series, since);
    }
    ARRAY_EACH(watch, &guard->watches) {
        struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            /* Looks may overlap, and an earlier one need not hold what a later one has found. */
            bool was_expected =
                note->known_since < asked_at && note->newest > since && !has_marker(note);
            note->has_vanished = !note->is_seen && (note->has_vanished || was_expected);
            note->is_seen = false;
            learn_lag(note, guard->looked_at, now);
            note->newest = samples_last(series_samples(note->series)).time;
            note->known_since = time_min(note->known_since, now);
        }
    }
}

struct wanted guard_wants_lookback(const struct guard *guard, millis now, struct arena *arena)
{
    struct wanted wanted = {.since = now - DAY};
    ARRAY_EACH(watch, &guard->watches) {
        bool has_live = false;
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            has_live |= !has_marker(note);
        }
        if (!has_live && !guard_has_looked(guard)) {
            ARENA_PUSH(arena, &wanted.selectors, *watch->use->selector);
        }
    }
    return wanted;
}

static bool needs_target(const struct note *note, const struct condition *condition)
{
    bool is_plain = condition->state == STATE_FRESH && condition->samples.count > 1 && !note->lag;
    return note->series->target && !is_plain && !is_settled(note);
}

struct wanted guard_wants_targets(const struct guard *guard, millis now, struct arena *arena)
{
    struct wanted wanted = {.since = now};
    ARRAY_EACH(watch, &guard->watches) {
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            const struct condition condition = note_condition(watch, note, now);
            if (!needs_target(note, &condition) || condition.samples.count == 0) {
                continue;
            }
            const struct series *up = series_up(note->series);
            millis since = samples_last(condition.samples).time - condition.max_age;
            since = up ? time_max(since, samples_last(series_samples(up)).time - SECOND) : since;
            wanted.since = time_min(wanted.since, since);
            ARENA_PUSH(arena, &wanted.instances,
                       arena_copy(arena, text_of(note->series->target->instance)));
        }
    }
    if (wanted.instances.count > 0) {
        ARENA_PUSH(arena, &wanted.selectors, *store_feeds(guard->store)->items[0]->selector);
    }
    return wanted;
}

void guard_finish_look(struct guard *guard, millis asked_at)
{
    guard->looked_at = time_max(guard->looked_at, asked_at);
    ARRAY_EACH(feed, store_feeds(guard->store)) {
        store_read(guard->store, *feed, guard->looked_at);
    }
    ARRAY_EACH(watch, &guard->watches) {
        struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            if (is_settled(note)) {
                continue;
            }
            const struct condition condition = note_condition(watch, note, guard->looked_at);
            bool is_overdue = condition.state == STATE_MISSING || condition.fell_silent;
            note->is_cut_off =
                note->has_vanished || (is_overdue && condition.target == TARGET_SILENT);
            if (condition.state == STATE_GONE && condition.samples.count > 0) {
                note->settled = samples_last(series_samples(note->series)).time;
            }
        }
    }
}
