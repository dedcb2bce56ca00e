#include "freshet/wire/query_decode.h"

#include "json_reader.h"

#define ELLIPSIS "..."

static struct text error_member_or_all(struct arena *arena, struct text body)
{
    struct json_reader reader = {.rest = body, .arena = arena};
    json_reader_enter_object(&reader);
    for (struct text name; json_reader_member(&reader, &name);) {
        if (text_is(name, "error") && json_reader_peek(&reader) == '"') {
            struct text message = json_reader_string(&reader);
            return message.length ? message : body;
        }
        json_reader_skip(&reader);
    }
    return body;
}

/* How a message shows one character, of which `length` is 0 if it is not UTF-8. */
static struct text printable(const char *character, size_t length)
{
    unsigned char first = (unsigned char)character[0];
    if (first == '\n' || first == '\r' || first == '\t') {
        return TEXT(" ");
    }
    bool is_control = first < ' ' || first == 0x7f ||
                      (length == 2 && first == 0xc2 && (unsigned char)character[1] < 0xa0);
    return length == 0 || is_control ? TEXT("?") : (struct text){character, length};
}

struct body_excerpt query_decode_excerpt(struct text body)
{
    struct arena arena = {0};
    struct text rest = error_member_or_all(&arena, body);
    struct body_excerpt excerpt = {0};
    char *end = excerpt.text;
    while (rest.length > 0) {
        size_t length = text_character_length(rest);
        struct text shown = printable(rest.data, length);
        if ((size_t)(end - excerpt.text) + shown.length + sizeof ELLIPSIS > sizeof excerpt.text) {
            end = stpcpy(end, ELLIPSIS);
            break;
        }
        if (shown.data[0] != ' ' || (end > excerpt.text && end[-1] != ' ')) {
            end = mempcpy(end, shown.data, shown.length);
        }
        length = length ? length : 1;
        rest = (struct text){rest.data + length, rest.length - length};
    }
    arena_free(&arena);
    if (end == excerpt.text) {
        return (struct body_excerpt){"(empty)"};
    }
    if (end[-1] == ' ') {
        end[-1] = '\0';
    }
    return excerpt;
}
