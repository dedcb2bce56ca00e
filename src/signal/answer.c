#include "answer.h"

#include <math.h>

/* A time this close to the present shares its memory. */
#define PRESENT_SPAN (2 * BUCKET)

/* A walk loads a memo this many slots ahead, and before that the end of its group. */
#define WALK_LEAD ((size_t)8)
#define GROUP_FRONT 96

/* Only what depends on samples is remembered, never an age or the health of the upstream. */
struct memo {
    struct answer answer;
    uint64_t version;
    millis from;
    millis until;
    struct buckets buckets;
    struct memo *past; /* apart, so that a dashboard does not disturb what scalers read */
};

void memo_free(struct memo *memo)
{
    while (memo) {
        struct memo *past = memo->past;
        buckets_free(&memo->buckets);
        free(memo);
        memo = past;
    }
}

static struct memo *obtain_memo(struct memo **memo)
{
    *memo = *memo ? *memo : memory_new(1, sizeof **memo);
    return *memo;
}

/* Whether nothing but the states of its series can change it: no range, and no look at the past. */
static bool is_steady(const struct group *group, const struct verdict *verdict)
{
    const uint32_t *counts = verdict->counts;
    return verdict->outcome == OUTCOME_VALUE && signal_reach(group->signal) == 0 &&
           counts[STATE_HELD] + counts[STATE_MISSING] + counts[STATE_UNREADY] == 0;
}

static void recompute(const struct group *group, struct memo *memo, millis time)
{
    struct answer *answer = &memo->answer;
    verdict_reach(group, (struct moment){.time = time}, &answer->verdict);
    memo->from = time;
    memo->until = answer->verdict.until;
    if (!is_steady(group, &answer->verdict)) {
        memo->until = time_min(memo->until, time_floor(time, BUCKET) + BUCKET);
    }

    millis window = group->signal->settings->window;
    if (window && answer->verdict.outcome <= OUTCOME_ABSENT) {
        answer->windowed = window_evaluate(group, &memo->buckets, &answer->verdict, time);
        millis oldest_leaves_at = time_floor(time - window - 1, BUCKET) + BUCKET + window + 1;
        memo->until = time_min(memo->until, oldest_leaves_at);
    }
}

const struct answer *answer_of(struct group *group, millis time, millis now)
{
    const struct store *store = group->signal->signals->store;
    struct memo *memo = obtain_memo(&group->memo);
    memo = time < now - PRESENT_SPAN ? obtain_memo(&memo->past) : memo;
    if (memo->version != store_version(store)) {
        millis changed_at = store_changed_since(store, memo->version);
        buckets_invalidate(&memo->buckets, changed_at);
        memo->version = store_version(store);
        memo->until = time_min(memo->until, changed_at);
    }
    if (time < memo->from || time >= memo->until) {
        recompute(group, memo, time);
    }
    return &memo->answer;
}

struct group *answer_walk(const struct signal *signal, size_t slot)
{
    struct group *const *slots = signal->slots.items + slot;
    if (slot + 2 * WALK_LEAD < signal->slots.count) {
        const struct group *near = slots[WALK_LEAD];
        const struct group *far = slots[2 * WALK_LEAD];
        memory_prefetch(near ? near->memo : NULL, offsetof(struct memo, buckets));
        memory_prefetch(far ? &far->signal : NULL, GROUP_FRONT);
    }
    return *slots;
}

millis answer_read_at(const struct signal *signal)
{
    millis read_at = TIME_MAX;
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        const struct feed *feed = signal->sources[role].feed;
        read_at = feed ? time_min(read_at, feed->read_at) : read_at;
    }
    return read_at;
}

/* For how long after the last good read a verdict may be given; negative for not at all. */
struct patience {
    millis usual;
    millis in_outage;
};

static struct patience patience_for(const struct signal *signal, const struct verdict *verdict)
{
    millis longest = store_continuity(signal->signals->store)->longest_interval;
    millis interval = verdict && verdict->interval ? verdict->interval : longest;
    millis max_age = condition_max_age(signal->settings->max_age, interval);
    if (!verdict) {
        return (struct patience){max_age, -1};
    }
    /*
     * While nothing is read, series pass max_age one by one, up to an interval before the last read
     * does. An estimate for those would move the total with no change in load.
     */
    millis sure_for = max_age - (verdict->counts[STATE_MISSING] > 0 ? 3 * interval / 2 : 0);
    return (struct patience){time_max(sure_for, max_age / 2), sure_for};
}

static const char *doubt_feed(const struct store *store, const struct feed *feed,
                              struct patience patience, millis time, struct arena *arena)
{
    if (store_is_overflowing(store, feed, time)) {
        return arena_printf(arena, "%s; narrow the selector or raise limits.series_per_signal",
                            feed->failure.message);
    }
    const char *cause = feed->is_failing ? feed->failure.message : "no reply so far";
    if (feed->read_at == TIME_MIN) {
        return arena_printf(arena, "the upstream has not been read yet (%s); check that it is up",
                            cause);
    }
    millis unread = time - feed->read_at;
    if (unread >= 0 && unread > (feed->is_failing ? patience.in_outage : patience.usual)) {
        return arena_printf(arena,
                            "the upstream has not been read for %s (%s); check that it is up",
                            time_describe(unread).text, cause);
    }
    if (feed->series_count == 0 && time <= feed->left_out_at + patience.usual) {
        return arena_printf(arena,
                            "series of %s are being pushed, but the upstream does not have them; "
                            "push to a freshet that has no upstream",
                            feed->text);
    }
    return NULL;
}

