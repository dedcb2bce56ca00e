#include "freshet/wire/remote_read.h"

#include "compression.h"
#include "frame.h"
#include "message.h"
#include "remote.pb-c.h"
#include "xor.h"

/* As in Prometheus: chunks of 120 samples, and frames of under a megabyte. */
#define CHUNK_SAMPLES ((size_t)120)
#define FRAME_CHUNKS ((size_t)400)

static bool add_matcher(struct arena *arena, struct selector *selector,
                        const Prometheus__LabelMatcher *message, struct error *error)
{
    struct text name = message_text(message->name);
    struct text value = message_text(message->value);
    if ((unsigned)message->type > MATCH_NOT_REGEX) {
        return FAIL(error, ERROR_INVALID, "a matcher has the unknown type %d", (int)message->type);
    }
    if (!text_is_utf8(name) || !text_is_utf8(value)) {
        return FAIL(error, ERROR_INVALID, "a matcher is not UTF-8");
    }
    struct matcher matcher;
    if (!matcher_init(&matcher, (enum matcher_type)message->type, name, value, error)) {
        return false;
    }
    ARENA_PUSH(arena, selector, matcher);
    return true;
}

static millis clamp_time(int64_t time)
{
    return time_max(TIME_MIN, time_min(time, TIME_MAX));
}

static bool add_queries(struct remote_read_request *request, const Prometheus__ReadRequest *message,
                        struct error *error)
{
    size_t matcher_count = 0;
    for (size_t i = 0; i < message->n_queries; i++) {
        const Prometheus__Query *query = message->queries[i];
        /* A query without matchers is work too. */
        matcher_count += query->n_matchers ? query->n_matchers : 1;
        if (matcher_count > REMOTE_READ_MAX_MATCHERS) {
            return FAIL(error, ERROR_TOO_LARGE,
                        "a remote read request may have at most %d matchers",
                        REMOTE_READ_MAX_MATCHERS);
        }
        ARENA_PUSH(&request->arena, &request->queries,
                   (struct remote_read_query){.start = clamp_time(query->start_timestamp_ms),
                                              .end = clamp_time(query->end_timestamp_ms)});
        struct selector *selector = &request->queries.items[i].selector;
        for (size_t j = 0; j < query->n_matchers; j++) {
            if (!add_matcher(&request->arena, selector, query->matchers[j], error)) {
                return false;
            }
        }
    }
    return true;
}

static bool choose_format(const Prometheus__ReadRequest *message, enum remote_read_format *format,
                          struct error *error)
{
    *format = REMOTE_READ_SAMPLES;
    for (size_t i = 0; i < message->n_accepted_response_types; i++) {
        switch (message->accepted_response_types[i]) {
        case PROMETHEUS__READ_REQUEST__RESPONSE_TYPE__STREAMED_XOR_CHUNKS:
            *format = REMOTE_READ_STREAMED;
            return true;
        case PROMETHEUS__READ_REQUEST__RESPONSE_TYPE__SAMPLES:
            return true;
        default:
            break;
        }
    }
    return message->n_accepted_response_types == 0 ||
           FAIL(error, ERROR_INVALID,
                "the request accepts neither SAMPLES nor STREAMED_XOR_CHUNKS");
}

static bool read_request(struct text bytes, struct remote_read_request *request,
                         struct error *error)
{
    const Prometheus__ReadRequest *message =
        message_unpack(&request->arena, &prometheus__read_request__descriptor, bytes);
    if (!message) {
        return FAIL(error, ERROR_INVALID, "the body is not a protobuf ReadRequest");
    }
    return choose_format(message, &request->format, error) && add_queries(request, message, error);
}

bool remote_read_decode_request(struct text body, size_t max_size,
                                struct remote_read_request *request, struct error *error)
{
    *request = (struct remote_read_request){0};
    struct buffer bytes = {0};
    bool is_sound = compression_expand(&bytes, body, max_size, error) &&
                    read_request(buffer_text(&bytes), request, error);
    buffer_free(&bytes);
    if (!is_sound) {
        remote_read_request_free(request);
    }
    return is_sound;
}

void remote_read_request_free(struct remote_read_request *request)
{
    ARRAY_EACH(query, &request->queries) {
        ARRAY_EACH(matcher, &query->selector) {
            matcher_release(matcher);
        }
    }
    arena_free(&request->arena);
    *request = (struct remote_read_request){0};
}

/* Space that is used again for each series, so that no reply is ever held as a tree. */
struct scratch {
    struct arena arena;
    struct buffer bytes;
};

static Prometheus__Label **label_messages(struct arena *arena, struct labels labels, size_t *count)
{
    struct ARRAY(Prometheus__Label *) messages = {0};
    LABELS_EACH(label, labels) {
        Prometheus__Label *message = message_new(arena, &prometheus__label__descriptor);
        message->name = message_bytes(label.name);
        message->value = message_bytes(label.value);
        ARENA_PUSH(arena, &messages, message);
    }
    *count = messages.count;
    return messages.items;
}

