#include "watch.h"

/* A selector whose series were all cut off stays guarded for this long. */
#define CUT_OFF_TIME DAY

/* The baseline is sought before at most so many earlier runs of losses. */
#define MOST_RUNS 8

/* What a gap in a series' samples does to a rate that reaches into it. */
enum gap_kind {
    GAP_NONE,
    GAP_STUMBLE,  /* a scrape or two failed, and there is no rate until the next */
    GAP_FAILURE,  /* its target was down for longer */
    GAP_UPSTREAM, /* nothing was collected, or it was lost */
    GAP_KIND_COUNT,
};

struct gap {
    enum gap_kind kind;
    millis began_at;
};

static bool is_rate(enum range_function function)
{
    return function == RANGE_RATE || function == RANGE_IRATE || function == RANGE_INCREASE ||
           function == RANGE_DELTA;
}

/* The upstream bridges a gap inside a range, but reads one at its start as no load. */
static struct gap find_gap(const struct watch *watch, const struct note *note,
                           const struct condition *condition, millis time)
{
    const struct promql_use *use = watch->use;
    const struct samples samples = condition->samples;
    millis start = time - use->range;
    if (!is_rate(use->function)) {
        return (struct gap){GAP_NONE};
    }
    size_t next = samples_until(samples, time_max(start, note->restarted_at - 1)).count;
    while (next < samples.count && sample_is_marker(samples.items[next])) {
        next++;
    }
    if (next == 0 || next == samples.count) {
        return (struct gap){GAP_NONE};
    }
    struct sample before = samples.items[next - 1];
    millis resumed_at = samples.items[next].time;
    millis ttl = watch->guard->settings.ttl;
    bool is_lone = next + 1 == samples.count;
    bool is_short = use->function != RANGE_IRATE &&
                    samples_is_gap(resumed_at - start, condition->interval) &&
                    10 * (resumed_at - start - condition->interval) > use->range;
    if ((!is_lone && !is_short) || time >= resumed_at + ttl) {
        return (struct gap){GAP_NONE};
    }
    millis length = resumed_at - before.time;
    if (!sample_is_marker(before)) {
        bool is_gap =
            samples_is_gap(length, condition->interval) || resumed_at == note->restarted_at;
        return (struct gap){is_gap ? GAP_UPSTREAM : GAP_NONE, before.time + 1};
    }
    if (before.time > note->failed_at) {
        return (struct gap){GAP_NONE};
    }
    if (length + condition->interval <= condition->max_age) {
        return (struct gap){is_lone ? GAP_STUMBLE : GAP_NONE, before.time};
    }
    /* One that was written off is a newcomer, unless most of the others are too. */
    return (struct gap){length <= condition->max_age + ttl ? GAP_FAILURE : GAP_UPSTREAM,
                        before.time};
}

struct loss {
    millis at;
    millis reach; /* a loss that began within so long after it is of the same run */
};

struct loss_list ARRAY(struct loss);

static void add_origin(struct losses *losses, const struct note *note,
                       const struct condition *condition, enum state state, millis time)
{
    if (condition->samples.count == 0) {
        return;
    }
    /* Without a marker, the upstream goes on using a dead value for a while. */
    millis newest = samples_last(condition->samples).time;
    bool lingers =
        newest == note_last(note).time && time - newest <= LOOKBACK_DELTA && !note->has_vanished;
    if (state_counts(state) || lingers) {
        losses->origin = time_min(losses->origin, newest);
    }
}

enum view {
    VIEW_AS_IT_WAS,
    VIEW_IN_HINDSIGHT, /* series that have since ended were no loss */
};

/* The series of one selector, added up. */
struct census {
    uint32_t states[STATE_COUNT];
    uint32_t gaps[GAP_KIND_COUNT];
    millis gap_at;
    struct endings endings;
};

static void count_series(const struct watch *watch, const struct note *note,
                         const struct company *company, millis time, struct census *census,
                         struct losses *losses, struct loss_list *list)
{
    const struct condition condition = note_condition(watch, note, time);
    enum state state = note_state(watch, note, &condition, company, time);
    add_origin(losses, note, &condition, state, time);
    if (state == STATE_GONE) {
        endings_add(&census->endings, note, &condition);
        return;
    }
    losses->interval = time_max(losses->interval, condition.interval);
    struct gap gap = {GAP_NONE, condition.lost_at};
    if (state == STATE_FRESH) {
        gap = find_gap(watch, note, &condition, time);
        state = gap.kind == GAP_STUMBLE ? STATE_HELD : state;
    }
    census->states[state]++;
    census->gaps[gap.kind]++;
    if (state != STATE_FRESH) {
        ARRAY_PUSH(list, (struct loss){gap.began_at, condition.max_age});
    } else if (gap.kind != GAP_NONE) {
        census->gap_at = time_min(census->gap_at, gap.began_at);
    }
}

