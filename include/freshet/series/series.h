/* A raw series in memory, and the scrape target that it came from. The store owns both. */
#ifndef FRESHET_SERIES_SERIES_H
#define FRESHET_SERIES_SERIES_H

#include "freshet/base/table.h"
#include "freshet/base/wheel.h"
#include "freshet/series/labels.h"
#include "freshet/series/sample.h"

/* What series with one `job` and `instance` have in common. */
struct target {
    struct table_entry entry;
    /* Usually one. There are more when an address is used again, or with several replicas. */
    struct ARRAY(struct series *) ups;
    size_t member_count; /* its other series */
    struct timer visit;  /* for whoever reads the upstream; cancelled when the target is freed */
    void *visitor;
    millis visited_until; /* also the visitor's; 0 at first */
    char instance[];
};

/* Shared by all series that the same feeds want. */
struct retention {
    struct store *store;
    millis history; /* how far back samples are kept */
    millis ttl;
    millis max_age;          /* the longest that was set */
    millis linger;           /* how long windows still need a series that was given up as silent */
    millis shortest_max_age; /* that was set, or 0; the store fills it in */
};

/* Makes it serve the needs of `other` too. */
void retention_widen(struct retention *retention, const struct retention *other);

struct series {
    struct table_entry entry;
    struct timer expiry;
    const struct retention *retention;
    struct target *target; /* NULL with neither `job` nor `instance` */
    struct sample *samples;
    uint32_t count;
    uint32_t capacity;
    uint32_t labels_length;
    bool is_up;
    char labels[];
};

static inline struct labels series_labels(const struct series *series)
{
    return (struct labels){{series->labels, series->labels_length}};
}

static inline struct samples series_samples(const struct series *series)
{
    return (struct samples){series->samples, series->count};
}

/* The `up` series of its target, or NULL. An `up` series has none itself. */
const struct series *series_up(const struct series *series);

/* Of a target's `up` series, the one that was heard of last, or NULL. */
const struct series *target_latest_up(const struct target *target);

/*
 * Adds the samples that are not there yet, and drops those that are no longer needed. Returns the
 * earliest time that changed, or TIME_MAX.
 */
millis series_merge(struct series *series, struct samples incoming, millis now);

/* Drops the samples after a time. */
void series_truncate(struct series *series, millis time);

#endif
