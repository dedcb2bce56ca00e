#include "message.h"

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size, 1);
}

static void leave_in_arena(void *arena __attribute__((unused)),
                           void *memory __attribute__((unused)))
{
}

void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct text bytes)
{
    ProtobufCAllocator allocator = {allocate, leave_in_arena, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.length, (const uint8_t *)bytes.data);
}

void message_pack(struct buffer *out, const ProtobufCMessage *message)
{
    char *start = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    buffer_commit(out, protobuf_c_message_pack(message, (uint8_t *)start));
}

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}
