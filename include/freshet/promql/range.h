/* The functions of one series' samples over a range, as in Prometheus 3. */
#ifndef FRESHET_PROMQL_RANGE_H
#define FRESHET_PROMQL_RANGE_H

#include "freshet/series/sample.h"

enum range_function {
    RANGE_NONE,
    RANGE_RATE,
    RANGE_IRATE,
    RANGE_INCREASE,
    RANGE_DELTA,
    RANGE_AVG_OVER_TIME,
    RANGE_MIN_OVER_TIME,
    RANGE_MAX_OVER_TIME,
};

/*
 * Applies the function to the samples in (end - range, end]. Samples outside that, and markers,
 * are passed over. False when too few are left.
 */
bool range_apply(enum range_function function, struct samples samples, millis end, millis range,
                 double *value);

#endif
