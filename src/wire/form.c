#include "freshet/wire/form.h"

#include "hex.h"

/* Decodes to `*out`, and moves that past the text and its NUL. */
static bool unescape(struct text encoded, char **out, struct text *decoded, struct error *error)
{
    char *end = *out;
    for (size_t i = 0; i < encoded.length; i++) {
        int32_t byte = encoded.data[i] == '+' ? ' ' : (unsigned char)encoded.data[i];
        if (byte == '%') {
            byte = encoded.length - i > 2 ? hex_read(encoded.data + i + 1, 2) : -1;
            i += 2;
        }
        if (byte < 0) {
            return FAIL(error, ERROR_INVALID,
                        "a parameter has a %% without two hexadecimal digits: write %%25 for the "
                        "sign itself");
        }
        *end++ = (char)byte;
    }
    *decoded = (struct text){*out, (size_t)(end - *out)};
    *end = '\0';
    *out = end + 1;
    return true;
}

/* Takes all up to the separator off `rest`, and the separator too. `rest` is not empty. */
static struct text take_until(struct text *rest, char separator)
{
    const char *found = memchr(rest->data, separator, rest->length);
    struct text taken = {rest->data, found ? (size_t)(found - rest->data) : rest->length};
    size_t length = taken.length + (found != NULL);
    *rest = (struct text){rest->data + length, rest->length - length};
    return taken;
}

bool form_decode(struct arena *arena, struct text encoded, struct form *form, struct error *error)
{
    while (encoded.length > 0) {
        struct text pair = take_until(&encoded, '&');
        if (pair.length == 0) {
            continue;
        }
        if (form->count >= FORM_MAX_FIELDS) {
            return FAIL(error, ERROR_INVALID, "a request may have at most %d parameters",
                        FORM_MAX_FIELDS);
        }
        char *out = arena_alloc(arena, pair.length + 2, 1);
        struct form_field field;
        if (!unescape(take_until(&pair, '='), &out, &field.name, error) ||
            !unescape(pair, &out, &field.value, error)) {
            return false;
        }
        ARENA_PUSH(arena, form, field);
    }
    return true;
}

const struct text *form_get(const struct form *form, const char *name)
{
    const struct text wanted = text_of(name);
    ARRAY_EACH(field, form) {
        if (text_equal(field->name, wanted)) {
            return &field->value;
        }
    }
    return NULL;
}

struct texts form_get_all(struct arena *arena, const struct form *form, const char *name)
{
    struct texts values = {0};
    ARRAY_EACH(field, form) {
        if (text_is(field->name, name)) {
            ARENA_PUSH(arena, &values, field->value);
        }
    }
    return values;
}

static bool is_unreserved(unsigned char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           c == '.' || c == '_' || c == '~';
}

static void add_escaped(struct buffer *out, struct text text)
{
    static const char digits[] = "0123456789ABCDEF";
    char *start = buffer_reserve(out, 3 * text.length);
    char *end = start;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (is_unreserved(byte)) {
            *end++ = (char)byte;
        } else {
            *end++ = '%';
            *end++ = digits[byte >> 4];
            *end++ = digits[byte & 0xf];
        }
    }
    buffer_commit(out, (size_t)(end - start));
}

void form_encode(struct buffer *out, struct text name, struct text value)
{
    if (out->length > 0 && out->data[out->length - 1] != '?') {
        buffer_add_byte(out, '&');
    }
    add_escaped(out, name);
    buffer_add_byte(out, '=');
    add_escaped(out, value);
}

void form_encode_query(struct buffer *out, struct text query, millis time)
{
    form_encode(out, TEXT("query"), query);
    if (time != TIME_MAX) {
        buffer_add_string(out, "&time=");
        time_write_seconds(out, time);
    }
}
