/* The guard's state: a watch for each selector, and a note on each of its series. */
#ifndef FRESHET_GUARD_WATCH_H
#define FRESHET_GUARD_WATCH_H

#include "freshet/guard/guard.h"

/* For so long after its last sample, a series without a marker is in Prometheus's answers. */
#define LOOKBACK_DELTA (5 * MINUTE)

struct note {
    struct table_entry entry;
    LIST_ENTRY(note) link;
    const struct series *series;
    millis known_since;
    millis newest;       /* its newest sample at the last look; TIME_MIN before the first */
    millis lag;          /* how late its samples arrive */
    millis restarted_at; /* its first sample since the upstream lost the earlier ones */
    millis settled;      /* the `newest` at which its `up` showed that it had ended cleanly */
    bool is_seen;        /* in the batch being taken */
    bool has_vanished;   /* the upstream no longer has samples that it had */
    bool is_cut_off;     /* it has vanished, or its target has fallen silent too */
};

struct watch {
    struct subscriber subscriber;
    struct guard *guard;
    const struct promql_use *use;
    struct feed *feed;
    struct table by_series;
    LIST_HEAD(, note) notes;
    millis ended_at;   /* when the last forgotten series ended cleanly */
    millis cut_off_at; /* when the last one that was cut off was forgotten */
};

struct guard {
    struct guard_settings settings;
    struct store *store;
    struct ARRAY(struct watch) watches;
    millis looked_at; /* TIME_MIN before the first look */
};

struct condition note_condition(const struct watch *watch, const struct note *note, millis time);

/* Adds a series that is gone to what its watch will remember of it. */
void note_ending(const struct note *note, const struct condition *condition, millis *ended_at,
                 millis *cut_off_at);

#endif
