#include "freshet/promql/range.h"

#include "total.h"

#include <math.h>

/* What the functions of change need to know of a range. */
struct span {
    size_t count;
    struct sample first;
    struct sample before_last;
    struct sample last;
    double lost_to_resets;
};

static struct span span_of(struct samples samples)
{
    struct span span = {0};
    for (size_t i = 0; i < samples.count; i++) {
        struct sample sample = samples.items[i];
        if (sample_is_marker(sample)) {
            continue;
        }
        if (span.count++ == 0) {
            span.first = sample;
        } else if (sample.value < span.last.value) {
            span.lost_to_resets += span.last.value;
        }
        span.before_last = span.last;
        span.last = sample;
    }
    return span;
}

static double last_rate(const struct span *span)
{
    bool was_reset = span->last.value < span->before_last.value;
    double change = span->last.value - (was_reset ? 0 : span->before_last.value);
    return change / time_seconds(span->last.time - span->before_last.time);
}

/* A series that stops well short of the range's edge is taken to reach half an interval further. */
static double reach(millis to_edge, double interval)
{
    return time_seconds(to_edge) >= 1.1 * interval ? interval / 2 : time_seconds(to_edge);
}

static double extrapolate(enum range_function function, const struct span *span, millis end,
                          millis range)
{
    bool is_counter = function != RANGE_DELTA;
    double change = span->last.value - span->first.value + (is_counter ? span->lost_to_resets : 0);
    double sampled = time_seconds(span->last.time - span->first.time);
    double interval = sampled / (double)(span->count - 1);
    double before = reach(span->first.time - (end - range), interval);
    double after = reach(end - span->last.time, interval);
    if (is_counter && change > 0 && span->first.value >= 0) {
        /* A counter was never below zero. */
        before = fmin(before, sampled * (span->first.value / change));
    }
    double factor = (sampled + before + after) / sampled;
    return change * (function == RANGE_RATE ? factor / time_seconds(range) : factor);
}

static bool summarise(enum range_function function, struct samples samples, double *value)
{
    struct total total = {0};
    double least = NAN;
    double most = NAN;
    for (size_t i = 0; i < samples.count; i++) {
        if (!sample_is_marker(samples.items[i])) {
            total_add(&total, samples.items[i].value);
            least = fmin(least, samples.items[i].value);
            most = fmax(most, samples.items[i].value);
        }
    }
    if (total.count == 0) {
        return false;
    }
    *value = function == RANGE_MIN_OVER_TIME   ? least
             : function == RANGE_MAX_OVER_TIME ? most
                                               : total_mean(&total);
    return true;
}

bool range_apply(enum range_function function, struct samples samples, millis end, millis range,
                 double *value)
{
    samples = samples_after(samples_until(samples, end), end - range);
    switch (function) {
    case RANGE_RATE:
    case RANGE_IRATE:
    case RANGE_INCREASE:
    case RANGE_DELTA: {
        struct span span = span_of(samples);
        if (span.count < 2) {
            return false;
        }
        *value =
            function == RANGE_IRATE ? last_rate(&span) : extrapolate(function, &span, end, range);
        return true;
    }
    case RANGE_AVG_OVER_TIME:
    case RANGE_MIN_OVER_TIME:
    case RANGE_MAX_OVER_TIME:
        return summarise(function, samples, value);
    case RANGE_NONE:
        break;
    }
    return false;
}
