/* What the parts of the evaluator share. A scalar is a vector of one element without labels. */
#ifndef FRESHET_PROMQL_EVALUATION_H
#define FRESHET_PROMQL_EVALUATION_H

#include "freshet/promql/evaluate.h"
#include "tree.h"

#define NO_EVIDENCE ((struct evidence){.origin = NO_ORIGIN})

struct evaluation {
    const struct promql_source *source;
    millis time;
    struct arena *arena;
    struct error *error;
    size_t bytes_handled;
    uint64_t regex_steps_left;
};

/*
 * Each of these computes one node. It may use up the operands. `out` comes without elements, but
 * with the operands' absence and their oldest complete_at.
 */
bool evaluate_binary(struct evaluation *evaluation, const struct node *node,
                     struct promql_vector *operands, struct promql_vector *out);
void evaluate_set(struct evaluation *evaluation, const struct node *node,
                  struct promql_vector *operands, struct promql_vector *out);
bool evaluate_call(struct evaluation *evaluation, const struct node *node,
                   struct promql_vector *operands, struct promql_vector *out);
bool evaluate_aggregation(struct evaluation *evaluation, const struct node *node,
                          struct promql_vector *operands, struct promql_vector *out);
bool evaluate_label_replace(struct evaluation *evaluation, const struct node *node,
                            struct promql_vector *operands, struct promql_vector *out);
void evaluate_histogram_quantile(struct evaluation *evaluation, struct promql_vector *operands,
                                 struct promql_vector *out);

/* Counts memory that the query has gone through, and fails past the limit. */
bool evaluation_charge(struct evaluation *evaluation, size_t bytes);

static inline void vector_add(struct evaluation *evaluation, struct promql_vector *vector,
                              struct element element)
{
    ARENA_PUSH(evaluation->arena, &vector->elements, element);
}

/* Records that something is not in the vector, as far as was known at `origin`. */
static inline void vector_leave_out(struct promql_vector *vector, millis origin)
{
    vector->complete_at = time_min(vector->complete_at, origin);
}

/* Keeps an element that passed a filter, or of which nobody can tell. */
static inline void vector_filter(struct evaluation *evaluation, struct promql_vector *vector,
                                 struct element element, bool passes)
{
    if (passes || element.evidence.refusal) {
        vector_add(evaluation, vector, element);
    } else {
        vector_leave_out(vector, element.evidence.origin);
    }
}

/* Takes over the operand's array, which vector_add() refills from the start as it is read. */
static inline void vector_reuse(struct promql_vector *vector, const struct promql_vector *operand)
{
    vector->elements = operand->elements;
    vector->elements.count = 0;
}

static inline struct labels without_name(struct evaluation *evaluation, struct labels labels)
{
    return labels_set(evaluation->arena, labels, LABEL_NAME, TEXT(""));
}

#endif
