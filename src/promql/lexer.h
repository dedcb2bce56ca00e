/* Cuts a query into tokens. Keywords are left as words, since most of them may also be names. */
#ifndef FRESHET_PROMQL_LEXER_H
#define FRESHET_PROMQL_LEXER_H

#include "freshet/base/arena.h"
#include "freshet/base/error.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER, /* or a duration, in seconds */
    TOKEN_STRING,
    TOKEN_SYMBOL,
};

struct token {
    enum token_kind kind;
    struct text text; /* as written */
    struct text string;
    double number;
};

struct lexer {
    struct text query; /* followed by a NUL */
    struct arena *arena;
    struct error *error;
    struct token token;  /* the next one to be used */
    bool is_in_brackets; /* where a colon is not part of a name */
};

/* Moves on to the next token, or to the first if `token` is zeroed. */
bool lexer_advance(struct lexer *lexer);

void lexer_format_error(const struct lexer *lexer, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Like FAIL(), for a mistake at this place in the query. */
#define FAIL_AT(lexer, at, ...) (lexer_format_error(lexer, at, __VA_ARGS__), false)

#endif
