/* A growing string of bytes on the heap. A zeroed buffer is empty and ready for use. */
#ifndef FRESHET_BASE_BUFFER_H
#define FRESHET_BASE_BUFFER_H

#include "freshet/base/text.h"

struct buffer {
    char *data; /* followed by a NUL once anything has been added */
    size_t length;
    size_t capacity;
};

/* Makes room for `length` more bytes and returns where they go; buffer_commit() adds them. */
char *buffer_reserve(struct buffer *buffer, size_t length) __attribute__((returns_nonnull));
void buffer_commit(struct buffer *buffer, size_t length);

void buffer_add(struct buffer *buffer, struct text text);
void buffer_add_string(struct buffer *buffer, const char *string);
void buffer_add_byte(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* In double quotes, escaped so that JSON, PromQL and logfmt all read it back; always UTF-8. */
void buffer_add_quoted(struct buffer *buffer, struct text text);

/* Valid until the buffer next changes. Its `data` is never NULL and serves as a C string. */
struct text buffer_text(const struct buffer *buffer);

void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
