/* A borrowed run of bytes. It may hold NUL and need not end in one. */
#ifndef FRESHET_BASE_TEXT_H
#define FRESHET_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *data;
    size_t length;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})

/* The arguments for a "%.*s". */
#define TEXT_FORMAT(text) (int)(text).length, (text).data ? (text).data : ""

/* NULL gives the empty text. */
static inline struct text text_of(const char *string)
{
    return (struct text){string, string ? strlen(string) : 0};
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool text_is(struct text text, const char *string)
{
    return text_equal(text, text_of(string));
}

int text_compare(struct text a, struct text b);
bool text_starts_with(struct text text, const char *prefix);
uint64_t text_hash(struct text text, uint64_t seed);

/* The length of the well-formed UTF-8 character that starts the text, or 0 if there is none. */
size_t text_character_length(struct text text);
bool text_is_utf8(struct text text);

#endif
