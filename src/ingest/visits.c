#include "visits.h"

/* A quick scrape is readable this long after its timestamp. A slower one is asked for again. */
#define SCRAPE_TIME 30
#define SHORTEST_RETRY (2 * WHEEL_TICK)
#define LONGEST_RETRY (4 * WHEEL_TICK)

#define PACE_SPAN (5 * MINUTE)
#define NEW_TARGET_RANGE MINUTE

/* A target's `visited_until` is the last scrape whose series were asked for, or one of these. */
#define NEVER_SEEN 0
#define ALL_READ TIME_MAX

/* One visit takes on no more targets past this; the rest come up again. */
#define MOST_SERIES 50000

/* Beyond this many selectors, a visit asks for their metric names instead. */
#define MOST_SELECTORS 8

static void widen(struct pace *pace, millis interval)
{
    if (interval > 0) {
        pace->shortest = pace->shortest ? time_min(pace->shortest, interval) : interval;
        pace->longest = time_max(pace->longest, interval);
    }
}

struct pace visits_pace(const struct visits *visits)
{
    struct pace pace = visits->paces[0];
    widen(&pace, visits->paces[1].shortest);
    widen(&pace, visits->paces[1].longest);
    return pace;
}

static void note_interval(struct visits *visits, millis interval, millis now)
{
    if (now >= visits->span_ends_at) {
        visits->paces[1] = visits->paces[0];
        visits->paces[0] = (struct pace){0};
        visits->span_ends_at = now + PACE_SPAN;
    }
    widen(&visits->paces[0], interval);
}

static void queue(struct visits *visits, const struct target *target, millis since)
{
    if (visits->is_open && visits->series_count < MOST_SERIES) {
        visits->series_count += target->member_count + 1;
        ARENA_PUSH(&visits->arena, &visits->instances,
                   arena_copy(&visits->arena, text_of(target->instance)));
        visits->since = time_min(visits->since, since);
    }
}

static void consider(struct timer *timer, millis now)
{
    struct target *target = CONTAINER_OF(timer, struct target, visit);
    struct visits *visits = target->visitor;
    const struct series *up = target_latest_up(target);
    /* A sweep has found either its `up` or its series, and the other may be there too. */
    if (target->visited_until == NEVER_SEEN && (!up || target->member_count == 0)) {
        queue(visits, target, now - NEW_TARGET_RANGE);
    }
    if (!up || target->member_count == 0) {
        target->visited_until = ALL_READ;
        return;
    }

    struct samples scrapes = series_samples(up);
    struct sample last = samples_last(scrapes);
    millis interval = samples_interval(scrapes);
    note_interval(visits, interval, now);
    interval = interval ? interval : visits_pace(visits).shortest;
    /* A sweep of `up` alone has come between the scrape and the visit. */
    if (target->visited_until < last.time && now < last.time + interval) {
        queue(visits, target, last.time - 3 * interval / 2);
    }
    target->visited_until = last.time;

    millis overdue = now - (last.time + interval + SCRAPE_TIME);
    /* It is given up only once a sweep of `up`, which may wait behind a long one, has missed it. */
    millis unswept = now - visits->up->read_at;
    if (interval == 0 || sample_is_marker(last) || overdue - unswept > 3 * interval / 2) {
        wheel_arm(visits->wheel, timer, now + time_max(interval, SECOND));
    } else if (overdue < 0) {
        wheel_arm(visits->wheel, timer, now - overdue);
    } else {
        /* From its last sample on, so that the query API can tell which series have ended. */
        queue(visits, target, last.time - 1);
        millis retry = time_min(time_max(overdue / 2, SHORTEST_RETRY), LONGEST_RETRY);
        wheel_arm(visits->wheel, timer, time_floor(now + retry, WHEEL_TICK));
    }
}

static void notice(void *context, struct target *target)
{
    struct visits *visits = context;
    target->visitor = visits;
    target->visit.fire = consider;
    target->visited_until = visits->is_open ? target->visited_until : ALL_READ;
    wheel_arm(visits->wheel, &target->visit, TIME_MIN);
}

void visits_note(const struct store *store, const struct batch *batch)
{
    /* `up` was asked for first, so its series lead the batch. */
    ARRAY_EACH(incoming, &batch->series) {
        const struct series *series = store_find(store, incoming->labels);
        if (series && !series->is_up) {
            return;
        }
        if (series) {
            series->target->visited_until = samples_last(incoming->samples).time;
        }
    }
}

static void forget_due(struct visits *visits)
{
    arena_reset(&visits->arena);
    visits->instances = (struct texts){0};
    visits->since = TIME_MAX;
    visits->series_count = 0;
}

void visits_init(struct visits *visits, struct store *store, struct wheel *wheel)
{
    *visits =
        (struct visits){.wheel = wheel, .up = store_feeds(store)->items[0], .since = TIME_MAX};
    store_watch_targets(store, notice, visits);
}

void visits_release(struct visits *visits, struct store *store)
{
    store_watch_targets(store, NULL, NULL);
    arena_free(&visits->arena);
}

struct reads visits_plan(struct visits *visits, const struct sweeps *sweeps, struct arena *arena)
{
    struct reads reads = {0};
    if (visits->instances.count == 0) {
        return reads;
    }
    const struct matcher due = fetch_any_of(arena, LABEL_INSTANCE, &visits->instances);
    struct texts names = {0};
    ARRAY_EACH(sweep, sweeps) {
        const struct text *name = selector_required(&sweep->selector, LABEL_NAME);
        if (name && sweeps->count > MOST_SELECTORS && sweep != sweeps->items) {
            ARENA_PUSH(arena, &names, *name);
        } else {
            ARENA_PUSH(arena, &reads,
                       (struct read){fetch_narrow(arena, sweep->selector, due), visits->since});
        }
    }
    if (names.count > 0) {
        struct selector named = {0};
        ARENA_PUSH(arena, &named, fetch_any_of(arena, LABEL_NAME, &names));
        ARENA_PUSH(arena, &reads, (struct read){fetch_narrow(arena, named, due), visits->since});
    }
    forget_due(visits);
    return reads;
}
