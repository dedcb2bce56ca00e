#include "sweeps.h"

#include "freshet/series/condition.h"

/*
 * A sweep costs Prometheus some 8 µs for each series, so this pace holds one to 0.5% of a core.
 * Past a few sweeps, they share that budget.
 */
#define PERIOD_PER_THOUSAND_SERIES (1500)
#define SWEEPS_AT_FULL_PACE 4
#define LEAST_COST 30 /* in series: what a request costs before its first one */
#define SHORTEST_PERIOD (3 * WHEEL_TICK)
#define LONGEST_PERIOD (15 * SECOND)

/* Now and then a sweep reaches further back, for series whose timestamps are always old. */
#define DEEP_PERIOD (2 * MINUTE)
#define DEEP_RANGE (5 * MINUTE)

#define LONGEST_BACKOFF (3 * SECOND)
#define MOST_DOUBLINGS 8

#define MOST_READS 256
#define MOST_SERIES 20000 /* a request stops taking on sweeps here */

struct shaped {
    struct feed *feed;
    struct selector sorted;
    struct text shape;
};

static bool may_vary(const struct matcher *matcher)
{
    return matcher->type == MATCH_EQUAL && matcher->value.length > 0 &&
           !text_equal(matcher->name, LABEL_NAME);
}

static struct shaped shape_of(struct feed *feed, struct arena *arena)
{
    struct shaped shaped = {.feed = feed};
    ARRAY_EACH(matcher, feed->selector) {
        ARENA_PUSH(arena, &shaped.sorted, *matcher);
    }
    selector_sort(&shaped.sorted);
    struct buffer shape = {0};
    ARRAY_EACH(matcher, &shaped.sorted) {
        buffer_add_quoted(&shape, matcher->name);
        buffer_add_byte(&shape, (char)('0' + matcher->type));
        if (!may_vary(matcher)) {
            buffer_add_quoted(&shape, matcher->value);
        }
    }
    shaped.shape = arena_take(arena, &shape);
    return shaped;
}

static int compare_shapes(const void *a, const void *b)
{
    return text_compare(((const struct shaped *)a)->shape, ((const struct shaped *)b)->shape);
}

static struct sweep merge(const struct shaped *alike, size_t count, struct arena *arena)
{
    struct sweep sweep = {.swept_at = TIME_MIN, .due_at = TIME_MIN};
    for (size_t position = 0; position < alike[0].sorted.count; position++) {
        struct matcher matcher = alike[0].sorted.items[position];
        if (count > 1 && may_vary(&matcher)) {
            struct texts values = {0};
            for (size_t i = 0; i < count; i++) {
                ARENA_PUSH(arena, &values, alike[i].sorted.items[position].value);
            }
            matcher = fetch_any_of(arena, matcher.name, &values);
        }
        ARENA_PUSH(arena, &sweep.selector, matcher);
    }
    for (size_t i = 0; i < count; i++) {
        ARENA_PUSH(arena, &sweep.feeds, alike[i].feed);
        retention_widen(&sweep.retention, &alike[i].feed->retention);
    }
    return sweep;
}

struct sweeps sweeps_build(const struct feeds *feeds, struct arena *arena)
{
    struct ARRAY(struct shaped) shapes = {0};
    ARRAY_EACH(feed, feeds) {
        ARENA_PUSH(arena, &shapes, shape_of(*feed, arena));
    }
    struct sweeps sweeps = {0};
    if (shapes.count > 2) {
        qsort(shapes.items + 1, shapes.count - 1, sizeof *shapes.items, compare_shapes);
    }
    for (size_t first = 0, end = 0; first < shapes.count; first = end) {
        while (end < shapes.count &&
               compare_shapes(&shapes.items[first], &shapes.items[end]) == 0) {
            end++;
        }
        ARENA_PUSH(arena, &sweeps, merge(shapes.items + first, end - first, arena));
    }
    return sweeps;
}

static size_t series_count(const struct sweep *sweep)
{
    size_t count = 0;
    ARRAY_EACH(feed, &sweep->feeds) {
        count += (*feed)->series_count;
    }
    return count;
}

static enum intake intake_of(const struct sweep *sweep)
{
    return sweep->swept_at == TIME_MIN ? INTAKE_HISTORY
           : sweep->must_replace       ? INTAKE_REPLACE
                                       : INTAKE_RECENT;
}

/* Back to before the last sweep, by the age of the oldest sample that could still count. */
static millis since_of(struct sweep *sweep, struct pace pace, millis now)
{
    millis overlap = time_max(sweep->retention.max_age, condition_max_age(0, pace.longest));
    if (now >= sweep->deep_at + DEEP_PERIOD) {
        sweep->deep_at = now;
        overlap = time_max(overlap, DEEP_RANGE);
    }
    millis oldest = now - sweep->retention.history;
    return intake_of(sweep) == INTAKE_RECENT ? time_max(sweep->swept_at - overlap, oldest) : oldest;
}

