/*
 * A target that has been down for all of the history left no series in it, and would pass for one
 * that never had any. The look-back reads the last samples of such targets, from up to a day ago.
 */
#ifndef FRESHET_INGEST_LOOKBACK_H
#define FRESHET_INGEST_LOOKBACK_H

#include "errand.h"
#include "sweeps.h"

/* `error` is NULL when all that was found is in the store. */
typedef void lookback_callback(void *context, const struct error *error);

struct lookback {
    struct errand errand;
    const struct sweeps *sweeps;
    lookback_callback *done;
    void *context;
    millis since;
    struct arena arena;
    struct texts long_down; /* instances */
    struct texts found;     /* those of them that had wanted series */
};

/* The source and the sweeps must outlast it. */
void lookback_init(struct lookback *lookback, struct source *source, const struct sweeps *sweeps,
                   lookback_callback *done, void *context);
void lookback_release(struct lookback *lookback);

/* Finds the targets in a batch that starts with the history of `up` until `now`. */
void lookback_note_targets(struct lookback *lookback, const struct batch *batch, millis now);

/* Completes the history that a plan has read. With nothing to read, it calls back at once. */
void lookback_start(struct lookback *lookback, const struct sweep_plan *plan, millis now);

#endif
