#include "backend.h"

#include <math.h>

/* The series of one backend in one role. */
struct blend {
    enum state state; /* the worst among those that take part */
    enum target_state target;
    uint32_t count; /* of those with a value */
    long double sum;
    double least;
    double most;
    double residue;
    double live_residue; /* what those that are not gone would leave behind */
    bool has_fresh;
    bool has_dormant;
    bool is_estimable;
    bool was_nonzero; /* within the input's range */
    millis origin;
    millis lost_at;
    millis missing_at;
    struct remains remains; /* of those that are gone */
};

/* What to blend, and how. */
struct request {
    const struct source *source;
    bool dormant_is_gone;
    bool wants_live_residue;
};

static millis heard_at(const struct reading *reading)
{
    const struct condition *condition = &reading->condition;
    if (condition->samples.count == 0 ||
        (reading->state == STATE_GONE && !condition->fell_silent)) {
        return condition->lost_at;
    }
    return samples_last(condition->samples).time;
}

/* Among copies: a fresh one, then one that covers the range, then the one heard of last. */
static bool is_better(const struct reading *a, const struct reading *b)
{
    if ((a->state == STATE_FRESH) != (b->state == STATE_FRESH)) {
        return a->state == STATE_FRESH;
    }
    if (a->state == STATE_FRESH && a->is_partial != b->is_partial) {
        return b->is_partial;
    }
    return heard_at(a) > heard_at(b);
}

/* One `backend` may recur in several groups; a series that names another group is not ours. */
static bool belongs_to(const struct group *group, const struct series *series)
{
    ARRAY_EACH(name, &group->signal->settings->by) {
        struct text value = labels_get(series_labels(series), *name);
        if (value.length > 0 && !text_equal(value, labels_get(group->labels, *name))) {
            return false;
        }
    }
    return true;
}

static struct reading read_series(struct survey *survey, const struct source *source,
                                  const struct series *series)
{
    if (source != &source->signal->sources[ROLE_INPUT] && !belongs_to(survey->group, series)) {
        return (struct reading){
            .state = STATE_GONE, .condition.lost_at = TIME_MIN, .remains = NO_REMAINS};
    }
    struct reading reading = reading_take(source, series, survey->moment);
    survey->until = time_min(survey->until, reading.condition.until);
    survey->series_count++;
    return reading;
}

/* A slot is a series, or the copies of one. */
static struct reading read_slot(struct survey *survey, const struct source *source,
                                const struct cell *slot)
{
    const struct cell *copy = LIST_FIRST(&slot->children);
    struct reading best = read_series(survey, source, copy ? copy->item : slot->item);
    while (copy && (copy = LIST_NEXT(copy, sibling))) {
        struct reading other = read_series(survey, source, copy->item);
        best = is_better(&other, &best) ? other : best;
    }
    return best;
}

static bool was_nonzero(const struct survey *survey, const struct condition *condition)
{
    millis range = survey->group->signal->sources[ROLE_INPUT].use->range;
    struct samples recent = samples_after(condition->samples, survey->moment.time - range);
    for (size_t i = 0; i < recent.count; i++) {
        if (recent.items[i].value > 0) {
            return true;
        }
    }
    return false;
}

static void blend_loss(struct blend *blend, const struct reading *reading)
{
    const struct condition *condition = &reading->condition;
    blend->lost_at = time_min(blend->lost_at, condition->lost_at);
    if (reading->state == STATE_MISSING) {
        millis newest = samples_last(condition->samples).time;
        bool is_overdue = condition->state == STATE_MISSING;
        blend->missing_at = time_min(blend->missing_at, newest + is_overdue * condition->max_age);
        blend->is_estimable |= !is_overdue || condition->target != TARGET_UNKNOWN;
    }
}

