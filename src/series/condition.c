#include "freshet/series/condition.h"

#define INTERVALS_IN_MAX_AGE 4

millis condition_max_age(millis max_age, millis interval)
{
    interval = interval ? interval : DEFAULT_INTERVAL;
    return max_age ? max_age : time_max(INTERVALS_IN_MAX_AGE * interval, LEAST_MAX_AGE);
}

/* Whether `time` has reached `moment`. If not, the condition lasts only until then. */
static bool has_reached(struct condition *condition, millis time, millis moment)
{
    if (time < moment) {
        condition->until = time_min(condition->until, moment);
    }
    return time >= moment;
}

static struct samples visible(struct condition *condition, const struct series *series, millis time)
{
    if (!series) {
        return (struct samples){0};
    }
    struct samples samples = samples_until(series_samples(series), time);
    if (samples.count < series->count) {
        has_reached(condition, time, series->samples[samples.count].time);
    }
    return samples;
}

static bool follows_scrapes(struct samples own, struct samples ups)
{
    struct samples before = samples_until(ups, samples_last(own).time);
    return before.count > 0 && samples_last(before).time == samples_last(own).time;
}

/*
 * Failed scrapes must not stretch a series' interval, nor one outage that of a series with few
 * gaps. Only an exporter that sets its own timestamps, and so gets no marker, has its own pace.
 */
static millis choose_interval(struct samples own, bool has_marker, struct samples ups)
{
    millis interval = samples_interval(own);
    millis scrape_interval = samples_interval(ups);
    if (interval && scrape_interval && (has_marker || follows_scrapes(own, ups))) {
        return time_min(interval, scrape_interval);
    }
    if (own.count > INTERVAL_GAPS) {
        return interval;
    }
    bool skips_scrapes = own.count > 2 && samples_is_gap(interval, scrape_interval);
    return scrape_interval && !skips_scrapes ? scrape_interval : interval;
}

static enum target_state judge_target(struct condition *condition, struct samples ups, millis time)
{
    if (ups.count == 0) {
        return TARGET_UNKNOWN;
    }
    /* A sample that is newer than the bad news was read before the `up` that goes with it. */
    struct sample up = samples_last(ups);
    bool is_news = up.time >= samples_last(condition->samples).time;
    if (sample_is_marker(up)) {
        return is_news ? TARGET_LEFT : TARGET_UNKNOWN;
    }
    if (has_reached(condition, time, up.time + condition->max_age + 1)) {
        return TARGET_SILENT;
    }
    return up.value == 0 && is_news ? TARGET_DOWN : TARGET_UP;
}

/*
 * Whether a marker is that of a failed scrape, given the scrapes since the last real sample. A
 * series and its `up` do not arrive together, so a marker whose `up` is still to come is taken as
 * a failure, and so is one whose target has only just come back.
 */
static bool is_failure(const struct condition *condition, struct samples scrapes, millis marker)
{
    if (condition->target == TARGET_UNKNOWN || scrapes.count == 0) {
        return condition->target != TARGET_UNKNOWN;
    }
    millis interval = condition->interval ? condition->interval : DEFAULT_INTERVAL;
    if (scrapes.items[0].value != 0 || scrapes.items[0].time > marker + interval / 2) {
        return false;
    }
    for (size_t i = 1; i + 1 < scrapes.count; i++) {
        if (scrapes.items[i].value != 0) {
            return false;
        }
    }
    return true;
}

/* One good scrape proves nothing: after a failure or an outage, its `up` may be read first. */
static bool is_passed_over(const struct condition *condition, struct samples ups)
{
    struct samples scrapes = samples_after(ups, samples_last(condition->samples).time);
    if (condition->target != TARGET_UP || scrapes.count < 2) {
        return false;
    }
    struct sample before = scrapes.items[scrapes.count - 2];
    return before.value > 0 &&
           !samples_is_gap(samples_last(scrapes).time - before.time, samples_interval(ups));
}

