/* One guarded query, polled in the simulated world. */
#ifndef FRESHET_TESTS_POLLER_H
#define FRESHET_TESTS_POLLER_H

#include "freshet/guard/ruling.h"
#include "world.h"

/* The query is the sum of one selector, or of its rate. */
struct poller {
    struct world *world;
    struct promql_query *query;
    struct wheel *wheel;
    struct guard *guard;
    millis delay; /* how long the upstream takes to get a sample that is not `up` */
    bool has_sound;
    struct query_summary sound;
    size_t read_count;   /* of requests for samples */
    size_t sample_count; /* in their replies */
};

struct outcome {
    enum ruling ruling;
    double value; /* that a scaler would act on; NaN for a refusal */
    struct losses losses;
};

/* With the default settings. */
struct poller poller_start(struct world *world, const char *query);
void poller_stop(struct poller *poller);

/* The two halves of a look, for tests of looks that overlap. */
void poller_read_series(struct poller *poller);
void poller_read_targets(struct poller *poller);

struct outcome poller_poll(struct poller *poller);

#endif
