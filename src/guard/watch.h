/* The guard's state: a watch for each selector, and a note on each of its series. */
#ifndef FRESHET_GUARD_WATCH_H
#define FRESHET_GUARD_WATCH_H

#include "freshet/guard/guard.h"

/* For so long after its last sample, a series without a marker is in Prometheus's answers. */
#define LOOKBACK_DELTA (5 * MINUTE)

#define FIRST_LOOK (10 * MINUTE)

struct note {
    struct table_entry entry;
    LIST_ENTRY(note) link;
    const struct series *series;
    millis known_since;
    millis newest;       /* its newest sample at the last look; TIME_MIN before the first */
    millis first_read;   /* its oldest sample in the batch being taken, or TIME_MAX */
    millis lag;          /* how late its samples arrive */
    millis restarted_at; /* its first sample since the upstream lost the earlier ones */
    millis marked_at;    /* its latest marker */
    millis marked_since; /* its earliest marker that is unexplained */
    uint64_t marked_in;  /* the batch that brought the latest */
    millis failed_at;    /* the latest marker that was a failed scrape's */
    millis settled;      /* the `newest` with which it was found to be gone */
    millis settled_at;   /* when that was */
    bool was_lost;       /* at the last look it was held or missing */
    bool has_vanished;   /* the upstream no longer has samples that it had */
    bool is_cut_off;     /* it has vanished, or its target has fallen silent too */
};

/* What is remembered of a selector's series once they are gone. */
struct endings {
    millis cut_off_at;  /* when the last one was cut off */
    millis outlived_at; /* the last time at which one was sound, or ended cleanly */
};

struct watch {
    struct subscriber subscriber;
    struct guard *guard;
    const struct promql_use *use;
    struct feed *feed;
    struct table by_series;
    LIST_HEAD(, note) notes;
    struct endings endings;
};

struct guard {
    struct guard_settings settings;
    struct store *store;
    struct ARRAY(struct watch) watches;
    millis looked_at;         /* TIME_MIN before the first look */
    millis data_lost_at;      /* when the upstream was last found to have lost samples */
    uint64_t batch_count;     /* of those taken */
    uint64_t explained_count; /* for the markers of so many of them, `up` has been read */
};

/* What all of a selector's series say together, which bears on the state of each. */
struct company {
    bool has_fresh;
    millis
        survived_at; /* the newest sample of a series that has counted for a round; or TIME_MIN */
};

struct note *watch_find(const struct watch *watch, const struct series *series);
struct company watch_survey(const struct watch *watch, millis time);

/* Whether an earlier watch has the same selector, and so the same series. */
static inline bool watch_is_repeat(const struct watch *watch)
{
    return watch->feed->subscribers.items[0] != &watch->subscriber;
}

static inline struct sample note_last(const struct note *note)
{
    return samples_last(series_samples(note->series));
}

static inline bool note_is_settled(const struct note *note)
{
    return note->settled == note_last(note).time;
}

/* It has a marker, and the `up` that tells a failure from an end has yet to be read. */
static inline bool note_is_unexplained(const struct watch *watch, const struct note *note)
{
    return note->marked_in > watch->guard->explained_count;
}

/* The series on its own. */
struct condition note_condition(const struct watch *watch, const struct note *note, millis time);

/* Whether an overdue series has merely ended, as those with their own timestamps do. */
bool note_is_dormant(const struct note *note, const struct condition *condition,
                     const struct company *company);

/* The series among the others of its selector. */
enum state note_state(const struct watch *watch, const struct note *note,
                      const struct condition *condition, const struct company *company,
                      millis time);

/* Adds a series that is gone. */
void endings_add(struct endings *endings, const struct note *note,
                 const struct condition *condition);

#endif
