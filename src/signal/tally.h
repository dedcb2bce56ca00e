/* One pass over a group's backends, and the aggregation's arithmetic. */
#ifndef FRESHET_SIGNAL_TALLY_H
#define FRESHET_SIGNAL_TALLY_H

#include "backend.h"

/* Long doubles, so that the order of the backends does not show in the result. */
struct sums {
    uint32_t count;
    long double value;
    long double weight;
    long double product;
    double least;
    double most;
};

struct tally {
    struct survey survey;
    uint32_t counts[STATE_COUNT];
    struct sums fresh;
    struct sums counting; /* fresh and held */
    struct sums missing;  /* those with a last value */
    struct sums estimable;
    double missing_weight;
    double residue;
    millis origin;
    millis held_at;    /* the earliest loss among the held */
    millis missing_at; /* the earliest that one of the missing became so, or TIME_MAX if unknown */
};

void tally_take(const struct group *group, struct moment moment, struct tally *tally);

/* The share of the known backends that count, by weight. */
double tally_coverage(const struct tally *tally);

/* The aggregation over some of the backends; with an estimate for the missing ones if asked. */
double tally_value(const struct tally *tally, const struct sums *sums, bool estimates);

bool tally_is_total(const struct tally *tally);
bool tally_estimates(const struct tally *tally);

#endif
