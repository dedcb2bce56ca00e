#include "tree.h"

static bool separates_by(const struct grouping *grouping, struct text name)
{
    return texts_contain(&grouping->names, name) != grouping->is_without;
}

static bool call_keeps(const struct node *node, struct text name)
{
    switch (node->call.function->method) {
    case METHOD_NONE:
    case METHOD_ABSENT:
    case METHOD_SCALAR:
    case METHOD_VECTOR:
        return false;
    case METHOD_LABEL_REPLACE:
        return !text_equal(node->operands.items[1]->string, name);
    case METHOD_HISTOGRAM_QUANTILE:
        return !text_is(name, "le");
    default:
        return !node->call.function->is_aggregation || separates_by(&node->call.grouping, name);
    }
}

static bool keeps(const struct node *node, struct text name)
{
    if (node->kind == NODE_CALL && !call_keeps(node, name)) {
        return false;
    }
    if (node->kind == NODE_BINARY && node->operands.items[0]->type == TYPE_VECTOR &&
        node->operands.items[1]->type == TYPE_VECTOR &&
        !separates_by(&node->binary.matching, name)) {
        return false;
    }
    ARRAY_EACH(operand, &node->operands) {
        if (!keeps(*operand, name)) {
            return false;
        }
    }
    return true;
}

bool promql_keeps_label(const struct promql_query *query, struct text name)
{
    return !text_equal(name, LABEL_NAME) && keeps(query->root, name);
}
