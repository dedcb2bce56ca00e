#include "lexer.h"

#include "freshet/base/number.h"
#include "freshet/base/time.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#define LONGEST_NUMBER 400

void lexer_format_error(const struct lexer *lexer, const char *at, const char *format, ...)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *c = lexer->query.data; c < at; c++) {
        bool continues_character = (*c & 0xc0) == 0x80;
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + !continues_character;
    }
    char cause[sizeof lexer->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_format(lexer->error, ERROR_INVALID, "parse error at %zu:%zu: %s", line, column, cause);
}

static const char *end_of(const struct lexer *lexer)
{
    return lexer->query.data + lexer->query.length;
}

static bool take(struct lexer *lexer, enum token_kind kind, const char *start, const char *end)
{
    lexer->token.kind = kind;
    lexer->token.text = (struct text){start, (size_t)(end - start)};
    return true;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool is_in_word(const struct lexer *lexer, char c)
{
    return is_letter(c) || is_digit(c) || (c == ':' && !lexer->is_in_brackets);
}

static const char *skip_blanks(const struct lexer *lexer, const char *c)
{
    for (bool is_comment = false; c < end_of(lexer); c++) {
        if (*c == '\n' || *c == '\r') {
            is_comment = false;
        } else if (*c == '#') {
            is_comment = true;
        } else if (!is_comment && *c != ' ' && *c != '\t') {
            break;
        }
    }
    return c;
}

/* As in Go: an underscore may part digits, and a leading 0 makes a whole number octal. */
static bool read_number(struct text text, double *number)
{
    char digits[LONGEST_NUMBER + 1];
    size_t length = 0;
    for (const char *c = text.data; c < text.data + text.length; c++) {
        bool is_separator = *c == '_' && isxdigit((unsigned char)c[1]);
        if (length == LONGEST_NUMBER) {
            return false;
        }
        if (!is_separator) {
            digits[length++] = *c;
        }
    }
    digits[length] = '\0';
    if (digits[0] != '0' || strspn(digits, "01234567") < length) {
        return number_parse((struct text){digits, length}, number);
    }
    *number = 0;
    for (size_t i = 0; i < length; i++) {
        *number = *number * 8 + (digits[i] - '0');
    }
    return true;
}

static bool scan_number(struct lexer *lexer, const char *start)
{
    bool is_hexadecimal = start[0] == '0' && (start[1] == 'x' || start[1] == 'X');
    const char *end = start + 1;
    while (is_digit(*end) || is_letter(*end) || *end == '.' ||
           ((*end == '+' || *end == '-') && !is_hexadecimal && (end[-1] | ' ') == 'e')) {
        end++;
    }
    take(lexer, TOKEN_NUMBER, start, end);
    struct token *token = &lexer->token;
    if (read_number(token->text, &token->number)) {
        return true;
    }
    millis duration;
    if (!time_parse_duration(token->text, &duration)) {
        return FAIL_AT(lexer, start, "%.*s is neither a number nor a duration such as 1m30s",
                       TEXT_FORMAT(token->text));
    }
    token->number = time_seconds(duration);
    return true;
}

static char *put_character(char *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[following] | code >> (6 * following));
    while (following-- > 0) {
        *out++ = (char)(0x80 | (code >> (6 * following) & 0x3f));
    }
    return out;
}

static bool read_code(const char **in, int count, uint32_t base, uint32_t *code)
{
    for (*code = 0; count > 0; count--, ++*in) {
        char c = **in;
        uint32_t digit = (uint32_t)(is_digit(c) ? c - '0' : (c | ' ') - 'a' + 10);
        if (!isxdigit((unsigned char)c) || digit >= base) {
            return false;
        }
        *code = *code * base + digit;
    }
    return true;
}

