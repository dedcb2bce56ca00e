/* Snappy's block format. */
#ifndef FRESHET_WIRE_COMPRESSION_H
#define FRESHET_WIRE_COMPRESSION_H

#include "freshet/base/buffer.h"
#include "freshet/base/error.h"

/* Both append to `out`. The claimed length is checked before any memory is taken. */
bool compression_expand(struct buffer *out, struct text compressed, size_t max_size,
                        struct error *error);
void compression_shrink(struct buffer *out, struct text plain);

#endif
