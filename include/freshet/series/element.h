/* One member of an answer: a value that knows how old it is and what it rests on. */
#ifndef FRESHET_SERIES_ELEMENT_H
#define FRESHET_SERIES_ELEMENT_H

#include "freshet/base/time.h"
#include "freshet/series/labels.h"

/* The origin of a value that rests on no sample, such as a literal. Any real origin is older. */
#define NO_ORIGIN TIME_MAX

struct backend_counts {
    uint32_t fresh;
    uint32_t held;
    uint32_t missing;
};

struct evidence {
    millis origin; /* the oldest among the newest timestamps of the series that count */
    struct backend_counts backends;
    const char *warning; /* set when the value includes an estimate */
    const char *refusal; /* set when the value is unknown: names the signal, group, cause, cure */
    millis interval;     /* the longest sample interval among those series, or 0 */
};

struct element {
    struct labels labels;
    double value; /* meaningless when refused */
    struct evidence evidence;
    bool drops_name; /* set only within an evaluation, which then copies labels once, at its end */
};

struct elements ARRAY(struct element);

/* Makes a result rest on one more operand: the oldest origin, and any refusal, carry over. */
static inline void evidence_add(struct evidence *result, const struct evidence *operand)
{
    result->origin = time_min(result->origin, operand->origin);
    result->interval = time_max(result->interval, operand->interval);
    result->backends.fresh += operand->backends.fresh;
    result->backends.held += operand->backends.held;
    result->backends.missing += operand->backends.missing;
    result->warning = result->warning ? result->warning : operand->warning;
    result->refusal = result->refusal ? result->refusal : operand->refusal;
}

#endif
