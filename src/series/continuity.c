#include "freshet/series/continuity.h"

#include "freshet/series/condition.h"

/* How long an upstream that answers may still take to discover its targets. */
#define DISCOVERY_TIME (15 * SECOND)

/* For how long after a break the samples are searched for its end. */
#define SEARCH_TIME (5 * MINUTE)

/* How long after a scrape has begun its samples may still be unread. */
#define READ_TIME SECOND

struct continuity continuity_start(void)
{
    return (struct continuity){
        .read_at = TIME_MIN,
        .has_failed = true,
        .watched_since = TIME_MAX,
        .collecting_since = TIME_MAX,
        .earlier_since = TIME_MAX,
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
        if (continuity->collecting_since != TIME_MAX) {
            continuity->earlier_since = continuity->collecting_since;
        }
        continuity->watched_since = now;
        continuity->collecting_since = TIME_MAX;
        continuity->witness = WITNESS_SHORT;
    }
    continuity->has_failed = false;
    continuity->read_at = time_max(continuity->read_at, now);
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

static enum witness witness_of(struct samples samples, bool is_up)
{
    if (samples.count > 2) {
        return is_up ? WITNESS_LONG_UP : WITNESS_LONG;
    }
    return is_up ? WITNESS_SHORT_UP : WITNESS_SHORT;
}

/* A better witness overrules those before it, so the order in which they come does not matter. */
static bool admit(struct continuity *continuity, enum witness witness, millis interval)
{
    if (witness > continuity->witness) {
        continuity->witness = witness;
        continuity->collecting_since = TIME_MAX;
        continuity->longest_interval = 0;
    }
    return witness == continuity->witness ||
           (witness == WITNESS_SHORT_UP && !samples_is_gap(interval, continuity->longest_interval));
}

/* Two outages can make up most of a young target's gaps, and would then pass for its interval. */
static millis scrape_interval(struct samples ups)
{
    millis interval = samples_interval(ups);
    for (size_t i = 1; ups.count <= INTERVAL_GAPS && i < ups.count; i++) {
        millis gap = ups.items[i].time - ups.items[i - 1].time;
        interval = samples_is_gap(interval, gap) ? gap : interval;
    }
    return interval;
}

void continuity_observe(struct continuity *continuity, struct samples samples, bool is_up,
                        millis now)
{
    if (is_up) {
        note_scrape(continuity, samples);
    }
    /* A series that has no sample since the break cannot tell how long that was. */
    struct sample last = samples_last(samples);
    if (now > continuity->watched_since + SEARCH_TIME || sample_is_marker(last) ||
        last.time <= continuity->complete_at + READ_TIME) {
        return;
    }
    millis interval = is_up ? scrape_interval(samples) : samples_interval(samples);
    if (interval == 0 || samples_is_gap(continuity->read_at - last.time - READ_TIME, interval)) {
        return;
    }
    if (!admit(continuity, witness_of(samples, is_up), interval)) {
        return;
    }
    size_t first = samples.count - 1;
    while (first > 0 &&
           !samples_is_gap(samples.items[first].time - samples.items[first - 1].time, interval)) {
        first--;
    }
    continuity->longest_interval = time_max(continuity->longest_interval, interval);
    continuity->collecting_since =
        time_min(continuity->collecting_since, samples.items[first].time);
}

static bool follows_start(const struct continuity *continuity, millis span, millis time)
{
    return (time >= continuity->collecting_since && time < continuity->collecting_since + span) ||
           (time >= continuity->earlier_since && time < continuity->earlier_since + span);
}

bool continuity_is_partial(const struct continuity *continuity, millis interval, millis time)
{
    interval = interval ? interval : continuity->longest_interval;
    interval = interval ? interval : DEFAULT_INTERVAL;
    /* The last target's scrape takes time too, and is of no use here until it has been read. */
    millis round = interval + interval / 5;
    time = time_min(time, continuity->read_at);
    if (time >= continuity->watched_since + DISCOVERY_TIME + round) {
        return false;
    }
    /* A short break within the first round leaves no gap in the targets that were seen. */
    millis since = continuity->collecting_since;
    if (since < continuity->watched_since && continuity->watched_since < since + 2 * interval &&
        time >= since) {
        return time < continuity->watched_since + round;
    }
    return (time >= continuity->watched_since && time < since) ||
           follows_start(continuity, round, time);
}
