/* From the times at which a query was polled, to how old its data gets and what to do about it. */
#ifndef FRESHET_SIGNAL_ADVICE_H
#define FRESHET_SIGNAL_ADVICE_H

#include "freshet/series/element.h"

#define CADENCE_BEATS 64

/* A ScaledObject has two pollers: the HPA and KEDA's own loop. */
#define ADVICE_POLLERS 2

/* One poll. */
struct beat {
    millis time;
    millis origin; /* of its answer, or NO_ORIGIN */
};

/* The latest polls of one query. A zeroed one is empty. */
struct cadence {
    uint64_t count;  /* of all that there have been */
    millis interval; /* of the samples behind the last answer that knew it; or 0 */
    bool awaits_retry;
    struct beat beats[CADENCE_BEATS]; /* a ring */
};

/* A request that comes straight after another, or retries a failed one, is the same poll. */
void cadence_add(struct cadence *cadence, struct beat beat, bool has_failed, millis interval);

/* How a poller's period compares with the scrape interval. */
enum pace {
    PACE_UNKNOWN,
    PACE_FASTER, /* some polls must meet the same samples again */
    PACE_EQUAL,  /* the two keep their phase, so bad luck with it lasts */
    PACE_SLOWER,
};

struct poller {
    millis period;
    millis worst_age; /* the scrape interval plus the period */
    enum pace pace;
    bool is_hpa; /* it has the HPA's default period, and is the only one taken for it */
};

/* A duration that is not known yet is negative. */
struct advice {
    millis interval;
    struct poller pollers[ADVICE_POLLERS]; /* that keep a period and still run, fastest first */
    size_t poller_count;
    millis longest_wait; /* the slowest poller's period; without one, the longest gap */
    millis worst_age;

    millis median_age; /* both at the moment of a poll */
    millis oldest_age;
    double repeat_share; /* of the polls that met no sample new to their poller; or NaN */

    millis recommended_period;
    millis recommended_window; /* for scaling down, once that period is in use */
};

/* Only polls from `ages_since` on count towards the measured ages. */
struct advice advice_for(const struct cadence *cadence, millis ages_since);

const char *pace_name(enum pace pace);

#endif
