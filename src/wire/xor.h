/* Prometheus's XOR chunks: deltas of deltas for times, and the changed bits of values. */
#ifndef FRESHET_WIRE_XOR_H
#define FRESHET_WIRE_XOR_H

#include "freshet/base/array.h"
#include "freshet/series/sample.h"

struct sample_list ARRAY(struct sample);

/* Appends the chunk's samples, on the heap. Times are as found: neither ordered nor bounded. */
bool xor_decode(struct text chunk, struct sample_list *samples);

/* Appends one chunk, of 1 to 65,535 samples. */
void xor_encode(struct buffer *out, struct samples samples);

#endif
