/* What state a series is in at a time. Signals, the guard and expiry all ask this one function. */
#ifndef FRESHET_SERIES_CONDITION_H
#define FRESHET_SERIES_CONDITION_H

#include "freshet/series/series.h"

/* From best to worst, and then the two that take no part. */
enum state {
    STATE_FRESH,
    STATE_HELD,
    STATE_MISSING,
    STATE_INVALID,
    STATE_UNREADY,
    STATE_NEW, /* it has too few samples for a range function yet */
    STATE_GONE,
    STATE_COUNT,
};

static inline bool state_counts(enum state state)
{
    return state == STATE_FRESH || state == STATE_HELD;
}

enum target_state {
    TARGET_UNKNOWN, /* there is no `up` series */
    TARGET_UP,
    TARGET_DOWN,
    TARGET_SILENT, /* `up` itself is overdue */
    TARGET_LEFT,
};

#define DEFAULT_INTERVAL MINUTE
#define LEAST_MAX_AGE (15 * SECOND)

struct tolerance {
    millis max_age; /* 0: follow the sample interval */
    millis ttl;
    millis read_at; /* nothing is forgotten for time that has passed since this good read */
    millis lag;     /* how late this series' samples are known to arrive */
};

struct condition {
    enum state state; /* fresh, held, missing or gone */
    enum target_state target;
    struct samples samples; /* up to the newest real one; none if there has been none yet */
    millis interval;        /* 0 if unknown */
    millis max_age;
    millis lost_at;        /* unless fresh: when it ended, or its first sample failed to come */
    millis forgotten_at;   /* unless more is heard of it or its target */
    bool fell_silent;      /* it is gone only because it was missing for longer than the ttl */
    bool left_with_target; /* it is gone only because its target left discovery */
    bool is_unseen;        /* it ended, but may be back: its target went down within the ttl */
    bool is_passed_over;   /* two good scrapes in a row have come without it */
    millis until;          /* without new samples, all this holds until just before then */
};

struct condition series_condition(const struct series *series, const struct tolerance *tolerance,
                                  millis time);

/*
 * An overdue series of a target that is up. Exporters that set their own timestamps end series
 * this way, so it is gone if others like it are fresh, and missing if none is.
 */
static inline bool condition_is_dormant(const struct condition *condition)
{
    return condition->state == STATE_MISSING && condition->is_passed_over;
}

/* The age past which a sample does not count. Either argument may be 0, for unset or unknown. */
millis condition_max_age(millis max_age, millis interval);

const char *state_name(enum state state);
const char *target_state_name(enum target_state state);

#endif
