#include "watch.h"

/* A selector whose series were all cut off stays guarded for this long. */
#define CUT_OFF_TIME DAY

struct condition note_condition(const struct watch *watch, const struct note *note, millis time)
{
    const struct guard *guard = watch->guard;
    struct tolerance tolerance = {guard->settings.max_age, guard->settings.ttl, guard->looked_at,
                                  0};
    struct condition condition = series_condition(note->series, &tolerance, time);
    bool is_overdue = condition.state == STATE_MISSING || condition.fell_silent;
    if (is_overdue && (condition.target == TARGET_UP || condition.target == TARGET_UNKNOWN)) {
        /* One sample says nothing of how often they come; the query's range may. */
        bool is_lone = condition.interval == 0 && tolerance.max_age == 0;
        tolerance.max_age =
            is_lone ? time_max(LOOKBACK_DELTA, watch->use->range) : tolerance.max_age;
        tolerance.lag = note->lag;
        condition = series_condition(note->series, &tolerance, time);
    }
    if (note->has_vanished && state_counts(condition.state) && time >= note->newest) {
        condition.state = STATE_MISSING;
    }
    return condition;
}

void note_ending(const struct note *note, const struct condition *condition, millis *ended_at,
                 millis *cut_off_at)
{
    if (note->is_cut_off) {
        *cut_off_at = time_max(*cut_off_at, condition->forgotten_at);
    } else {
        *ended_at = time_max(*ended_at, condition->lost_at);
    }
}

/*
 * If the series' range reaches into a gap in the upstream's data, where a rate reads as no load:
 * when that gap began. Otherwise TIME_MAX.
 */
static millis find_gap(const struct watch *watch, const struct note *note,
                       const struct condition *condition, millis time)
{
    enum range_function function = watch->use->function;
    millis range = function == RANGE_IRATE ? 2 * condition->interval : watch->use->range;
    if (function != RANGE_RATE && function != RANGE_IRATE && function != RANGE_INCREASE &&
        function != RANGE_DELTA) {
        return TIME_MAX;
    }
    millis start = time_max(time - range, note->restarted_at - 1);
    struct samples before = samples_until(condition->samples, start);
    if (before.count == 0 || before.count == condition->samples.count ||
        sample_is_marker(samples_last(before))) {
        return TIME_MAX;
    }
    millis resumed_at = condition->samples.items[before.count].time;
    bool is_thin = samples_is_gap(resumed_at - (time - range), condition->interval) &&
                   time < resumed_at + watch->guard->settings.ttl;
    return is_thin ? samples_last(before).time + 1 : TIME_MAX;
}

/* What all of a selector's series say together, which bears on the state of each. */
struct context {
    bool has_fresh;
    bool has_survivor;
};

static struct context survey(const struct watch *watch, millis time)
{
    struct context context = {0};
    const struct note *note;
    LIST_FOREACH(note, &watch->notes, link) {
        enum state state = note_condition(watch, note, time).state;
        context.has_survivor |= state_counts(state);
        if (state == STATE_FRESH) {
            context.has_fresh = true;
            break;
        }
    }
    return context;
}

static enum state state_in(const struct context *context, const struct watch *watch,
                           const struct note *note, const struct condition *condition, millis time)
{
    if (condition->state != STATE_MISSING) {
        return condition->state;
    }
    /* After the ttl, the survivors are the whole. */
    millis overdue_at = samples_last(condition->samples).time + condition->max_age;
    bool is_written_off = context->has_survivor && time > overdue_at + watch->guard->settings.ttl;
    bool has_ended = context->has_fresh && condition_is_dormant(condition) && !note->has_vanished;
    return is_written_off || has_ended ? STATE_GONE : STATE_MISSING;
}

struct loss {
    millis at;
    millis max_age;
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
    bool lingers = newest == samples_last(series_samples(note->series)).time &&
                   time - newest <= LOOKBACK_DELTA && !note->has_vanished;
    if (state_counts(state) || lingers) {
        losses->origin = time_min(losses->origin, newest);
    }
}

