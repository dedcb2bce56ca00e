/* What sync.c, which pulls, and push.c share. */
#ifndef FRESHET_INGEST_SYNC_STATE_H
#define FRESHET_INGEST_SYNC_STATE_H

#include "errand.h"
#include "freshet/ingest/sync.h"
#include "visits.h"

#define NO_REPLICA SIZE_MAX

struct sync {
    struct reader *reader;
    struct store *store;
    struct wheel *wheel;
    struct sync_hooks hooks;
    struct task *tick;
    millis started_at;
    bool is_started;
    bool is_pulling;
    bool is_ready;

    struct arena arena;
    struct external_labels externals;
    struct sweeps sweeps;
    struct visits visits;
    size_t replica; /* whose samples the store holds */

    struct errand sweeper;
    struct sweep_plan plan;
    millis swept_from; /* when the plan was made */
    millis longest_sweep;
    struct texts long_down;  /* instances that were down for all of the history */
    struct texts found_down; /* those of them that had wanted series */

    struct errand visitor;
    millis visit_after;

    unsigned failures; /* in a row */
    millis retry_at;
};

#endif
