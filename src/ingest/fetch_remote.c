#include "fetch_steps.h"
#include "freshet/wire/remote_read.h"

#define READ_PATH "/api/v1/read"

/* Chunks are whole, so for a shorter range they are larger and cost the upstream more. */
#define STREAMED_RANGE (6 * MINUTE)

/*
 * Prometheus takes `name="value"` on one of its external labels to mean that the series has no such
 * label of its own. The same demand as a pattern means what it does in a query.
 */
static struct selector as_patterns(struct arena *arena, const struct selector *selector)
{
    struct selector sent = {0};
    ARRAY_EACH(matcher, selector) {
        struct text value = matcher->value;
        bool is_plain = matcher->type != MATCH_EQUAL || value.length == 0 ||
                        text_equal(matcher->name, LABEL_NAME);
        ARENA_PUSH(arena, &sent,
                   is_plain ? *matcher
                            : fetch_any_of(arena, matcher->name, &(struct texts){&value, 1, 1}));
    }
    return sent;
}

static bool decode(struct fetch *fetch, struct error *error)
{
    const struct remote_read_options options = {fetch->request.max_size, fetch->request.keep_last,
                                                fetch->request.reads.count};
    bool is_decoded =
        remote_read_decode_reply(fetch->content_type, buffer_text(&fetch->body), &options,
                                 &fetch->result.batch, &fetch->result.histogram_series, error);
    buffer_free(&fetch->body);
    external_labels_strip(&fetch->externals, &fetch->result.batch);
    return is_decoded;
}

static void take_decoded(struct fetch *fetch)
{
    struct dialect *dialect = &fetch->reader->dialect;
    if (!fetch->has_failed) {
        dialect->has_fallen_back = false;
        dialect->lacks_remote_read = false;
        dialect->shift = 0;
        fetch_check_externals(fetch);
    } else if (fetch->error.kind == ERROR_UNSUPPORTED && fetch->is_streamed) {
        dialect->needs_samples = true;
        fetch_by_remote_read(fetch);
    } else {
        fetch_fail(fetch, &fetch->error);
    }
}

/*
 * Whether the reply may mean that there is no such endpoint. An outage, a limit or an expired token
 * does not. A web page does: some servers show theirs under every path that they do not know.
 */
static bool may_lack_endpoint(const struct fetch *fetch)
{
    int status = fetch->status;
    if (status == 200) {
        return text_starts_with(fetch->content_type, "text/html");
    }
    return (status >= 300 && status < 500 && status != 401 && status != 408 && status != 429) ||
           status == 501;
}

static void take_reply(struct fetch *fetch)
{
    if (fetch->reader->protocol == PROTOCOL_AUTO && may_lack_endpoint(fetch)) {
        /* Only if the query API then works is it the endpoint that is missing. */
        fetch->fell_back = true;
        fetch_by_query(fetch);
    } else if (fetch->status == 200) {
        ARRAY_EACH(pair, &fetch->request.externals->pairs) {
            external_labels_add(&fetch->externals, *pair);
        }
        fetch_offload(fetch, fetch->body.length, decode, take_decoded);
    } else {
        fetch_fail_status(fetch);
    }
}

static struct http_headers read_headers(struct arena *arena)
{
    struct http_header fixed[] = {
        {TEXT("Content-Type"), TEXT(REMOTE_READ_CONTENT_TYPE)},
        {TEXT("Content-Encoding"), TEXT("snappy")},
        {TEXT("X-Prometheus-Remote-Read-Version"), TEXT(REMOTE_READ_VERSION)},
    };
    struct http_headers headers = {0};
    http_headers_add_all(arena, &headers, &(struct http_headers){fixed, COUNT_OF(fixed), 0});
    return headers;
}

void fetch_by_remote_read(struct fetch *fetch)
{
    struct ARRAY(struct remote_read_query) queries = {0};
    millis earliest = fetch->now;
    ARRAY_EACH(read, &fetch->request.reads) {
        /* Reading into the future shows an upstream whose clock is ahead. */
        ARENA_PUSH(&fetch->arena, &queries,
                   (struct remote_read_query){as_patterns(&fetch->arena, &read->selector),
                                              read->since, fetch->now + CLOCK_MOST_AHEAD});
        earliest = time_min(earliest, read->since);
    }
    fetch->is_streamed =
        fetch->now - earliest > STREAMED_RANGE && !fetch->reader->dialect.needs_samples;
    struct buffer body = {0};
    remote_read_encode_request(&body, queries.items, queries.count,
                               fetch->is_streamed ? REMOTE_READ_STREAMED : REMOTE_READ_SAMPLES);
    const struct http_headers headers = read_headers(&fetch->arena);
    fetch_post(fetch, READ_PATH, &headers, buffer_text(&body), take_reply);
    buffer_free(&body);
}

struct upstream_call *fetch_nothing(struct reader *reader, size_t replica, millis timeout,
                                    const struct http_receiver *receiver, void *context)
{
    struct arena arena = {0};
    struct buffer body = {0};
    remote_read_encode_request(&body, NULL, 0, REMOTE_READ_SAMPLES);
    const struct upstream_request request = {
        .message = {HTTP_POST, TEXT(READ_PATH), read_headers(&arena), arena_take(&arena, &body),
                    .timeout = timeout, .max_body = 1 << 16},
        .lane = LANE_OWN,
        .uses_credentials = true,
        .is_pinned = true,
        .replica = replica,
    };
    struct upstream_call *call = upstream_send(reader->upstream, &request, receiver, context);
    arena_free(&arena);
    return call;
}
