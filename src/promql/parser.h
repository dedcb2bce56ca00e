/*
 * What the parts of the parser share. Each parse_x() starts at x's first token and passes its last.
 */
#ifndef FRESHET_PROMQL_PARSER_H
#define FRESHET_PROMQL_PARSER_H

#include "lexer.h"
#include "tree.h"

struct parser {
    struct lexer lexer;
    struct promql_query *query;
    unsigned depth;
    bool is_in_duration;
};

/* parser.c: steps that every rule takes. */

static inline const char *parser_position(const struct parser *parser)
{
    return parser->lexer.token.text.data;
}

static inline bool parser_sees(const struct parser *parser, char symbol)
{
    const struct token *token = &parser->lexer.token;
    return token->kind == TOKEN_SYMBOL && token->text.length == 1 && *token->text.data == symbol;
}

static inline bool parser_sees_word(const struct parser *parser, const char *keyword)
{
    const struct token *token = &parser->lexer.token;
    return token->kind == TOKEN_WORD && language_is_keyword(token->text, keyword);
}

static inline bool parser_advance(struct parser *parser)
{
    return lexer_advance(&parser->lexer);
}

void parser_format_unexpected(struct parser *parser, const char *expected);

/* Like FAIL(), for a next token that does not fit. */
#define FAIL_EXPECTING(parser, expected) (parser_format_unexpected(parser, expected), false)

bool parser_expect(struct parser *parser, char symbol);

/* After an item of a list: passes a comma, or else stays at the symbol that closes the list. */
bool parser_end_item(struct parser *parser, char closer);

struct node *parser_new_node(struct parser *parser, enum node_kind kind, enum value_type type,
                             const char *start) __attribute__((returns_nonnull));
bool parser_check_depth(struct parser *parser, unsigned depth);
bool parser_add_operand(struct parser *parser, struct node *node, struct node *operand);

/* The regex belongs to the query. */
bool parser_compile(struct parser *parser, const char *at, struct text pattern,
                    struct regex **regex);

void parser_note_unsupported(struct parser *parser, struct unsupported part);

/* parse_expression.c */
bool parse_expression(struct parser *parser, enum precedence lowest, struct node **node);
bool parse_primary(struct parser *parser, struct node **node);

/* parse_call.c: from the token after the name. */
bool parse_call(struct parser *parser, struct text name, struct node **node);

/* parse_labels.c. A selector is read from the token after its metric name, which may be empty. */
bool parse_selector(struct parser *parser, struct text name, struct node **node);
bool parse_label_list(struct parser *parser, struct texts *names);

/* parse_time.c: any ranges, subqueries, offsets and the like that follow the node. */
bool parse_time_modifiers(struct parser *parser, struct node **node);

#endif
