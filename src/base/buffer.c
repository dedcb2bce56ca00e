#include "freshet/base/buffer.h"

#include "freshet/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *buffer_reserve(struct buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t doubled = buffer->capacity ? 2 * buffer->capacity : 256;
        buffer->capacity = needed > doubled ? needed : doubled;
        buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->length;
}

void buffer_commit(struct buffer *buffer, size_t length)
{
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, struct text text)
{
    if (text.length > 0) {
        memcpy(buffer_reserve(buffer, text.length), text.data, text.length);
        buffer_commit(buffer, text.length);
    }
}

void buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, text_of(string));
}

void buffer_add_byte(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer_commit(buffer, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length), length + 1, format, arguments);
    va_end(arguments);
    buffer_commit(buffer, length);
}

/* How many bytes at the start of the text need no escape. */
static size_t plain_length(struct text text)
{
    size_t plain = 0;
    while (plain < text.length) {
        unsigned char byte = (unsigned char)text.data[plain];
        size_t length = byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7f;
        if (byte >= 0x80) {
            length = text_character_length((struct text){text.data + plain, text.length - plain});
        }
        if (length == 0) {
            break;
        }
        plain += length;
    }
    return plain;
}

static void add_escape(struct buffer *buffer, unsigned char byte)
{
    if (byte == '"' || byte == '\\') {
        buffer_add(buffer, byte == '"' ? TEXT("\\\"") : TEXT("\\\\"));
    } else if (byte == '\n') {
        buffer_add(buffer, TEXT("\\n"));
    } else {
        buffer_printf(buffer, "\\u%04x", byte < 0x80 ? byte : 0xfffdU);
    }
}

void buffer_add_quoted(struct buffer *buffer, struct text text)
{
    buffer_add_byte(buffer, '"');
    while (text.length > 0) {
        size_t done = plain_length(text);
        buffer_add(buffer, (struct text){text.data, done});
        if (done < text.length) {
            add_escape(buffer, (unsigned char)text.data[done++]);
        }
        text = (struct text){text.data + done, text.length - done};
    }
    buffer_add_byte(buffer, '"');
}

struct text buffer_text(const struct buffer *buffer)
{
    return buffer->length ? (struct text){buffer->data, buffer->length} : TEXT("");
}

void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
