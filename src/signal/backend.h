/* One backend at a time: its series blended, with its weight, subtrahend and readiness applied. */
#ifndef FRESHET_SIGNAL_BACKEND_H
#define FRESHET_SIGNAL_BACKEND_H

#include "reading.h"

/* What is learnt on the way through a group's series. */
struct survey {
    const struct group *group;
    struct moment moment;
    bool dormant_is_gone;

    bool has_fresh;
    bool has_dormant;
    bool has_unseen;
    millis interval; /* the longest that is known, or 0 */
    millis until;    /* nothing seen changes before then, unless samples arrive */
    struct remains remains;
    size_t series_count;
};

struct backend {
    enum state state;
    enum target_state target;
    double value;  /* NaN if it has none; the last one if it does not count */
    double weight; /* NaN if unknown */
    double residue;
    bool is_estimable; /* when missing: it is known not to have simply left */
    millis origin;
    millis lost_at;    /* when held or missing: when it was last complete */
    millis missing_at; /* when missing: no earlier than then */
};

/* `cell` is a child of the group's root. */
struct backend backend_assess(struct survey *survey, const struct cell *cell);

/* The value of the signal's `current` selector for the group, or 0. */
double backend_current(struct survey *survey);

#endif
