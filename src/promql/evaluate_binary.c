/* Arithmetic and comparisons. */
#include "groups.h"

static bool is_filter(const struct binary *binary)
{
    return binary->operation->kind == OPERATOR_COMPARISON && !binary->is_bool;
}

/* Combines `item` with the other side's. False if a filter rejects it. */
static bool combine(const struct binary *binary, struct item *item, const struct item *other,
                    bool is_other_left)
{
    double (*apply)(double, double) = binary->operation->apply;
    double value =
        is_other_left ? apply(other->value, item->value) : apply(item->value, other->value);
    evidence_add(&item->evidence, &other->evidence);
    if (is_filter(binary)) {
        return value != 0;
    }
    item->value = value;
    item->drops_name = true;
    return true;
}

static void apply_scalar(struct evaluation *evaluation, const struct binary *binary,
                         struct value *operands, bool is_scalar_left, struct value *out)
{
    const struct value *vector = &operands[is_scalar_left];
    const struct item *scalar = operands[!is_scalar_left].items.items;
    value_reuse(out, vector);
    ARRAY_EACH(each, &vector->items) {
        struct item item = *each;
        bool passes = combine(binary, &item, scalar, is_scalar_left);
        value_filter(evaluation, out, item, passes);
    }
}

/* Gives `item` the labels of its pairing with `one`. */
static bool relabel(struct evaluation *evaluation, const struct binary *binary, struct item *item,
                    const struct item *one)
{
    struct arena *arena = evaluation->arena;
    const struct grouping *matching = &binary->matching;
    if (item->drops_name) {
        item->labels = without_name(evaluation, item->labels);
        item->drops_name = false;
    }
    if (binary->cardinality == ONE_TO_ONE) {
        item->labels = matching->is_without ? labels_drop(arena, item->labels, &matching->names)
                                            : labels_keep(arena, item->labels, &matching->names);
    }
    ARRAY_EACH(name, &binary->included) {
        bool is_dropped = one->drops_name && text_equal(*name, LABEL_NAME);
        item->labels = labels_set(arena, item->labels, *name,
                                  is_dropped ? TEXT("") : labels_get(one->labels, *name));
        if (!evaluation_charge(evaluation, item->labels.packed.length)) {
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
                    const struct value *many, const struct groups *ones, struct value *out)
{
    bool is_one_left = binary->cardinality == ONE_TO_MANY;
    ARRAY_EACH(group, &ones->list) {
        if ((*group)->members.count > 1) {
            return fail_ambiguous(evaluation, binary, *group, is_one_left);
        }
    }
    value_reuse(out, many);
    ARRAY_EACH(each, &many->items) {
        struct group *group = groups_find(ones, each->labels);
        if (!group) {
            continue;
        }
        if (group->is_matched && binary->cardinality == ONE_TO_ONE) {
            return fail_ambiguous(evaluation, binary, group, true);
        }
        group->is_matched = true;
        const struct item *one = group->members.items[0];
        struct item item = *each;
        bool passes = combine(binary, &item, one, is_one_left);
        if (is_filter(binary) && is_one_left) {
            item.value = one->value; /* a filter between vectors gives the left side's value */
        }
        if (!relabel(evaluation, binary, &item, one)) {
            return false;
        }
        value_filter(evaluation, out, item, passes);
    }
    return true;
}

static bool join(struct evaluation *evaluation, const struct binary *binary, struct value *operands,
                 struct value *out)
{
    if (operands[0].items.count == 0 || operands[1].items.count == 0) {
        return true;
    }
    bool is_one_left = binary->cardinality == ONE_TO_MANY;
    struct groups ones = groups_of(evaluation, &operands[!is_one_left].items, &binary->matching);
    bool is_paired = pair_up(evaluation, binary, &operands[is_one_left], &ones, out);
    groups_free(&ones);
    return is_paired && (binary->cardinality == ONE_TO_ONE ||
                         groups_check_distinct(evaluation, &out->items,
                                               "the grouping labels must keep the matches apart"));
}

bool evaluate_binary(struct evaluation *evaluation, const struct node *node, struct value *operands,
                     struct value *out)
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
