/* Selectors, and lists of label names. */
#include "parser.h"

#include "freshet/base/memory.h"
#include "freshet/promql/limits.h"

static bool parse_label_name(struct parser *parser, size_t count_before, struct text *name)
{
    const struct token *token = &parser->lexer.token;
    if (count_before >= PROMQL_MOST_LABELS) {
        return FAIL_AT(&parser->lexer, token->text.data, "this list has more than %d labels",
                       PROMQL_MOST_LABELS);
    }
    *name = token->kind == TOKEN_STRING ? token->string : token->text;
    bool is_name = token->kind == TOKEN_STRING
                       ? name->length > 0 && text_is_utf8(*name)
                       : token->kind == TOKEN_WORD && !memchr(name->data, ':', name->length);
    return is_name ? parser_advance(parser) : FAIL_EXPECTING(parser, "a label name");
}

bool parse_label_list(struct parser *parser, struct texts *names)
{
    if (!parser_expect(parser, '(')) {
        return false;
    }
    while (!parser_sees(parser, ')')) {
        struct text name;
        if (!parse_label_name(parser, names->count, &name) || !parser_end_item(parser, ')')) {
            return false;
        }
        ARENA_PUSH(&parser->query->arena, names, name);
    }
    return parser_advance(parser);
}

static bool parse_matcher_type(struct parser *parser, enum matcher_type *type)
{
    static const struct text symbols[] = {
        [MATCH_EQUAL] = {"=", 1},
        [MATCH_NOT_EQUAL] = {"!=", 2},
        [MATCH_REGEX] = {"=~", 2},
        [MATCH_NOT_REGEX] = {"!~", 2},
    };
    for (*type = MATCH_EQUAL; *type < COUNT_OF(symbols); ++*type) {
        if (text_equal(parser->lexer.token.text, symbols[*type])) {
            return parser_advance(parser);
        }
    }
    return FAIL_EXPECTING(parser, "one of =, !=, =~ and !~");
}

static bool parse_matcher(struct parser *parser, size_t count_before, struct matcher *matcher)
{
    const struct token *token = &parser->lexer.token;
    bool is_quoted = token->kind == TOKEN_STRING;
    if (!parse_label_name(parser, count_before, &matcher->name)) {
        return false;
    }
    if (is_quoted && (parser_sees(parser, ',') || parser_sees(parser, '}'))) {
        *matcher = (struct matcher){.name = LABEL_NAME, .value = matcher->name};
        return true;
    }
    if (!parse_matcher_type(parser, &matcher->type)) {
        return false;
    }
    if (token->kind != TOKEN_STRING) {
        return FAIL_EXPECTING(parser, "a label value in quotes");
    }
    matcher->value = token->string;
    bool is_pattern = matcher->type == MATCH_REGEX || matcher->type == MATCH_NOT_REGEX;
    return (!is_pattern ||
            parser_compile(parser, token->text.data, matcher->value, &matcher->regex)) &&
           parser_advance(parser);
}

static bool parse_matchers(struct parser *parser, bool is_named, struct selector *selector)
{
    if (!parser_expect(parser, '{')) {
        return false;
    }
    while (!parser_sees(parser, '}')) {
        const char *start = parser_position(parser);
        struct matcher matcher = {0};
        if (!parse_matcher(parser, selector->count - is_named, &matcher) ||
            !parser_end_item(parser, '}')) {
            return false;
        }
        if (is_named && text_equal(matcher.name, LABEL_NAME)) {
            return FAIL_AT(&parser->lexer, start, "the metric name is given twice");
        }
        ARENA_PUSH(&parser->query->arena, selector, matcher);
    }
    return parser_advance(parser);
}

static bool check_selective(struct parser *parser, const struct node *node)
{
    bool matches_empty;
    if (!selector_test(&node->selector, (struct labels){0}, &matches_empty, parser->lexer.error)) {
        return FAIL_AT(&parser->lexer, node->start, "%s", parser->lexer.error->message);
    }
    return !matches_empty ||
           FAIL_AT(&parser->lexer, node->start,
                   "a selector needs a metric name, or a matcher that an empty value fails");
}

bool parse_selector(struct parser *parser, struct text name, struct node **node)
{
    *node = parser_new_node(parser, NODE_SELECTOR, TYPE_VECTOR, name.data);
    struct selector *selector = &(*node)->selector;
    if (name.length == 0) {
        return parse_matchers(parser, false, selector) && check_selective(parser, *node);
    }
    ARENA_PUSH(&parser->query->arena, selector,
               (struct matcher){.name = LABEL_NAME, .value = name});
    return !parser_sees(parser, '{') || parse_matchers(parser, true, selector);
}
