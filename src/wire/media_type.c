#include "media_type.h"

#include <strings.h>

static bool is_padding(char c)
{
    return c == ' ' || c == '\t' || c == '"';
}

/* Takes all up to the separator off `rest`, and returns it without padding. */
static struct text take_part(struct text *rest, char separator)
{
    struct text part = {rest->data, 0};
    while (rest->length > 0) {
        rest->length--;
        if (*rest->data++ == separator) {
            break;
        }
        part.length++;
    }
    while (part.length > 0 && is_padding(part.data[0])) {
        part = (struct text){part.data + 1, part.length - 1};
    }
    while (part.length > 0 && is_padding(part.data[part.length - 1])) {
        part.length--;
    }
    return part;
}

static bool is_word(struct text text, const char *word)
{
    return text.length > 0 && text.length == strlen(word) &&
           strncasecmp(text.data, word, text.length) == 0;
}

bool media_type_is(struct text header, const char *type)
{
    return is_word(take_part(&header, ';'), type);
}

struct text media_type_parameter(struct text header, const char *name)
{
    while (header.length > 0) {
        struct text parameter = take_part(&header, ';');
        if (is_word(take_part(&parameter, '='), name)) {
            return take_part(&parameter, ';');
        }
    }
    return TEXT("");
}
