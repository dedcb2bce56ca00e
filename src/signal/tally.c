#include "tally.h"

#include <math.h>

#define BACKENDS_AT_ONCE 16

static void add(struct sums *sums, double value, double weight)
{
    sums->least = sums->count == 0 || value < sums->least ? value : sums->least;
    sums->most = sums->count == 0 || value > sums->most ? value : sums->most;
    sums->count++;
    sums->value += value;
    sums->weight += weight;
    sums->product += (long double)value * weight;
}

static void add_missing(struct tally *tally, const struct backend *backend)
{
    double weight = isnan(backend->weight) ? 1 : backend->weight;
    tally->missing_weight += weight;
    tally->missing_at = time_min(tally->missing_at, backend->missing_at);
    if (!isnan(backend->value)) {
        add(&tally->missing, backend->value, weight);
    }
    if (backend->is_estimable) {
        add(&tally->estimable, 0, weight);
    }
}

static void add_backend(struct tally *tally, const struct backend *backend)
{
    tally->counts[backend->state]++;
    if (backend->state == STATE_MISSING) {
        add_missing(tally, backend);
        return;
    }
    if (backend->residue > 0) {
        tally->residue += backend->residue * (isnan(backend->weight) ? 1 : backend->weight);
    }
    if (!state_counts(backend->state)) {
        return;
    }
    add(&tally->counting, backend->value, backend->weight);
    tally->origin = time_min(tally->origin, backend->origin);
    if (backend->state == STATE_FRESH) {
        add(&tally->fresh, backend->value, backend->weight);
    } else {
        tally->held_at = time_min(tally->held_at, backend->lost_at);
    }
}

/* Loads the series of the next backends, and then their newest samples, all at once. */
static void prefetch_backends(const struct cell *cell)
{
    const struct series *series[BACKENDS_AT_ONCE];
    size_t count = 0;
    for (; cell && count < BACKENDS_AT_ONCE; cell = LIST_NEXT(cell, sibling)) {
        series[count] = tree_any_item(cell);
        memory_prefetch(series[count++], sizeof **series);
    }
    for (size_t i = 0; i < count; i++) {
        size_t recent = series[i]->count <= INTERVAL_GAPS ? series[i]->count : INTERVAL_GAPS + 1;
        memory_prefetch(series[i]->samples + series[i]->count - recent,
                        recent * sizeof(struct sample));
    }
}

static void take(const struct group *group, struct moment moment, bool dormant_is_gone,
                 struct tally *tally)
{
    *tally = (struct tally){
        .survey = {group, moment, dormant_is_gone, .until = TIME_MAX, .remains = group->remains},
        .origin = NO_ORIGIN,
        .held_at = TIME_MAX,
        .missing_at = TIME_MAX,
    };
    const struct cell *cell;
    size_t count = 0;
    LIST_FOREACH(cell, &group->root.children, sibling) {
        if (count++ % BACKENDS_AT_ONCE == 0) {
            prefetch_backends(cell);
        }
        struct backend backend = backend_assess(&tally->survey, cell);
        add_backend(tally, &backend);
    }
}

void tally_take(const struct group *group, struct moment moment, struct tally *tally)
{
    take(group, moment, false, tally);
    if (tally->survey.has_dormant && tally->survey.has_fresh) {
        take(group, moment, true, tally);
    }
}

double tally_coverage(const struct tally *tally)
{
    double known = (double)tally->counting.weight + tally->missing_weight;
    if (known > 0) {
        return (double)tally->counting.weight / known;
    }
    uint32_t missing = tally->counts[STATE_MISSING];
    return missing ? (double)tally->counting.count / (tally->counting.count + missing) : 1;
}

bool tally_is_total(const struct tally *tally)
{
    enum aggregation aggregation = tally->survey.group->signal->settings->aggregation;
    return aggregation == AGGREGATION_SUM || aggregation == AGGREGATION_WEIGHTED_SUM;
}

bool tally_estimates(const struct tally *tally)
{
    return tally_is_total(tally) && tally->estimable.weight > 0 && tally->counting.count > 0 &&
           tally->survey.group->signal->settings->missing == MISSING_ESTIMATE;
}

double tally_value(const struct tally *tally, const struct sums *sums, bool estimates)
{
    long double total = sums->product + tally->residue;
    long double mean = sums->count == 0   ? 0
                       : sums->weight > 0 ? total / sums->weight
                                          : sums->value / sums->count;
    switch (tally->survey.group->signal->settings->aggregation) {
    case AGGREGATION_AVG:
        return (double)mean;
    case AGGREGATION_MAX:
        return sums->most;
    case AGGREGATION_MIN:
        return sums->least;
    case AGGREGATION_COUNT:
        return sums->count;
    default:
        /* With every weight at 0, the plain mean lets a fleet leave zero. */
        total = sums->count > 0 && sums->weight == 0 ? mean : total;
        return (double)(estimates && tally_estimates(tally) ? total + mean * tally->estimable.weight
                                                            : total);
    }
}
