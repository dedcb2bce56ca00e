/* Means over windows of buckets, and the replica count with its panic mode. */
#ifndef FRESHET_SIGNAL_WINDOW_H
#define FRESHET_SIGNAL_WINDOW_H

#include "freshet/signal/history.h"
#include "verdict.h"

struct panic {
    bool is_on;
    double highest;
    millis clock; /* when it began, or last reached a new high */
};

/* A run of finished buckets, so that only new or changed ones are computed. Zeroed, it is empty. */
struct buckets {
    struct bucket *ring;
    size_t capacity;
    millis start;
    millis end;
};

struct windowed {
    double value; /* the mean, or the replica count; NaN if no bucket has a value */
    double mean;
    uint32_t bucket_count;
    struct panic panic;
};

/* `present` is the group's verdict at `time`. */
struct windowed window_evaluate(const struct group *group, struct buckets *buckets,
                                const struct verdict *present, millis time);

/* Drops the buckets that a sample at `time` bears on. */
void buckets_invalidate(struct buckets *buckets, millis time);
void buckets_free(struct buckets *buckets);

#endif
