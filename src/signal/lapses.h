/* The groups that a signal forgot last, so that "expired" can be told from "never matched". */
#ifndef FRESHET_SIGNAL_LAPSES_H
#define FRESHET_SIGNAL_LAPSES_H

#include "freshet/base/time.h"
#include "freshet/series/selector.h"

#define MOST_LAPSES 256

struct lapse {
    struct buffer labels; /* packed */
    millis ended_at;
};

/* A ring. A zeroed one is empty. */
struct lapses {
    struct ARRAY(struct lapse) ring;
    size_t total; /* of all that were ever added */
};

void lapses_add(struct lapses *lapses, struct labels labels, millis ended_at);
void lapses_inherit(struct lapses *lapses, const struct lapses *old);
void lapses_free(struct lapses *lapses);

/* The one that ended last among those that the selector matches, or NULL. */
const struct lapse *lapses_find(const struct lapses *lapses, const struct selector *selector);

#endif
