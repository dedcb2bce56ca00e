/* The declared signals, over one store of raw series. An answer is a function of it and a time. */
#ifndef FRESHET_SIGNAL_SIGNALS_H
#define FRESHET_SIGNAL_SIGNALS_H

#include "freshet/config/settings.h"
#include "freshet/promql/evaluate.h"
#include "freshet/series/store.h"

/* The settings and the wheel must outlast the result. */
struct signals *signals_new(const struct settings *settings, struct wheel *wheel);
void signals_free(struct signals *signals);

struct store *signals_store(const struct signals *signals);

/* How many series have been dropped, and groups been made, past the limits of a signal. */
uint64_t signals_excess(const struct signals *signals);

/* Signals are numbered as in the settings. Finding one gives NULL if there is none. */
struct signal *signals_at(const struct signals *signals, size_t index);
struct signal *signals_find(const struct signals *signals, struct text name);
const struct signal_settings *signal_settings(const struct signal *signal);

/* The signal that a selector names outright, or NULL. */
struct signal *signals_named_by(const struct signals *signals, const struct selector *selector);

/*
 * The one way to evaluate. `time` is at most `now`, and the result lives in the arena until the
 * store next changes. Refused elements and absence are part of it, as in promql_evaluate().
 */
bool signals_select(struct signal *signal, const struct selector *selector, millis time, millis now,
                    struct arena *arena, struct promql_vector *out, struct error *error);
bool signals_evaluate(struct signals *signals, const struct promql_query *query, millis time,
                      millis now, struct arena *arena, struct promql_vector *out,
                      struct error *error);

/* Fails with ERROR_UNAVAILABLE unless a scaler may act on all of the vector. */
bool signals_check(const struct promql_vector *vector, struct error *error);

/* The earliest time for which all the samples behind the signal are in memory. */
millis signal_covered_since(const struct signal *signal, millis now);

#endif