/*
 * What was known before a short break is as good as it was during the break. A young series can
 * take the break itself for its interval, so the targets' interval bounds this too.
 */
static millis bridged_until(const struct signal *signal, struct patience patience)
{
    const struct continuity *continuity = store_continuity(signal->signals->store);
    millis usual = condition_max_age(signal->settings->max_age, continuity->longest_interval);
    return continuity->complete_at + time_min(patience.in_outage, usual);
}

const char *answer_doubt(const struct signal *signal, const struct verdict *verdict, millis time,
                         struct arena *arena)
{
    const struct store *store = signal->signals->store;
    const struct continuity *continuity = store_continuity(store);
    const struct patience patience = patience_for(signal, verdict);
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        const struct feed *feed = signal->sources[role].feed;
        const char *doubt = feed ? doubt_feed(store, feed, patience, time, arena) : NULL;
        if (doubt) {
            return doubt;
        }
    }
    if (index_has_too_many_groups(signal)) {
        size_t most_groups = signal->signals->settings->limits.groups_per_signal;
        return arena_printf(arena,
                            "it has more than %zu groups; use fewer `by` labels or raise "
                            "limits.groups_per_signal",
                            most_groups);
    }
    bool is_bridged = verdict && time <= bridged_until(signal, patience);
    if (!is_bridged && store_is_partial(store, verdict ? verdict->interval : 0, time)) {
        return "the upstream holds less than one scrape interval of data, so it has not seen every "
               "target; this passes by itself";
    }
    if (!verdict && time > continuity->silent_from) {
        return "the upstream has stopped collecting: no `up` series is fresh; check its scrapes or "
               "its sender";
    }
    return NULL;
}

static const char *describe_refusal(const struct group *group, const struct verdict *verdict,
                                    struct arena *arena)
{
    switch (verdict->outcome) {
    case OUTCOME_UNCOVERED:
        return arena_printf(
            arena,
            "%u of %u backends are missing (no usable sample within max_age, %s), so coverage is "
            "%.0f%% and min_coverage is %.0f%%; check their scrapes, and their weight, subtract "
            "and ready series if there are any",
            verdict->counts[STATE_MISSING],
            verdict->counts[STATE_MISSING] + verdict->counts[STATE_FRESH] +
                verdict->counts[STATE_HELD],
            time_describe(condition_max_age(group->signal->settings->max_age, verdict->interval))
                .text,
            100 * verdict->coverage, 100 * group->signal->settings->min_coverage);
    case OUTCOME_INVALID:
        return "its backends give only NaN or infinity; check the exporter";
    case OUTCOME_UNSEEN:
        return "it has no backends, but a target that had some is down, so new ones would not be "
               "seen; check that target's scrapes";
    case OUTCOME_SILENT:
        return "all its backends fell silent without ending; check their exporter or sender";
    case OUTCOME_TOO_NEW:
        return "its backends are too new to have two samples; this passes by itself";
    default:
        return NULL;
    }
}

const char *answer_message(struct labels group, const char *verb, const char *cause,
                           struct arena *arena)
{
    return arena_printf(arena, "signal %s %s: %s", labels_describe(arena, group), verb, cause);
}

bool answer_element(struct group *group, millis time, millis now, struct arena *arena,
                    struct element *element)
{
    const struct signal_settings *settings = group->signal->settings;
    const struct answer *answer = answer_of(group, time, now);
    const struct verdict *verdict = &answer->verdict;
    const uint32_t *counts = verdict->counts;
    *element = (struct element){
        .labels = group->labels,
        .value = settings->window ? answer->windowed.value : verdict->value,
        .evidence = {verdict->origin,
                     {counts[STATE_FRESH], counts[STATE_HELD], counts[STATE_MISSING]},
                     .interval = verdict->interval},
    };
    bool is_absent = verdict->outcome == OUTCOME_ABSENT;
    /* A workload that scales to zero does so through its window, like any other fall. */
    if (is_absent && !(settings->window && settings->absent == ABSENT_ZERO &&
                       answer->windowed.bucket_count > 0)) {
        return false;
    }
    if (verdict->origin == NO_ORIGIN && verdict->outcome <= OUTCOME_ABSENT) {
        element->evidence.origin = time_min(answer_read_at(group->signal), time);
    }

    const char *cause = answer_doubt(group->signal, is_absent ? NULL : verdict, time, arena);
    cause = cause ? cause : describe_refusal(group, verdict, arena);
    if (cause) {
        element->evidence.refusal = answer_message(group->labels, "is refused", cause, arena);
    } else if (verdict->is_estimate) {
        cause = arena_printf(arena, "its missing backends (%u) carry the mean load of the others",
                             counts[STATE_MISSING]);
        element->evidence.warning = answer_message(group->labels, "is an estimate", cause, arena);
    }
    return true;
}
