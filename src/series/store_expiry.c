/* When a series is forgotten. */
#include "freshet/series/condition.h"
#include "store_state.h"

/* Between two looks at a series that is overdue. */
#define LONGEST_WAIT (30 * SECOND)

void store_free_series(struct table_entry *entry)
{
    struct series *series = CONTAINER_OF(entry, struct series, entry);
    targets_detach(&series->retention->store->targets, series);
    wheel_cancel(&series->expiry);
    free(series->samples);
    free(series);
}

/* When the most patient of its feeds has forgotten the series, unless more is heard of it. */
static millis forgotten_at(const struct series *series, millis now)
{
    struct tolerance tolerance = {.ttl = series->retention->ttl, .read_at = TIME_MIN};
    millis time = series_condition(series, &tolerance, now).forgotten_at;
    tolerance.max_age = series->retention->max_age;
    const struct condition condition = series_condition(series, &tolerance, now);
    return time_max(time, condition.forgotten_at) +
           (condition.state == STATE_GONE ? 0 : series->retention->linger);
}

static void remove_series(struct store *store, struct series *series, const struct feeds *feeds,
                          millis now)
{
    ARRAY_EACH(feed, feeds) {
        (*feed)->series_count--;
        ARRAY_EACH(subscriber, &(*feed)->subscribers) {
            (*subscriber)->removed(*subscriber, series, now);
        }
    }
    changes_add(&store->changes, now);
    table_remove(&store->series, &series->entry);
    store_free_series(&series->entry);
}

/*
 * New samples do not move the timer: it is set to the earliest time at which the series could be
 * forgotten, and set again from there. So a live series costs one firing per ttl.
 */
void store_expire(struct timer *timer, millis now)
{
    struct series *series = CONTAINER_OF(timer, struct series, expiry);
    struct store *store = series->retention->store;
    millis earliest = samples_last(series_samples(series)).time + series->retention->ttl;
    if (earliest > now) {
        wheel_arm(store->wheel, timer, earliest);
        return;
    }
    const struct feeds *feeds = router_match(&store->router, series_labels(series), now);
    millis read_at = now;
    ARRAY_EACH(feed, feeds) {
        read_at = time_min(read_at, (*feed)->read_at);
    }
    millis deadline = forgotten_at(series, now);
    if (series->is_up && series->target->member_count > 0) {
        /* Its target's other series go first, because `up` tells how they ended. */
        deadline = time_max(deadline, store->continuity.watched_since) + 2 * LONGEST_WAIT;
    }
    /* After a break, a target that is still down has yet to be reported as such. */
    bool is_in_doubt = continuity_is_partial(&store->continuity, 0, now);
    /* An heir may still lack the series' `up`, and what its group remembers. */
    bool is_handing_over = store->heir || store->is_heir;
    if (deadline <= read_at && !is_in_doubt && !is_handing_over) {
        remove_series(store, series, feeds, now);
        return;
    }
    millis wait = deadline > now ? deadline - now : now - read_at;
    /* A marker that comes in the meantime is due a ttl later. */
    wait = time_min(wait, time_min(series->retention->ttl, LONGEST_WAIT));
    wheel_arm(store->wheel, timer, now + time_max(wait, SECOND / 2));
}
