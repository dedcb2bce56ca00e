#include "compression.h"

#include <snappy-c.h>

/* The densest element of the format makes 64 bytes from 3. */
#define LARGEST_RATIO 22

static bool fail_corrupt(struct error *error)
{
    return FAIL(error, ERROR_INVALID, "the body is cut short, or is not in snappy's block format");
}

bool compression_expand(struct buffer *out, struct text compressed, size_t max_size,
                        struct error *error)
{
    size_t size;
    if (snappy_uncompressed_length(compressed.data, compressed.length, &size) != SNAPPY_OK) {
        return fail_corrupt(error);
    }
    if (size > max_size) {
        return FAIL(error, ERROR_TOO_LARGE,
                    "the body would be %zu bytes uncompressed, and the limit is %zu", size,
                    max_size);
    }
    if (size / LARGEST_RATIO > compressed.length ||
        snappy_uncompress(compressed.data, compressed.length, buffer_reserve(out, size), &size) !=
            SNAPPY_OK) {
        return fail_corrupt(error);
    }
    buffer_commit(out, size);
    return true;
}

void compression_shrink(struct buffer *out, struct text plain)
{
    size_t size = snappy_max_compressed_length(plain.length);
    /* Its only failure is too little room. */
    snappy_compress(plain.data, plain.length, buffer_reserve(out, size), &size);
    buffer_commit(out, size);
}