/* Reads what follows a backslash. */
static bool read_escape(const char **in, char quote, char **out)
{
    static const char letters[] = "abfnrtv\\";
    char kind = **in;
    const char *letter = memchr(letters, kind, sizeof letters - 1);
    uint32_t code = (unsigned char)(letter ? "\a\b\f\n\r\t\v\\"[letter - letters] : quote);
    *in += !is_digit(kind);
    if (kind == 'u' || kind == 'U') {
        if (!read_code(in, kind == 'u' ? 4 : 8, 16, &code) || code > 0x10ffff ||
            (code >= 0xd800 && code < 0xe000)) {
            return false;
        }
        *out = put_character(*out, code);
        return true;
    }
    bool is_valid = letter || kind == quote || (kind == 'x' && read_code(in, 2, 16, &code)) ||
                    (is_digit(kind) && read_code(in, 3, 8, &code) && code <= 0xff);
    *(*out)++ = (char)code;
    return is_valid;
}

static bool unescape(struct lexer *lexer, char quote, struct text *string)
{
    char *start = arena_alloc(lexer->arena, string->length, 1);
    char *out = start;
    for (const char *in = string->data; in < string->data + string->length;) {
        const char *at = in++;
        if (*at != '\\') {
            *out++ = *at;
        } else if (!read_escape(&in, quote, &out)) {
            return FAIL_AT(lexer, at,
                           "invalid escape in a string; a backslash itself is written \\\\");
        }
    }
    *string = (struct text){start, (size_t)(out - start)};
    return true;
}

static bool scan_string(struct lexer *lexer, const char *start)
{
    const char quote = *start;
    const bool is_raw = quote == '`';
    bool has_escape = false;
    const char *end = start + 1;
    while (end < end_of(lexer) && *end != quote && (is_raw || *end != '\n')) {
        bool is_escape = *end == '\\' && !is_raw && end + 1 < end_of(lexer);
        has_escape |= is_escape;
        end += 1 + is_escape;
    }
    if (*end != quote) {
        return FAIL_AT(lexer, start, "this string has no closing %c", quote);
    }
    take(lexer, TOKEN_STRING, start, end + 1);
    lexer->token.string = (struct text){start + 1, (size_t)(end - start - 1)};
    if (!text_is_utf8(lexer->token.string)) {
        return FAIL_AT(lexer, start, "this string is not UTF-8");
    }
    return !has_escape || unescape(lexer, quote, &lexer->token.string);
}

static bool reject_character(struct lexer *lexer, const char *at)
{
    size_t length = text_character_length((struct text){at, (size_t)(end_of(lexer) - at)});
    if (length == 0 || iscntrl((unsigned char)*at)) {
        return FAIL_AT(lexer, at, "unexpected byte 0x%02x", (unsigned char)*at);
    }
    return FAIL_AT(lexer, at, "unexpected character \"%.*s\"%s", (int)length, at,
                   length > 1 ? "; outside strings, quotes, spaces and names must be ASCII" : "");
}

static bool scan_symbol(struct lexer *lexer, const char *start)
{
    bool is_pair = false;
    switch (*start) {
    case '=':
    case '!':
        is_pair = start[1] == '=' || start[1] == '~';
        break;
    case '<':
    case '>':
        is_pair = start[1] == '=' || start[1] == '/';
        break;
    case '[':
    case ']':
        lexer->is_in_brackets = *start == '[';
        break;
    default:
        if (*start == '\0' || !strchr("{},()+-*/%^@:", *start)) {
            return reject_character(lexer, start);
        }
    }
    return take(lexer, TOKEN_SYMBOL, start, start + 1 + is_pair);
}

bool lexer_advance(struct lexer *lexer)
{
    struct text last = lexer->token.text;
    const char *start = skip_blanks(lexer, last.data ? last.data + last.length : lexer->query.data);
    if (start == end_of(lexer)) {
        return take(lexer, TOKEN_END, start, start);
    }
    if (is_digit(*start) || (*start == '.' && is_digit(start[1]))) {
        return scan_number(lexer, start);
    }
    if (*start == '"' || *start == '\'' || *start == '`') {
        return scan_string(lexer, start);
    }
    const char *end = start;
    while (is_in_word(lexer, *end)) {
        end++;
    }
    return end > start ? take(lexer, TOKEN_WORD, start, end) : scan_symbol(lexer, start);
}
