#include "freshet/net/grpc_server.h"

#include "../../src/net/gatekeeper.h"
#include "net.h"

#include <nghttp2/nghttp2.h>

#define HELLO TEXT("\0\0\0\0\5hello")

struct exchange {
    int32_t stream;
    struct text unsent;
    bool stays_open; /* the request does not end with its data */
    size_t received;
    const char *http_status;
    const char *encodings;
    const char *status;
    const char *message;
    uint32_t reset_code;
    bool is_closed;
};

static struct {
    struct grpc_server *server;
    int raw;
    nghttp2_session *session;
    struct ARRAY(struct grpc_call *) held;
    int cancels;
} rig;

static void take(struct grpc_call *call, void *context)
{
    (void)context;
    struct text method = grpc_call_method(call);
    assert_true(text_is(grpc_call_message(call), "hello"));
    if (text_is(method, "/Hold")) {
        grpc_on_cancel(call, count_call, &rig.cancels);
        ARENA_PUSH(&net.arena, &rig.held, call);
    } else if (text_is(method, "/Echo")) {
        grpc_send(call, HELLO);
        grpc_finish(call, NULL);
    } else {
        grpc_finish(call, &(struct error){ERROR_UNAVAILABLE, "100% stale\n\xc3\xa9"});
    }
}

static void handle(struct grpc_call *call, void *context)
{
    if (text_is(grpc_call_method(call), "/Other")) {
        grpc_finish_unimplemented(call);
    } else {
        grpc_read(call, take, context);
    }
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, nghttp2_rcbuf *name,
                     nghttp2_rcbuf *value, uint8_t flags, void *context)
{
    (void)flags;
    (void)context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    const char *key = (const char *)nghttp2_rcbuf_get_buf(name).base;
    const char *copy = arena_printf(&net.arena, "%s", nghttp2_rcbuf_get_buf(value).base);
    exchange->http_status = strcmp(key, ":status") == 0 ? copy : exchange->http_status;
    exchange->encodings = strcmp(key, "grpc-accept-encoding") == 0 ? copy : exchange->encodings;
    exchange->status = strcmp(key, "grpc-status") == 0 ? copy : exchange->status;
    exchange->message = strcmp(key, "grpc-message") == 0 ? copy : exchange->message;
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (frame->hd.type == NGHTTP2_DATA) {
        exchange->received += frame->hd.length;
    }
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    (void)context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, stream);
    exchange->is_closed = true;
    exchange->reset_code = code;
    return 0;
}

static ssize_t read_request(nghttp2_session *session, int32_t stream, uint8_t *data, size_t size,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session;
    (void)stream;
    (void)context;
    struct exchange *exchange = source->ptr;
    struct text *unsent = &exchange->unsent;
    size = size < unsent->length ? size : unsent->length;
    memcpy(data, unsent->data, size);
    *unsent = (struct text){unsent->data + size, unsent->length - size};
    *flags |= unsent->length == 0 ? NGHTTP2_DATA_FLAG_EOF : 0;
    *flags |= exchange->stays_open ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0;
    return (ssize_t)size;
}

/* Moves the client's bytes both ways. Always true, to go before a condition. */
static bool pump(void)
{
    const uint8_t *out;
    for (ssize_t length; (length = nghttp2_session_mem_send(rig.session, &out)) > 0;) {
        raw_send(rig.raw, (struct text){(const char *)out, (size_t)length});
    }
    uint8_t in[16384];
    ssize_t length = recv(rig.raw, in, sizeof in, MSG_DONTWAIT);
    REQUIRE(length <= 0 || nghttp2_session_mem_recv(rig.session, in, (size_t)length) == length);
    return true;
}

static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static struct exchange *submit(const char *method, const char *content_type, nghttp2_nv extra,
                               struct text request)
{
    const nghttp2_nv headers[] = {
        field(":method", "POST"),
        field(":scheme", "http"),
        field(":authority", "test"),
        field(":path", method),
        field("content-type", content_type),
        extra,
    };
    struct exchange *exchange = arena_alloc(&net.arena, 1, sizeof *exchange);
    exchange->unsent = request;
    nghttp2_data_provider body = {{.ptr = exchange}, read_request};
    exchange->stream =
        nghttp2_submit_request(rig.session, NULL, headers, COUNT_OF(headers), &body, exchange);
    return exchange;
}

static struct exchange *start_with(const char *method, const char *name, const char *value)
{
    return submit(method, "application/grpc+proto", field(name, value), HELLO);
}

static struct exchange *start(const char *method, struct text request)
{
    return submit(method, "application/grpc", field("te", "trailers"), request);
}

static struct exchange *await(struct exchange *exchange)
{
    RUN_UNTIL(pump() && exchange->is_closed);
    return exchange;
}

