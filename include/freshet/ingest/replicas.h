/*
 * Keeps the upstream's current replica the most preferred one that has about as much data as any.
 */
#ifndef FRESHET_INGEST_REPLICAS_H
#define FRESHET_INGEST_REPLICAS_H

#include "freshet/ingest/reader.h"

/* `ranked` is called from the loop after each comparison, or at once with fewer than two URLs. */
struct replicas *replicas_new(struct reader *reader, loop_callback *ranked, void *context);
void replicas_free(struct replicas *replicas); /* NULL is allowed */

#endif