static void blend_slot(struct blend *blend, struct survey *survey, const struct request *request,
                       const struct cell *slot)
{
    const struct source *source = request->source;
    const struct source *sources = source->signal->sources;
    struct reading reading = read_slot(survey, source, slot);
    const struct condition *condition = &reading.condition;
    if (request->dormant_is_gone && condition_is_dormant(condition)) {
        reading.state = STATE_GONE;
        reading.residue = reading_residue(source, &reading, survey->moment.time);
    }
    blend->was_nonzero |= source == &sources[ROLE_READY] && was_nonzero(survey, condition);
    if (reading.state == STATE_GONE) {
        remains_add(&blend->remains, &reading.remains);
        survey->has_unseen |= source == &sources[ROLE_INPUT] && condition->is_unseen;
        blend->residue += reading.residue;
        if (blend->state == STATE_GONE && condition->samples.count > 0) {
            blend->origin = samples_last(condition->samples).time;
            blend->target = condition->target;
        }
        return;
    }

    survey->interval = time_max(survey->interval, condition->interval);
    blend->has_fresh |= condition->state == STATE_FRESH;
    blend->has_dormant |= condition_is_dormant(condition);
    if (request->wants_live_residue) {
        blend->live_residue += reading_residue(source, &reading, survey->moment.time);
    }
    bool is_first = blend->state >= STATE_NEW;
    if (reading.state == STATE_NEW && !is_first) {
        return;
    }
    if (is_first || reading.state > blend->state) {
        blend->state = reading.state;
        blend->target = condition->target;
    }
    millis newest = samples_last(condition->samples).time;
    blend->origin = is_first ? newest : time_min(blend->origin, newest);
    if (reading.state == STATE_HELD || reading.state == STATE_MISSING) {
        blend_loss(blend, &reading);
    }
    if (isfinite(reading.value)) {
        blend->count++;
        blend->sum += reading.value;
        blend->least = reading.value < blend->least ? reading.value : blend->least;
        blend->most = reading.value > blend->most ? reading.value : blend->most;
    }
}

/* `cell` is a backend, or NULL for one without series. */
static struct blend blend_cell(struct survey *survey, const struct request *request,
                               const struct cell *cell, bool is_slot)
{
    struct blend blend = {
        .state = STATE_GONE,
        .least = INFINITY,
        .most = -INFINITY,
        .origin = NO_ORIGIN,
        .lost_at = TIME_MAX,
        .missing_at = TIME_MAX,
        .remains = NO_REMAINS,
    };
    if (is_slot) {
        blend_slot(&blend, survey, request, cell);
    } else if (cell) {
        const struct cell *slot;
        LIST_FOREACH(slot, &cell->children, sibling) {
            blend_slot(&blend, survey, request, slot);
        }
    }
    return blend;
}

static struct blend blend_companion(struct survey *survey, enum role role, uint64_t key)
{
    const struct signal *signal = survey->group->signal;
    struct request request = {.source = &signal->sources[role]};
    const struct cell *cell = tree_child(&signal->cells, &request.source->root, key);
    struct blend blend = blend_cell(survey, &request, cell, false);
    request.dormant_is_gone = blend.has_dormant && blend.has_fresh;
    return request.dormant_is_gone ? blend_cell(survey, &request, cell, false) : blend;
}

/* Several series of one backend as one number, under the signal's aggregation. */
static double combine(const struct blend *blend, enum aggregation aggregation)
{
    if (blend->count == 0) {
        return NAN;
    }
    switch (aggregation) {
    case AGGREGATION_MAX:
        return blend->most;
    case AGGREGATION_MIN:
        return blend->least;
    case AGGREGATION_SUM:
        return (double)blend->sum;
    default:
        return (double)((blend->sum + blend->residue) / blend->count);
    }
}

/* A backend is only as well known as the series that it depends on. */
static void depend_on(struct backend *backend, const struct blend *companion, bool is_usable)
{
    if (!state_counts(backend->state)) {
        return;
    }
    if (is_usable) {
        backend->origin = time_min(backend->origin, companion->origin);
        return;
    }
    backend->state = STATE_MISSING;
    backend->is_estimable = true;
    backend->missing_at = companion->missing_at;
}

