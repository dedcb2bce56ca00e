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

static bool select_vector(struct evaluation *evaluation, const struct node *node,
                          struct promql_vector *vector)
{
    const struct promql_source *source = evaluation->source;
    *vector = (struct promql_vector){.complete_at = NO_ORIGIN};
    return source->select(source->context, &node->selector, evaluation->time, evaluation->arena,
                          vector, evaluation->error) &&
           check_count(evaluation, vector->elements.count);
}

static struct items new_items(struct evaluation *evaluation, size_t capacity)
{
    return (struct items){arena_alloc(evaluation->arena, capacity, sizeof(struct item)), 0,
                          capacity};
}

static bool evaluate_selector(struct evaluation *evaluation, const struct node *node,
                              struct value *out)
{
    struct promql_vector vector;
    if (!select_vector(evaluation, node, &vector)) {
        return false;
    }
    *out = (struct value){new_items(evaluation, vector.elements.count), vector.absence,
                          vector.complete_at};
    ARRAY_EACH(element, &vector.elements) {
        value_add(evaluation, out,
                  (struct item){element->labels, element->value, element->evidence, false});
    }
    return true;
}

static bool evaluate_range(struct evaluation *evaluation, const struct node *node,
                           struct value *out)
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
    *out = (struct value){new_items(evaluation, matrix.series.count), matrix.absence,
                          matrix.complete_at};
    ARRAY_EACH(series, &matrix.series) {
        if (!evaluation_charge(evaluation, series->samples.count * sizeof(struct sample))) {
            return false;
        }
        struct item item = {series->labels, 0, series->evidence, true};
        bool has_value = range_apply(function->range, series->samples, evaluation->time,
                                     selector->range, &item.value);
        value_filter(evaluation, out, item, has_value);
    }
    /* Too short a range must not read as "no load". */
    if (out->items.count == 0 && matrix.series.count > 0 && !out->absence) {
        out->absence = arena_printf(
            evaluation->arena, "%s has too few samples in the last %s for %s(); use a longer range",
            labels_describe(evaluation->arena, matrix.series.items[0].labels),
            time_describe(selector->range).text, function->name);
    }
    return true;
}

static void negate(const struct value *operand, struct value *out)
{
    out->items = operand->items;
    ARRAY_EACH(item, &out->items) {
        item->value = -item->value;
        item->drops_name = true;
    }
}

static bool compute(struct evaluation *evaluation, const struct node *node, struct value *operands,
                    struct value *out)
{
    switch (node->kind) {
    case NODE_NUMBER:
        value_add(evaluation, out, (struct item){.value = node->number, .evidence = NO_EVIDENCE});
        break;
    case NODE_SELECTOR:
        return node->type == TYPE_RANGE || evaluate_selector(evaluation, node, out);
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
static bool evaluate(struct evaluation *evaluation, const struct node *node, struct value *out)
{
    struct value operands[MOST_EVALUATED_ARGUMENTS] = {0};
    *out = (struct value){.complete_at = NO_ORIGIN};
    for (size_t i = 0; i < node->operands.count; i++) {
        if (!evaluate(evaluation, node->operands.items[i], &operands[i])) {
            return false;
        }
        out->absence = out->absence ? out->absence : operands[i].absence;
        value_leave_out(out, operands[i].complete_at);
    }
    if (!compute(evaluation, node, operands, out) || !check_count(evaluation, out->items.count)) {
        return false;
    }
    size_t bytes = 0;
    ARRAY_EACH(item, &out->items) {
        bytes += sizeof *item + item->labels.packed.length;
    }
    return evaluation_charge(evaluation, bytes);
}

static bool drop_names(struct evaluation *evaluation, struct items *items)
{
    bool has_changed = false;
    ARRAY_EACH(item, items) {
        if (item->drops_name && labels_get(item->labels, LABEL_NAME).length > 0) {
            item->labels = without_name(evaluation, item->labels);
            has_changed = true;
        }
    }
    return !has_changed ||
           groups_check_distinct(evaluation, items, "only their metric names told them apart");
}

bool promql_evaluate(const struct promql_query *query, const struct promql_source *source,
                     millis time, struct arena *arena, struct promql_vector *result,
                     struct error *error)
{
    struct evaluation evaluation = {source, time, arena, error, 0, PROMQL_MOST_REGEX_STEPS};
    if (!promql_check_supported(query, error)) {
        return false;
    }
    /* The commonest query needs no copy of the source's answer. */
    if (query->root->kind == NODE_SELECTOR) {
        return select_vector(&evaluation, query->root, result);
    }
    struct value value;
    if (!evaluate(&evaluation, query->root, &value) || !drop_names(&evaluation, &value.items)) {
        return false;
    }
    size_t count = value.items.count;
    struct element *elements = arena_alloc(arena, count, sizeof *elements);
    *result = (struct promql_vector){{elements, count, count}, value.absence, value.complete_at};
    ARRAY_EACH(item, &value.items) {
        *elements++ = (struct element){item->labels, item->value, item->evidence};
    }
    return true;
}
