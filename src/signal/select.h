/* From a selector to the elements of a signal. */
#ifndef FRESHET_SIGNAL_SELECT_H
#define FRESHET_SIGNAL_SELECT_H

#include "signal.h"

/* One evaluation. */
struct view {
    struct signals *signals;
    millis now;
    /*
     * Matchers from further out that every selector may add to its own, because the result is
     * about to be filtered by them anyway. This keeps one group of an `expr` as cheap as one group.
     */
    struct selector narrowing;
    bool wants_any; /* stop at the first element */
};

/* select.c: the elements that are there, failing if there are none and that is in doubt. */
bool select_present(const struct view *view, struct signal *signal, const struct selector *selector,
                    millis time, struct arena *arena, struct promql_vector *out,
                    struct error *error);

/* The same, but where there are none it adds a 0 or sets the absence. */
bool select_signal(const struct view *view, struct signal *signal, const struct selector *selector,
                   millis time, struct arena *arena, struct promql_vector *out,
                   struct error *error);
bool select_query(const struct view *view, const struct promql_query *query, millis time,
                  struct arena *arena, struct promql_vector *out, struct error *error);

/* composite.c: adds the elements of an `expr` or a `saturation` that the selector matches. */
bool composite_select(const struct view *view, struct signal *signal,
                      const struct selector *selector, millis time, struct arena *arena,
                      struct promql_vector *out, struct error *error);

#endif
