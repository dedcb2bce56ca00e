/* The walk over the tree, its leaves, and its limits. */
#include "freshet/promql/limits.h"
#include "groups.h"

bool evaluation_charge(struct evaluation *evaluation, size_t bytes)
{
    evaluation->bytes_handled += bytes;
    return evaluation->bytes_handled <= (size_t)PROMQL_MOST_MEBIBYTES << 20 ||
           FAIL(evaluation->error, ERROR_UNSUPPORTED,
                "the query goes through more than %d MiB of series; select fewer",
                PROMQL_MOST_MEBIBYTES);
}

static bool check_count(struct evaluation *evaluation, size_t count)
{
    return count <= PROMQL_MOST_ELEMENTS ||
           FAIL(evaluation->error, ERROR_UNSUPPORTED,
                "the query yields more than %d series; select fewer", PROMQL_MOST_ELEMENTS);
}

static bool evaluate_range(struct evaluation *evaluation, const struct node *node,
                           struct promql_vector *out)
{
    const struct promql_source *source = evaluation->source;
    const struct function *function = node->call.function;
    const struct node *selector = node->operands.items[0];
    struct promql_matrix matrix = {.complete_at = NO_ORIGIN};
    if (!source->select_range(source->context, &selector->selector, evaluation->time,
                              selector->range, evaluation->arena, &matrix, evaluation->error) ||
        !check_count(evaluation, matrix.series.count)) {
        return false;
    }
    *out = (struct promql_vector){.absence = matrix.absence, .complete_at = matrix.complete_at};
    ARENA_RESERVE(evaluation->arena, &out->elements, matrix.series.count);
    ARRAY_EACH(series, &matrix.series) {
        if (!evaluation_charge(evaluation, series->samples.count * sizeof(struct sample))) {
            return false;
        }
        struct element element = {series->labels, 0, series->evidence, true};
        bool has_value = range_apply(function->range, series->samples, evaluation->time,
                                     selector->range, &element.value);
        vector_filter(evaluation, out, element, has_value);
    }
    /* Too short a range must not read as "no load". */
    if (out->elements.count == 0 && matrix.series.count > 0 && !out->absence) {
        out->absence = arena_printf(
            evaluation->arena, "%s has too few samples in the last %s for %s(); use a longer range",
            labels_describe(evaluation->arena, matrix.series.items[0].labels),
            time_describe(selector->range).text, function->name);
    }
    return true;
}

static void negate(const struct promql_vector *operand, struct promql_vector *out)
{
    out->elements = operand->elements;
    ARRAY_EACH(element, &out->elements) {
        element->value = -element->value;
        element->drops_name = true;
    }
}

static bool compute(struct evaluation *evaluation, const struct node *node,
                    struct promql_vector *operands, struct promql_vector *out)
{
    switch (node->kind) {
    case NODE_NUMBER:
        vector_add(evaluation, out,
                   (struct element){.value = node->number, .evidence = NO_EVIDENCE});
        break;
    case NODE_SELECTOR:
        return node->type == TYPE_RANGE ||
               evaluation->source->select(evaluation->source->context, &node->selector,
                                          evaluation->time, evaluation->arena, out,
                                          evaluation->error);
    case NODE_NEGATION:
        negate(&operands[0], out);
        break;
    case NODE_BINARY:
        return evaluate_binary(evaluation, node, operands, out);
    case NODE_CALL:
        return node->call.function->method == METHOD_RANGE
                   ? evaluate_range(evaluation, node, out)
                   : evaluate_call(evaluation, node, operands, out);
    case NODE_STRING:
    case NODE_SUBQUERY:
        break;
    }
    return true;
}

/* A string or a range has no value of its own: the function that takes it reads the node. */
static bool evaluate(struct evaluation *evaluation, const struct node *node,
                     struct promql_vector *out)
{
    struct promql_vector operands[MOST_EVALUATED_ARGUMENTS] = {0};
    *out = (struct promql_vector){.complete_at = NO_ORIGIN};
    for (size_t i = 0; i < node->operands.count; i++) {
        if (!evaluate(evaluation, node->operands.items[i], &operands[i])) {
            return false;
        }
        out->absence = out->absence ? out->absence : operands[i].absence;
        vector_leave_out(out, operands[i].complete_at);
    }
    if (!compute(evaluation, node, operands, out) ||
        !check_count(evaluation, out->elements.count)) {
        return false;
    }
    size_t bytes = 0;
    ARRAY_EACH(element, &out->elements) {
        bytes += sizeof *element + element->labels.packed.length;
    }
    return evaluation_charge(evaluation, bytes);
}

static bool drop_names(struct evaluation *evaluation, struct elements *elements)
{
    bool has_changed = false;
    ARRAY_EACH(element, elements) {
        if (element->drops_name && labels_get(element->labels, LABEL_NAME).length > 0) {
            element->labels = without_name(evaluation, element->labels);
            has_changed = true;
        }
        element->drops_name = false;
    }
    return !has_changed ||
           groups_check_distinct(evaluation, elements, "only their metric names told them apart");
}

bool promql_evaluate(const struct promql_query *query, const struct promql_source *source,
                     millis time, struct arena *arena, struct promql_vector *result,
                     struct error *error)
{
    struct evaluation evaluation = {source, time, arena, error, 0, PROMQL_MOST_REGEX_STEPS};
    if (!promql_check_supported(query, error)) {
        return false;
    }
    return evaluate(&evaluation, query->root, result) && drop_names(&evaluation, &result->elements);
}
