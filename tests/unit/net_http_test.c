#include "../../src/net/gatekeeper.h"

#include "net.h"

#include <sys/resource.h>

#define FLOOD_SIZE (64 * MIB)

static struct {
    struct http_server *server;
    struct http_request *held;
    int hangups;
    size_t flooded;
    struct text piece;
} site;

static void flood(void *request)
{
    while (site.flooded < FLOOD_SIZE) {
        site.flooded += site.piece.length;
        if (!http_stream_write(request, site.piece)) {
            return;
        }
    }
    http_stream_end(request);
}

static void handle(struct http_request *request, void *context)
{
    (void)context;
    struct text path = http_request_path(request);
    http_on_hangup(request, count_call, &site.hangups);
    if (text_is(path, "/hold")) {
        site.held = request;
    } else if (text_is(path, "/flood")) {
        http_stream_begin(request, 200, "text/plain", flood, request);
        flood(request);
    } else if (text_is(path, "/large")) {
        http_reply(request, 200, HTTP_JSON, site.piece);
    } else {
        http_add_header(request, "Echo", http_request_header(request, "x-echo"));
        http_add_header(request, "Forged", TEXT("a\r\n b"));
        const char *body =
            arena_printf(http_request_arena(request), "[%s|%s|%zu]", path.data,
                         http_request_query(request).data, http_request_body(request).length);
        http_reply(request, 200, "text/plain", text_of(body));
    }
}

static int open_site(void **state)
{
    int result = net_set_up(state);
    memset(&site, 0, sizeof site);
    site.server = serve_http(handle, NULL);
    site.piece = filler(64 * KIB);
    return result;
}

static int close_site(void **state)
{
    http_server_free(site.server);
    return net_tear_down(state);
}

static struct http_message get_path(const char *path)
{
    return get(url_of("http", site.server, path));
}

static int send_raw(const char *request)
{
    int raw = raw_connect(http_server_port(site.server));
    raw_send(raw, text_of(request));
    return raw;
}

static const char *last_words(int raw)
{
    const char *reply = raw_read(raw, NULL);
    close(raw);
    return reply;
}

TEST(a_request_and_its_reply_arrive_intact_on_one_connection)
{
    struct http_message message = with_header(get_path("/a%20b/../c?q=%00&k"), "X-Echo", "hello");
    message.method = HTTP_POST;
    message.body = filler(2 * MIB);
    for (int i = 0; i < 3; i++) {
        struct outcome outcome = fetch(message, NULL);
        assert_string_equal(outcome.body.data, "[/a%20b/../c|q=%00&k|2097152]");
        assert_string_equal(http_headers_get(&outcome.response.headers, "echo").data, "hello");
        assert_string_equal(http_headers_get(&outcome.response.headers, "forged").data, "");
        assert_in_range(outcome.response.date, loop_wall_time() - MINUTE, loop_wall_time());
    }
    assert_int_equal(net.gate->connection_count, 1);
}

TEST(pipelined_requests_are_answered_in_order_and_head_has_no_body)
{
    int raw = send_raw("GET /hold HTTP/1.1\r\n\r\nHEAD /b HTTP/1.1\r\n\r\n"
                       "POST /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
                       "2\r\nab\r\n0\r\n\r\n");
    RUN_UNTIL(site.held);
    http_reply(site.held, 200, NULL, TEXT("[a]"));
    const char *replies = last_words(raw);
    assert_contains(strstr(replies, "[a]HTTP/1.1 200"), "[/c||2]");
    assert_null(strstr(replies, "[/b"));
}

