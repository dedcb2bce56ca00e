#include "xor.h"

#include "freshet/base/memory.h"

#include "fields.h"

/* The bits of a delta of deltas, by the number of ones before them. */
static const unsigned change_widths[] = {0, 14, 17, 20, 64};
#define MOST_ONES (COUNT_OF(change_widths) - 1)

/* What one sample leaves for the next. Unsigned, so that a corrupt chunk only wraps around. */
struct context {
    uint64_t time;
    uint64_t delta;
    uint64_t value;
    unsigned trailing; /* the window of bits that last changed */
    unsigned width;
};

static uint64_t low_bits(uint64_t bits, unsigned count)
{
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

struct bit_reader {
    struct text rest;
    uint64_t held;
    unsigned held_count;
    bool is_corrupt;
};

/* Up to 32 bits. Past the end they are zeros. */
static inline uint64_t take_few(struct bit_reader *reader, unsigned count)
{
    while (reader->held_count < count) {
        struct text byte = TEXT("\0");
        reader->is_corrupt |= !bytes_take(&reader->rest, 1, &byte);
        reader->held = reader->held << 8 | (uint8_t)byte.data[0];
        reader->held_count += 8;
    }
    reader->held_count -= count;
    return low_bits(reader->held >> reader->held_count, count);
}

static inline uint64_t take_bits(struct bit_reader *reader, unsigned count)
{
    if (count <= 32) {
        return take_few(reader, count);
    }
    uint64_t high = take_few(reader, count - 32);
    return high << 32 | take_few(reader, 32);
}

/* Varints only occur where whole bytes have been read. */
static uint64_t take_varint(struct bit_reader *reader)
{
    uint64_t value;
    reader->is_corrupt |= !varint_take(&reader->rest, &value);
    return value;
}

static uint64_t take_delta_change(struct bit_reader *reader)
{
    size_t ones = 0;
    while (ones < MOST_ONES && take_few(reader, 1)) {
        ones++;
    }
    unsigned width = change_widths[ones];
    uint64_t change = take_bits(reader, width);
    bool is_negative = width > 0 && width < 64 && change > UINT64_C(1) << (width - 1);
    return is_negative ? change - (UINT64_C(1) << width) : change;
}

static void take_value(struct bit_reader *reader, struct context *context)
{
    if (!take_few(reader, 1)) {
        return;
    }
    if (take_few(reader, 1)) {
        unsigned leading = (unsigned)take_few(reader, 5);
        unsigned width = (unsigned)take_few(reader, 6);
        width = width ? width : 64;
        if (leading + width > 64) {
            reader->is_corrupt = true;
            return;
        }
        context->width = width;
        context->trailing = 64 - leading - width;
    }
    context->value ^= take_bits(reader, context->width) << context->trailing;
}

bool xor_decode(struct text chunk, struct sample_list *samples)
{
    struct bit_reader reader = {.rest = chunk};
    struct context context = {.width = 64};
    size_t count = take_few(&reader, 16);
    for (size_t i = 0; i < count && !reader.is_corrupt; i++) {
        if (i == 0) {
            uint64_t zigzag = take_varint(&reader);
            context.time = zigzag >> 1 ^ -(zigzag & 1);
            context.value = take_bits(&reader, 64);
        } else {
            context.delta += i == 1 ? take_varint(&reader) : take_delta_change(&reader);
            context.time += context.delta;
            take_value(&reader, &context);
        }
        struct sample sample = {.time = (millis)context.time};
        memcpy(&sample.value, &context.value, sizeof sample.value);
        ARRAY_PUSH(samples, sample);
    }
    return !reader.is_corrupt;
}

struct bit_writer {
    struct buffer *out;
    unsigned free_count; /* in the buffer's last byte */
};

static void add_bits(struct bit_writer *writer, uint64_t bits, unsigned count)
{
    while (count > 0) {
        if (writer->free_count == 0) {
            buffer_add_byte(writer->out, 0);
            writer->free_count = 8;
        }
        unsigned part = count < writer->free_count ? count : writer->free_count;
        count -= part;
        writer->free_count -= part;
        uint8_t *last = (uint8_t *)writer->out->data + writer->out->length - 1;
        *last |= (uint8_t)(low_bits(bits >> count, part) << writer->free_count);
    }
}

/* A width holds one more positive number than two's complement would, and one negative fewer. */
static bool fits(int64_t change, unsigned width)
{
    if (width == 0) {
        return change == 0;
    }
    int64_t largest = INT64_C(1) << (width - 1);
    return change > -largest && change <= largest;
}

static void add_delta_change(struct bit_writer *writer, int64_t change)
{
    size_t ones = 0;
    for (; ones < MOST_ONES && !fits(change, change_widths[ones]); ones++) {
        add_bits(writer, 1, 1);
    }
    add_bits(writer, 0, ones < MOST_ONES);
    add_bits(writer, (uint64_t)change, change_widths[ones]);
}

static void add_value(struct bit_writer *writer, struct context *context, uint64_t value)
{
    uint64_t changed = value ^ context->value;
    add_bits(writer, changed != 0, 1);
    if (changed == 0) {
        return;
    }
    unsigned leading = (unsigned)__builtin_clzll(changed);
    unsigned trailing = (unsigned)__builtin_ctzll(changed);
    bool needs_window =
        trailing < context->trailing || 64 - leading > context->trailing + context->width;
    add_bits(writer, needs_window, 1);
    if (needs_window) {
        leading = leading < 31 ? leading : 31;
        context->trailing = trailing;
        context->width = 64 - leading - trailing;
        add_bits(writer, leading, 5);
        add_bits(writer, context->width, 6);
    }
    add_bits(writer, changed >> context->trailing, context->width);
}

void xor_encode(struct buffer *out, struct samples samples)
{
    struct bit_writer writer = {.out = out};
    struct context context = {0};
    add_bits(&writer, samples.count, 16);
    for (size_t i = 0; i < samples.count; i++) {
        uint64_t time = (uint64_t)samples.items[i].time;
        uint64_t value;
        memcpy(&value, &samples.items[i].value, sizeof value);
        if (i == 0) {
            varint_add(out, time << 1 ^ -(time >> 63));
            add_bits(&writer, value, 64);
        } else {
            uint64_t delta = time - context.time;
            if (i == 1) {
                varint_add(out, delta);
            } else {
                add_delta_change(&writer, (int64_t)(delta - context.delta));
            }
            context.delta = delta;
            add_value(&writer, &context, value);
        }
        context.time = time;
        context.value = value;
    }
}
