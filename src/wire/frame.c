#include "frame.h"

#include "fields.h"

#define CASTAGNOLI_POLYNOMIAL 0x82f63b78U

void framing_init(struct framing *framing)
{
    uint32_t(*tables)[256] = framing->tables;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int bit = 0; bit < 8; bit++) {
            sum = sum >> 1 ^ (sum & 1) * CASTAGNOLI_POLYNOMIAL;
        }
        tables[0][byte] = sum;
    }
    for (int slice = 1; slice < 8; slice++) {
        for (int byte = 0; byte < 256; byte++) {
            uint32_t before = tables[slice - 1][byte];
            tables[slice][byte] = before >> 8 ^ tables[0][before & 0xff];
        }
    }
}

static uint32_t checksum(const struct framing *framing, struct text text)
{
    const uint32_t(*tables)[256] = framing->tables;
    uint32_t sum = UINT32_MAX;
    size_t done = 0;
    for (uint64_t word; text.length - done >= sizeof word; done += sizeof word) {
        memcpy(&word, text.data + done, sizeof word);
        word = le64toh(word) ^ sum;
        sum = 0;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            sum ^= tables[7 - i][word >> 8 * i & 0xff];
        }
    }
    for (; done < text.length; done++) {
        sum = sum >> 8 ^ tables[0][(sum ^ (uint8_t)text.data[done]) & 0xff];
    }
    return ~sum;
}

void frame_add(const struct framing *framing, struct buffer *out, struct text message)
{
    uint32_t sum = htobe32(checksum(framing, message));
    varint_add(out, message.length);
    buffer_add(out, (struct text){(const char *)&sum, sizeof sum});
    buffer_add(out, message);
}

bool frame_take(const struct framing *framing, struct text *rest, struct text *message,
                struct error *error)
{
    struct text after = *rest;
    uint64_t length;
    struct text given;
    if (!varint_take(&after, &length) || !bytes_take(&after, sizeof(uint32_t), &given) ||
        !bytes_take(&after, length, message)) {
        return FAIL(error, ERROR_INVALID, "the last frame is cut short");
    }
    uint32_t sum = htobe32(checksum(framing, *message));
    if (memcmp(given.data, &sum, sizeof sum) != 0) {
        return FAIL(error, ERROR_INVALID, "a frame has the wrong checksum");
    }
    *rest = after;
    return true;
}
