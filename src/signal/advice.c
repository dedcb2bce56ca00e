#include "freshet/signal/advice.h"

#include "freshet/base/array.h"
#include "freshet/series/sample.h"

#include <math.h>
#include <stdlib.h>

#define SAME_POLL_SPAN 100

/* KEDA retries at once, but the retry's answer may take until KEDA's timeout. */
#define RETRY_SPAN (3 * SECOND)

#define HPA_PERIOD (15 * SECOND)

/* Two equal gaps may be chance. */
#define LEAST_RUN 4
#define MOST_JITTER SECOND

#define UNKNOWN (-1)

void cadence_add(struct cadence *cadence, struct beat beat, bool has_failed, millis interval)
{
    struct beat *last = &cadence->beats[(cadence->count - 1) % CADENCE_BEATS];
    millis span = cadence->awaits_retry ? RETRY_SPAN : SAME_POLL_SPAN;
    bool is_same_poll = cadence->count > 0 && beat.time < last->time + span;
    if (!is_same_poll) {
        cadence->beats[cadence->count++ % CADENCE_BEATS] = beat;
    } else if (last->origin == NO_ORIGIN) {
        last->origin = beat.origin;
    }
    cadence->awaits_retry = has_failed && !is_same_poll;
    cadence->interval = interval > 0 ? interval : cadence->interval;
}

/* The polls, newest first, as they are shared out among pollers. */
struct record {
    struct beat beats[CADENCE_BEATS];
    size_t previous[CADENCE_BEATS]; /* its poller's poll before it; else just the one before */
    bool is_claimed[CADENCE_BEATS];
    size_t count;
};

/* Polls that follow each other by about one period, newest first. */
struct run {
    size_t members[CADENCE_BEATS];
    size_t count;
};

static int compare_times(const void *a, const void *b)
{
    return COMPARE_NUMBERS(*(const millis *)a, *(const millis *)b);
}

