#include "routes.h"

#define RELAY_TIMEOUT (2 * MINUTE)

/* A longer reply streams, unless it is to be amended. */
#define MOST_WHOLE_SIZE ((size_t)64 << 10)
#define MOST_AMENDED_SIZE ((size_t)64 << 20)

/* Lives in the request's arena, and so ends with the request. */
struct relay {
    struct exchange *exchange;
    struct upstream_call *call;
    struct amendment *amendment;
    bool is_streaming;
};

static void hang_up(void *context)
{
    upstream_cancel(((struct relay *)context)->call);
}

static void resume(void *context)
{
    upstream_resume(((struct relay *)context)->call);
}

static void begin(void *context, const struct http_response *response)
{
    struct relay *relay = context;
    relay->is_streaming = true;
    http_stream_begin(relay->exchange->request, response->status,
                      exchange_copy_headers(relay->exchange, &response->headers), resume, relay);
}

static void pass_data(void *context, struct text data)
{
    struct relay *relay = context;
    if (!http_stream_write(relay->exchange->request, data)) {
        upstream_pause(relay->call);
    }
}

static void reply_amended(struct exchange *exchange, struct amendment *amendment, struct text body)
{
    struct buffer out = {0};
    struct error error;
    if (amendment->edit(amendment, &out, body, &error)) {
        http_reply(exchange->request, 200, HTTP_JSON, buffer_text(&out));
    } else {
        http_reply_error(exchange->request, &error);
    }
    buffer_free(&out);
}

static void finish(void *context, struct http_response *response, const struct error *error)
{
    struct relay *relay = context;
    struct exchange *exchange = relay->exchange;
    if (relay->is_streaming) {
        (error ? http_abort : http_stream_end)(exchange->request);
    } else if (error) {
        http_reply_error(exchange->request, error);
    } else {
        const char *content_type = exchange_copy_headers(exchange, &response->headers);
        if (relay->amendment && response->status == 200) {
            reply_amended(exchange, relay->amendment, buffer_text(&response->body));
        } else {
            http_reply(exchange->request, response->status, content_type,
                       buffer_text(&response->body));
        }
    }
}

static void start(struct exchange *exchange, struct amendment *amendment)
{
    static const struct http_receiver streaming = {begin, pass_data, finish};
    static const struct http_receiver whole = {.done = finish};
    struct service *service = exchange->service;
    const struct http_headers headers = http_request_headers(exchange->request);
    const struct identity identity = caller_identity(service_settings(service), exchange->caller,
                                                     &headers, NULL, exchange->arena);
    if (identity.uses_credentials && !exchange_check_tenant(exchange)) {
        return;
    }
    struct upstream_request request = {
        .message = exchange_message(exchange),
        .lane = LANE_SLOW,
        .uses_credentials = identity.uses_credentials,
    };
    request.message.timeout = RELAY_TIMEOUT;
    request.message.max_body = amendment ? MOST_AMENDED_SIZE : MOST_WHOLE_SIZE;
    ARRAY_EACH(header, &identity.headers) {
        ARENA_PUSH(exchange->arena, &request.message.headers, *header);
    }
    struct relay *relay = arena_alloc(exchange->arena, 1, sizeof *relay);
    *relay = (struct relay){exchange, .amendment = amendment};
    relay->call =
        upstream_send(service->reader.upstream, &request, amendment ? &whole : &streaming, relay);
    http_on_hangup(exchange->request, hang_up, relay);
}

void serve_relay(struct exchange *exchange)
{
    start(exchange, NULL);
}

void relay_amended(struct exchange *exchange, struct amendment *amendment)
{
    if (amendment->is_local || !reader_has_upstream(&exchange->service->reader)) {
        reply_amended(exchange, amendment, amendment->empty);
    } else {
        start(exchange, amendment);
    }
}
