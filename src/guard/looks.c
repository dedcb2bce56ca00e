/* What to read of the upstream, and what to learn from it. */
#include "watch.h"

/* Longer than a guard lives unasked, so only an outage puts more than this between two looks. */
#define LONGEST_LOOK (31 * MINUTE)

static bool has_marker(const struct note *note)
{
    return sample_is_marker(note_last(note));
}

/* Whether more samples may follow those that it has. */
static bool is_open(const struct note *note)
{
    return !has_marker(note) && !note_is_settled(note);
}

static bool has_open_series(const struct watch *watch)
{
    const struct note *note;
    LIST_FOREACH(note, &watch->notes, link) {
        if (is_open(note)) {
            return true;
        }
    }
    return false;
}

/* Scrapes are not punctual, so one counts from 1/`earliness` of an interval before its time. */
static bool has_unread_scrape(const struct note *note, millis time, millis earliness)
{
    millis interval = samples_interval(series_samples(note->series));
    return time >= note_last(note).time + interval - interval / earliness;
}

bool guard_is_due(const struct guard *guard, millis time)
{
    ARRAY_EACH(watch, &guard->watches) {
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            bool is_in_doubt = has_marker(note) || note->has_vanished || note->was_lost ||
                               note_is_unexplained(watch, note);
            if (!note_is_settled(note) && (is_in_doubt || has_unread_scrape(note, time, 16))) {
                return true;
            }
        }
        if (!has_open_series(watch)) {
            return true;
        }
    }
    return !guard_has_looked(guard);
}

bool guard_awaits_scrape(const struct guard *guard, millis time)
{
    ARRAY_EACH(watch, &guard->watches) {
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            if (is_open(note) && !note->was_lost && has_unread_scrape(note, time, 64)) {
                return true;
            }
        }
    }
    return false;
}

static void want_instance(struct wanted *wanted, const struct note *note, millis since,
                          struct arena *arena)
{
    wanted->instances_since = time_min(wanted->instances_since, since);
    ARENA_PUSH(arena, &wanted->instances,
               arena_copy(arena, labels_get(series_labels(note->series), LABEL_INSTANCE)));
}

struct wanted guard_wants_series(const struct guard *guard, millis now, struct arena *arena)
{
    struct wanted wanted = {
        .since = guard_has_looked(guard) ? guard->looked_at - 5 * SECOND : now - FIRST_LOOK,
        .instances_since = TIME_MAX,
    };
    ARRAY_EACH(watch, &guard->watches) {
        bool has_live = false;
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            if (!is_open(note)) {
                continue;
            }
            /* Reading samples again that are known already is what shows that they are lost. */
            millis interval = note_condition(watch, note, now).interval;
            millis since = note_last(note).time - 2 * (interval ? interval : DEFAULT_INTERVAL);
            if (note->was_lost) {
                /* Its samples may still come, but one dead series must not lengthen every read. */
                want_instance(&wanted, note, time_max(since, now - FIRST_LOOK), arena);
            } else {
                wanted.since = time_min(wanted.since, since);
                has_live = true;
            }
        }
        /* There is nothing to tell how late the first samples of a new series will be. */
        wanted.since = has_live ? wanted.since : time_min(wanted.since, now - LOOKBACK_DELTA);
        if (!watch_is_repeat(watch)) {
            ARENA_PUSH(arena, &wanted.selectors, *watch->use->selector);
        }
    }
    wanted.since = time_max(wanted.since, now - LONGEST_LOOK);
    if (wanted.instances_since >= wanted.since) {
        wanted.instances.count = 0;
    }
    return wanted;
}

static void note_read(const struct watch *watch, struct note *note, struct samples samples)
{
    note->first_read = time_min(note->first_read, samples.items[0].time);
    struct samples later = samples_after(series_samples(note->series), note->marked_at);
    later = samples_after(later, samples.items[0].time - 1);
    for (size_t i = 0; i < later.count; i++) {
        if (sample_is_marker(later.items[i])) {
            note->marked_at = later.items[i].time;
            if (!note_is_unexplained(watch, note)) {
                note->marked_since = note->marked_at;
            }
            note->marked_in = watch->guard->batch_count;
        }
    }
}

void guard_take(struct guard *guard, const struct batch *batch, enum intake intake, millis now)
{
    guard->batch_count++;
    ARRAY_EACH(incoming, &batch->series) {
        store_add(guard->store, incoming, intake, now);
        const struct series *series = store_find(guard->store, incoming->labels);
        ARRAY_EACH(watch, &guard->watches) {
            struct note *note = series ? watch_find(watch, series) : NULL;
            if (note) {
                note_read(watch, note, incoming->samples);
            }
        }
    }
}

/*
 * An old timestamp is a frozen exporter, or one whose samples always arrive late. A sample that
 * was not there at the last look, though older than that, proves the second. A series that is
 * already old at first sight gets the benefit of the doubt, once.
 */
static void learn_lag(const struct watch *watch, struct note *note, millis now)
{
    millis newest = note_last(note).time;
    millis age = now - newest;
    if (has_marker(note) || newest == note->newest) {
        return;
    }
    if (note->newest == TIME_MIN) {
        bool is_old = age > 2 * samples_interval(series_samples(note->series));
        note->lag = is_old && age < time_max(LOOKBACK_DELTA, watch->use->range) ? age : 0;
    } else {
        note->lag = time_max(time_min(note->lag, age), watch->guard->looked_at - newest);
    }
}

