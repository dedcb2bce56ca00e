/* What the parts of the evaluator share. */
#ifndef FRESHET_PROMQL_EVALUATION_H
#define FRESHET_PROMQL_EVALUATION_H

#include "freshet/promql/evaluate.h"
#include "tree.h"

#define NO_EVIDENCE ((struct evidence){.origin = NO_ORIGIN})

/* An element on its way to the result. */
struct item {
    struct labels labels;
    double value;
    struct evidence evidence;
    bool drops_name; /* at the very end, so that no step before has to copy the labels */
};

struct items ARRAY(struct item);

/* A vector; or a scalar, which is one item without labels. */
struct value {
    struct items items;
    const char *absence; /* both as in a promql_vector */
    millis complete_at;
};

struct evaluation {
    const struct promql_source *source;
    millis time;
    struct arena *arena;
    struct error *error;
    size_t bytes_handled;
    uint64_t regex_steps_left;
};

/*
 * Each of these computes one node. It may use up the operands. `out` comes without items, but with
 * the operands' absence and their oldest complete_at.
 */
bool evaluate_binary(struct evaluation *evaluation, const struct node *node, struct value *operands,
                     struct value *out);
void evaluate_set(struct evaluation *evaluation, const struct node *node, struct value *operands,
                  struct value *out);
bool evaluate_call(struct evaluation *evaluation, const struct node *node, struct value *operands,
                   struct value *out);
bool evaluate_aggregation(struct evaluation *evaluation, const struct node *node,
                          struct value *operands, struct value *out);
bool evaluate_label_replace(struct evaluation *evaluation, const struct node *node,
                            struct value *operands, struct value *out);
void evaluate_histogram_quantile(struct evaluation *evaluation, struct value *operands,
                                 struct value *out);

/* Counts memory that the query has gone through, and fails past the limit. */
bool evaluation_charge(struct evaluation *evaluation, size_t bytes);

static inline void value_add(struct evaluation *evaluation, struct value *value, struct item item)
{
    ARENA_PUSH(evaluation->arena, &value->items, item);
}

/* Records that something is not in the value, as far as was known at `origin`. */
static inline void value_leave_out(struct value *value, millis origin)
{
    value->complete_at = time_min(value->complete_at, origin);
}

/* Keeps an item that passed a filter, or of which nobody can tell. */
static inline void value_filter(struct evaluation *evaluation, struct value *value,
                                struct item item, bool passes)
{
    if (passes || item.evidence.refusal) {
        value_add(evaluation, value, item);
    } else {
        value_leave_out(value, item.evidence.origin);
    }
}

/* Takes over the operand's array, so that value_add() can refill it from the start as it is read.
 */
static inline void value_reuse(struct value *value, const struct value *operand)
{
    value->items = operand->items;
    value->items.count = 0;
}

static inline struct labels without_name(struct evaluation *evaluation, struct labels labels)
{
    return labels_set(evaluation->arena, labels, LABEL_NAME, TEXT(""));
}

#endif
