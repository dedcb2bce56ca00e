/* histogram_quantile() over classic histograms, whose buckets are series with an `le` label. */
#include "groups.h"

#include "freshet/base/number.h"

#include <math.h>

#define LABEL_BOUND TEXT("le")

/* Counts that differ by a smaller share than this differ only by rounding. */
#define ROUNDING 1e-12

struct bucket {
    double bound;
    double count; /* of all observations up to the bound */
};

struct buckets ARRAY(struct bucket);

static int compare_bounds(const void *a, const void *b)
{
    double left = ((const struct bucket *)a)->bound;
    double right = ((const struct bucket *)b)->bound;
    return COMPARE_NUMBERS(left, right);
}

/* One bound may be spelled in several ways, such as "1" and "1.0". */
static void merge_equal_bounds(struct buckets *buckets)
{
    size_t kept = 0;
    ARRAY_EACH(bucket, buckets) {
        if (kept > 0 && buckets->items[kept - 1].bound == bucket->bound) {
            buckets->items[kept - 1].count += bucket->count;
        } else {
            buckets->items[kept++] = *bucket;
        }
    }
    buckets->count = kept;
}

static void make_monotonic(struct buckets *buckets)
{
    for (size_t i = 1; i < buckets->count; i++) {
        double below = buckets->items[i - 1].count;
        double *count = &buckets->items[i].count;
        if (*count - below < ROUNDING * (fabs(*count) + fabs(below))) {
            *count = below;
        }
    }
}

static struct buckets buckets_of(struct evaluation *evaluation, const struct group *group)
{
    struct buckets buckets = {0};
    ARRAY_EACH(member, &group->members) {
        struct bucket bucket = {.count = (*member)->value};
        if (number_parse(labels_get((*member)->labels, LABEL_BOUND), &bucket.bound) &&
            !isnan(bucket.bound)) {
            ARENA_PUSH(evaluation->arena, &buckets, bucket);
        }
    }
    ARRAY_SORT(&buckets, compare_bounds);
    merge_equal_bounds(&buckets);
    make_monotonic(&buckets);
    return buckets;
}

static double quantile_of(const struct buckets *buckets, double quantile)
{
    if (!(quantile >= 0 && quantile <= 1)) {
        return quantile * INFINITY;
    }
    if (buckets->count < 2) {
        return NAN;
    }
    const struct bucket *first = buckets->items;
    const struct bucket *last = first + buckets->count - 1;
    if (last->bound != INFINITY || last->count == 0) {
        return NAN;
    }
    double rank = quantile * last->count;
    const struct bucket *found = first;
    while (found < last && !(found->count >= rank)) {
        found++;
    }
    if (found == last) {
        return last[-1].bound;
    }
    if (found == first && found->bound <= 0) {
        return found->bound;
    }
    struct bucket below = found > first ? found[-1] : (struct bucket){0};
    return below.bound +
           (found->bound - below.bound) * ((rank - below.count) / (found->count - below.count));
}

void evaluate_histogram_quantile(struct evaluation *evaluation, struct promql_vector *operands,
                                 struct promql_vector *out)
{
    struct text bound = LABEL_BOUND;
    const struct grouping histogram = {{&bound, 1, 1}, .is_without = true, .keeps_name = true};
    const struct element *quantile = operands[0].elements.items;
    struct groups groups = groups_of(evaluation, &operands[1].elements, &histogram);
    ARRAY_EACH(group, &groups.list) {
        struct buckets buckets = buckets_of(evaluation, *group);
        struct element element =
            group_result(*group, quantile, quantile_of(&buckets, quantile->value));
        element.drops_name = true;
        vector_filter(evaluation, out, element, buckets.count > 0);
    }
    /* A sum that forgot `le` must not read as "no latency". */
    if (out->elements.count == 0 && groups.list.count > 0 && !out->absence) {
        out->absence = "histogram_quantile() was given no series with an \"le\" label; keep that "
                       "label in the signal's and the query's \"by\"";
    }
    groups_free(&groups);
}