/* Appends a QueryResult of one series. Protobuf reads a run of them as one with every series. */
static void add_series(struct buffer *out, const struct batch_series *series, struct arena *arena)
{
    Prometheus__TimeSeries message = PROMETHEUS__TIME_SERIES__INIT;
    message.labels = label_messages(arena, series->labels, &message.n_labels);
    message.samples = arena_alloc(arena, series->samples.count, sizeof *message.samples);
    ARRAY_EACH(sample, &series->samples) {
        Prometheus__Sample *added = message_new(arena, &prometheus__sample__descriptor);
        added->timestamp = sample->time;
        added->value = sample->value;
        message.samples[message.n_samples++] = added;
    }
    Prometheus__QueryResult result = PROMETHEUS__QUERY_RESULT__INIT;
    result.timeseries = &(Prometheus__TimeSeries *){&message};
    result.n_timeseries = 1;
    message_pack(out, &result.base);
    arena_reset(arena);
}

static void encode_samples(struct buffer *out, const struct batch *results, size_t count,
                           struct scratch *scratch)
{
    struct buffer packed = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_clear(&scratch->bytes);
        ARRAY_EACH(series, &results[i].series) {
            add_series(&scratch->bytes, series, &scratch->arena);
        }
        Prometheus__ReadResponse response = PROMETHEUS__READ_RESPONSE__INIT;
        ProtobufCBinaryData result = message_bytes(buffer_text(&scratch->bytes));
        response.results = &result;
        response.n_results = 1;
        message_pack(&packed, &response.base);
    }
    compression_shrink(out, buffer_text(&packed));
    buffer_free(&packed);
}

/* Takes one chunk's worth of samples off `rest`. */
static Prometheus__Chunk *take_chunk(struct samples *rest, struct scratch *scratch)
{
    struct samples taken = {rest->items, rest->count < CHUNK_SAMPLES ? rest->count : CHUNK_SAMPLES};
    *rest = (struct samples){rest->items + taken.count, rest->count - taken.count};
    buffer_clear(&scratch->bytes);
    xor_encode(&scratch->bytes, taken);

    Prometheus__Chunk *chunk = message_new(&scratch->arena, &prometheus__chunk__descriptor);
    chunk->min_time_ms = taken.items[0].time;
    chunk->max_time_ms = taken.items[taken.count - 1].time;
    chunk->type = PROMETHEUS__CHUNK__ENCODING__XOR;
    chunk->data = message_bytes(arena_copy(&scratch->arena, buffer_text(&scratch->bytes)));
    return chunk;
}

/* Takes one frame's worth of samples off `rest`. The message is valid until the next call. */
static struct text take_message(struct batch_series *rest, size_t query_index,
                                struct scratch *scratch)
{
    Prometheus__Chunk *chunks[FRAME_CHUNKS];
    Prometheus__ChunkedSeries series = PROMETHEUS__CHUNKED_SERIES__INIT;
    series.labels = label_messages(&scratch->arena, rest->labels, &series.n_labels);
    series.chunks = chunks;
    while (rest->samples.count > 0 && series.n_chunks < FRAME_CHUNKS) {
        chunks[series.n_chunks++] = take_chunk(&rest->samples, scratch);
    }
    Prometheus__ChunkedReadResponse response = PROMETHEUS__CHUNKED_READ_RESPONSE__INIT;
    response.chunked_series = &(Prometheus__ChunkedSeries *){&series};
    response.n_chunked_series = 1;
    response.query_index = (int64_t)query_index;
    buffer_clear(&scratch->bytes);
    message_pack(&scratch->bytes, &response.base);
    arena_reset(&scratch->arena);
    return buffer_text(&scratch->bytes);
}

static void encode_frames(struct buffer *out, const struct batch *results, size_t count,
                          struct scratch *scratch)
{
    struct framing framing;
    framing_init(&framing);
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH(series, &results[i].series) {
            for (struct batch_series rest = *series; rest.samples.count > 0;) {
                frame_add(&framing, out, take_message(&rest, i, scratch));
            }
        }
    }
}

static int compare_series(const void *a, const void *b)
{
    return labels_compare(((const struct batch_series *)a)->labels,
                          ((const struct batch_series *)b)->labels);
}

void remote_read_encode_reply(struct buffer *out, struct batch *results, size_t count,
                              enum remote_read_format format)
{
    for (size_t i = 0; i < count; i++) {
        ARRAY_SORT(&results[i].series, compare_series);
    }
    struct scratch scratch = {0};
    if (format == REMOTE_READ_STREAMED) {
        encode_frames(out, results, count, &scratch);
    } else {
        encode_samples(out, results, count, &scratch);
    }
    arena_free(&scratch.arena);
    buffer_free(&scratch.bytes);
}