static millis median(millis *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

/* People set periods in round numbers, and what is left over is jitter. */
static millis round_period(millis period)
{
    millis step = period >= 5 * SECOND ? SECOND : period >= SECOND / 2 ? 100 : 1;
    return time_floor(period + step / 2, step);
}

static millis gap(const struct record *record, size_t newer, size_t older)
{
    return record->beats[newer].time - record->beats[older].time;
}

static struct run follow(const struct record *record, size_t first, millis period)
{
    struct run run = {{first}, 1};
    millis jitter = time_min(period / 10, MOST_JITTER);
    for (size_t at = first, i = first + 1; i < record->count; i++) {
        millis error = llabs(gap(record, at, i) - period);
        if (i + 1 < record->count && llabs(gap(record, at, i + 1) - period) < error) {
            continue;
        }
        if (error > jitter) {
            break;
        }
        run.members[run.count++] = at = i;
    }
    return run;
}

/* Two pollers may coincide now and then, but one is not made of the other's polls. */
static bool is_poller(const struct record *record, const struct run *run)
{
    size_t own = 0;
    for (size_t i = 0; i < run->count; i++) {
        own += !record->is_claimed[run->members[i]];
    }
    return run->count >= LEAST_RUN && 3 * own >= 2 * run->count;
}

/* Returns the period. */
static millis claim(struct record *record, const struct run *run)
{
    millis gaps[CADENCE_BEATS];
    for (size_t i = 0; i < run->count; i++) {
        record->is_claimed[run->members[i]] = true;
        if (i > 0) {
            record->previous[run->members[i - 1]] = run->members[i];
            gaps[i - 1] = gap(record, run->members[i - 1], run->members[i]);
        }
    }
    return round_period(median(gaps, run->count - 1));
}

/* The shortest period that leads up to this poll, if its poller has not stopped since; else 0. */
static millis find_period(struct record *record, size_t first)
{
    for (size_t second = first + 1; second < record->count; second++) {
        millis period = gap(record, first, second);
        const struct run run = follow(record, first, period);
        if (is_poller(record, &run)) {
            period = claim(record, &run);
            return samples_is_gap(gap(record, 0, first), period) ? 0 : period;
        }
    }
    return 0;
}

static enum pace pace_of(millis period, millis interval)
{
    return interval == UNKNOWN                         ? PACE_UNKNOWN
           : llabs(period - interval) <= interval / 10 ? PACE_EQUAL
           : period < interval                         ? PACE_FASTER
                                                       : PACE_SLOWER;
}

static millis worst_age(millis interval, millis wait)
{
    return interval == UNKNOWN || wait == UNKNOWN ? UNKNOWN : interval + wait;
}

static void find_pollers(struct record *record, struct advice *advice)
{
    millis periods[ADVICE_POLLERS];
    size_t count = 0;
    for (size_t i = 0; i < record->count && count < ADVICE_POLLERS; i++) {
        periods[count] = record->is_claimed[i] ? 0 : find_period(record, i);
        count += periods[count] > 0;
    }
    qsort(periods, count, sizeof *periods, compare_times);
    for (size_t i = 0; i < count; i++) {
        advice->pollers[i] = (struct poller){
            .period = periods[i],
            .worst_age = worst_age(advice->interval, periods[i]),
            .pace = pace_of(periods[i], advice->interval),
            .is_hpa = periods[i] == HPA_PERIOD && (i == 0 || periods[i - 1] != HPA_PERIOD),
        };
    }
    advice->poller_count = count;
}

static millis longest_wait(const struct record *record, const struct advice *advice)
{
    if (advice->poller_count > 0) {
        return advice->pollers[advice->poller_count - 1].period;
    }
    millis longest = UNKNOWN;
    for (size_t i = 1; i < record->count; i++) {
        longest = time_max(longest, round_period(gap(record, i - 1, i)));
    }
    return longest;
}

static void measure(const struct record *record, millis ages_since, struct advice *advice)
{
    millis ages[CADENCE_BEATS];
    size_t age_count = 0;
    size_t pairs = 0;
    size_t repeats = 0;
    for (size_t i = 0; i < record->count; i++) {
        const struct beat *beat = &record->beats[i];
        size_t previous = record->previous[i];
        if (beat->origin == NO_ORIGIN) {
            continue;
        }
        if (beat->time >= ages_since) {
            ages[age_count] = time_max(beat->time - beat->origin, 0);
            advice->oldest_age = time_max(advice->oldest_age, ages[age_count++]);
        }
        if (previous < record->count && record->beats[previous].origin != NO_ORIGIN) {
            pairs++;
            repeats += record->beats[previous].origin == beat->origin;
        }
    }
    advice->median_age = age_count > 0 ? median(ages, age_count) : UNKNOWN;
    advice->repeat_share = pairs > 0 ? (double)repeats / (double)pairs : NAN;
}

struct advice advice_for(const struct cadence *cadence, millis ages_since)
{
    struct record record = {.count =
                                cadence->count < CADENCE_BEATS ? cadence->count : CADENCE_BEATS};
    for (size_t i = 0; i < record.count; i++) {
        record.beats[i] = cadence->beats[(cadence->count - 1 - i) % CADENCE_BEATS];
        record.previous[i] = i + 1;
    }
    struct advice advice = {
        .interval = cadence->interval > 0 ? round_period(cadence->interval) : UNKNOWN,
        .oldest_age = UNKNOWN,
        .recommended_period = UNKNOWN,
        .recommended_window = UNKNOWN,
    };
    find_pollers(&record, &advice);
    measure(&record, ages_since, &advice);
    advice.longest_wait = longest_wait(&record, &advice);
    advice.worst_age = worst_age(advice.interval, advice.longest_wait);
    if (advice.interval != UNKNOWN) {
        /* KEDA takes both in whole seconds. */
        millis period = time_ceiling(2 * advice.interval, SECOND);
        millis age = advice.interval + time_max(period, advice.longest_wait);
        advice.recommended_period = period;
        advice.recommended_window = time_ceiling(2 * age, SECOND);
    }
    return advice;
}

const char *pace_name(enum pace pace)
{
    static const char *const names[] = {
        [PACE_UNKNOWN] = "unknown",
        [PACE_FASTER] = "faster",
        [PACE_EQUAL] = "equal",
        [PACE_SLOWER] = "slower",
    };
    return names[pace];
}
