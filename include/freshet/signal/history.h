/* Signals over a range of time: one evaluation for each step, gathered into series. */
#ifndef FRESHET_SIGNAL_HISTORY_H
#define FRESHET_SIGNAL_HISTORY_H

#include "freshet/signal/signals.h"

/* Signals are computed on this grid, aligned to the epoch. */
#define BUCKET (2 * SECOND)

/* Takes the steps one by one, so that a long range can be spread over turns of the loop. */
struct history *history_new(void);
void history_free(struct history *history);

/* Times must rise. Refused elements are left out: a gap is never a 0. */
void history_add(struct history *history, const struct elements *elements, millis time);

/* Gives the series of these elements their warnings and refusals too, which it borrows. */
void history_annotate(struct history *history, const struct elements *elements);

/* Ends with a staleness marker each series that was in the step before `time`, and not in it. */
void history_mark_ended(struct history *history, millis time);

size_t history_point_count(const struct history *history);

/* A copy in the arena, sorted by labels. */
struct promql_matrix history_matrix(struct history *history, struct arena *arena);

#endif