static void assess_watch(const struct watch *watch, millis time, struct losses *losses,
                         struct loss_list *list)
{
    const struct context context = survey(watch, time);
    uint32_t counts[STATE_COUNT] = {0};
    uint32_t thin_count = 0;
    millis gap_at = TIME_MAX;
    millis ended_at = watch->ended_at;
    millis cut_off_at = watch->cut_off_at;
    const struct note *note;
    LIST_FOREACH(note, &watch->notes, link) {
        const struct condition condition = note_condition(watch, note, time);
        enum state state = state_in(&context, watch, note, &condition, time);
        counts[state]++;
        add_origin(losses, note, &condition, state, time);
        if (state == STATE_GONE) {
            note_ending(note, &condition, &ended_at, &cut_off_at);
            continue;
        }
        losses->interval = time_max(losses->interval, condition.interval);
        if (state != STATE_FRESH) {
            ARRAY_PUSH(list, (struct loss){condition.lost_at, condition.max_age});
            continue;
        }
        millis gap = find_gap(watch, note, &condition, time);
        thin_count += gap != TIME_MAX;
        gap_at = time_min(gap_at, gap);
    }

    uint32_t known = counts[STATE_FRESH] + counts[STATE_HELD] + counts[STATE_MISSING];
    if (known == 0 && cut_off_at > ended_at && time < cut_off_at + CUT_OFF_TIME) {
        known = counts[STATE_MISSING] = 1;
        ARRAY_PUSH(list,
                   (struct loss){cut_off_at - watch->guard->settings.ttl - LOOKBACK_DELTA, 0});
    }
    losses->counts.fresh += counts[STATE_FRESH];
    losses->counts.held += counts[STATE_HELD];
    losses->counts.missing += counts[STATE_MISSING];
    if (10 * counts[STATE_MISSING] > known) {
        losses->gutted = watch->feed->text;
        losses->is_refilling = false;
    } else if (2 * thin_count > known && !losses->gutted) {
        losses->gutted = watch->feed->text;
        losses->is_refilling = true;
        ARRAY_PUSH(list, (struct loss){gap_at, 0});
    }
}

static int latest_first(const void *a, const void *b)
{
    millis left = ((const struct loss *)a)->at;
    millis right = ((const struct loss *)b)->at;
    return (left < right) - (left > right);
}

struct losses guard_assess(const struct guard *guard, millis time)
{
    struct losses losses = {.origin = NO_ORIGIN, .lost_at = TIME_MAX};
    struct loss_list list = {0};
    ARRAY_EACH(watch, &guard->watches) {
        assess_watch(watch, time, &losses, &list);
    }
    /* Targets that fail together do so one scrape apart. Only before the first was the sum whole.
     */
    ARRAY_SORT(&list, latest_first);
    ARRAY_EACH(loss, &list) {
        if (losses.lost_at == TIME_MAX || loss->at + loss->max_age >= losses.lost_at) {
            losses.lost_at = loss->at;
        }
    }
    ARRAY_FREE(&list);
    return losses;
}

struct guarded_list guard_list(const struct guard *guard, millis time, struct arena *arena)
{
    struct guarded_list list = {0};
    ARRAY_EACH(watch, &guard->watches) {
        const struct context context = survey(watch, time);
        const struct note *note;
        LIST_FOREACH(note, &watch->notes, link) {
            const struct condition condition = note_condition(watch, note, time);
            if (condition.samples.count > 0) {
                ARENA_PUSH(arena, &list,
                           (struct guarded_series){
                               watch->feed->text,
                               series_labels(note->series),
                               state_in(&context, watch, note, &condition, time),
                               condition.target,
                               samples_last(condition.samples),
                           });
            }
        }
    }
    return list;
}
