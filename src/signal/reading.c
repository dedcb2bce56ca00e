#include "reading.h"

#include "freshet/signal/history.h"

#include <math.h>

static bool sums_increments(enum range_function function)
{
    return function == RANGE_RATE || function == RANGE_INCREASE;
}

static bool needs_two_samples(enum range_function function)
{
    return sums_increments(function) || function == RANGE_IRATE || function == RANGE_DELTA;
}

static double bucket_mean(struct samples samples, millis time)
{
    struct sample newest = samples_last(samples);
    millis start = time_floor(time, BUCKET);
    if (samples.count < 2 || samples.items[samples.count - 2].time < start) {
        return newest.value;
    }
    double mean = newest.value;
    range_apply(RANGE_AVG_OVER_TIME, samples, newest.time, newest.time - start + 1, &mean);
    return mean;
}

/* The slope between neighbouring samples, from the last one before the range onwards. */
struct slope {
    double rise;
    millis run;
    bool has_gap;
    bool has_earlier; /* the series was there before the range */
};

static struct slope measure_slope(const struct promql_use *use, const struct condition *condition)
{
    struct slope slope = {0};
    struct sample later = samples_last(condition->samples);
    millis start = later.time - use->range;
    for (size_t i = condition->samples.count - 1; i-- > 0 && later.time > start;) {
        struct sample earlier = condition->samples.items[i];
        if (sample_is_marker(earlier)) {
            continue;
        }
        millis distance = later.time - earlier.time;
        bool is_gap = samples_is_gap(distance, condition->interval);
        bool is_reset = use->function != RANGE_DELTA && later.value < earlier.value;
        slope.has_earlier = earlier.time <= start;
        slope.has_gap |= is_gap;
        /*
         * A reset hides what was counted in a gap. And the mean over a gap that began before the
         * range says less about the present than samples since then do.
         */
        if (!(is_gap && is_reset) && !(slope.has_earlier && slope.run > 0)) {
            slope.rise += is_reset ? later.value : later.value - earlier.value;
            slope.run += distance;
        }
        if (use->function == RANGE_IRATE) {
            break;
        }
        later = earlier;
    }
    return slope;
}

/* A series that appears with the upstream's first samples was there before, and only unseen. */
static bool predates_upstream(const struct source *source, const struct condition *condition)
{
    millis since = store_continuity(source->signal->signals->store)->collecting_since;
    millis interval = condition->interval ? condition->interval : DEFAULT_INTERVAL;
    millis first = condition->samples.items[0].time;
    return first >= since && first < since + interval;
}

/*
 * Prometheus takes the time before a series' first sample in the range, and after a reset, as
 * time without load. That is right for a new series only; any other is bridged by its slope.
 */
static void read_counter(const struct source *source, struct reading *reading)
{
    const struct promql_use *use = source->use;
    const struct condition *condition = &reading->condition;
    struct slope slope = measure_slope(use, condition);
    bool is_unseen = !slope.has_earlier && predates_upstream(source, condition);
    reading->is_partial = !slope.has_earlier && use->function != RANGE_IRATE;
    if (!slope.has_gap && !is_unseen &&
        range_apply(use->function, condition->samples, samples_last(condition->samples).time,
                    use->range, &reading->value)) {
        return;
    }
    if (slope.run > 0) {
        bool is_per_second = use->function == RANGE_RATE || use->function == RANGE_IRATE;
        reading->value = slope.rise / time_seconds(slope.run);
        reading->value *= is_per_second ? 1 : time_seconds(use->range);
    } else {
        reading->state = slope.has_gap || is_unseen ? STATE_MISSING : STATE_NEW;
    }
}

double reading_residue(const struct source *source, const struct condition *condition, millis time)
{
    if (!sums_increments(source->use->function) || condition->samples.count == 0) {
        return 0;
    }
    /* The live series are read at their newest samples, which lag by half an interval on average.
     */
    millis end = time_max(time_floor(time, BUCKET) - condition->interval / 2,
                          samples_last(condition->samples).time);
    double residue;
    bool has_residue =
        range_apply(source->use->function, condition->samples, end, source->use->range, &residue);
    return has_residue && isfinite(residue) ? residue : 0;
}

struct reading reading_take(const struct source *source, const struct series *series,
                            struct moment moment)
{
    const struct promql_use *use = source->use;
    const struct tolerance tolerance = source_tolerance(source);
    struct reading reading = {series_condition(series, &tolerance, moment.time), .value = NAN};
    const struct condition *condition = &reading.condition;
    reading.state = condition->state;
    if (reading.state == STATE_GONE) {
        reading.residue = reading_residue(source, condition, moment.time);
        return reading;
    }

    struct sample newest = samples_last(condition->samples);
    if (use->function == RANGE_NONE) {
        reading.value =
            moment.is_bucket ? bucket_mean(condition->samples, moment.time) : newest.value;
    } else if (needs_two_samples(use->function)) {
        read_counter(source, &reading);
    } else {
        range_apply(use->function, condition->samples, newest.time, use->range, &reading.value);
    }
    if (!isfinite(newest.value) || (state_counts(reading.state) && !isfinite(reading.value))) {
        reading.state = STATE_INVALID;
    }
    return reading;
}
