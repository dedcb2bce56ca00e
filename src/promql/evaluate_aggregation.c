/* Aggregations. Every result rests on the whole of its group. */
#include "groups.h"
#include "total.h"

#include <math.h>

/* NaN goes last in either direction, and equal values stay in order. */
static int compare_members(const void *a, const void *b, int direction)
{
    const struct element *left = *(const struct element *const *)a;
    const struct element *right = *(const struct element *const *)b;
    int order = direction * COMPARE_NUMBERS(left->value, right->value);
    order = order ? order : (isnan(left->value) != 0) - (isnan(right->value) != 0);
    return order ? order : COMPARE_NUMBERS(left, right);
}

static int compare_rising(const void *a, const void *b)
{
    return compare_members(a, b, 1);
}

static int compare_falling(const void *a, const void *b)
{
    return compare_members(a, b, -1);
}

static struct total total_of(const struct group *group)
{
    struct total total = {0};
    ARRAY_EACH(member, &group->members) {
        total_add(&total, (*member)->value);
    }
    return total;
}

static double extreme_of(const struct group *group, double (*choose)(double, double))
{
    double extreme = NAN;
    ARRAY_EACH(member, &group->members) {
        extreme = choose(extreme, (*member)->value);
    }
    return extreme;
}

/* Welford's method. */
static double variance_of(const struct group *group)
{
    double count = 0;
    double mean = 0;
    double squares = 0;
    ARRAY_EACH(member, &group->members) {
        double distance = (*member)->value - mean;
        mean += distance / ++count;
        squares += distance * ((*member)->value - mean);
    }
    return squares / count;
}

static double quantile_of(struct group *group, double quantile)
{
    if (!(quantile >= 0 && quantile <= 1)) {
        return quantile * INFINITY;
    }
    /* Counted from the end, so that NaN is the least. */
    ARRAY_SORT(&group->members, compare_falling);
    size_t last = group->members.count - 1;
    double rank = quantile * (double)last;
    double weight = rank - floor(rank);
    size_t lower = last - (size_t)rank;
    size_t upper = lower > 0 ? lower - 1 : 0;
    return group->members.items[lower]->value * (1 - weight) +
           group->members.items[upper]->value * weight;
}

static double reduce(enum method method, struct group *group, double parameter)
{
    switch (method) {
    case METHOD_SUM:
    case METHOD_AVG: {
        struct total total = total_of(group);
        return method == METHOD_SUM ? total_sum(&total) : total_mean(&total);
    }
    case METHOD_MIN:
        return extreme_of(group, fmin);
    case METHOD_MAX:
        return extreme_of(group, fmax);
    case METHOD_COUNT:
        return (double)group->members.count;
    case METHOD_STDDEV:
        return sqrt(variance_of(group));
    case METHOD_STDVAR:
        return variance_of(group);
    case METHOD_QUANTILE:
        return quantile_of(group, parameter);
    default: /* group() */
        return 1;
    }
}

/* One unknown value leaves every rank unknown, so then all members stay, refused. */
static void add_ranked(struct evaluation *evaluation, struct group *group, bool is_top,
                       const struct element *limit, struct promql_vector *out)
{
    struct evidence evidence = group_result(group, limit, 0).evidence;
    ARRAY_SORT(&group->members, is_top ? compare_falling : compare_rising);
    for (size_t i = 0; i < group->members.count; i++) {
        struct element element = *group->members.items[i];
        element.evidence = evidence;
        vector_filter(evaluation, out, element, (double)(i + 1) <= limit->value);
    }
}

bool evaluate_aggregation(struct evaluation *evaluation, const struct node *node,
                          struct promql_vector *operands, struct promql_vector *out)
{
    const struct function *function = node->call.function;
    const struct element none = {.evidence = NO_EVIDENCE};
    bool has_parameter = node->operands.count == 2;
    const struct element *parameter = has_parameter ? operands[0].elements.items : &none;
    bool is_ranking = function->method == METHOD_TOPK || function->method == METHOD_BOTTOMK;
    if (is_ranking && isnan(parameter->value) && !parameter->evidence.refusal &&
        !operands[0].absence) {
        return FAIL(evaluation->error, ERROR_UNSUPPORTED, "the first argument of %s() is NaN",
                    function->name);
    }
    struct groups groups =
        groups_of(evaluation, &operands[has_parameter].elements, &node->call.grouping);
    ARRAY_EACH(group, &groups.list) {
        if (is_ranking) {
            add_ranked(evaluation, *group, function->method == METHOD_TOPK, parameter, out);
        } else {
            double value = reduce(function->method, *group, parameter->value);
            vector_add(evaluation, out, group_result(*group, parameter, value));
        }
    }
    groups_free(&groups);
    return true;
}
