/* What follows a selector or subquery to place it in time: [range], [range:step], offset and @. */
#include "parser.h"

#include <math.h>

#define EARLIER_TIME_ADVICE "remove it, and ask for an earlier time with the \"time\" parameter"

struct duration {
    millis length;
    bool is_variable; /* it depends on the request */
};

static bool is_call_of(const struct node *node, const char *name)
{
    return node->kind == NODE_CALL && strcmp(node->call.function->name, name) == 0;
}

/* step() and range() are 0, as in an instant query. */
static bool fold(struct parser *parser, const struct node *node, double *seconds, bool *is_variable)
{
    bool is_arithmetic =
        node->kind == NODE_BINARY && node->binary.operation->kind == OPERATOR_ARITHMETIC;
    bool is_extreme = is_call_of(node, "min_of") || is_call_of(node, "max_of");
    *seconds = 0;
    if (node->kind == NODE_NUMBER) {
        *seconds = node->number;
        return true;
    }
    if (is_call_of(node, "step") || is_call_of(node, "range")) {
        parser_note_unsupported(parser, (struct unsupported){node->start,
                                                             "a duration with step() or range()",
                                                             "write a fixed one"});
        *is_variable = true;
        return true;
    }
    if (node->kind != NODE_NEGATION && !is_arithmetic && !is_extreme) {
        return FAIL_AT(&parser->lexer, node->start, "expected a duration such as 1m30s");
    }
    double left;
    double right;
    if (!fold(parser, node->operands.items[0], &left, is_variable)) {
        return false;
    }
    if (node->kind == NODE_NEGATION) {
        *seconds = -left;
        return true;
    }
    if (!fold(parser, node->operands.items[1], &right, is_variable)) {
        return false;
    }
    *seconds = is_arithmetic                ? node->binary.operation->apply(left, right)
               : is_call_of(node, "min_of") ? fmin(left, right)
                                            : fmax(left, right);
    return true;
}

static bool measure(struct parser *parser, const struct node *node, struct duration *duration)
{
    double seconds;
    *duration = (struct duration){0};
    return fold(parser, node, &seconds, &duration->is_variable) &&
           (time_from_seconds(seconds, &duration->length) || duration->is_variable ||
            FAIL_AT(&parser->lexer, node->start, "this duration or time is out of range"));
}

static bool parse_length(struct parser *parser, millis *length)
{
    struct node *node;
    struct duration duration;
    parser->is_in_duration = true;
    if (!parse_expression(parser, PRECEDENCE_SUM, &node) || !measure(parser, node, &duration)) {
        return false;
    }
    parser->is_in_duration = false;
    *length = time_max(duration.length, 1);
    return duration.length > 0 || duration.is_variable ||
           FAIL_AT(&parser->lexer, node->start, "this duration must be more than 0");
}

static bool parse_subquery(struct parser *parser, millis range, struct node **node)
{
    struct node *inner = *node;
    millis step;
    if (inner->type != TYPE_VECTOR) {
        return FAIL_AT(&parser->lexer, inner->start, "a subquery needs an instant vector, not %s",
                       language_type_name(inner->type));
    }
    parser_note_unsupported(
        parser,
        (struct unsupported){parser_position(parser), "a subquery",
                             "make the inner expression a signal, and take a range of that"});
    *node = parser_new_node(parser, NODE_SUBQUERY, TYPE_RANGE, inner->start);
    (*node)->range = range;
    return parser_add_operand(parser, *node, inner) && parser_advance(parser) &&
           (parser_sees(parser, ']') || parse_length(parser, &step)) && parser_expect(parser, ']');
}

static bool parse_brackets(struct parser *parser, struct node **node)
{
    const char *start = parser_position(parser);
    millis range;
    if (!parser_advance(parser) || !parse_length(parser, &range)) {
        return false;
    }
    if (parser_sees(parser, ':')) {
        return parse_subquery(parser, range, node);
    }
    struct node *selector = *node;
    if (selector->kind != NODE_SELECTOR || selector->type != TYPE_VECTOR ||
        selector->is_bracketed || selector->has_offset || selector->has_at) {
        return FAIL_AT(&parser->lexer, start, "a range must directly follow a selector");
    }
    selector->type = TYPE_RANGE;
    selector->range = range;
    return parser_expect(parser, ']');
}

/* Passes the word or symbol that starts a modifier, none of which is evaluated. */
static bool start_modifier(struct parser *parser, const struct node *node, const char *name,
                           const char *advice)
{
    const char *start = parser_position(parser);
    if ((node->kind != NODE_SELECTOR && node->kind != NODE_SUBQUERY) || node->is_bracketed) {
        return FAIL_AT(&parser->lexer, start, "%s must follow a selector or subquery", name);
    }
    parser_note_unsupported(parser, (struct unsupported){start, name, advice});
    return parser_advance(parser);
}

/* Only one term belongs to it: `x offset 1m + 2` adds 2 to x. */
static bool parse_shift(struct parser *parser, struct node *node)
{
    bool is_at = parser_sees(parser, '@');
    bool *is_given = is_at ? &node->has_at : &node->has_offset;
    const char *name = is_at ? "the @ modifier" : "offset";
    if (*is_given) {
        return FAIL_AT(&parser->lexer, parser_position(parser), "%s is given twice", name);
    }
    *is_given = true;
    if (!start_modifier(parser, node, name, EARLIER_TIME_ADVICE)) {
        return false;
    }
    while (parser_sees(parser, '-') || parser_sees(parser, '+')) {
        if (!parser_advance(parser)) {
            return false;
        }
    }
    struct node *term;
    struct duration duration;
    parser->is_in_duration = true;
    if (!parse_primary(parser, &term)) {
        return false;
    }
    parser->is_in_duration = false;
    return (is_at && (is_call_of(term, "start") || is_call_of(term, "end"))) ||
           measure(parser, term, &duration);
}

bool parse_time_modifiers(struct parser *parser, struct node **node)
{
    for (bool is_sound = true; is_sound;) {
        if (parser_sees(parser, '[')) {
            is_sound = parse_brackets(parser, node);
        } else if (parser_sees(parser, '@') || parser_sees_word(parser, "offset")) {
            is_sound = parse_shift(parser, *node);
        } else if (parser_sees_word(parser, "anchored")) {
            is_sound = start_modifier(parser, *node, "anchored", "remove it");
        } else if (parser_sees_word(parser, "smoothed")) {
            is_sound = start_modifier(parser, *node, "smoothed", "remove it");
        } else {
            return true;
        }
    }
    return false;
}
