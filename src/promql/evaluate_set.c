/* The set operators: and, or, unless. */
#include "groups.h"

/* For an element that is there only because `other` has no match for it. */
static struct element resting_on_lack(struct element element, const struct promql_vector *other)
{
    element.evidence.origin = time_min(element.evidence.origin, other->complete_at);
    return element;
}

static void unite(struct evaluation *evaluation, const struct grouping *matching,
                  const struct promql_vector *left, const struct promql_vector *right,
                  struct promql_vector *out)
{
    struct groups taken = groups_of(evaluation, &left->elements, matching);
    out->elements = left->elements;
    ARRAY_EACH(element, &right->elements) {
        if (!groups_find(&taken, element->labels)) {
            vector_add(evaluation, out, resting_on_lack(*element, left));
        }
    }
    groups_free(&taken);
    out->absence = right->absence ? left->absence : NULL;
}

static void sift(struct evaluation *evaluation, const struct binary *binary,
                 const struct promql_vector *left, const struct promql_vector *right,
                 struct promql_vector *out)
{
    bool wants_match = binary->operation->kind == OPERATOR_AND;
    struct groups matches = groups_of(evaluation, &right->elements, &binary->matching);
    vector_reuse(out, left);
    ARRAY_EACH(each, &left->elements) {
        const struct group *match = groups_find(&matches, each->labels);
        struct element element = *each;
        if (!match) {
            if (!wants_match) {
                vector_add(evaluation, out, resting_on_lack(element, right));
            }
        } else if (wants_match || match->evidence.refusal) {
            evidence_add(&element.evidence, &match->evidence);
            vector_add(evaluation, out, element);
        } else {
            vector_leave_out(out, match->evidence.origin);
        }
    }
    groups_free(&matches);
}

void evaluate_set(struct evaluation *evaluation, const struct node *node,
                  struct promql_vector *operands, struct promql_vector *out)
{
    if (node->binary.operation->kind == OPERATOR_OR) {
        unite(evaluation, &node->binary.matching, &operands[0], &operands[1], out);
    } else {
        sift(evaluation, &node->binary, &operands[0], &operands[1], out);
    }
}
