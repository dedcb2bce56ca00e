/* Functions of instant vectors and scalars. */
#include "evaluation.h"

#include <math.h>

/* Unlike fmin() and fmax(), this keeps a NaN. */
static double clamp(double value, double least, double most)
{
    return isnan(value) || isnan(least) || isnan(most) ? NAN : fmax(least, fmin(most, value));
}

/* Ties go up. Dividing by the inverse keeps a multiple of 0.1 closer to its decimal form. */
static double round_to(double value, double unit)
{
    double inverse = 1 / unit;
    return floor(value * inverse + 0.5) / inverse;
}

static double map_element(const struct evaluation *evaluation, const struct function *function,
                          const struct element *element, const double *parameters)
{
    switch (function->method) {
    case METHOD_CLAMP:
        return clamp(element->value, parameters[0], parameters[1]);
    case METHOD_CLAMP_MIN:
        return clamp(element->value, parameters[0], INFINITY);
    case METHOD_CLAMP_MAX:
        return clamp(element->value, -INFINITY, parameters[0]);
    case METHOD_ROUND:
        return round_to(element->value, parameters[0]);
    case METHOD_TIMESTAMP:
        return time_seconds(element->evidence.origin == NO_ORIGIN ? evaluation->time
                                                                  : element->evidence.origin);
    default:
        return function->map(element->value);
    }
}

/* A function of each element by itself, and of the scalars that follow the vector. */
static void map_vector(struct evaluation *evaluation, const struct node *node,
                       const struct promql_vector *operands, struct promql_vector *out)
{
    const struct function *function = node->call.function;
    double parameters[MOST_EVALUATED_ARGUMENTS] = {1}; /* round()'s default */
    struct evidence evidence = NO_EVIDENCE;
    for (size_t i = 1; i < node->operands.count; i++) {
        parameters[i - 1] = operands[i].elements.items->value;
        evidence_add(&evidence, &operands[i].elements.items->evidence);
    }
    bool admits_none = function->method == METHOD_CLAMP && parameters[0] > parameters[1];
    vector_reuse(out, &operands[0]);
    ARRAY_EACH(each, &operands[0].elements) {
        struct element element = {each->labels, map_element(evaluation, function, each, parameters),
                                  each->evidence, true};
        evidence_add(&element.evidence, &evidence);
        vector_filter(evaluation, out, element, !admits_none);
    }
}

/* What is known of the vector as a whole: of all its elements, or else of its being empty. */
static struct evidence evidence_of(const struct promql_vector *vector)
{
    struct evidence evidence = {.origin = vector->elements.count ? NO_ORIGIN : vector->complete_at};
    ARRAY_EACH(element, &vector->elements) {
        evidence_add(&evidence, &element->evidence);
    }
    return evidence;
}

/* The labels that a selector fixes with "=" and says no more about. */
static struct labels implied_labels(struct evaluation *evaluation, const struct node *node)
{
    struct labels labels = {0};
    if (node->kind != NODE_SELECTOR) {
        return labels;
    }
    struct texts fixed = {0};
    ARRAY_EACH(matcher, &node->selector) {
        bool fixes = matcher->type == MATCH_EQUAL && !texts_contain(&fixed, matcher->name);
        if (fixes) {
            ARENA_PUSH(evaluation->arena, &fixed, matcher->name);
        }
        labels =
            labels_set(evaluation->arena, labels, matcher->name, fixes ? matcher->value : TEXT(""));
    }
    return without_name(evaluation, labels);
}

static void evaluate_absent(struct evaluation *evaluation, const struct node *node,
                            const struct promql_vector *operand, struct promql_vector *out)
{
    struct element element = {implied_labels(evaluation, node->operands.items[0]), 1,
                              evidence_of(operand), false};
    vector_filter(evaluation, out, element, operand->elements.count == 0);
    out->absence = NULL;
}

static struct element scalar_of(const struct promql_vector *vector)
{
    return (struct element){.value =
                                vector->elements.count == 1 ? vector->elements.items->value : NAN,
                            .evidence = evidence_of(vector)};
}

bool evaluate_call(struct evaluation *evaluation, const struct node *node,
                   struct promql_vector *operands, struct promql_vector *out)
{
    if (node->call.function->is_aggregation) {
        return evaluate_aggregation(evaluation, node, operands, out);
    }
    switch (node->call.function->method) {
    case METHOD_LABEL_REPLACE:
        return evaluate_label_replace(evaluation, node, operands, out);
    case METHOD_HISTOGRAM_QUANTILE:
        evaluate_histogram_quantile(evaluation, operands, out);
        break;
    case METHOD_ABSENT:
        evaluate_absent(evaluation, node, &operands[0], out);
        break;
    case METHOD_SCALAR:
    case METHOD_VECTOR:
        vector_add(evaluation, out, scalar_of(&operands[0]));
        break;
    case METHOD_TIME:
        vector_add(
            evaluation, out,
            (struct element){.value = time_seconds(evaluation->time), .evidence = NO_EVIDENCE});
        break;
    default:
        map_vector(evaluation, node, operands, out);
    }
    return true;
}
