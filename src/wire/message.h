/* Whole protobuf messages, through protobuf-c. */
#ifndef FRESHET_WIRE_MESSAGE_H
#define FRESHET_WIRE_MESSAGE_H

#include "freshet/base/arena.h"
#include "freshet/base/buffer.h"

#include <protobuf-c/protobuf-c.h>

/* The message lives in the arena. NULL if the bytes are malformed. */
void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                     struct text bytes);
void message_pack(struct buffer *out, const ProtobufCMessage *message);

/* An empty message in the arena. */
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

static inline ProtobufCBinaryData message_bytes(struct text text)
{
    return (ProtobufCBinaryData){text.length, (uint8_t *)text.data};
}

static inline struct text message_text(ProtobufCBinaryData bytes)
{
    return bytes.len ? (struct text){(const char *)bytes.data, bytes.len} : TEXT("");
}

#endif