/* Compares a read from `since` on with what is known to have been there. */
static void learn_loss_of_data(struct guard *guard, struct note *note, millis since,
                               millis asked_at)
{
    /* Looks may overlap, and an earlier one need not hold what a later one has found. */
    bool was_known = note->known_since < asked_at;
    bool has_lost_data;
    if (note->first_read == TIME_MAX) {
        bool is_out_of_reach = guard->looked_at < since && !note->was_lost;
        has_lost_data = was_known && is_open(note) && !note->has_vanished &&
                        (note->newest > since || is_out_of_reach);
        note->has_vanished |= has_lost_data;
    } else {
        millis interval = samples_interval(series_samples(note->series));
        has_lost_data = was_known && note->first_read > note->newest &&
                        (note->has_vanished || note->newest - interval >= since);
        note->restarted_at = has_lost_data ? note->first_read : note->restarted_at;
        note->has_vanished = false;
    }
    if (has_lost_data) {
        guard->data_lost_at = time_max(guard->data_lost_at, note->newest + 1);
    }
}

void guard_take_series(struct guard *guard, const struct batch *batch, millis since,
                       millis asked_at, enum intake intake, millis now)
{
    store_begin_read(guard->store, now);
    ARRAY_EACH(watch, &guard->watches) {
        struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            note->first_read = TIME_MAX;
        }
    }
    guard_take(guard, batch, intake, now);
    ARRAY_EACH(watch, &guard->watches) {
        struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            learn_loss_of_data(guard, note, since, asked_at);
            learn_lag(watch, note, now);
            note->newest = note_last(note).time;
            note->known_since = time_min(note->known_since, now);
        }
    }
}

struct wanted guard_wants_lookback(const struct guard *guard, millis now, struct arena *arena)
{
    struct wanted wanted = {.since = TIME_MAX, .instances_since = now - DAY};
    ARRAY_EACH(watch, &guard->watches) {
        if (!guard_has_looked(guard) && !has_open_series(watch) && !watch_is_repeat(watch)) {
            ARENA_PUSH(arena, &wanted.selectors, *watch->use->selector);
        }
    }
    return wanted;
}

static bool is_plainly_fresh(const struct condition *condition, millis now)
{
    return condition->state == STATE_FRESH && condition->samples.count > 1 &&
           !samples_is_gap(now - samples_last(condition->samples).time, condition->interval);
}

struct wanted guard_wants_targets(const struct guard *guard, millis now, struct arena *arena)
{
    struct wanted wanted = {
        .since = TIME_MAX,
        .instances_since = TIME_MAX,
        .batch_count = guard->batch_count,
    };
    ARRAY_EACH(watch, &guard->watches) {
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            if (!note->series->target || note_is_settled(note)) {
                continue;
            }
            /* A sample may lie a little ahead of this clock. */
            const struct condition condition =
                note_condition(watch, note, time_max(now, note_last(note).time));
            bool is_unexplained = note_is_unexplained(watch, note);
            if (condition.samples.count == 0 ||
                (is_plainly_fresh(&condition, now) && !is_unexplained && !note->was_lost)) {
                continue;
            }
            millis since = time_min(samples_last(condition.samples).time,
                                    is_unexplained ? note->marked_since : TIME_MAX) -
                           condition.max_age;
            const struct series *up = series_up(note->series);
            since = up ? time_max(since, samples_last(series_samples(up)).time - SECOND) : since;
            want_instance(&wanted, note, since, arena);
        }
    }
    if (wanted.instances.count > 0) {
        ARENA_PUSH(arena, &wanted.selectors, *store_feeds(guard->store)->items[0]->selector);
    }
    return wanted;
}

/* Noted while `up` is at hand, since a rate is short of samples for long after the failure. */
static void learn_failure(const struct watch *watch, struct note *note)
{
    struct samples later = samples_after(series_samples(note->series), note->marked_at);
    millis time = later.count ? later.items[0].time - 1 : watch->guard->looked_at;
    bool has_failed = note_condition(watch, note, time).state != STATE_GONE;
    note->failed_at = has_failed ? note->marked_at : TIME_MIN;
}

static void learn_state(const struct watch *watch, const struct company *company, struct note *note)
{
    millis time = watch->guard->looked_at;
    const struct condition condition = note_condition(watch, note, time);
    bool is_overdue = condition.state == STATE_MISSING || condition.fell_silent;
    note->is_cut_off = note->has_vanished ? condition.target != TARGET_LEFT
                                          : is_overdue && condition.target == TARGET_SILENT;
    bool is_gone = condition.state == STATE_GONE || note_is_dormant(note, &condition, company);
    note->was_lost = !is_gone && condition.state != STATE_FRESH;
    if (is_gone && note_last(note).time <= time) {
        note->settled = note_last(note).time;
        note->settled_at = time;
    }
}

void guard_finish_look(struct guard *guard, const struct wanted *targets, millis asked_at)
{
    uint64_t explained_before = guard->explained_count;
    if (targets->batch_count > explained_before) {
        guard->explained_count = targets->batch_count;
    }
    guard->looked_at = time_max(guard->looked_at, asked_at);
    ARRAY_EACH(feed, store_feeds(guard->store)) {
        store_read(guard->store, *feed, guard->looked_at);
    }
    ARRAY_EACH(watch, &guard->watches) {
        const struct company company = watch_survey(watch, guard->looked_at);
        watch->endings.outlived_at = time_max(watch->endings.outlived_at, company.survived_at);
        struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            if (note_is_settled(note) || note_is_unexplained(watch, note)) {
                continue;
            }
            if (note->marked_in > explained_before || (note->was_lost && note->marked_in > 0)) {
                learn_failure(watch, note);
            }
            learn_state(watch, &company, note);
        }
    }
}