TEST(a_client_that_expects_to_continue_is_told_to)
{
    int raw = send_raw("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    assert_contains(raw_read(raw, "\r\n\r\n"), "100 Continue");
    raw_send(raw, TEXT("ab"));
    assert_contains(raw_read(raw, "]"), "[/||2]");
    close(raw);
}

TEST(only_large_replies_are_compressed_and_only_on_request)
{
    const char *const cases[][3] = {
        {"/large", "br, GZIP;q=0.5", "gzip"}, {"/large", "gzip;q=0", NULL}, {"/", "gzip", NULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *reply = last_words(
            send_raw(arena_printf(&net.arena, "GET %s HTTP/1.0\r\nAccept-Encoding: %s\r\n\r\n",
                                  cases[i][0], cases[i][1])));
        assert_int_equal(strstr(reply, "Content-Encoding: gzip") != NULL, cases[i][2] != NULL);
    }
    struct http_message message = get_path("/large");
    message.wants_gzip = true;
    struct outcome outcome = fetch(message, NULL);
    assert_true(text_equal(outcome.body, site.piece));
    assert_string_equal(http_headers_get(&outcome.response.headers, "Vary").data,
                        "Accept-Encoding");
    message.max_body = site.piece.length - 1;
    assert_int_equal(fetch(message, NULL).error.kind, ERROR_TOO_LARGE);
}

TEST(a_paused_reader_holds_back_the_writer)
{
    struct outcome outcome = {0};
    struct http_message message = get_path("/flood");
    struct http_transfer *transfer =
        http_client_send(net.client, &message, NULL, &stream_receiver, &outcome);
    RUN_UNTIL(outcome.begun);
    http_transfer_pause(transfer);
    size_t streamed = outcome.streamed;
    for (int i = 0; i < 2000; i++) {
        turn();
    }
    assert_int_equal(outcome.streamed, streamed);
    assert_true(site.flooded < FLOOD_SIZE);
    http_transfer_resume(transfer);
    RUN_UNTIL(outcome.is_done);
    assert_int_equal(outcome.streamed, FLOOD_SIZE);
    assert_int_equal(outcome.response.status, 200);
    assert_int_equal(outcome.begun, 1);
}

TEST(a_stream_without_chunks_ends_in_a_close_or_when_aborted_a_reset)
{
    for (int is_aborted = 0; is_aborted < 2; is_aborted++) {
        site.held = NULL;
        int raw = send_raw("GET /hold HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
        RUN_UNTIL(site.held);
        http_stream_begin(site.held, 200, NULL, NULL, NULL);
        http_stream_write(site.held, TEXT("part"));
        assert_null(strstr(raw_read(raw, "part"), "Content-Length"));
        (is_aborted ? http_abort : http_stream_end)(site.held);
        assert_string_equal(last_words(raw), is_aborted ? "<reset>" : "");
    }
    assert_int_equal(site.hangups, 0);
}

TEST(a_hang_up_is_noticed_while_the_request_waits)
{
    struct outcome outcome = {0};
    struct http_message message = get_path("/hold");
    struct http_transfer *transfer =
        http_client_send(net.client, &message, NULL, &whole_receiver, &outcome);
    RUN_UNTIL(site.held);
    http_transfer_cancel(transfer);
    RUN_UNTIL(site.hangups == 1);
    assert_false(outcome.is_done);
}

TEST(client_errors_name_their_cause)
{
    struct http_message message = get_path("/hold");
    message.timeout = 20;
    assert_string_equal(fetch(message, NULL).error.message, "timed out: no reply within 20ms");
    assert_contains(fetch(get(TEXT("file:///nonexistent")), NULL).error.message, "not supported");
    struct outcome outcome = fetch(with_header(get_path("/"), "A", "secret\r\nB: c"), NULL);
    assert_string_equal(outcome.error.message, "a header holds a character that HTTP forbids");
}

/* What the client makes of a server that sends exactly this and closes. */
static struct outcome fetch_canned(const char *reply)
{
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    listen(listener, 1);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    struct http_message message =
        get(text_of(arena_printf(&net.arena, "http://127.0.0.1:%u/", ntohs(address.sin_port))));
    struct outcome outcome = {0};
    http_client_send(net.client, &message, NULL, &whole_receiver, &outcome);
    int raw;
    RUN_UNTIL((raw = accept(listener, NULL, NULL)) >= 0);
    assert_null(strstr(raw_read(raw, "\r\n\r\n"), "Accept-Encoding"));
    raw_send(raw, text_of(reply));
    close(raw);
    RUN_UNTIL(outcome.is_done);
    close(listener);
    return outcome;
}

TEST(a_cut_reply_is_an_error_and_a_redirect_is_just_a_reply)
{
    const char *const cut[] = {
        "",
        "not HTTP",
        "HTTP/1.1 200 OK\r\nDate: x\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(cut); i++) {
        assert_int_equal(fetch_canned(cut[i]).error.kind, ERROR_UPSTREAM);
    }
    struct outcome outcome = fetch_canned("HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n"
                                          "HTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n");
    assert_int_equal(outcome.response.status, 302);
    assert_int_equal(outcome.response.headers.count, 1);
    assert_int_equal(outcome.response.date, 0);
}

TEST(bad_requests_are_refused_in_the_shape_of_prometheus)
{
    struct buffer many = {0};
    for (int i = 0; i <= LIMIT_HEADER_COUNT; i++) {
        buffer_add(&many, TEXT("a:\n"));
    }
    const char *const cases[][2] = {
        {"nonsense\r\n\r\n", " 400 "},
        {"BREW / HTTP/1.1\r\n\r\n", " 400 "},
        {"POST / HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 5\r\n\r\nGET /", " 400 "},
        {"POST / HTTP/1.1\r\nContent-Length : 5\r\n\r\nGET /", " 400 "},
        {"HEAD / HTTP/1.1\r\nContent-Length: 5\r\n\r\nGET /", " 400 "},
        {"POST / HTTP/1.1\r\nContent-Length: 33554433\r\n\r\n", " 413 "},
        {arena_printf(&net.arena, "GET /%s", filler(4 * LIMIT_HEADER_SIZE).data), " 431 "},
        {arena_printf(&net.arena, "GET / HTTP/1.1\n%s\n", many.data), " 431 "},
    };
    buffer_free(&many);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *reply = last_words(send_raw(cases[i][0]));
        assert_contains(reply, cases[i][1]);
        assert_contains(reply, *cases[i][0] == 'H' ? HTTP_JSON : "{\"status\":\"error\"");
    }
}

TEST(requests_just_under_the_limits_are_served)
{
    struct http_message message =
        with_header(get_path("/"), "A", filler(LIMIT_HEADER_SIZE - KIB).data);
    message.method = HTTP_POST;
    message.body = filler(LIMIT_BODY_SIZE);
    assert_string_equal(fetch(message, NULL).body.data, "[/||33554432]");
}

TEST(the_largest_holder_goes_when_requests_hold_too_much)
{
    int large = send_raw("POST / HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n");
    raw_send(large, filler(MIB));
    RUN_UNTIL(net.gate->held > MIB);
    size_t others = LIMIT_BUFFERED_BYTES - net.gate->held;
    net.gate->held += others;
    int small = send_raw("GET / HTTP/1.1\r\n");
    assert_contains(last_words(large), " 503 ");
    raw_send(small, TEXT("Connection: close\r\n\r\n"));
    assert_contains(last_words(small), " 200 ");
    net.gate->held -= others;
}

TEST(slow_senders_slow_readers_and_idlers_are_dropped_in_time)
{
    int idler = send_raw("GET / HTTP/1.1\r\n\r\n");
    raw_read(idler, "]");
    int sender = send_raw("GET / HT");
    int waiter = send_raw("GET /hold HTTP/1.1\r\n\r\n");
    RUN_UNTIL(site.held);
    gate_advance(net.gate, LIMIT_REQUEST_TIME / 2);
    raw_send(sender, TEXT("TP/1.1\r\n"));
    gate_advance(net.gate, LIMIT_REQUEST_TIME / 2 + 1);
    assert_contains(last_words(sender), " 408 ");
    assert_int_equal(net.gate->connection_count, 2);
    gate_advance(net.gate, LIMIT_IDLE_TIME);
    assert_string_equal(last_words(idler), "");

    int reader = send_raw("GET /flood HTTP/1.1\r\n\r\n");
    RUN_UNTIL(!TAILQ_EMPTY(&net.gate->connections[PHASE_WRITING]));
    gate_advance(net.gate, LIMIT_SLOW_READER_TIME + 1);
    assert_int_equal(site.hangups, 1);
    assert_int_equal(net.gate->connection_count, 1);
    close(reader);
    close(waiter);
}

TEST(stalled_connections_make_way)
{
    gate_commit(net.gate, gate_config_of((struct server_settings){0}, 20));
    int stalled[100];
    for (size_t i = 0; i < COUNT_OF(stalled); i++) {
        stalled[i] = send_raw("GET /");
    }
    assert_int_equal(fetch(get_path("/"), NULL).response.status, 200);
    assert_int_equal(net.gate->connection_count, 20);
    assert_contains(raw_read(stalled[0], NULL), "too many connections");
    for (size_t i = 0; i < COUNT_OF(stalled); i++) {
        close(stalled[i]);
    }
}

TEST(running_out_of_descriptors_only_delays_a_caller)
{
    double before = stats_get(STAT_LIMIT_DESCRIPTORS);
    int raw = raw_connect(http_server_port(site.server));
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max});
    RUN_UNTIL(stats_get(STAT_LIMIT_DESCRIPTORS) > before);
    setrlimit(RLIMIT_NOFILE, &limit);
    raw_send(raw, TEXT("GET / HTTP/1.0\r\n\r\n"));
    assert_contains(last_words(raw), " 200 ");
}

