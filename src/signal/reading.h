/* What one series contributes at a time: its state, and its value under a range function. */
#ifndef FRESHET_SIGNAL_READING_H
#define FRESHET_SIGNAL_READING_H

#include "signal.h"

/* The question that is being asked of a group. */
struct moment {
    millis time;
    bool is_bucket; /* a value is the mean of the samples in the bucket so far, if there are any */
};

struct reading {
    struct condition condition;
    const struct series *series;
    enum state state;
    double value;    /* NaN if it has none; the last one if it is missing */
    double residue;  /* of a counter that is gone: what it still adds to a rate or an increase */
    bool is_partial; /* the series is younger than the range */
    struct remains remains;
};

struct reading reading_take(const struct source *source, const struct series *series,
                            struct moment moment);

/* What a counter's increments still add at a time, if none counts after its newest sample. */
double reading_residue(const struct source *source, const struct reading *reading, millis time);

/* What a series leaves behind if it is forgotten in this condition. */
struct remains remains_of(const struct source *source, const struct series *series,
                          const struct condition *condition);
void remains_add(struct remains *remains, const struct remains *more);

#endif
