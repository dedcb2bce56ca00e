#include "json_reader.h"

#include "hex.h"

#define DEEPEST 64
#define REPLACEMENT_CHARACTER 0xfffd

static void advance(struct text *rest, size_t length)
{
    *rest = (struct text){rest->data + length, rest->length - length};
}

static struct text give_up(struct json_reader *reader)
{
    reader->is_broken = true;
    reader->rest = TEXT("");
    return TEXT("");
}

char json_reader_peek(struct json_reader *reader)
{
    for (; reader->rest.length > 0; advance(&reader->rest, 1)) {
        char c = reader->rest.data[0];
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
            return c;
        }
    }
    return '\0';
}

static bool accept(struct json_reader *reader, char wanted)
{
    if (json_reader_peek(reader) != wanted) {
        return false;
    }
    advance(&reader->rest, 1);
    return true;
}

static void expect(struct json_reader *reader, char wanted)
{
    if (!accept(reader, wanted)) {
        give_up(reader);
    }
}

static bool accept_word(struct text *rest, const char *word)
{
    if (!text_starts_with(*rest, word)) {
        return false;
    }
    advance(rest, strlen(word));
    return true;
}

bool json_reader_null(struct json_reader *reader)
{
    return json_reader_peek(reader) == 'n' && accept_word(&reader->rest, "null");
}

static bool has_more(struct json_reader *reader, char closer)
{
    bool is_at_first = reader->is_at_first;
    reader->is_at_first = false;
    if (accept(reader, closer)) {
        return false;
    }
    if (!is_at_first) {
        expect(reader, ',');
    }
    return !reader->is_broken;
}

void json_reader_enter_object(struct json_reader *reader)
{
    expect(reader, '{');
    reader->is_at_first = true;
}

bool json_reader_member(struct json_reader *reader, struct text *name)
{
    if (!has_more(reader, '}')) {
        return false;
    }
    *name = json_reader_string(reader);
    expect(reader, ':');
    return !reader->is_broken;
}

void json_reader_enter_array(struct json_reader *reader)
{
    expect(reader, '[');
    reader->is_at_first = true;
}

bool json_reader_item(struct json_reader *reader)
{
    return has_more(reader, ']');
}

/* Takes a \uXXXX off `rest`. Negative if none is there. */
static int32_t take_unit(struct text *rest)
{
    int32_t unit =
        rest->length >= 6 && text_starts_with(*rest, "\\u") ? hex_read(rest->data + 2, 4) : -1;
    advance(rest, unit < 0 ? 0 : 6);
    return unit;
}

/* Takes one escape, or a surrogate pair of them, off `rest`. Negative if it is malformed. */
static int32_t take_escape(struct text *rest)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, rest->data[1], sizeof letters - 1);
    if (letter) {
        advance(rest, 2);
        return meanings[letter - letters];
    }
    int32_t unit = take_unit(rest);
    if (unit < 0xd800 || unit > 0xdfff) {
        return unit;
    }
    struct text after = *rest;
    int32_t low = take_unit(&after);
    if (unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff) {
        return REPLACEMENT_CHARACTER;
    }
    *rest = after;
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

static char *put_character(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0) {
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    return out;
}

static struct text unescape(struct json_reader *reader, struct text rest)
{
    char *start = arena_alloc(reader->arena, rest.length, 1);
    char *end = start;
    while (rest.length > 0) {
        if (rest.data[0] != '\\') {
            *end++ = rest.data[0];
            advance(&rest, 1);
            continue;
        }
        int32_t code = take_escape(&rest);
        if (code < 0) {
            return give_up(reader);
        }
        end = put_character(end, (uint32_t)code);
    }
    return (struct text){start, (size_t)(end - start)};
}

struct text json_reader_string(struct json_reader *reader)
{
    expect(reader, '"');
    const struct text rest = reader->rest;
    bool has_escapes = false;
    for (size_t i = 0; i < rest.length && (unsigned char)rest.data[i] >= ' '; i++) {
        if (rest.data[i] == '"') {
            struct text content = {rest.data, i};
            advance(&reader->rest, i + 1);
            return has_escapes ? unescape(reader, content) : content;
        }
        if (rest.data[i] == '\\') {
            has_escapes = true;
            i++;
        }
    }
    return give_up(reader);
}

static bool accept_either(struct text *rest, char one, char other)
{
    bool is_there = rest->length > 0 && (rest->data[0] == one || rest->data[0] == other);
    advance(rest, is_there);
    return is_there;
}

static bool accept_digits(struct text *rest)
{
    size_t count = 0;
    while (count < rest->length && rest->data[count] >= '0' && rest->data[count] <= '9') {
        count++;
    }
    advance(rest, count);
    return count > 0;
}

static bool accept_number(struct text *rest)
{
    accept_either(rest, '-', '-');
    if (!accept_digits(rest) || (accept_either(rest, '.', '.') && !accept_digits(rest))) {
        return false;
    }
    if (!accept_either(rest, 'e', 'E')) {
        return true;
    }
    accept_either(rest, '+', '-');
    return accept_digits(rest);
}

static bool accept_scalar(struct text *rest, char first)
{
    return first >= 'a' ? accept_word(rest, "true") || accept_word(rest, "false") ||
                              accept_word(rest, "null")
                        : accept_number(rest);
}

static void skip(struct json_reader *reader, int depth)
{
    char first = json_reader_peek(reader);
    if (first == '"') {
        json_reader_string(reader);
    } else if (first == '{' && depth < DEEPEST) {
        json_reader_enter_object(reader);
        for (struct text name; json_reader_member(reader, &name);) {
            skip(reader, depth + 1);
        }
    } else if (first == '[' && depth < DEEPEST) {
        json_reader_enter_array(reader);
        while (json_reader_item(reader)) {
            skip(reader, depth + 1);
        }
    } else if (first == '\0' || !accept_scalar(&reader->rest, first)) {
        give_up(reader);
    }
}

struct text json_reader_skip(struct json_reader *reader)
{
    json_reader_peek(reader);
    const struct text before = reader->rest;
    skip(reader, 0);
    return reader->is_broken ? TEXT("")
                             : (struct text){before.data, before.length - reader->rest.length};
}

void json_reader_pairs(struct json_reader *reader, struct label_list *pairs)
{
    json_reader_enter_object(reader);
    for (struct text name; json_reader_member(reader, &name);) {
        ARRAY_PUSH(pairs, (struct label){name, json_reader_string(reader)});
    }
}

bool json_reader_is_done(struct json_reader *reader)
{
    json_reader_peek(reader);
    return !reader->is_broken && reader->rest.length == 0;
}
