/* The parts of a sync: sync.c paces them, sweeper.c and visitor.c pull, and push.c is pushed to. */
#ifndef FRESHET_INGEST_SYNC_STATE_H
#define FRESHET_INGEST_SYNC_STATE_H

#include "freshet/ingest/sync.h"
#include "lookback.h"
#include "visits.h"

/* Makes the sweeps that are due, one request at a time. */
struct sweeper {
    struct errand errand;
    struct lookback lookback;
    struct sweep_plan plan;
    millis planned_at;
    millis longest; /* that a sweep has lately taken */
    bool is_in_outage;
};

/* Makes the visits that are due, beside the sweeps. */
struct visitor {
    struct errand errand;
    millis rests_until;
};

struct sync {
    struct source source;
    struct wheel *wheel;
    struct sync_hooks hooks;
    struct task *tick;
    millis started_at;
    bool is_started;
    bool is_pulling;
    bool is_ready;
    bool was_interrupted; /* by a change of replica, since the last sweep that ran to its end */
    bool has_ignored_push;

    struct arena arena;
    struct sweeps sweeps;
    struct visits visits;
    struct sweeper sweeper;
    struct visitor visitor;
};

/* sync.c */
void sync_become_ready(struct sync *sync);

/* sweeper.c and visitor.c. A `run` sends what is due, unless the last request is still out. */
void sweeper_init(struct sync *sync);
void sweeper_run(struct sync *sync, millis now);
bool sweeper_is_out(const struct sweeper *sweeper);
void sweeper_cancel(struct sweeper *sweeper);
void sweeper_release(struct sweeper *sweeper);
void visitor_run(struct sync *sync, millis now);

#endif
