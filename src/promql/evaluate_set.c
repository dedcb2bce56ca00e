/* The set operators: and, or, unless. */
#include "groups.h"

/* For an item that is there only because `other` has no match for it. */
static struct item resting_on_lack(struct item item, const struct value *other)
{
    item.evidence.origin = time_min(item.evidence.origin, other->complete_at);
    return item;
}

static void unite(struct evaluation *evaluation, const struct grouping *matching,
                  const struct value *left, const struct value *right, struct value *out)
{
    struct groups taken = groups_of(evaluation, &left->items, matching);
    out->items = left->items;
    ARRAY_EACH(item, &right->items) {
        if (!groups_find(&taken, item->labels)) {
            value_add(evaluation, out, resting_on_lack(*item, left));
        }
    }
    groups_free(&taken);
    out->absence = right->absence ? left->absence : NULL;
}

static void sift(struct evaluation *evaluation, const struct binary *binary,
                 const struct value *left, const struct value *right, struct value *out)
{
    bool wants_match = binary->operation->kind == OPERATOR_AND;
    struct groups matches = groups_of(evaluation, &right->items, &binary->matching);
    value_reuse(out, left);
    ARRAY_EACH(each, &left->items) {
        const struct group *match = groups_find(&matches, each->labels);
        struct item item = *each;
        if (!match) {
            if (!wants_match) {
                value_add(evaluation, out, resting_on_lack(item, right));
            }
        } else if (wants_match || match->evidence.refusal) {
            evidence_add(&item.evidence, &match->evidence);
            value_add(evaluation, out, item);
        } else {
            value_leave_out(out, match->evidence.origin);
        }
    }
    groups_free(&matches);
}

void evaluate_set(struct evaluation *evaluation, const struct node *node, struct value *operands,
                  struct value *out)
{
    if (node->binary.operation->kind == OPERATOR_OR) {
        unite(evaluation, &node->binary.matching, &operands[0], &operands[1], out);
    } else {
        sift(evaluation, &node->binary, &operands[0], &operands[1], out);
    }
}
