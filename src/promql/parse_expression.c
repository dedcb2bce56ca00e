/* Operators and their operands, by precedence climbing. */
#include "parser.h"

#include <math.h>

static struct node *new_number(struct parser *parser, const char *start, double number)
{
    struct node *node = parser_new_node(parser, NODE_NUMBER, TYPE_SCALAR, start);
    node->number = number;
    return node;
}

/* Only what follows tells a call from a metric that is named like a function. */
static bool starts_call(const struct parser *parser, struct text name)
{
    if (parser_sees_word(parser, "by") || parser_sees_word(parser, "without")) {
        return language_function(name) != NULL;
    }
    return parser_sees(parser, '(');
}

static bool parse_word(struct parser *parser, struct node **node)
{
    struct text word = parser->lexer.token.text;
    bool is_infinity = language_is_keyword(word, "inf");
    if (!parser_advance(parser)) {
        return false;
    }
    if (is_infinity || language_is_keyword(word, "nan")) {
        *node = new_number(parser, word.data, is_infinity ? INFINITY : NAN);
        return true;
    }
    return starts_call(parser, word) ? parse_call(parser, word, node)
                                     : parse_selector(parser, word, node);
}

bool parse_primary(struct parser *parser, struct node **node)
{
    const struct token *token = &parser->lexer.token;
    const char *start = token->text.data;
    if (token->kind == TOKEN_WORD) {
        return parse_word(parser, node);
    }
    if (token->kind == TOKEN_NUMBER) {
        *node = new_number(parser, start, token->number);
        return parser_advance(parser);
    }
    if (token->kind == TOKEN_STRING) {
        *node = parser_new_node(parser, NODE_STRING, TYPE_STRING, start);
        (*node)->string = token->string;
        return parser_advance(parser);
    }
    if (parser_sees(parser, '{')) {
        return parse_selector(parser, (struct text){start, 0}, node);
    }
    if (!parser_sees(parser, '(')) {
        return FAIL_EXPECTING(parser, parser->is_in_duration ? "a duration" : "an expression");
    }
    if (!parser_advance(parser) || !parse_expression(parser, PRECEDENCE_OR, node)) {
        return false;
    }
    (*node)->is_bracketed = true;
    return parser_expect(parser, ')');
}

static bool check_operand(struct parser *parser, const struct node *operand)
{
    return operand->type == TYPE_SCALAR || operand->type == TYPE_VECTOR ||
           FAIL_AT(&parser->lexer, operand->start,
                   "an operator needs a scalar or an instant vector, not %s",
                   language_type_name(operand->type));
}

static bool parse_unary(struct parser *parser, struct node **node)
{
    const char *start = parser_position(parser);
    bool is_negation = parser_sees(parser, '-');
    if (!is_negation && !parser_sees(parser, '+')) {
        return parse_primary(parser, node) && parse_time_modifiers(parser, node);
    }
    if (!parser_advance(parser) || !parse_expression(parser, PRECEDENCE_POWER, node) ||
        !check_operand(parser, *node)) {
        return false;
    }
    if (!is_negation) {
        return true;
    }
    struct node *operand = *node;
    *node = parser_new_node(parser, NODE_NEGATION, operand->type, start);
    return parser_add_operand(parser, *node, operand);
}

static bool parse_cardinality(struct parser *parser, struct binary *binary)
{
    const char *start = parser_position(parser);
    bool is_left = parser_sees_word(parser, "group_left");
    if (!is_left && !parser_sees_word(parser, "group_right")) {
        return true;
    }
    if (operator_is_set(binary->operation)) {
        return FAIL_AT(&parser->lexer, start, "\"%s\" takes no group_left or group_right",
                       binary->operation->name);
    }
    binary->cardinality = is_left ? MANY_TO_ONE : ONE_TO_MANY;
    if (!parser_advance(parser) ||
        (parser_sees(parser, '(') && !parse_label_list(parser, &binary->included))) {
        return false;
    }
    ARRAY_EACH(name, &binary->included) {
        if (!binary->matching.is_without && texts_contain(&binary->matching.names, *name)) {
            return FAIL_AT(&parser->lexer, start, "the label \"%.*s\" is also in on()",
                           TEXT_FORMAT(*name));
        }
    }
    return true;
}