static void assess_watch(const struct watch *watch, millis time, enum view view,
                         struct losses *losses, struct loss_list *list)
{
    const struct company company = watch_survey(watch, time);
    struct census census = {.gap_at = TIME_MAX, .endings = watch->endings};
    const struct note *note;
    LIST_FOREACH(note, &watch->notes, link) {
        if (view == VIEW_AS_IT_WAS || !note_is_settled(note)) {
            count_series(watch, note, &company, time, &census, losses, list);
        }
    }

    /* Series that were cut off and are forgotten count as one, until there are survivors. */
    millis cut_off_at = census.endings.cut_off_at;
    bool is_cut_off = company.survived_at == TIME_MIN && cut_off_at > census.endings.outlived_at &&
                      time >= cut_off_at && time < cut_off_at + CUT_OFF_TIME;
    if (is_cut_off) {
        ARRAY_PUSH(list, (struct loss){cut_off_at, 0});
    }
    uint32_t missing = census.states[STATE_MISSING] + is_cut_off;
    uint32_t known = census.states[STATE_FRESH] + census.states[STATE_HELD] + missing;
    losses->counts.fresh += census.states[STATE_FRESH];
    losses->counts.held += census.states[STATE_HELD];
    losses->counts.missing += missing;

    bool is_gutted = is_cut_off || 10 * missing > known;
    bool is_refilling =
        10 * (missing + census.gaps[GAP_FAILURE]) > known || 2 * census.gaps[GAP_UPSTREAM] > known;
    if (is_gutted || (is_refilling && !losses->gutted)) {
        losses->gutted = watch->feed->text;
        losses->is_refilling = !is_gutted;
    }
    if (is_refilling && census.gap_at != TIME_MAX) {
        /* Those that are still out were part of the same loss, however long it has lasted. */
        ARRAY_PUSH(list, (struct loss){census.gap_at, time - census.gap_at});
    }
}

static int latest_first(const void *a, const void *b)
{
    millis left = ((const struct loss *)a)->at;
    millis right = ((const struct loss *)b)->at;
    return COMPARE_NUMBERS(right, left);
}

static struct losses assess_moment(const struct guard *guard, millis time, enum view view)
{
    struct losses losses = {.origin = NO_ORIGIN, .lost_at = TIME_MAX};
    struct loss_list list = {0};
    ARRAY_EACH(watch, &guard->watches) {
        assess_watch(watch, time, view, &losses, &list);
    }
    /* Targets that fail together do so a scrape apart. Only before the first was the sum whole. */
    ARRAY_SORT(&list, latest_first);
    ARRAY_EACH(loss, &list) {
        if (losses.lost_at == TIME_MAX || loss->at + loss->reach >= losses.lost_at) {
            losses.lost_at = loss->at;
        }
    }
    ARRAY_FREE(&list);
    return losses;
}

struct losses guard_assess(const struct guard *guard, millis time)
{
    struct losses losses = assess_moment(guard, time, VIEW_AS_IT_WAS);
    /* When pods fail in turn, the answer before the latest loss was itself not to be trusted. */
    for (int step = 0; step < MOST_RUNS && losses.lost_at != TIME_MAX; step++) {
        const struct losses earlier = assess_moment(guard, losses.lost_at - 1, VIEW_IN_HINDSIGHT);
        if ((!earlier.gutted && earlier.counts.held == 0) || earlier.lost_at >= losses.lost_at) {
            break;
        }
        losses.lost_at = earlier.lost_at;
    }
    losses.is_past_lost = losses.lost_at <= guard->data_lost_at;
    return losses;
}

struct guarded_list guard_list(const struct guard *guard, millis time, struct arena *arena)
{
    struct guarded_list list = {0};
    ARRAY_EACH(watch, &guard->watches) {
        const struct company company = watch_survey(watch, time);
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            const struct condition condition = note_condition(watch, note, time);
            if (condition.samples.count > 0) {
                ARENA_PUSH(arena, &list,
                           (struct guarded_series){
                               watch->feed->text,
                               series_labels(note->series),
                               note_state(watch, note, &condition, &company, time),
                               condition.target,
                               samples_last(condition.samples),
                           });
            }
        }
    }
    return list;
}
