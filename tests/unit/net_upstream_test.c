#include "freshet/net/upstream.h"

#include "net.h"

#define HANG 0
#define RESET 1

static struct replica {
    struct http_server *server;
    int status; /* or one of the above */
    int requests;
    int hangups;
    struct http_request *held;
} replicas[2];

static struct upstream *upstream;

static void handle(struct http_request *request, void *context)
{
    struct replica *replica = context;
    replica->requests++;
    if (replica->status == HANG) {
        replica->held = request;
        http_on_hangup(request, count_call, &replica->hangups);
    } else if (replica->status == RESET) {
        http_abort(request);
    } else {
        const char *body =
            arena_printf(http_request_arena(request), "%s|%s|%s", http_request_path(request).data,
                         http_request_header(request, "Authorization").data,
                         http_request_header(request, "Tenant").data);
        http_reply(request, replica->status, "text/plain", text_of(body));
    }
}

static struct upstream_config *prepare(struct upstream_settings settings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ARENA_PUSH(&net.arena, &settings.urls, url_of("http", replicas[i].server, "/prefix"));
    }
    struct error error;
    return upstream_prepare(&settings, &error);
}

static int open_pair(void **state)
{
    int result = net_set_up(state);
    for (size_t i = 0; i < COUNT_OF(replicas); i++) {
        replicas[i] = (struct replica){.server = serve_http(handle, &replicas[i]), .status = 200};
    }
    struct error error;
    upstream = upstream_new(net.loop, prepare((struct upstream_settings){0}, 2), &error);
    return result;
}

static int close_pair(void **state)
{
    upstream_free(upstream);
    for (size_t i = 0; i < COUNT_OF(replicas); i++) {
        http_server_free(replicas[i].server);
    }
    return net_tear_down(state);
}

static struct upstream_request query(void)
{
    return (struct upstream_request){.message = get(TEXT("/q"))};
}

static struct outcome ask(struct upstream_request request)
{
    struct outcome outcome = {0};
    upstream_send(upstream, &request, &whole_receiver, &outcome);
    assert_false(outcome.is_done);
    RUN_UNTIL(outcome.is_done);
    return outcome;
}

TEST(each_kind_of_failure_moves_to_the_next_replica_for_good)
{
    const int failures[] = {RESET, 502, 503, 504, HANG};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        upstream_set_current(upstream, 0);
        replicas[0].status = failures[i];
        struct upstream_request request = query();
        request.message.timeout = 4 * SECOND;
        assert_int_equal(ask(request).response.replica, 1);
        assert_false(upstream_replica(upstream, 0)->is_healthy);

        replicas[0].status = 200;
        request.is_pinned = true;
        assert_string_equal(ask(request).body.data, "/prefix/q||");
        assert_true(upstream_replica(upstream, 0)->is_healthy);
        assert_int_equal(upstream_current(upstream), 1);
    }
    assert_contains(upstream_replica(upstream, 0)->failure.message, "silent for");
    RUN_UNTIL(replicas[0].hangups == 1);
}

TEST(an_error_about_the_query_is_an_answer)
{
    replicas[0].status = 422;
    assert_int_equal(ask(query()).response.status, 422);
    assert_int_equal(replicas[1].requests, 0);
}

TEST(when_all_fail_the_caller_gets_the_last_reply_and_nothing_moves)
{
    replicas[0].status = 503;
    replicas[1].status = RESET;
    struct outcome outcome = ask(query());
    assert_int_equal(outcome.response.status, 503);
    assert_string_equal(outcome.body.data, "/prefix/q||");
    assert_int_equal(upstream_current(upstream), 0);
}

TEST(a_pinned_request_stays_put_but_its_failure_counts)
{
    replicas[0].status = RESET;
    struct upstream_request request = query();
    request.is_pinned = true;
    assert_int_equal(ask(request).error.kind, ERROR_UPSTREAM);
    assert_int_equal(replicas[1].requests, 0);
    assert_int_equal(upstream_current(upstream), 1);
}

static void count_date(void *counter, const struct http_response *response)
{
    assert_int_equal(response->replica, 1);
    count_call(counter);
}

