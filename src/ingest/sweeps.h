/*
 * Sweeps read all of a selector's recent samples. They are what loses nothing: they find new
 * series, slow scrapes and late markers. A sweep's pace follows its cost to the upstream.
 */
#ifndef FRESHET_INGEST_SWEEPS_H
#define FRESHET_INGEST_SWEEPS_H

#include "freshet/ingest/fetch.h"

/* Feeds that differ only in the values that they demand share one sweep. */
struct sweep {
    struct selector selector;
    struct feeds feeds;
    struct retention retention; /* the widest of theirs */
    millis swept_at;            /* TIME_MIN until its history is read */
    millis deep_at;
    millis due_at;
    unsigned failures; /* in a row */
    bool must_replace; /* its samples are another replica's */
    bool is_on_trial;  /* only that of `up`: it goes next, and alone */
};

/* The first is that of `up`. */
struct sweeps ARRAY(struct sweep);

/* The scrape intervals of the targets that matter; 0 if unknown. */
struct pace {
    millis shortest;
    millis longest;
};

struct sweep_plan {
    struct ARRAY(struct sweep *) sweeps;
    struct reads reads;
    enum intake intake;
    bool is_trial;
};

/*
 * When a sweep fails, either the upstream or the selector may be at fault. A trial tells them
 * apart: `up` is swept alone, and nothing else is until that works.
 */
enum setback {
    SETBACK_NEW,    /* of a sweep that had been working, so a trial follows */
    SETBACK_KNOWN,  /* of sweeps that keep failing while `up` can be read */
    SETBACK_OUTAGE, /* of a trial */
};

/* All of it lives in the arena. */
struct sweeps sweeps_build(const struct feeds *feeds, struct arena *arena);

/* The sweeps to make now in one request; none if none is due. */
struct sweep_plan sweeps_plan(struct sweeps *sweeps, struct pace pace, millis now,
                              struct arena *arena);

/* Records a good read that began at `asked_at`, and sets the next. */
void sweeps_done(const struct sweeps *sweeps, const struct sweep_plan *plan, struct pace pace,
                 bool is_costly, millis asked_at, millis duration);

/* Records a read that failed. Each of its sweeps waits the longer, the more often it has. */
enum setback sweeps_failed(const struct sweeps *sweeps, const struct sweep_plan *plan, millis now);

/* Has `up` swept at once, unless it is waiting after a failure. */
void sweeps_doubt(const struct sweeps *sweeps, millis now);

/* Has every sweep read its history again at once, in place of what another replica gave. */
void sweeps_replace_all(const struct sweeps *sweeps);

/* Whether some sweep has yet to read its history from the current replica. */
bool sweeps_lack_history(const struct sweeps *sweeps);

#endif