struct sweep_plan sweeps_plan(struct sweeps *sweeps, struct pace pace, millis now,
                              struct arena *arena)
{
    /* Nothing can be judged without `up`, so that comes first. Then the longest overdue leads. */
    struct sweep *lead = sweeps->items;
    if (intake_of(lead) == INTAKE_RECENT && !lead->is_on_trial) {
        ARRAY_EACH(sweep, sweeps) {
            lead = sweep->due_at < lead->due_at ? sweep : lead;
        }
    }
    struct sweep_plan plan = {.intake = intake_of(lead), .is_trial = lead->is_on_trial};
    if (lead->due_at > now) {
        return plan;
    }
    /* One that keeps failing goes alone, so that it does not take the others with it. */
    bool is_alone = lead->failures > 1 || plan.is_trial;
    size_t total = series_count(lead);
    ARRAY_EACH(sweep, sweeps) {
        bool may_join = !is_alone && sweep->failures <= 1 && sweep->due_at <= now + WHEEL_TICK &&
                        intake_of(sweep) == plan.intake && plan.reads.count < MOST_READS &&
                        (total < MOST_SERIES || sweep == sweeps->items);
        if (sweep == lead || may_join) {
            total += sweep == lead ? 0 : series_count(sweep);
            ARENA_PUSH(arena, &plan.sweeps, sweep);
            ARENA_PUSH(arena, &plan.reads,
                       (struct read){sweep->selector, since_of(sweep, pace, now)});
        }
    }
    return plan;
}

static millis period_of(const struct sweeps *sweeps, const struct sweep *sweep, struct pace pace,
                        bool is_costly, millis took)
{
    size_t count = series_count(sweep);
    size_t sharing = sweeps->count > SWEEPS_AT_FULL_PACE ? sweeps->count : SWEEPS_AT_FULL_PACE;
    millis period = (millis)((count > LEAST_COST ? count : LEAST_COST) * sharing) *
                    PERIOD_PER_THOUSAND_SERIES / 1000 / SWEEPS_AT_FULL_PACE;
    /* The targets that matter are visited, so `up` is swept only to find new ones. */
    period = sweep == sweeps->items ? time_max(8 * period, 2 * SHORTEST_PERIOD) : period;
    period = time_max(period, SHORTEST_PERIOD) * (is_costly ? 2 : 1);
    /* An upstream that is slow to answer is asked less often. */
    period = time_max(period, 4 * took);

    millis longest = time_min(LONGEST_PERIOD, pace.shortest ? pace.shortest : LONGEST_PERIOD);
    longest =
        time_min(longest, condition_max_age(sweep->retention.shortest_max_age, pace.shortest) / 3);
    return time_max(time_min(period, longest - 2 * WHEEL_TICK - took),
                    time_max(2 * took, WHEEL_TICK));
}

void sweeps_done(const struct sweeps *sweeps, const struct sweep_plan *plan, struct pace pace,
                 bool is_costly, millis asked_at, millis duration)
{
    millis took = plan->intake == INTAKE_RECENT ? duration : 0;
    ARRAY_EACH(each, &plan->sweeps) {
        struct sweep *sweep = *each;
        sweep->swept_at = asked_at;
        sweep->due_at = asked_at + period_of(sweeps, sweep, pace, is_costly, took);
        sweep->failures = 0;
        sweep->must_replace = false;
        sweep->is_on_trial = false;
    }
}

/* The first failure is tried again at once. */
static millis backoff(unsigned failures)
{
    unsigned doublings = failures < MOST_DOUBLINGS ? failures : MOST_DOUBLINGS;
    return failures > 1 ? time_min(WHEEL_TICK << doublings, LONGEST_BACKOFF) : 0;
}

static void hasten(struct sweep *sweep, millis now)
{
    if (sweep->failures == 0) {
        sweep->due_at = time_min(sweep->due_at, now);
    }
}

enum setback sweeps_failed(const struct sweeps *sweeps, const struct sweep_plan *plan, millis now)
{
    bool is_new = false;
    ARRAY_EACH(sweep, &plan->sweeps) {
        is_new |= (*sweep)->failures == 0;
        (*sweep)->due_at = now + backoff(++(*sweep)->failures);
    }
    if (plan->is_trial) {
        return SETBACK_OUTAGE;
    }
    if (!is_new) {
        return SETBACK_KNOWN;
    }
    sweeps->items[0].is_on_trial = true;
    ARRAY_EACH(sweep, sweeps) {
        hasten(sweep, now);
    }
    return SETBACK_NEW;
}

void sweeps_doubt(const struct sweeps *sweeps, millis now)
{
    hasten(sweeps->items, now);
}

void sweeps_replace_all(const struct sweeps *sweeps)
{
    ARRAY_EACH(sweep, sweeps) {
        sweep->must_replace = true;
        sweep->due_at = TIME_MIN;
    }
}

bool sweeps_lack_history(const struct sweeps *sweeps)
{
    ARRAY_EACH(sweep, sweeps) {
        if (intake_of(sweep) != INTAKE_RECENT && sweep->failures == 0) {
            return true;
        }
    }
    return false;
}
