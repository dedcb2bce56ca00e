#include "freshet/series/series.h"

#include "freshet/base/memory.h"

/* However old they are: enough for the interval, and a marker. */
#define LEAST_SAMPLES (INTERVAL_GAPS + 2)

void retention_widen(struct retention *retention, const struct retention *other)
{
    retention->history = time_max(retention->history, other->history);
    retention->ttl = time_max(retention->ttl, other->ttl);
    retention->max_age = time_max(retention->max_age, other->max_age);
    retention->linger = time_max(retention->linger, other->linger);
    if (other->shortest_max_age &&
        (!retention->shortest_max_age || other->shortest_max_age < retention->shortest_max_age)) {
        retention->shortest_max_age = other->shortest_max_age;
    }
}

static millis heard_at(const struct series *series)
{
    return series->count ? samples_last(series_samples(series)).time : TIME_MIN;
}

static bool describes(const struct series *up, const struct series *series)
{
    LABELS_EACH(label, series_labels(up)) {
        if (!text_equal(label.name, LABEL_NAME) &&
            !text_equal(label.value, labels_get(series_labels(series), label.name))) {
            return false;
        }
    }
    return true;
}

/* The one heard of last, among those whose labels `series` shares if that is given. */
static const struct series *latest_up(const struct target *target, const struct series *series)
{
    const struct series *latest = NULL;
    ARRAY_EACH(up, &target->ups) {
        if ((!latest || heard_at(*up) > heard_at(latest)) && (!series || describes(*up, series))) {
            latest = *up;
        }
    }
    return latest;
}

const struct series *target_latest_up(const struct target *target)
{
    return latest_up(target, NULL);
}

const struct series *series_up(const struct series *series)
{
    if (!series->target || series->is_up) {
        return NULL;
    }
    const struct series *own =
        series->target->ups.count > 1 ? latest_up(series->target, series) : NULL;
    return own ? own : target_latest_up(series->target);
}

/* Drops what lies before `horizon`, but for the last sample there, whose value reaches past it. */
static void trim(struct series *series, millis horizon)
{
    if (series->count <= LEAST_SAMPLES || series->samples[1].time > horizon) {
        return;
    }
    size_t first = samples_until(series_samples(series), horizon).count - 1;
    first = first + LEAST_SAMPLES <= series->count ? first : series->count - LEAST_SAMPLES;

    /* When a target went down tells which series ended with it, so that sample stays too. */
    size_t run = first;
    while (series->is_up && run > 0 && series->samples[run].value == 0 &&
           series->samples[run - 1].value == 0) {
        run--;
    }
    if (run < first) {
        series->samples[--first] = series->samples[run];
    }
    series->count -= (uint32_t)first;
    memmove(series->samples, series->samples + first, series->count * sizeof *series->samples);
}

/*
 * Samples are most of freshet's memory. Their room doubles until it is what the history takes at
 * this interval, so a series soon has its last allocation, with little slack.
 */
static void fit(struct series *series, size_t count, struct samples incoming)
{
    if (count <= series->capacity && count + LEAST_SAMPLES >= series->capacity / 4) {
        return;
    }
    millis interval = samples_interval(incoming.count > 1 ? incoming : series_samples(series));
    size_t usual = interval ? (size_t)(series->retention->history / interval) + 2 : SIZE_MAX;
    size_t capacity = count > usual ? count + count / 16 : 2 * count < usual ? 2 * count : usual;
    series->capacity = (uint32_t)capacity;
    series->samples = memory_resize(series->samples, capacity, sizeof *series->samples);
}

/* Counts the incoming samples that would change the series, and finds the earliest of them. */
static size_t count_new(const struct series *series, struct samples incoming, millis *earliest)
{
    struct samples known = samples_after(series_samples(series), incoming.items[0].time - 1);
    size_t count = 0;
    size_t next = 0;
    for (size_t i = 0; i < incoming.count; i++) {
        while (next < known.count && known.items[next].time < incoming.items[i].time) {
            next++;
        }
        bool is_known = next < known.count && known.items[next].time == incoming.items[i].time;
        count += !is_known;
        /* The query API gives no markers, so theirs is a guessed time, which a sample may take. */
        if (!is_known ||
            (sample_is_marker(known.items[next]) && !sample_is_marker(incoming.items[i]))) {
            *earliest = time_min(*earliest, incoming.items[i].time);
        }
    }
    return count;
}

/* Merges from the end, in place. There is room for `added` more. */
static void interleave(struct series *series, struct samples incoming, size_t added)
{
    struct sample *samples = series->samples;
    size_t known = series->count;
    size_t place = known + added;
    series->count = (uint32_t)place;
    while (incoming.count > 0) {
        struct sample next = samples_last(incoming);
        if (known > 0 && samples[known - 1].time > next.time) {
            samples[--place] = samples[--known];
            continue;
        }
        if (known > 0 && samples[known - 1].time == next.time) {
            known--;
            next = sample_is_marker(samples[known]) ? next : samples[known];
        }
        samples[--place] = next;
        incoming.count--;
    }
}

/* A series that has ended cannot end again. */
static bool repeats_marker(const struct series *series, struct samples incoming)
{
    struct samples before = samples_until(series_samples(series), samples_last(incoming).time);
    if (!sample_is_marker(samples_last(incoming)) || before.count == 0 ||
        !sample_is_marker(samples_last(before))) {
        return false;
    }
    return incoming.count == 1 ||
           incoming.items[incoming.count - 2].time < samples_last(before).time;
}

millis series_merge(struct series *series, struct samples incoming, millis now)
{
    if (incoming.count > 0 && repeats_marker(series, incoming)) {
        incoming.count--;
    }
    if (incoming.count == 0) {
        return TIME_MAX;
    }
    millis newest = time_max(heard_at(series), samples_last(incoming).time);
    millis horizon = time_min(newest, now) - series->retention->history;
    if (series->count >= LEAST_SAMPLES && series->samples[0].time <= horizon && !series->is_up) {
        /* What was trimmed before is no news when it is read again. */
        incoming = samples_after(incoming, series->samples[0].time);
    }
    millis earliest = TIME_MAX;
    size_t added = incoming.count ? count_new(series, incoming, &earliest) : 0;
    if (earliest == TIME_MAX) {
        return TIME_MAX;
    }
    if (series->count + added > series->capacity) {
        trim(series, time_min(horizon, incoming.items[0].time));
        fit(series, series->count + added, incoming);
    }
    interleave(series, incoming, added);
    if (added > 1) {
        trim(series, horizon);
        fit(series, series->count, incoming);
    }
    return earliest;
}

void series_truncate(struct series *series, millis time)
{
    series->count = (uint32_t)samples_until(series_samples(series), time).count;
}
