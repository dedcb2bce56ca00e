#include "freshet/series/continuity.h"

#include "freshet/series/condition.h"

/* How long an upstream that answers may still take to discover its targets. */
#define DISCOVERY_TIME (15 * SECOND)

/* For how long after a break the samples are searched for its end. */
#define SEARCH_TIME (5 * MINUTE)

struct continuity continuity_start(void)
{
    return (struct continuity){
        .read_at = TIME_MIN,
        .has_failed = true,
        .watched_since = TIME_MAX,
        .collecting_since = TIME_MAX,
        .complete_at = TIME_MIN,
        .silent_from = TIME_MAX,
        .heard_at = TIME_MIN,
    };
}

bool continuity_read(struct continuity *continuity, millis now)
{
    bool ends_break = continuity->has_failed;
    if (ends_break) {
        if (continuity->read_at != TIME_MIN &&
            !continuity_is_partial(continuity, 0, continuity->read_at)) {
            continuity->complete_at = continuity->read_at;
        }
        continuity->watched_since = now;
        continuity->collecting_since = TIME_MAX;
    }
    continuity->has_failed = false;
    continuity->read_at = now;
    return ends_break;
}

static void note_scrape(struct continuity *continuity, struct samples ups)
{
    struct sample last = samples_last(ups);
    if (last.time >= continuity->heard_at) {
        continuity->heard_at = last.time;
        continuity->silent_from = sample_is_marker(last)
                                      ? TIME_MAX
                                      : last.time + condition_max_age(0, samples_interval(ups));
    }
}

void continuity_observe(struct continuity *continuity, struct samples samples, bool is_up,
                        millis now)
{
    if (is_up) {
        note_scrape(continuity, samples);
    }
    if (now > continuity->watched_since + SEARCH_TIME || sample_is_marker(samples_last(samples))) {
        return;
    }
    millis interval = samples_interval(samples);
    if (interval == 0 || samples_is_gap(now - samples_last(samples).time - SECOND, interval)) {
        return;
    }
    size_t first = samples.count - 1;
    while (first > 0 &&
           !samples_is_gap(samples.items[first].time - samples.items[first - 1].time, interval)) {
        first--;
    }
    if (first < samples.count - 1) {
        continuity->longest_interval = time_max(continuity->longest_interval, interval);
    }
    continuity->collecting_since =
        time_min(continuity->collecting_since, samples.items[first].time);
}

bool continuity_is_partial(const struct continuity *continuity, millis interval, millis time)
{
    interval = interval ? interval : continuity->longest_interval;
    interval = interval ? interval : DEFAULT_INTERVAL;
    return time >= time_min(continuity->watched_since, continuity->collecting_since) &&
           time < continuity->collecting_since + interval &&
           time < continuity->watched_since + DISCOVERY_TIME + interval;
}
