/* The receiving end of Prometheus's remote write protocol 1.0. Safe on any thread. */
#ifndef FRESHET_WIRE_REMOTE_WRITE_H
#define FRESHET_WIRE_REMOTE_WRITE_H

#include "freshet/series/batch.h"

/*
 * Decodes a request's whole body into an empty batch, which stays empty on failure. `max_size`
 * caps the uncompressed body. Metadata, exemplars and native histograms are skipped.
 *
 * ERROR_UNSUPPORTED means that the content type names another message, as version 2.0 does, and
 * calls for status 415. Other failures are ERROR_TOO_LARGE or ERROR_INVALID.
 */
bool remote_write_decode(struct text content_type, struct text body, size_t max_size,
                         struct batch *batch, struct error *error);

#endif
