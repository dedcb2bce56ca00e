/* Arithmetic and comparisons. */
#include "groups.h"

static bool is_filter(const struct binary *binary)
{
    return binary->operation->kind == OPERATOR_COMPARISON && !binary->is_bool;
}

/* Combines `element` with the other side's. False if a filter rejects it. */
static bool combine(const struct binary *binary, struct element *element,
                    const struct element *other, bool is_other_left)
{
    double (*apply)(double, double) = binary->operation->apply;
    double value =
        is_other_left ? apply(other->value, element->value) : apply(element->value, other->value);
    evidence_add(&element->evidence, &other->evidence);
    if (is_filter(binary)) {
        return value != 0;
    }
    element->value = value;
    element->drops_name = true;
    return true;
}

static void apply_scalar(struct evaluation *evaluation, const struct binary *binary,
                         struct promql_vector *operands, bool is_scalar_left,
                         struct promql_vector *out)
{
    const struct promql_vector *vector = &operands[is_scalar_left];
    const struct element *scalar = operands[!is_scalar_left].elements.items;
    vector_reuse(out, vector);
    ARRAY_EACH(each, &vector->elements) {
        struct element element = *each;
        bool passes = combine(binary, &element, scalar, is_scalar_left);
        vector_filter(evaluation, out, element, passes);
    }
}

/* Gives `element` the labels of its pairing with `one`. */
static bool relabel(struct evaluation *evaluation, const struct binary *binary,
                    struct element *element, const struct element *one)
{
    struct arena *arena = evaluation->arena;
    const struct grouping *matching = &binary->matching;
    if (element->drops_name) {
        element->labels = without_name(evaluation, element->labels);
        element->drops_name = false;
    }
    if (binary->cardinality == ONE_TO_ONE) {
        element->labels = matching->is_without
                              ? labels_drop(arena, element->labels, &matching->names)
                              : labels_keep(arena, element->labels, &matching->names);
    }
    ARRAY_EACH(name, &binary->included) {
        bool is_dropped = one->drops_name && text_equal(*name, LABEL_NAME);
        element->labels = labels_set(arena, element->labels, *name,
                                     is_dropped ? TEXT("") : labels_get(one->labels, *name));
        if (!evaluation_charge(evaluation, element->labels.packed.length)) {
            return false;
        }
    }
    return true;
}

static bool fail_ambiguous(struct evaluation *evaluation, const struct binary *binary,
                           const struct group *group, bool is_left)
{
    return FAIL(evaluation->error, ERROR_UNSUPPORTED,
                "several series on the %s of \"%s\" match %s; aggregate them, match on more "
                "labels, or use group_%s",
                is_left ? "left" : "right", binary->operation->name,
                labels_describe(evaluation->arena, group->key), is_left ? "left" : "right");
}

static bool pair_up(struct evaluation *evaluation, const struct binary *binary,
                    const struct promql_vector *many, const struct groups *ones,
                    struct promql_vector *out)
{
    bool is_one_left = binary->cardinality == ONE_TO_MANY;
    ARRAY_EACH(group, &ones->list) {
        if ((*group)->members.count > 1) {
            return fail_ambiguous(evaluation, binary, *group, is_one_left);
        }
    }
    vector_reuse(out, many);
    ARRAY_EACH(each, &many->elements) {
        struct group *group = groups_find(ones, each->labels);
        if (!group) {
            continue;
        }
        if (group->is_matched && binary->cardinality == ONE_TO_ONE) {
            return fail_ambiguous(evaluation, binary, group, true);
        }
        group->is_matched = true;
        const struct element *one = group->members.items[0];
        struct element element = *each;
        bool passes = combine(binary, &element, one, is_one_left);
        if (is_filter(binary) && is_one_left) {
            element.value = one->value; /* a filter between vectors gives the left side's value */
        }
        if (!relabel(evaluation, binary, &element, one)) {
            return false;
        }
        vector_filter(evaluation, out, element, passes);
    }
    return true;
}

static bool join(struct evaluation *evaluation, const struct binary *binary,
                 struct promql_vector *operands, struct promql_vector *out)
{
    if (operands[0].elements.count == 0 || operands[1].elements.count == 0) {
        return true;
    }
    bool is_one_left = binary->cardinality == ONE_TO_MANY;
    struct groups ones = groups_of(evaluation, &operands[!is_one_left].elements, &binary->matching);
    bool is_paired = pair_up(evaluation, binary, &operands[is_one_left], &ones, out);
    groups_free(&ones);
    return is_paired && (binary->cardinality == ONE_TO_ONE ||
                         groups_check_distinct(evaluation, &out->elements,
                                               "the grouping labels must keep the matches apart"));
}

bool evaluate_binary(struct evaluation *evaluation, const struct node *node,
                     struct promql_vector *operands, struct promql_vector *out)
{
    bool is_left_scalar = node->operands.items[0]->type == TYPE_SCALAR;
    if (operator_is_set(node->binary.operation)) {
        evaluate_set(evaluation, node, operands, out);
    } else if (is_left_scalar || node->operands.items[1]->type == TYPE_SCALAR) {
        apply_scalar(evaluation, &node->binary, operands, is_left_scalar, out);
    } else {
        return join(evaluation, &node->binary, operands, out);
    }
    return true;
}