TEST(draining_finishes_what_is_in_flight_and_refuses_the_rest)
{
    int idler = send_raw("GET / HTTP/1.1\r\n\r\n");
    raw_read(idler, "]");
    int waiter = send_raw("GET /hold HTTP/1.1\r\n\r\n");
    RUN_UNTIL(site.held);
    int drained = 0;
    gate_drain(net.gate, count_call, &drained);
    assert_string_equal(last_words(idler), "");
    assert_string_equal(fetch(get_path("/"), NULL).error.message,
                        "cannot connect: Connection refused");
    assert_int_equal(drained, 0);
    http_reply(site.held, 200, NULL, TEXT("late"));
    assert_contains(strstr(last_words(waiter), "Connection: close"), "late");
    RUN_UNTIL(drained == 1);
}

#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, open_site, close_site)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_request_and_its_reply_arrive_intact_on_one_connection),
        SITE_TEST(pipelined_requests_are_answered_in_order_and_head_has_no_body),
        SITE_TEST(a_client_that_expects_to_continue_is_told_to),
        SITE_TEST(only_large_replies_are_compressed_and_only_on_request),
        SITE_TEST(a_paused_reader_holds_back_the_writer),
        SITE_TEST(a_stream_without_chunks_ends_in_a_close_or_when_aborted_a_reset),
        SITE_TEST(a_hang_up_is_noticed_while_the_request_waits),
        SITE_TEST(client_errors_name_their_cause),
        SITE_TEST(a_cut_reply_is_an_error_and_a_redirect_is_just_a_reply),
        SITE_TEST(bad_requests_are_refused_in_the_shape_of_prometheus),
        SITE_TEST(requests_just_under_the_limits_are_served),
        SITE_TEST(the_largest_holder_goes_when_requests_hold_too_much),
        SITE_TEST(slow_senders_slow_readers_and_idlers_are_dropped_in_time),
        SITE_TEST(stalled_connections_make_way),
        SITE_TEST(running_out_of_descriptors_only_delays_a_caller),
        SITE_TEST(draining_finishes_what_is_in_flight_and_refuses_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
