/* Appends replies in the JSON shapes of Prometheus's query API. */
#ifndef FRESHET_WIRE_QUERY_ENCODE_H
#define FRESHET_WIRE_QUERY_ENCODE_H

#include "freshet/series/batch.h"
#include "freshet/series/element.h"

/*
 * Each element has its origin, age and backends, and each warning is given once. None is refused.
 */
void query_encode_vector(struct buffer *out, const struct elements *elements, millis now);

/* Series are written in the batch's order, without staleness markers. `warnings` may be NULL. */
void query_encode_matrix(struct buffer *out, const struct batch *batch,
                         const struct texts *warnings);

void query_encode_error(struct buffer *out, const struct error *error);

/* One object with a member for each label. */
void query_encode_labels(struct buffer *out, struct labels labels);

#endif
