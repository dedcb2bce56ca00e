#include "freshet/wire/remote_read.h"

#include "freshet/wire/query_decode.h"

#include "compression.h"
#include "frame.h"
#include "media_type.h"
#include "message.h"
#include "remote.pb-c.h"
#include "remote_series.h"

static Prometheus__Query *query_message(struct arena *arena, const struct remote_read_query *query)
{
    Prometheus__Query *message = message_new(arena, &prometheus__query__descriptor);
    message->start_timestamp_ms = query->start;
    message->end_timestamp_ms = query->end;
    message->matchers = arena_alloc(arena, query->selector.count, sizeof *message->matchers);
    ARRAY_EACH(matcher, &query->selector) {
        Prometheus__LabelMatcher *added =
            message_new(arena, &prometheus__label_matcher__descriptor);
        added->type = (Prometheus__LabelMatcher__Type)matcher->type;
        added->name = message_bytes(matcher->name);
        added->value = message_bytes(matcher->value);
        message->matchers[message->n_matchers++] = added;
    }
    return message;
}

void remote_read_encode_request(struct buffer *out, const struct remote_read_query *queries,
                                size_t count, enum remote_read_format format)
{
    Prometheus__ReadRequest__ResponseType accepted[] = {
        PROMETHEUS__READ_REQUEST__RESPONSE_TYPE__STREAMED_XOR_CHUNKS,
        PROMETHEUS__READ_REQUEST__RESPONSE_TYPE__SAMPLES,
    };
    struct arena arena = {0};
    Prometheus__ReadRequest request = PROMETHEUS__READ_REQUEST__INIT;
    request.accepted_response_types = format == REMOTE_READ_STREAMED ? accepted : accepted + 1;
    request.n_accepted_response_types = format == REMOTE_READ_STREAMED ? 2 : 1;
    request.queries = arena_alloc(&arena, count, sizeof *request.queries);
    request.n_queries = count;
    for (size_t i = 0; i < count; i++) {
        request.queries[i] = query_message(&arena, &queries[i]);
    }
    struct buffer packed = {0};
    message_pack(&packed, &request.base);
    compression_shrink(out, buffer_text(&packed));
    buffer_free(&packed);
    arena_free(&arena);
}

/* A frame's head is a few bytes that may be anything, but a control character soon follows. */
static bool is_prose(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if ((unsigned char)text.data[i] < ' ' && text.data[i] != '\n' && text.data[i] != '\t' &&
            text.data[i] != '\r') {
            return false;
        }
    }
    return text.length > 8 && text_is_utf8(text);
}

static bool read_frames(struct collector *collector, struct text rest, struct error *error)
{
    struct framing framing;
    framing_init(&framing);
    struct labels current = {0};
    while (rest.length > 0) {
        struct text message;
        if (!frame_take(&framing, &rest, &message, error)) {
            /* Prometheus has sent its status by the time it fails, so it appends the error. */
            if (is_prose(rest)) {
                error_format(error, ERROR_UPSTREAM, "it breaks off with an error: %s",
                             query_decode_excerpt(rest).text);
            }
            return false;
        }
        if (!remote_series_read_chunked(collector, message, &current, error)) {
            return false;
        }
    }
    return collector_end_series(collector, current, error);
}

static bool read_samples(struct collector *collector, struct text body,
                         const struct remote_read_options *options, struct error *error)
{
    struct buffer message = {0};
    size_t count = 0;
    bool is_sound = compression_expand(&message, body, options->max_size, error) &&
                    remote_series_read_response(collector, buffer_text(&message), &count, error);
    buffer_free(&message);
    if (!is_sound && is_prose(body)) {
        return FAIL(error, ERROR_UPSTREAM, "it is text: %s", query_decode_excerpt(body).text);
    }
    if (is_sound && options->query_count > 0 && count != options->query_count) {
        return FAIL(error, ERROR_UPSTREAM, "it has %zu results for %zu queries", count,
                    options->query_count);
    }
    return is_sound;
}

static bool read_reply(struct collector *collector, struct text content_type, struct text body,
                       const struct remote_read_options *options, struct error *error)
{
    if (media_type_is(content_type, REMOTE_READ_CONTENT_TYPE)) {
        return read_samples(collector, body, options, error);
    }
    if (!media_type_is(content_type, "application/x-streamed-protobuf")) {
        return FAIL(error, ERROR_UPSTREAM, "its content type is %s, not protobuf: %s",
                    query_decode_excerpt(content_type).text, query_decode_excerpt(body).text);
    }
    if (body.length > options->max_size) {
        return FAIL(error, ERROR_TOO_LARGE, "it has %zu bytes, and the limit is %zu", body.length,
                    options->max_size);
    }
    return read_frames(collector, body, error);
}

bool remote_read_decode_reply(struct text content_type, struct text body,
                              const struct remote_read_options *options, struct batch *batch,
                              size_t *histogram_series, struct error *error)
{
    struct collector collector = {
        .batch = batch,
        .max_samples = options->max_size / sizeof(struct sample),
        .keep_last = options->keep_last,
    };
    bool is_sound = read_reply(&collector, content_type, body, options, error);
    if (!is_sound) {
        error->kind = error->kind == ERROR_INVALID ? ERROR_UPSTREAM : error->kind;
        error_prefix(error, "the remote read reply is unusable");
    }
    *histogram_series = collector.histogram_series;
    return collector_finish(&collector, is_sound);
}
