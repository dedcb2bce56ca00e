#include "parser.h"

#include "freshet/promql/limits.h"
#include "freshet/series/regex.h"

void parser_format_unexpected(struct parser *parser, const char *expected)
{
    const struct token *token = &parser->lexer.token;
    struct text found = token->kind == TOKEN_END ? TEXT("the end of the query") : token->text;
    const char *quote = token->kind == TOKEN_END || token->kind == TOKEN_STRING ? "" : "\"";
    lexer_format_error(&parser->lexer, token->text.data, "expected %s, but found %s%.*s%s",
                       expected, quote, TEXT_FORMAT(found), quote);
}

bool parser_expect(struct parser *parser, char symbol)
{
    const char quoted[] = {'"', symbol, '"', '\0'};
    return parser_sees(parser, symbol) ? parser_advance(parser) : FAIL_EXPECTING(parser, quoted);
}

bool parser_end_item(struct parser *parser, char closer)
{
    if (parser_sees(parser, ',')) {
        return parser_advance(parser);
    }
    return parser_sees(parser, closer) ||
           FAIL_EXPECTING(parser, closer == ')' ? "\",\" or \")\"" : "\",\" or \"}\"");
}

struct node *parser_new_node(struct parser *parser, enum node_kind kind, enum value_type type,
                             const char *start)
{
    struct node *node = arena_alloc(&parser->query->arena, 1, sizeof *node);
    node->kind = kind;
    node->type = type;
    node->start = start;
    return node;
}

bool parser_check_depth(struct parser *parser, unsigned depth)
{
    if (depth <= PROMQL_MOST_DEPTH) {
        return true;
    }
    lexer_format_error(&parser->lexer, parser_position(parser),
                       "the query nests or chains more than %d operations", PROMQL_MOST_DEPTH);
    parser->lexer.error->kind = ERROR_TOO_LARGE;
    return false;
}

bool parser_add_operand(struct parser *parser, struct node *node, struct node *operand)
{
    ARENA_PUSH(&parser->query->arena, &node->operands, operand);
    if (operand->depth >= node->depth) {
        node->depth = operand->depth + 1;
    }
    return parser_check_depth(parser, node->depth);
}

bool parser_compile(struct parser *parser, const char *at, struct text pattern,
                    struct regex **regex)
{
    struct promql_query *query = parser->query;
    if (query->regexes.count == PROMQL_MOST_REGEXES) {
        return FAIL_AT(&parser->lexer, at, "the query has more than %d regular expressions",
                       PROMQL_MOST_REGEXES);
    }
    *regex = regex_new(pattern, parser->lexer.error);
    if (!*regex) {
        return FAIL_AT(&parser->lexer, at, "%s", parser->lexer.error->message);
    }
    ARENA_PUSH(&query->arena, &query->regexes, *regex);
    return true;
}

void parser_note_unsupported(struct parser *parser, struct unsupported part)
{
    struct unsupported *first = &parser->query->unsupported;
    if (!first->start || part.start < first->start) {
        *first = part;
    }
}
