/* Calls of functions and aggregations. */
#include "parser.h"

static bool sees_grouping(const struct parser *parser)
{
    return parser_sees_word(parser, "by") || parser_sees_word(parser, "without");
}

static bool parse_grouping(struct parser *parser, struct grouping *grouping)
{
    grouping->is_without = parser_sees_word(parser, "without");
    return parser_advance(parser) && parse_label_list(parser, &grouping->names);
}

static bool parse_arguments(struct parser *parser, struct node *node)
{
    if (!parser_expect(parser, '(')) {
        return false;
    }
    for (bool has_more = !parser_sees(parser, ')'); has_more;) {
        struct node *argument;
        if (!parse_expression(parser, PRECEDENCE_OR, &argument) ||
            !parser_add_operand(parser, node, argument)) {
            return false;
        }
        has_more = parser_sees(parser, ',');
        if (!parser_end_item(parser, ')')) {
            return false;
        }
    }
    return parser_advance(parser);
}

static bool check_arguments(struct parser *parser, const struct node *node)
{
    const struct function *function = node->call.function;
    size_t given = node->operands.count;
    size_t declared = strlen(function->parameters);
    size_t least = declared - function->optional;
    if (given < least || (given > declared && !function->is_variadic)) {
        size_t bound = given < least ? least : declared;
        bool is_exact = least == declared && !function->is_variadic;
        const char *side = given < least ? "at least " : "at most ";
        return FAIL_AT(&parser->lexer, node->start, "%s() takes %s%zu argument%s, not %zu",
                       function->name, is_exact ? "" : side, bound, bound == 1 ? "" : "s", given);
    }
    for (size_t i = 0; i < given; i++) {
        const struct node *argument = node->operands.items[i];
        enum value_type wanted =
            (unsigned char)function->parameters[i < declared ? i : declared - 1];
        if (argument->type != wanted) {
            return FAIL_AT(&parser->lexer, argument->start,
                           "argument %zu of %s() must be %s%s, not %s", i + 1, function->name,
                           language_type_name(wanted), wanted == TYPE_RANGE ? " such as x[1m]" : "",
                           language_type_name(argument->type));
        }
    }
    return true;
}

static bool prepare_label_replace(struct parser *parser, struct node *node)
{
    const struct node *target = node->operands.items[1];
    const struct node *pattern = node->operands.items[4];
    if (target->string.length == 0 || !text_is_utf8(target->string)) {
        return FAIL_AT(&parser->lexer, target->start, "this is not a valid label name");
    }
    return parser_compile(parser, pattern->start, pattern->string, &node->call.regex);
}

static const struct function *find_function(const struct parser *parser, struct text name)
{
    /* In a duration, these two names are not aggregations. */
    if (parser->is_in_duration && language_is_keyword(name, "min")) {
        return language_function(TEXT("min_of"));
    }
    if (parser->is_in_duration && language_is_keyword(name, "max")) {
        return language_function(TEXT("max_of"));
    }
    return language_function(name);
}

bool parse_call(struct parser *parser, struct text name, struct node **node)
{
    const struct function *function = find_function(parser, name);
    if (!function) {
        return FAIL_AT(&parser->lexer, name.data, "unknown function %.*s()", TEXT_FORMAT(name));
    }
    *node = parser_new_node(parser, NODE_CALL, function->gives_scalar ? TYPE_SCALAR : TYPE_VECTOR,
                            name.data);
    struct call *call = &(*node)->call;
    call->function = function;
    if (function->method == METHOD_NONE && !parser->is_in_duration) {
        parser_note_unsupported(parser, (struct unsupported){name.data, function->name, NULL});
    }
    bool groups_first = function->is_aggregation && sees_grouping(parser);
    if ((groups_first && !parse_grouping(parser, &call->grouping)) ||
        !parse_arguments(parser, *node) || !check_arguments(parser, *node)) {
        return false;
    }
    if (function->is_aggregation && !groups_first && sees_grouping(parser)) {
        return parse_grouping(parser, &call->grouping);
    }
    return function->method != METHOD_LABEL_REPLACE || prepare_label_replace(parser, *node);
}
