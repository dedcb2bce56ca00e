/*
 * The time by which ages are judged: the later of this machine's clock and the upstream's. It runs
 * on the boot clock, and goes back only when both agree that it is ahead. So neither a step of the
 * wall clock nor skew can make old data look fresh. Readings are arguments, so this is pure.
 */
#ifndef FRESHET_INGEST_CLOCK_H
#define FRESHET_INGEST_CLOCK_H

#include "freshet/base/time.h"

struct clock_reading {
    millis boot;
    millis wall;
};

/* Each offset is a time of day minus the boot clock. */
struct clock {
    millis offset;
    millis upstream_offset; /* as last seen; at first, this machine's */
    millis pinned_until;    /* by the boot clock: samples from the future keep it from going back */
    millis skew;            /* the upstream's clock minus this machine's; 0 within a second */
    unsigned setbacks;      /* how often it went back by so much that stored times mislead */
};

/* A timestamp further ahead than this is a fault, and not skew. */
#define CLOCK_MOST_AHEAD (5 * MINUTE)

struct clock clock_start(struct clock_reading reading);
millis clock_time(struct clock *clock, struct clock_reading reading);

/* The earlier of the two clocks. A caller's time that is not before this may mean "now". */
millis clock_earliest_time(const struct clock *clock, struct clock_reading reading);

/* The upstream's time lay between these two just now, as its Date header shows. */
void clock_observe_date(struct clock *clock, struct clock_reading reading, millis earliest,
                        millis latest);

/* The clock of whoever took a sample has reached its timestamp. */
void clock_observe_sample(struct clock *clock, struct clock_reading reading, millis time);

/* The same where there is no upstream, so that a sample which is on time stands in for a Date. */
void clock_observe_sender(struct clock *clock, struct clock_reading reading, millis time);

#endif
