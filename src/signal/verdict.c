#include "verdict.h"

#include "freshet/signal/history.h"

#include <math.h>

/* In a long rollout some backend is always held. The cap looks back past this many at most. */
#define MOST_HOLDS 24

/* How finely the end of sound coverage is looked for. */
#define SEARCH_STEP (SECOND / 4)

/* Limits on looking back move in whole buckets, because an answer is remembered for one. */
static millis bucket_start(const struct tally *tally)
{
    return time_floor(tally->survey.moment.time, BUCKET);
}

/* The earliest time, seen from a tally's, at which all the group's samples are still in memory. */
static millis horizon_of(const struct tally *tally)
{
    const struct group *group = tally->survey.group;
    const struct signal *signal = group->signal;
    millis range = signal->sources[ROLE_INPUT].use->range;
    /* A series that was given up counts as forgotten, whether or not its timer has fired. */
    const struct survey *survey = &tally->survey;
    millis silent_at = survey->remains.silent_at <= survey->moment.time ? survey->remains.silent_at
                                                                        : group->remains.silent_at;
    millis forgotten = time_max(group->remains.ended_at + range, silent_at);
    return time_max(bucket_start(tally) - signal->history + range + survey->interval, forgotten);
}

static bool is_sound(const struct tally *tally)
{
    return tally->counting.count > 0 &&
           tally_coverage(tally) >= tally->survey.group->signal->settings->min_coverage;
}

static void take_at(const struct tally *present, millis time, struct tally *past)
{
    tally_take(present->survey.group, (struct moment){.time = time}, past);
}

static bool is_complete(const struct tally *tally)
{
    const struct survey *survey = &tally->survey;
    const struct store *store = survey->group->signal->signals->store;
    return tally->counting.count > 0 &&
           !store_is_partial(store, survey->interval, survey->moment.time);
}

/*
 * Held values fill a total up to its last complete value and no further, because the load of a
 * pod that is ending has moved to the others. Sets `*complete` to that value, or to NaN.
 */
static double settle(const struct tally *tally, millis horizon, double *complete)
{
    /* Each step back is the value just before the held backends of the step after it were lost. */
    double floors[MOST_HOLDS];
    double ceilings[MOST_HOLDS];
    const struct signal *signal = tally->survey.group->signal;
    millis remembered_since =
        bucket_start(tally) - signal->settings->ttl + signal->sources[ROLE_INPUT].use->range;
    size_t depth = 0;
    struct tally past;
    const struct tally *step = tally;
    double value = tally_value(step, &step->counting, true);
    while (depth < MOST_HOLDS && tally_is_total(step) && step->counts[STATE_HELD] > 0 &&
           step->held_at > horizon) {
        floors[depth] = tally_value(step, &step->fresh, true);
        ceilings[depth] = value;
        take_at(tally, step->held_at - 1, &past);
        if (!is_complete(&past)) {
            break;
        }
        /* A longer chain would depend on which of the backends that left are still remembered. */
        horizon = time_max(horizon, remembered_since);
        step = &past;
        value = tally_value(step, &step->counting, true);
        depth++;
    }
    *complete = NAN;
    while (depth-- > 0) {
        *complete = value;
        value = fmin(ceilings[depth], fmax(floors[depth], value));
    }
    return value;
}

/* From the last values of the missing backends alone, when the samples reach back no further. */
static double guess_sound_value(const struct tally *tally)
{
    if (tally->missing.count == 0) {
        return NAN;
    }
    double value = tally_value(tally, &tally->missing, false);
    double missing_share = 1 - tally_coverage(tally);
    return tally_is_total(tally) && missing_share > 0 ? value / missing_share : value;
}

static double last_sound_value(const struct tally *tally)
{
    millis horizon = horizon_of(tally);
    millis unsound = tally->survey.moment.time;
    millis sound = time_max(tally->missing_at - 1, horizon);
    struct tally past;
    if (sound >= unsound || (take_at(tally, sound, &past), !is_sound(&past))) {
        return guess_sound_value(tally);
    }
    while (unsound - sound > SEARCH_STEP) {
        millis middle = sound + (unsound - sound) / 2;
        take_at(tally, middle, &past);
        *(is_sound(&past) ? &sound : &unsound) = middle;
    }
    take_at(tally, sound, &past);
    double complete;
    return settle(&past, horizon, &complete);
}

/* For a group in which no backend counts and none is missing. */
static enum outcome judge_empty(const struct tally *tally)
{
    const struct remains *remains = &tally->survey.remains;
    if (tally->counts[STATE_INVALID] > 0) {
        return OUTCOME_INVALID;
    }
    if (tally->residue > 0 && tally_is_total(tally)) {
        return OUTCOME_VALUE;
    }
    if (tally->counts[STATE_NEW] > 0) {
        return OUTCOME_TOO_NEW;
    }
    if (tally->survey.has_unseen) {
        return OUTCOME_UNSEEN;
    }
    bool is_silent =
        tally->counts[STATE_UNREADY] == 0 && remains_are_silent(remains, tally->survey.moment.time);
    return is_silent ? OUTCOME_SILENT : OUTCOME_ABSENT;
}

static enum outcome judge(const struct tally *tally, double *sound_value)
{
    if (tally->counting.count == 0) {
        return tally->counts[STATE_MISSING] > 0 ? OUTCOME_UNCOVERED : judge_empty(tally);
    }
    if (is_sound(tally)) {
        return OUTCOME_VALUE;
    }
    /* Scaling up is never blocked. Held values are no evidence of a rise. */
    *sound_value = last_sound_value(tally);
    bool has_risen =
        tally->fresh.count > 0 && tally_value(tally, &tally->fresh, false) > *sound_value;
    return has_risen ? OUTCOME_VALUE : OUTCOME_UNCOVERED;
}

void verdict_reach(const struct group *group, struct moment moment, struct verdict *verdict)
{
    struct tally tally;
    tally_take(group, moment, &tally);
    bool has_current = group->signal->sources[ROLE_CURRENT].use != NULL;
    double current = has_current ? backend_current(&tally.survey) : tally.counting.count;
    *verdict = (struct verdict){
        .coverage = tally_coverage(&tally),
        .current = current > 1 ? current : 1,
        .complete_value = NAN,
        .sound_value = NAN,
        .is_estimate = tally_estimates(&tally),
        .origin = tally.origin,
        .interval = tally.survey.interval,
        .until = tally.survey.until,
        .series_count = tally.survey.series_count,
    };
    memcpy(verdict->counts, tally.counts, sizeof verdict->counts);
    verdict->outcome = judge(&tally, &verdict->sound_value);
    if (verdict->outcome == OUTCOME_VALUE) {
        verdict->value = settle(&tally, horizon_of(&tally), &verdict->complete_value);
        verdict->outcome = isfinite(verdict->value) ? OUTCOME_VALUE : OUTCOME_INVALID;
    }
}