static bool parse_fills(struct parser *parser)
{
    while (parser_sees_word(parser, "fill") || parser_sees_word(parser, "fill_left") ||
           parser_sees_word(parser, "fill_right")) {
        const struct token word = parser->lexer.token;
        struct node *value;
        if (!parser_advance(parser)) {
            return false;
        }
        if (!parser_sees(parser, '(')) {
            parser->lexer.token = word; /* it is a metric's name */
            break;
        }
        parser_note_unsupported(parser, (struct unsupported){word.text.data, "the fill modifier",
                                                             "supply the default with \"or\""});
        if (!parse_primary(parser, &value)) {
            return false;
        }
        if (value->type != TYPE_SCALAR) {
            return FAIL_AT(&parser->lexer, value->start, "expected a number to fill with");
        }
    }
    return true;
}

static bool parse_operator_modifiers(struct parser *parser, struct binary *binary)
{
    binary->is_bool = parser_sees_word(parser, "bool");
    if (binary->is_bool && binary->operation->kind != OPERATOR_COMPARISON) {
        return FAIL_AT(&parser->lexer, parser_position(parser), "only a comparison takes bool");
    }
    if (binary->is_bool && !parser_advance(parser)) {
        return false;
    }
    binary->matching.is_without = !parser_sees_word(parser, "on");
    if (parser_sees_word(parser, "on") || parser_sees_word(parser, "ignoring")) {
        if (!parser_advance(parser) || !parse_label_list(parser, &binary->matching.names) ||
            !parse_cardinality(parser, binary)) {
            return false;
        }
    } else if (parser_sees_word(parser, "group_left") || parser_sees_word(parser, "group_right")) {
        return FAIL_EXPECTING(parser, "on() or ignoring() first");
    }
    return parse_fills(parser);
}

static bool check_binary(struct parser *parser, const char *at, const struct binary *binary,
                         const struct node *left, const struct node *right)
{
    if (!check_operand(parser, left) || !check_operand(parser, right)) {
        return false;
    }
    int scalars = (left->type == TYPE_SCALAR) + (right->type == TYPE_SCALAR);
    if (scalars == 2 && binary->operation->kind == OPERATOR_COMPARISON && !binary->is_bool) {
        return FAIL_AT(&parser->lexer, at, "a comparison of two scalars needs bool");
    }
    if (scalars > 0 && operator_is_set(binary->operation)) {
        return FAIL_AT(&parser->lexer, at,
                       "\"%s\" needs a vector on each side; write a number as vector(0)",
                       binary->operation->name);
    }
    return scalars == 0 || binary->matching.names.count == 0 ||
           FAIL_AT(&parser->lexer, at, "on() and ignoring() need a vector on each side");
}

/* Makes `node` the left operand of the operator that is the next token. */
static bool parse_binary(struct parser *parser, const struct binary_operator *operation,
                         struct node **node)
{
    const char *at = parser_position(parser);
    struct node *left = *node;
    struct node *right;
    *node = parser_new_node(parser, NODE_BINARY, TYPE_VECTOR, left->start);
    struct binary *binary = &(*node)->binary;
    binary->operation = operation;
    if (operation->kind == OPERATOR_TRIM) {
        parser_note_unsupported(
            parser, (struct unsupported){at, operation->name, "it is for native histograms"});
    }
    enum precedence lowest = operation->precedence + (operation->precedence != PRECEDENCE_POWER);
    if (!parser_advance(parser) || !parse_operator_modifiers(parser, binary) ||
        !parse_expression(parser, lowest, &right) ||
        !check_binary(parser, at, binary, left, right)) {
        return false;
    }
    if (left->type == TYPE_SCALAR && right->type == TYPE_SCALAR) {
        (*node)->type = TYPE_SCALAR;
    }
    return parser_add_operand(parser, *node, left) && parser_add_operand(parser, *node, right);
}

bool parse_expression(struct parser *parser, enum precedence lowest, struct node **node)
{
    if (!parser_check_depth(parser, parser->depth++) || !parse_unary(parser, node)) {
        return false;
    }
    while (parser->lexer.token.kind != TOKEN_END) {
        const struct binary_operator *operation = language_operator(parser->lexer.token.text);
        if (!operation || operation->precedence < lowest) {
            break;
        }
        if (!parse_binary(parser, operation, node)) {
            return false;
        }
    }
    parser->depth--;
    return true;
}
