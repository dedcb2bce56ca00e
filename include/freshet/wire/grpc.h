/* gRPC's message framing, and the messages of KEDA's external scaler. */
#ifndef FRESHET_WIRE_GRPC_H
#define FRESHET_WIRE_GRPC_H

#include "freshet/base/time.h"
#include "freshet/series/labels.h"

#define GRPC_PREFIX_SIZE 5

/*
 * Looks for a message at the start of the bytes received so far. If a whole one is there, `*size`
 * is what it takes up, prefix included, and `*message` borrows its content; if not, `*size` is 0.
 * Fails as soon as the prefix shows a length over `max_size` (ERROR_TOO_LARGE), compression
 * (ERROR_UNSUPPORTED) or an unknown flag (ERROR_INVALID).
 */
bool grpc_next_message(struct text received, size_t max_size, struct text *message, size_t *size,
                       struct error *error);

/* The value of a grpc-timeout header, rounded up. */
bool grpc_parse_timeout(struct text value, millis *timeout, struct error *error);

/* Every text is UTF-8, lives in the arena and is followed by a NUL. */
struct scaler_request {
    struct text name;
    struct text namespace_name;
    struct ARRAY(struct label) metadata;
    struct text metric_name; /* empty except in GetMetrics */
};

/* A ScaledObjectRef, which IsActive, StreamIsActive and GetMetricSpec take. */
bool grpc_decode_object_ref(struct arena *arena, struct text message,
                            struct scaler_request *request, struct error *error);
bool grpc_decode_metrics_request(struct arena *arena, struct text message,
                                 struct scaler_request *request, struct error *error);

/* The value of a key of the trigger's metadata, or NULL. */
const struct text *grpc_metadata(const struct scaler_request *request, const char *key);

/* Each appends one message with its prefix. Integer fields get the number rounded up. */
void grpc_encode_is_active(struct buffer *out, bool is_active);
void grpc_encode_metric_spec(struct buffer *out, struct text metric_name, double target);
void grpc_encode_metric_value(struct buffer *out, struct text metric_name, double value);

#endif
