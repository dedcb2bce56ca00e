/*
 * Visits are what keeps the lag short. A target is scraped at a fixed phase, so its next sample is
 * asked for just when it is due, and only that target's series are read.
 */
#ifndef FRESHET_INGEST_VISITS_H
#define FRESHET_INGEST_VISITS_H

#include "sweeps.h"

struct visits {
    struct wheel *wheel;
    const struct feed *up;
    bool is_open; /* otherwise nothing is queued: the sweeps are reading everything anyway */
    struct arena arena;
    struct texts instances; /* those that are due */
    size_t series_count;    /* of their targets */
    millis since;
    /* Intervals seen in this span of time and the one before, so that old ones drop out. */
    struct pace paces[2];
    millis span_ends_at;
};

/* The struct must not move afterwards. */
void visits_init(struct visits *visits, struct store *store, struct wheel *wheel);
void visits_release(struct visits *visits, struct store *store);

struct pace visits_pace(const struct visits *visits);

/* Shows it a visit's batch, so that the scrapes in it are not asked for again. */
void visits_note(const struct store *store, const struct batch *batch);

/* The reads for the targets that are due, which it then forgets; none if none is. */
struct reads visits_plan(struct visits *visits, const struct sweeps *sweeps, struct arena *arena);

#endif
