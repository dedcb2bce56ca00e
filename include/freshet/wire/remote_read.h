/* Prometheus's remote read protocol, as its client and as its server. Safe on any thread. */
#ifndef FRESHET_WIRE_REMOTE_READ_H
#define FRESHET_WIRE_REMOTE_READ_H

#include "freshet/series/batch.h"
#include "freshet/series/selector.h"

/* Requests and SAMPLES replies have the first type, and also "Content-Encoding: snappy". */
#define REMOTE_READ_CONTENT_TYPE "application/x-protobuf"
#define REMOTE_READ_STREAMED_CONTENT_TYPE                                                          \
    "application/x-streamed-protobuf; proto=prometheus.ChunkedReadResponse"

/* For the header X-Prometheus-Remote-Read-Version. */
#define REMOTE_READ_VERSION "0.1.0"

enum remote_read_format {
    REMOTE_READ_SAMPLES,
    REMOTE_READ_STREAMED,
};

struct remote_read_query {
    struct selector selector;
    millis start; /* both inclusive */
    millis end;
};

/* The client. */

/* Appends a request's body. One for STREAMED lets the server fall back to SAMPLES. */
void remote_read_encode_request(struct buffer *out, const struct remote_read_query *queries,
                                size_t count, enum remote_read_format format);

struct remote_read_options {
    size_t max_size;    /* caps the uncompressed reply, and its samples at 16 bytes each */
    size_t keep_last;   /* if not 0, only so many of each series' newest samples are kept */
    size_t query_count; /* if not 0, a SAMPLES reply must hold so many results */
};

/*
 * Decodes the whole body of a reply with status 200, of either format, into an empty batch, which
 * stays empty on failure. Series that hold only native histograms are left out and counted.
 *
 * ERROR_UNSUPPORTED means one thing: a chunk type that is not decoded here, so the caller should
 * read again as SAMPLES. Other failures are ERROR_TOO_LARGE or ERROR_UPSTREAM.
 */
bool remote_read_decode_reply(struct text content_type, struct text body,
                              const struct remote_read_options *options, struct batch *batch,
                              size_t *histogram_series, struct error *error);

/* The server. */

#define REMOTE_READ_MAX_MATCHERS 1000

/* Owns all that it points to. Patterns are compiled, and times lie from TIME_MIN to TIME_MAX. */
struct remote_read_request {
    struct arena arena;
    struct ARRAY(struct remote_read_query) queries;
    enum remote_read_format format; /* the client's first choice among those known here */
};

/* `max_size` caps the uncompressed body. On failure there is nothing to free. */
bool remote_read_decode_request(struct text body, size_t max_size,
                                struct remote_read_request *request, struct error *error);
void remote_read_request_free(struct remote_read_request *request);

/* Appends a reply's body, given a batch for each query. Sorts each batch's series by labels. */
void remote_read_encode_reply(struct buffer *out, struct batch *results, size_t count,
                              enum remote_read_format format);

#endif
