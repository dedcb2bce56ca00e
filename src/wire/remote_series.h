/* Reads the messages of proto/remote.proto that carry series. */
#ifndef FRESHET_WIRE_REMOTE_SERIES_H
#define FRESHET_WIRE_REMOTE_SERIES_H

#include "collector.h"

/* A WriteRequest or a QueryResult, which have the same shape. */
bool remote_series_read_list(struct collector *collector, struct text message, struct error *error);

/* A ReadResponse. Counts its results. */
bool remote_series_read_response(struct collector *collector, struct text message,
                                 size_t *result_count, struct error *error);

/*
 * A ChunkedReadResponse. A series may go on in the next one, so the last stays in hand, with its
 * labels in `current`, for the caller to end.
 */
bool remote_series_read_chunked(struct collector *collector, struct text message,
                                struct labels *current, struct error *error);

#endif