static void apply_weight(struct survey *survey, struct backend *backend, uint64_t key)
{
    struct blend weight = blend_companion(survey, ROLE_WEIGHT, key);
    backend->weight = weight.count > 0 && weight.sum >= 0 ? (double)weight.sum : NAN;
    depend_on(backend, &weight, state_counts(weight.state) && !isnan(backend->weight));
}

static void apply_subtract(struct survey *survey, struct backend *backend, uint64_t key)
{
    struct blend part = blend_companion(survey, ROLE_SUBTRACT, key);
    if (part.state < STATE_NEW) {
        depend_on(backend, &part, state_counts(part.state));
    }
    if (part.count > 0) {
        backend->value -= combine(&part, survey->group->signal->settings->aggregation);
    }
    backend->value = backend->value < 0 ? 0 : backend->value;
    backend->residue = fmax(backend->residue - part.residue, 0);
}

/* Whether a backend has no `ready` series only because its exporter fell silent or left. */
static bool is_readiness_lost(const struct survey *survey, const struct blend *ready)
{
    const struct source *source = &survey->group->signal->sources[ROLE_READY];
    /* With none at all the selector may be wrong, and pods that are there must not read as 0. */
    if (tree_is_empty(&source->root) && source->signal->settings->absent == ABSENT_ZERO) {
        return true;
    }
    /* Once that is forgotten, only the silence of all the others can show it. */
    const struct remains *remains =
        tree_is_empty(&source->root) ? &source->remains : &ready->remains;
    return remains_are_silent(remains, survey->moment.time);
}

static void apply_ready(struct survey *survey, struct backend *backend, const struct cell *cell)
{
    struct blend ready = blend_companion(survey, ROLE_READY, tree_key(cell));
    bool is_unready = (ready.state == STATE_GONE && !is_readiness_lost(survey, &ready)) ||
                      (state_counts(ready.state) && ready.least == 0 && ready.most == 0);
    if (!is_unready) {
        depend_on(backend, &ready, state_counts(ready.state));
        return;
    }
    backend->state = STATE_UNREADY;
    /* A pod turns unready as it ends, and the requests that it served were load all the same. */
    const struct request request = {&survey->group->signal->sources[ROLE_INPUT], false, true};
    struct blend input = blend_cell(survey, &request, cell, false);
    backend->residue = ready.was_nonzero ? input.residue + input.live_residue : 0;
}

struct backend backend_assess(struct survey *survey, const struct cell *cell)
{
    const struct signal *signal = survey->group->signal;
    enum aggregation aggregation = signal->settings->aggregation;
    const struct request request = {&signal->sources[ROLE_INPUT], survey->dormant_is_gone, false};
    struct blend input = blend_cell(survey, &request, cell, !index_has_backend_level(signal));
    remains_add(&survey->remains, &input.remains);
    survey->has_fresh |= input.has_fresh;
    survey->has_dormant |= input.has_dormant;

    bool is_in_value = input.count > 0 && aggregation != AGGREGATION_SUM;
    struct backend backend = {
        .state = input.state,
        .target = input.target,
        .value = combine(&input, aggregation),
        .weight = 1,
        .residue = is_in_value ? 0 : input.residue,
        .is_estimable = input.is_estimable,
        .origin = input.origin,
        .lost_at = input.lost_at,
        .missing_at = input.missing_at,
    };
    if (signal->sources[ROLE_READY].use && backend.state != STATE_GONE) {
        apply_ready(survey, &backend, cell);
    }
    if (signal->sources[ROLE_WEIGHT].use) {
        apply_weight(survey, &backend, tree_key(cell));
    }
    if (signal->sources[ROLE_SUBTRACT].use) {
        apply_subtract(survey, &backend, tree_key(cell));
    }
    return backend;
}

double backend_current(struct survey *survey)
{
    /* Its last value serves while it is missing: counting from 1 would cap the answer there. */
    return (double)blend_companion(survey, ROLE_CURRENT, survey->group->key).sum;
}