static millis down_since(struct samples ups)
{
    millis since = TIME_MAX;
    for (size_t i = ups.count; i-- > 0 && ups.items[i].value == 0;) {
        since = ups.items[i].time;
    }
    return since;
}

static struct condition ended(struct condition condition, millis at, millis ttl)
{
    condition.state = STATE_GONE;
    condition.lost_at = at;
    condition.forgotten_at = at + ttl;
    return condition;
}

struct condition series_condition(const struct series *series, const struct tolerance *tolerance,
                                  millis time)
{
    struct condition condition = {.until = TIME_MAX};
    condition.samples = visible(&condition, series, time);
    millis marker = TIME_MAX;
    while (condition.samples.count > 0 && sample_is_marker(samples_last(condition.samples))) {
        marker = samples_last(condition.samples).time;
        condition.samples.count--;
    }
    if (condition.samples.count == 0) {
        return ended(condition, marker == TIME_MAX ? TIME_MIN : marker, tolerance->ttl);
    }

    millis newest = samples_last(condition.samples).time;
    struct samples ups = visible(&condition, series_up(series), time);
    condition.interval = choose_interval(condition.samples, marker != TIME_MAX, ups);
    condition.max_age = condition_max_age(tolerance->max_age, condition.interval);
    condition.target = judge_target(&condition, ups, time);
    if (ups.count > 0 && condition.target == TARGET_LEFT) {
        /* It counted, as held or missing, for as long as its target was merely down. */
        millis left_at = samples_last(ups).time;
        struct samples scrapes = samples_after(ups, newest);
        bool ended_before = marker < left_at && !is_failure(&condition, scrapes, marker);
        condition.left_with_target = !ended_before || scrapes.count == 1;
        return ended(condition, ended_before ? marker : left_at, tolerance->ttl);
    }
    if (marker != TIME_MAX && !is_failure(&condition, samples_after(ups, newest), marker)) {
        condition.is_unseen = ups.count > 0 && condition.target == TARGET_DOWN &&
                              down_since(ups) < marker + tolerance->ttl;
        millis down_for = condition.is_unseen ? samples_last(ups).time - marker : 0;
        return ended(condition, marker, time_max(down_for, 0) + tolerance->ttl);
    }

    millis overdue_at = newest + tolerance->lag + condition.max_age + 1;
    bool is_lost = marker != TIME_MAX || condition.target == TARGET_DOWN;
    condition.lost_at = marker != TIME_MAX ? marker : newest + tolerance->lag + 1;
    condition.forgotten_at = overdue_at + tolerance->ttl;
    if (!has_reached(&condition, time, overdue_at)) {
        condition.state = is_lost ? STATE_HELD : STATE_FRESH;
        return condition;
    }
    condition.is_passed_over = is_passed_over(&condition, ups);
    bool may_return = condition.target == TARGET_UP && !condition.is_passed_over;
    if (ups.count > 0 && (is_lost || may_return || samples_last(ups).value == 0)) {
        condition.forgotten_at = time_max(
            condition.forgotten_at, samples_last(ups).time + condition.max_age + tolerance->ttl);
    }
    condition.fell_silent = has_reached(&condition, time, condition.forgotten_at) &&
                            tolerance->read_at >= condition.forgotten_at;
    condition.state = condition.fell_silent ? STATE_GONE : STATE_MISSING;
    return condition;
}

const char *state_name(enum state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_FRESH] = "fresh",     [STATE_HELD] = "held",       [STATE_MISSING] = "missing",
        [STATE_INVALID] = "invalid", [STATE_UNREADY] = "unready", [STATE_NEW] = "new",
        [STATE_GONE] = "gone",
    };
    return names[state];
}

const char *target_state_name(enum target_state state)
{
    static const char *const names[] = {
        [TARGET_UNKNOWN] = "unknown", [TARGET_UP] = "up",     [TARGET_DOWN] = "down",
        [TARGET_SILENT] = "silent",   [TARGET_LEFT] = "left",
    };
    return names[state];
}
