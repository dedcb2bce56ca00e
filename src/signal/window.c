#include "window.h"

#include <math.h>

/* Kept beyond the window, so that a late sample does not cost a replay of the whole history. */
#define SPARE_BUCKETS 32

struct bucket {
    double value;       /* NaN if it has none */
    struct panic panic; /* after the step at its end */
};

struct mean {
    long double sum;
    uint32_t count;
};

static struct bucket *bucket_at(const struct buckets *buckets, millis start)
{
    return &buckets->ring[(size_t)(start / BUCKET) % buckets->capacity];
}

/* The start of the earliest bucket that is in a window at a time. */
static millis first_in_window(millis window, millis time)
{
    return time_ceiling(time - window, BUCKET);
}

static void mean_add(struct mean *mean, double value)
{
    if (!isnan(value)) {
        mean->sum += value;
        mean->count++;
    }
}

static double mean_value(struct mean mean)
{
    return mean.count ? (double)(mean.sum / mean.count) : NAN;
}

static struct mean mean_of(const struct buckets *buckets, millis from, millis to)
{
    struct mean mean = {0};
    for (millis start = time_max(from, buckets->start); start < to; start += BUCKET) {
        mean_add(&mean, bucket_at(buckets, start)->value);
    }
    return mean;
}

static bool is_blank(const struct buckets *buckets, millis window)
{
    return mean_of(buckets, first_in_window(window, buckets->end), buckets->end).count == 0;
}

static double replicas_for(const struct replicas_settings *settings, double mean, double current)
{
    /* A mean that is a whole number of targets must not cost a replica for its rounding error. */
    double wanted = ceil(mean / settings->target - 1e-9);
    return fmax(fmin(wanted, floor(settings->max_scale_up_rate * current)), 0);
}

static struct panic step_panic(const struct signal_settings *settings, struct panic panic,
                               double mean, double current, millis time)
{
    const struct replicas_settings *replicas = &settings->replicas;
    bool is_met = mean / current >= replicas->panic_threshold * replicas->target;
    double wanted = replicas_for(replicas, mean, current);
    if (panic.is_on ? wanted > panic.highest : is_met) {
        return (struct panic){true, wanted, time};
    }
    return !is_met && time - panic.clock > settings->window ? (struct panic){0} : panic;
}

static double bucket_value(const struct group *group, millis time, double *current)
{
    struct verdict verdict;
    verdict_reach(group, (struct moment){time, true}, &verdict);
    *current = verdict.current;
    bool has_value = verdict.outcome == OUTCOME_VALUE &&
                     !store_is_partial(group->signal->signals->store, verdict.interval, time);
    return has_value ? verdict.value : NAN;
}

static void append(const struct group *group, struct buckets *buckets)
{
    const struct signal_settings *settings = group->signal->settings;
    millis start = buckets->end;
    struct panic panic =
        start > buckets->start ? bucket_at(buckets, start - BUCKET)->panic : (struct panic){0};
    buckets->end += BUCKET;
    buckets->start = time_max(buckets->start, buckets->end - (millis)buckets->capacity * BUCKET);

    double current;
    struct bucket *bucket = bucket_at(buckets, start);
    *bucket = (struct bucket){bucket_value(group, buckets->end - 1, &current), panic};
    if (settings->replicas.target > 0) {
        millis from =
            time_min(first_in_window(settings->replicas.panic_window, buckets->end), start);
        double mean = mean_value(mean_of(buckets, from, buckets->end));
        if (!isnan(mean)) {
            bucket->panic = step_panic(settings, panic, mean, current, buckets->end);
        } else if (panic.is_on && is_blank(buckets, settings->window)) {
            /* Or the next request after a spell at zero would call up the last burst's replicas. */
            bucket->panic = (struct panic){0};
        }
    }
}

/* Makes the run cover [from, to). */
static void fill(const struct group *group, struct buckets *buckets, millis from, millis to)
{
    const struct signal *signal = group->signal;
    if (!buckets->ring) {
        buckets->capacity = (size_t)(signal->settings->window / BUCKET) + SPARE_BUCKETS;
        buckets->ring = memory_new(buckets->capacity, sizeof *buckets->ring);
    }
    /* Panic has a memory, so without a run to continue it is replayed from the oldest samples. */
    millis replay_from = from;
    if (signal->settings->replicas.target > 0) {
        millis oldest = to - signal->history + signal_reach(signal) - signal->settings->window;
        replay_from = time_min(from, time_floor(oldest, BUCKET));
    }
    if (buckets->end <= buckets->start || buckets->end < replay_from || buckets->start > from) {
        buckets->start = buckets->end = time_max(replay_from, 0);
    }
    while (buckets->end < to) {
        append(group, buckets);
    }
}

struct windowed window_evaluate(const struct group *group, struct buckets *buckets,
                                const struct verdict *present, millis time)
{
    const struct signal_settings *settings = group->signal->settings;
    millis boundary = time_floor(time, BUCKET);
    millis from = first_in_window(settings->window, time);
    fill(group, buckets, time_min(from, boundary - BUCKET), boundary);

    double current;
    double open_value = bucket_value(group, time, &current);
    struct mean mean = mean_of(buckets, from, boundary);
    mean_add(&mean,
             isnan(open_value) && present->outcome == OUTCOME_VALUE ? present->value : open_value);
    struct windowed windowed = {mean_value(mean), mean_value(mean), mean.count, {0}};
    if (settings->replicas.target > 0 && mean.count > 0) {
        windowed.panic = bucket_at(buckets, boundary - BUCKET)->panic;
        windowed.value = windowed.panic.is_on
                             ? windowed.panic.highest
                             : replicas_for(&settings->replicas, windowed.mean, present->current);
    }
    return windowed;
}

void buckets_invalidate(struct buckets *buckets, millis time)
{
    buckets->end = time_min(buckets->end, time_floor(time, BUCKET));
}

void buckets_free(struct buckets *buckets)
{
    free(buckets->ring);
}
