/*
 * What is known of the raw series behind one passed-through query. It is told what each look at
 * the upstream found, and says which series are lost.
 */
#ifndef FRESHET_GUARD_GUARD_H
#define FRESHET_GUARD_GUARD_H

#include "freshet/config/settings.h"
#include "freshet/series/condition.h"
#include "freshet/series/element.h"
#include "freshet/series/store.h"

#define GUARD_MOST_SERIES 20000 /* for one selector */
#define GUARD_MOST_SELECTORS 32

/* Why a query cannot be guarded, or NULL. */
const char *guard_exemption(const struct promql_query *query);

/* For a query that is not exempt. The query and the wheel must outlast the guard. */
struct guard *guard_new(const struct promql_query *query, struct guard_settings settings,
                        struct wheel *wheel);
void guard_free(struct guard *guard);

struct store *guard_store(const struct guard *guard);

/* One read of the upstream that the guard wants. It lives in an arena. */
struct wanted {
    struct ARRAY(struct selector) selectors;
    millis since;           /* for all their series; TIME_MAX if only the following are wanted */
    struct texts instances; /* those whose series are wanted from an earlier time */
    millis instances_since;
    uint64_t batch_count; /* that the guard had taken by then */
};

/* Whether a look could tell anything new about `time`: a sample is due, or a series is lost. */
bool guard_is_due(const struct guard *guard, millis time);

/* Whether a scrape that began by `time` has yet to be read, so that it may just have failed. */
bool guard_awaits_scrape(const struct guard *guard, millis time);

/* A look is these steps. The first read is always made, the others if they have a selector. */
struct wanted guard_wants_series(const struct guard *guard, millis now, struct arena *arena);
void guard_take_series(struct guard *guard, const struct batch *batch, millis since,
                       millis asked_at, enum intake intake, millis now);

/*
 * On the first look: the selectors with no live series, whose targets may long have been down.
 * The caller adds the instances that are down now.
 */
struct wanted guard_wants_lookback(const struct guard *guard, millis now, struct arena *arena);

/* `up` is read only for series that are not plainly fresh, so a healthy look is one read. */
struct wanted guard_wants_targets(const struct guard *guard, millis now, struct arena *arena);
void guard_take(struct guard *guard, const struct batch *batch, enum intake intake, millis now);
void guard_finish_look(struct guard *guard, const struct wanted *targets, millis asked_at);

bool guard_has_looked(const struct guard *guard);
bool guard_is_overflowing(const struct guard *guard, millis now);

struct losses {
    struct backend_counts counts;
    millis origin;      /* of the series that the upstream's answer rests on, or NO_ORIGIN */
    millis interval;    /* the longest that is known, or 0 */
    millis lost_at;     /* when the latest run of losses began; TIME_MAX if nothing is lost */
    const char *gutted; /* a selector of which more than a tenth is missing, or NULL */
    bool is_refilling;  /* that is because its range reaches into a gap in the upstream's data */
    bool is_past_lost;  /* the upstream has lost what its answer from before `lost_at` rested on */
};

struct losses guard_assess(const struct guard *guard, millis time);

static inline double losses_coverage(const struct losses *losses)
{
    double counting = losses->counts.fresh + losses->counts.held;
    return losses->counts.missing ? counting / (counting + losses->counts.missing) : 1;
}

struct guarded_selector {
    const struct feed *feed;
    millis ended_at; /* of the last series that has been forgotten; TIME_MIN if none has */
};

struct guarded_selectors ARRAY(struct guarded_selector);

/* Each distinct selector that is watched. */
struct guarded_selectors guard_selectors(const struct guard *guard, struct arena *arena);

struct guarded_series {
    const char *selector;
    struct labels labels;
    enum state state;
    enum target_state target;
    struct sample newest;
};

struct guarded_list ARRAY(struct guarded_series);

/* Each series with its state, valid until the store changes. */
struct guarded_list guard_list(const struct guard *guard, millis time, struct arena *arena);

#endif
