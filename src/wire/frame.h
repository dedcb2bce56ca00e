/* The frames of a streamed remote read: a varint length, a big-endian CRC32C, and a message. */
#ifndef FRESHET_WIRE_FRAME_H
#define FRESHET_WIRE_FRAME_H

#include "freshet/base/buffer.h"
#include "freshet/base/error.h"

/* Tables to checksum eight bytes at a time. Filling them takes microseconds, so none is shared. */
struct framing {
    uint32_t tables[8][256];
};

void framing_init(struct framing *framing);

void frame_add(const struct framing *framing, struct buffer *out, struct text message);

/* Takes the first frame off `rest`, which is left as it was on failure. */
bool frame_take(const struct framing *framing, struct text *rest, struct text *message,
                struct error *error);

#endif