TEST(a_streamed_request_fails_over_before_it_begins)
{
    int dates = 0;
    upstream_on_date(upstream, count_date, &dates);
    replicas[0].status = 502;
    struct upstream_request request = query();
    request.message.max_body = 0;
    struct outcome outcome = {0};
    upstream_send(upstream, &request, &stream_receiver, &outcome);
    RUN_UNTIL(outcome.is_done);
    assert_int_equal(outcome.begun, 1);
    assert_int_equal(outcome.streamed, strlen("/prefix/q||"));
    assert_int_equal(outcome.response.status, 200);
    assert_int_equal(dates, 1);
}

TEST(configured_credentials_go_only_where_asked_and_follow_their_file)
{
    struct text tenant = TEXT("ours");
    struct header_settings header = {.name = TEXT("Tenant"), .values = {&tenant, 1, 1}};
    struct upstream_settings settings = {
        .authorization = {TEXT("Bearer"), {.file = scratch_file("token", "old\r\n")}},
        .http_headers = {&header, 1, 1},
    };
    upstream_commit(upstream, prepare(settings, 1));
    struct upstream_request request = query();
    request.message = with_header(request.message, "tenant", "theirs");
    assert_string_equal(ask(request).body.data, "/prefix/q||theirs");
    request.uses_credentials = true;
    assert_string_equal(ask(request).body.data, "/prefix/q|Bearer old|ours");
    assert_int_equal(upstream_headers(upstream, &net.arena).count, 1);

    scratch_file("token", "");
    RUN_UNTIL(strstr(ask(request).error.message, "token is empty"));
    assert_null(prepare(settings, 1));
    scratch_file("token", "new");
    assert_string_equal(ask(request).body.data, "/prefix/q|Bearer new|ours");
}

TEST(a_full_lane_queues_then_refuses_and_leaves_the_others_alone)
{
    replicas[0].status = HANG;
    struct upstream_request request = query();
    request.is_pinned = true;
    struct outcome never = {0};
    struct upstream_call *first = upstream_send(upstream, &request, &whole_receiver, &never);
    for (int i = 1; i < LIMIT_UPSTREAM_OWN; i++) {
        upstream_send(upstream, &request, &whole_receiver, &never);
    }
    RUN_UNTIL(replicas[0].requests == LIMIT_UPSTREAM_OWN);
    struct upstream_request hurried = request;
    hurried.message.timeout = 10;
    assert_contains(ask(hurried).error.message, "waiting behind");

    for (int i = 0; i < LIMIT_UPSTREAM_QUEUE; i++) {
        upstream_send(upstream, &request, &whole_receiver, &never);
    }
    assert_int_equal(ask(request).error.kind, ERROR_UNAVAILABLE);
    request.lane = LANE_INSTANT;
    request.replica = 1;
    assert_int_equal(ask(request).response.status, 200);

    upstream_cancel(first);
    RUN_UNTIL(replicas[0].requests == LIMIT_UPSTREAM_OWN + 1);
    assert_false(never.is_done);
}

TEST(a_reload_keeps_the_current_replica_and_calls_in_flight)
{
    upstream_set_current(upstream, 1);
    upstream_commit(upstream, prepare((struct upstream_settings){0}, 2));
    replicas[1].status = HANG;
    struct upstream_request request = query();
    struct outcome outcome = {0};
    upstream_send(upstream, &request, &whole_receiver, &outcome);
    RUN_UNTIL(replicas[1].held);
    upstream_commit(upstream, prepare((struct upstream_settings){0}, 0));
    http_reply(replicas[1].held, 200, NULL, TEXT("late"));
    RUN_UNTIL(outcome.is_done);
    assert_string_equal(outcome.body.data, "late");
    assert_string_equal(ask(request).error.message, "no upstream is configured");
}

#define PAIR_TEST(name) cmocka_unit_test_setup_teardown(name, open_pair, close_pair)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_TEST(each_kind_of_failure_moves_to_the_next_replica_for_good),
        PAIR_TEST(an_error_about_the_query_is_an_answer),
        PAIR_TEST(when_all_fail_the_caller_gets_the_last_reply_and_nothing_moves),
        PAIR_TEST(a_pinned_request_stays_put_but_its_failure_counts),
        PAIR_TEST(a_streamed_request_fails_over_before_it_begins),
        PAIR_TEST(configured_credentials_go_only_where_asked_and_follow_their_file),
        PAIR_TEST(a_full_lane_queues_then_refuses_and_leaves_the_others_alone),
        PAIR_TEST(a_reload_keeps_the_current_replica_and_calls_in_flight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
