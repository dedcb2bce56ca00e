/* Whether a group's samples give a value at a time, and which. */
#ifndef FRESHET_SIGNAL_VERDICT_H
#define FRESHET_SIGNAL_VERDICT_H

#include "tally.h"

enum outcome {
    OUTCOME_VALUE,
    OUTCOME_ABSENT,
    /* The rest are refusals. */
    OUTCOME_UNCOVERED,
    OUTCOME_INVALID,
    OUTCOME_SILENT,
    OUTCOME_UNSEEN,
    OUTCOME_TOO_NEW,
};

struct verdict {
    enum outcome outcome;
    double value;
    double coverage;
    double current;        /* for a replica count: the ready pods, at least 1 */
    double complete_value; /* with held backends: the last complete value, or NaN */
    double sound_value;    /* with too little coverage: the last sound value, or NaN */
    uint32_t counts[STATE_COUNT];
    bool is_estimate;
    millis origin;
    millis interval; /* 0 if unknown */
    millis until;
    size_t series_count;
};

void verdict_reach(const struct group *group, struct moment moment, struct verdict *verdict);

#endif
