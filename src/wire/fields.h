/*
 * Walks the fields of a protobuf message in place. Series arrive by the million, and unpacking
 * them with protobuf-c costs several times the CPU and dozens of times their size in memory.
 */
#ifndef FRESHET_WIRE_FIELDS_H
#define FRESHET_WIRE_FIELDS_H

#include "freshet/base/buffer.h"

#include <endian.h>

/* A field's number and wire type together, as they are sent. */
#define FIELD_VARINT(number) ((number) << 3 | 0)
#define FIELD_FIXED64(number) ((number) << 3 | 1)
#define FIELD_BYTES(number) ((number) << 3 | 2)
#define FIELD_FIXED32(number) ((number) << 3 | 5)

struct field {
    uint64_t tag;
    uint64_t number;   /* the value of a varint or a fixed64 */
    struct text bytes; /* the value of the others */
};

static inline bool bytes_take(struct text *rest, uint64_t length, struct text *taken)
{
    if (length > rest->length) {
        return false;
    }
    *taken = (struct text){rest->data, length};
    *rest = (struct text){rest->data + length, rest->length - length};
    return true;
}

static inline bool varint_take(struct text *rest, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && rest->length > 0; shift += 7) {
        uint8_t byte = (uint8_t)*rest->data++;
        rest->length--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

static inline void varint_add(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        buffer_add_byte(out, (char)(value | 0x80));
    }
    buffer_add_byte(out, (char)value);
}

__attribute__((always_inline)) static inline bool field_take_value(struct text *rest,
                                                                   struct field *field)
{
    switch (field->tag & 7) {
    case FIELD_BYTES(0):
        return varint_take(rest, &field->number) && bytes_take(rest, field->number, &field->bytes);
    case FIELD_VARINT(0):
        return varint_take(rest, &field->number);
    case FIELD_FIXED64(0):
        if (!bytes_take(rest, sizeof field->number, &field->bytes)) {
            return false;
        }
        memcpy(&field->number, field->bytes.data, sizeof field->number);
        field->number = le64toh(field->number);
        return true;
    case FIELD_FIXED32(0):
        return bytes_take(rest, sizeof(uint32_t), &field->bytes);
    default:
        return false;
    }
}

/* Takes the first field off `rest`. After false, bytes left in `rest` are malformed. */
__attribute__((always_inline)) static inline bool field_next(struct text *rest, struct field *field)
{
    struct text after = *rest;
    *field = (struct field){0};
    if (!varint_take(&after, &field->tag) || field->tag < FIELD_VARINT(1) ||
        !field_take_value(&after, field)) {
        return false;
    }
    *rest = after;
    return true;
}

#endif
