/*
 * Whether the upstream has been collecting without a break for long enough to have seen every
 * target. After a start or an outage it has not, and its first answers are partial.
 */
#ifndef FRESHET_SERIES_CONTINUITY_H
#define FRESHET_SERIES_CONTINUITY_H

#include "freshet/series/sample.h"

/*
 * From worst to best. The one gap of a short series may be the break itself, and only `up` has a
 * sample for every scrape.
 */
enum witness {
    WITNESS_SHORT,
    WITNESS_LONG,
    WITNESS_SHORT_UP,
    WITNESS_LONG_UP,
};

struct continuity {
    millis read_at;          /* the last good read of anything */
    bool has_failed;         /* since then */
    millis watched_since;    /* reads have worked from here on */
    millis collecting_since; /* some target has been scraped without a gap from here on */
    millis earlier_since;    /* the same, before the break */
    millis complete_at;      /* the last read before the break, if all had been seen by then */
    millis longest_interval; /* among the targets seen around the break */
    enum witness witness;    /* the best since the break */
    millis silent_from;      /* when the target heard of last becomes overdue, unless it left */
    millis heard_at;
};

struct continuity continuity_start(void);

/* Call before the samples of a good read are observed. Returns true if it ends a break. */
bool continuity_read(struct continuity *continuity, millis now);

/* Shows it the samples of an `up` series, or of a series that has none. */
void continuity_observe(struct continuity *continuity, struct samples samples, bool is_up,
                        millis now);

/* For targets scraped at this interval; 0 stands for any. */
bool continuity_is_partial(const struct continuity *continuity, millis interval, millis time);

#endif
