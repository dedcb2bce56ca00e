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
    /* Where most samples are lost, the usual interval is itself a gap. */
    millis shortest = TIME_MAX;
    millis longest = 0;
    for (size_t i = condition->samples.count - 1; i-- > 0 && later.time > start;) {
        struct sample earlier = condition->samples.items[i];
        if (sample_is_marker(earlier)) {
            continue;
        }
        millis distance = later.time - earlier.time;
        bool is_gap = samples_is_gap(distance, condition->interval);
        bool is_reset = use->function != RANGE_DELTA && later.value < earlier.value;
        slope.has_earlier = earlier.time <= start;
        shortest = time_min(shortest, distance);
        longest = time_max(longest, distance);
        slope.has_gap |= is_gap || samples_is_gap(longest, shortest);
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

/*
 * A series that appears with the upstream's first samples was there before, and only unseen. So
 * was one whose target had been down ever since those.
 */
static bool predates_upstream(const struct source *source, const struct reading *reading)
{
    const struct condition *condition = &reading->condition;
    const struct store *store = source->signal->signals->store;
    const struct series *up = series_up(reading->series);
    millis first = condition->samples.items[0].time;
    struct samples ups = up ? samples_until(series_samples(up), first - 1) : (struct samples){0};
    while (!store_is_first_round(store, condition->interval, first)) {
        if (ups.count == 0 || samples_last(ups).value != 0) {
            return false;
        }
        first = ups.items[--ups.count].time;
    }
    return true;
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
    bool is_unseen = !slope.has_earlier && predates_upstream(source, reading);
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
    } else if (reading->state != STATE_MISSING) {
        reading->state = slope.has_gap || is_unseen ? STATE_MISSING : STATE_NEW;
    }
}

/* The part of a steady rise between two times that falls into (start, end]. */
static double prorate(double rise, millis from, millis to, millis start, millis end)
{
    millis overlap = time_min(to, end) - time_max(from, start);
    return overlap > 0 ? rise * (double)overlap / (double)(to - from) : 0;
}

/* Prometheus would drop a counter's last increments as soon as only one sample is in the range. */
double reading_residue(const struct source *source, const struct reading *reading, millis time)
{
    const struct promql_use *use = source->use;
    const struct condition *condition = &reading->condition;
    if (!sums_increments(use->function) || condition->samples.count == 0) {
        return 0;
    }
    /* Live series are read at their newest samples, which lag half an interval on average. */
    struct sample later = samples_last(condition->samples);
    millis tail = condition->interval / 2;
    millis end = time_max(time_floor(time, BUCKET) - tail, later.time);
    millis start = end - use->range;
    double sum = 0;
    for (size_t i = condition->samples.count - 1; i-- > 0 && later.time + tail > start;) {
        struct sample earlier = condition->samples.items[i];
        if (sample_is_marker(earlier)) {
            continue;
        }
        double rise = later.value < earlier.value ? later.value : later.value - earlier.value;
        double stretch = 1 + (double)tail / (double)(later.time - earlier.time);
        sum += prorate(rise * stretch, earlier.time, later.time + tail, start, end);
        /* On average, it went on for as long after its last sample. */
        tail = 0;
        later = earlier;
    }
    /* While it lived, it was taken to have had the same pace before the upstream first saw it. */
    if (later.time > start && predates_upstream(source, reading)) {
        struct slope slope = measure_slope(use, condition);
        sum += slope.run > 0 ? slope.rise * (double)(later.time - start) / (double)slope.run : 0;
    }
    sum /= use->function == RANGE_RATE ? time_seconds(use->range) : 1;
    return isfinite(sum) ? sum : 0;
}

/* Whether a series that has an `up` comes from the backend itself, and not from an observer. */
static bool is_self_reported(const struct signal *signal, const struct series *series)
{
    struct labels target = series_labels(series_up(series));
    ARRAY_EACH(name, &signal->settings->backend) {
        if (!text_equal(labels_get(series_labels(series), *name), labels_get(target, *name))) {
            return false;
        }
    }
    return true;
}

struct remains remains_of(const struct source *source, const struct series *series,
                          const struct condition *condition)
{
    if (condition->state != STATE_GONE || condition->fell_silent) {
        return (struct remains){TIME_MIN, condition->forgotten_at};
    }
    /* That an observer such as kube-state-metrics has left says nothing of the pods it watched. */
    if (condition->left_with_target && source == &source->signal->sources[ROLE_READY] &&
        !is_self_reported(source->signal, series)) {
        return (struct remains){TIME_MIN, condition->lost_at};
    }
    return (struct remains){condition->lost_at, TIME_MIN};
}

void remains_add(struct remains *remains, const struct remains *more)
{
    remains->ended_at = time_max(remains->ended_at, more->ended_at);
    remains->silent_at = time_max(remains->silent_at, more->silent_at);
}

/* In a past outage nothing fell silent, though the feed has since been read beyond it. */
static struct condition condition_at(const struct source *source, const struct series *series,
                                     millis time)
{
    struct tolerance tolerance = source_tolerance(source);
    struct condition condition = series_condition(series, &tolerance, time);
    if (condition.fell_silent) {
        const struct store *store = source->signal->signals->store;
        tolerance.read_at = store_collected_until(store, time) + condition.max_age;
        condition = series_condition(series, &tolerance, time);
    }
    return condition;
}

struct reading reading_take(const struct source *source, const struct series *series,
                            struct moment moment)
{
    const struct promql_use *use = source->use;
    struct reading reading = {condition_at(source, series, moment.time), series, .value = NAN};
    const struct condition *condition = &reading.condition;
    reading.state = condition->state;
    reading.remains = remains_of(source, series, condition);
    if (reading.state == STATE_GONE) {
        reading.residue = reading_residue(source, &reading, moment.time);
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