static int open_rig(void **state)
{
    int result = net_set_up(state);
    memset(&rig, 0, sizeof rig);
    struct error error;
    rig.server = grpc_server_new(net.gate, LOOPBACK, handle, NULL, &error);
    rig.raw = raw_connect(grpc_server_port(rig.server));
    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback2(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_option *options;
    nghttp2_option_new(&options);
    nghttp2_option_set_max_send_header_block_length(options, MIB);
    nghttp2_session_client_new2(&rig.session, callbacks, NULL, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(rig.session, 0, NULL, 0);
    return result;
}

static int close_rig(void **state)
{
    grpc_server_free(rig.server);
    nghttp2_session_del(rig.session);
    close(rig.raw);
    return net_tear_down(state);
}

TEST(calls_end_with_their_status)
{
    struct exchange *echo = await(start("/Echo", HELLO));
    assert_string_equal(echo->status, "0");
    assert_int_equal(echo->received, HELLO.length);
    struct exchange *refusal = await(start("/Refuse", HELLO));
    assert_string_equal(refusal->status, "14");
    assert_string_equal(refusal->message, "100%25 stale%0A%C3%A9");
    assert_string_equal(await(start("/Other", HELLO))->status, "12");
}

TEST(a_request_must_be_one_message_within_the_limit)
{
    assert_string_equal(await(start("/Echo", TEXT("")))->status, "3");
    assert_string_equal(await(start("/Echo", TEXT("\0\0\0\0\5he")))->status, "3");
    assert_string_equal(await(start("/Echo", TEXT("\0\0\0\0\0\0\0\0\0\0")))->status, "3");
    assert_string_equal(await(start("/Echo", TEXT("\1\0\0\0\0")))->status, "12");
    struct text huge = filler(MIB);
    *(char *)huge.data = '\0';
    assert_string_equal(await(start("/Echo", huge))->status, "8");
}

TEST(a_thousand_streams_share_a_connection_and_are_cancelled_with_it)
{
    struct exchange *last = NULL;
    for (int i = 0; i < 1000; i++) {
        last = start("/Hold", HELLO);
    }
    RUN_UNTIL(pump() && rig.held.count == 1000);
    ARRAY_EACH(call, &rig.held) {
        grpc_send(*call, HELLO);
    }
    RUN_UNTIL(pump() && last->received == HELLO.length);
    nghttp2_submit_rst_stream(rig.session, 0, 1, NGHTTP2_CANCEL);
    RUN_UNTIL(pump() && rig.cancels == 1);
    shutdown(rig.raw, SHUT_RDWR);
    RUN_UNTIL(rig.cancels == 1000);
}

TEST(a_call_whose_output_piles_up_is_cancelled)
{
    struct exchange *exchange = start("/Hold", HELLO);
    RUN_UNTIL(pump() && rig.held.count == 1);
    for (size_t sent = 0; sent < 2 * LIMIT_GRPC_OUTPUT; sent += HELLO.length) {
        grpc_send(rig.held.items[0], HELLO);
    }
    assert_int_equal(rig.cancels, 0);
    assert_int_equal(await(exchange)->reset_code, NGHTTP2_ENHANCE_YOUR_CALM);
    assert_int_equal(rig.cancels, 1);
}

TEST(an_unknown_method_is_refused_before_its_request_ends)
{
    struct exchange *exchange = start("/Other", HELLO);
    exchange->stays_open = true;
    assert_string_equal(await(exchange)->status, "12");
    assert_int_equal(exchange->reset_code, NGHTTP2_NO_ERROR);
}

TEST(a_request_that_is_not_grpc_does_not_read_as_a_success)
{
    struct exchange *exchange = submit("/Echo", "text/plain", field("accept", "*/*"), HELLO);
    assert_string_equal(await(exchange)->http_status, "415");
    assert_string_equal(await(start("/Echo", HELLO))->http_status, "200");
}

TEST(a_refusal_of_compression_says_what_is_accepted)
{
    assert_contains(await(start("/Echo", TEXT("\1\0\0\0\0")))->encodings, "identity");
}

TEST(trailers_are_not_metadata)
{
    struct exchange *exchange = start_with("/Hold", "early", "1");
    exchange->stays_open = true;
    RUN_UNTIL(pump() && exchange->unsent.length == 0);
    nghttp2_nv trailer = field("late", "1");
    nghttp2_submit_trailer(rig.session, exchange->stream, &trailer, 1);
    RUN_UNTIL(pump() && rig.held.count == 1);
    const struct http_headers headers = grpc_call_headers(rig.held.items[0]);
    assert_string_equal(http_headers_get(&headers, "early").data, "1");
    assert_string_equal(http_headers_get(&headers, "late").data, "");
}

TEST(metadata_of_the_announced_size_is_served)
{
    await(start("/Echo", HELLO));
    size_t size =
        nghttp2_session_get_remote_settings(rig.session, NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE);
    assert_string_equal(await(start_with("/Echo", "a", filler(size - KIB).data))->status, "0");
    assert_string_equal(await(start_with("/Echo", "a", filler(size).data))->status, "8");
}

TEST(a_call_ends_at_its_timeout)
{
    struct exchange *patient = start_with("/Hold", "grpc-timeout", "99999999H");
    assert_string_equal(await(start_with("/Hold", "grpc-timeout", "20m"))->status, "4");
    assert_int_equal(rig.cancels, 1);
    assert_false(patient->is_closed);
    assert_string_equal(await(start_with("/Hold", "grpc-timeout", "soon"))->status, "3");
}

TEST(a_connection_is_idle_only_since_its_last_call)
{
    for (int i = 0; i < 4; i++) {
        assert_string_equal(await(start("/Echo", HELLO))->status, "0");
        gate_advance(net.gate, LIMIT_IDLE_TIME / 2);
        assert_int_equal(net.gate->connection_count, 1);
    }
    gate_advance(net.gate, LIMIT_IDLE_TIME);
    assert_int_equal(net.gate->connection_count, 0);
}

TEST(thousands_of_calls_may_be_cancelled_at_once)
{
    const int count = 3000;
    for (int i = 0; i < count; i++) {
        start("/Hold", HELLO);
    }
    RUN_UNTIL(pump() && rig.held.count == (size_t)count);
    for (int i = 0; i < count; i++) {
        nghttp2_submit_rst_stream(rig.session, 0, 2 * i + 1, NGHTTP2_CANCEL);
    }
    RUN_UNTIL(pump() && rig.cancels == count);
    assert_contains(await(start("/Echo", HELLO))->status, "0");
}

TEST(one_connection_cannot_hold_requests_without_bound)
{
    struct exchange *earlier = start("/Hold", HELLO);
    RUN_UNTIL(pump() && rig.held.count == 1);
    struct connection *connection = TAILQ_FIRST(&net.gate->connections[PHASE_BUSY]);
    size_t held = connection->held;
    gate_hold(connection, LIMIT_BUFFERED_BYTES);
    assert_string_equal(await(start("/Echo", HELLO))->status, "14");
    gate_hold(connection, held);
    assert_string_equal(await(start("/Echo", HELLO))->status, "0");
    assert_false(earlier->is_closed);
}

TEST(a_session_is_not_used_after_a_fatal_error)
{
    await(start("/Echo", HELLO));
    /* nghttp2 gives up when it owes a thousand answers to pings. */
    struct buffer pings = {0};
    for (int i = 0; i < 1500; i++) {
        buffer_add(&pings, TEXT("\0\0\10\6\0\0\0\0\0payload."));
    }
    raw_send(rig.raw, arena_take(&net.arena, &pings));
    struct raw_reply reply = {0};
    RUN_UNTIL(raw_poll(rig.raw, &reply, NULL));
    assert_int_equal(arena_take(&net.arena, &reply.data).length, 0);
}

TEST(draining_says_goodbye_and_lets_calls_finish)
{
    struct exchange *exchange = start("/Hold", HELLO);
    RUN_UNTIL(pump() && rig.held.count == 1);
    int drained = 0;
    gate_drain(net.gate, count_call, &drained);
    RUN_UNTIL(pump() && !nghttp2_session_check_request_allowed(rig.session));
    grpc_finish(rig.held.items[0], NULL);
    assert_string_equal(await(exchange)->status, "0");
    assert_int_equal(drained, 0);
    shutdown(rig.raw, SHUT_WR);
    RUN_UNTIL(drained == 1);
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, open_rig, close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(calls_end_with_their_status),
        RIG_TEST(a_request_must_be_one_message_within_the_limit),
        RIG_TEST(a_thousand_streams_share_a_connection_and_are_cancelled_with_it),
        RIG_TEST(a_call_whose_output_piles_up_is_cancelled),
        RIG_TEST(an_unknown_method_is_refused_before_its_request_ends),
        RIG_TEST(a_request_that_is_not_grpc_does_not_read_as_a_success),
        RIG_TEST(a_refusal_of_compression_says_what_is_accepted),
        RIG_TEST(trailers_are_not_metadata),
        RIG_TEST(metadata_of_the_announced_size_is_served),
        RIG_TEST(a_call_ends_at_its_timeout),
        RIG_TEST(a_connection_is_idle_only_since_its_last_call),
        RIG_TEST(thousands_of_calls_may_be_cancelled_at_once),
        RIG_TEST(one_connection_cannot_hold_requests_without_bound),
        RIG_TEST(a_session_is_not_used_after_a_fatal_error),
        RIG_TEST(draining_says_goodbye_and_lets_calls_finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
