#include "freshet/base/memory.h"
#include "freshet/config/load.h"

#include "unit.h"

#define UPSTREAM "upstream: {urls: [http://p:9090]}\n"
#define SIGNALS UPSTREAM "signals:\n"
#define SUM(name, rest) "- {name: " name ", input: raw, aggregation: sum" rest "}\n"
#define HTTPS(rest) "upstream: {urls: https://p, " rest "}\n"
#define SECRET "hunter2"

static struct settings *load(const char *yaml)
{
    struct error error;
    struct settings *settings = settings_load(text_of(yaml), "etc/f.yaml", NULL, &error);
    if (!settings) {
        print_error("%s\n", error.message);
    }
    REQUIRE(settings);
    return settings;
}

static void assert_refused(const char *yaml, const char *expected)
{
    struct error error = {0};
    struct settings *settings = settings_load(text_of(yaml), "f", NULL, &error);
    if (settings || !strstr(error.message, expected) || strstr(error.message, SECRET)) {
        fail_msg("%.300s\ngave: %s\nnot:  %s", yaml, error.message, expected);
    }
    assert_int_equal(error.kind, ERROR_INVALID);
}

struct refusal {
    const char *yaml;
    const char *message;
};

static void assert_all_refused(const struct refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_refused(cases[i].yaml, cases[i].message);
    }
}

TEST(defaults_are_filled_in)
{
    struct settings *settings = load(SIGNALS SUM("a", ", replicas: {target: 10}") SUM("b", ""));
    assert_string_equal(settings->listen.host.data, "127.0.0.1");
    assert_int_equal(settings->listen.port, 9490);
    assert_int_equal(settings->grpc_listen.host.length, 0);
    assert_int_equal(settings->log_level, LOG_LEVEL_INFO);
    assert_int_equal(settings->history, 10 * MINUTE);
    assert_int_equal(settings->query_timeout, 2500);
    assert_int_equal(settings->guard.ttl, 5 * MINUTE);
    assert_int_equal(settings->limits.series_per_signal, 2000000);
    assert_int_equal(settings->upstream.authorization.type.length, 0);
    const struct signal_settings *signals = settings->signals.items;
    assert_int_equal(signals[0].window, MINUTE);
    assert_int_equal(signals[0].replicas.panic_window, 6 * SECOND);
    assert_true(signals[1].min_coverage == 0.5 && signals[1].replicas.target == 0);
    assert_int_equal(signals[1].window, 0);
    settings_free(settings);
}

TEST(network_settings_are_read)
{
    struct settings *settings = load("listen: '[::1]:80'\ngrpc_listen: :81\n"
                                     "upstream:\n"
                                     "  urls: HTTPS://p/prefix//\n"
                                     "  authorization: {credentials_file: token}\n"
                                     "  tls_config: {ca_file: /ca.pem}\n"
                                     "  http_headers: {X-Scope-OrgID: {values: [007]}}\n"
                                     "server: {basic_auth_users: [{username: u, password: p}]}\n");
    const struct upstream_settings *upstream = &settings->upstream;
    assert_string_equal(settings->listen.host.data, "::1");
    assert_string_equal(settings->grpc_listen.host.data, "0.0.0.0");
    assert_string_equal(upstream->urls.items[0].data, "https://p/prefix");
    assert_string_equal(upstream->authorization.type.data, "Bearer");
    assert_string_equal(upstream->authorization.credentials.file.data, "etc/token");
    assert_string_equal(upstream->tls_config.ca_file.data, "/ca.pem");
    assert_string_equal(upstream->http_headers.items[0].name.data, "X-Scope-OrgID");
    assert_string_equal(upstream->http_headers.items[0].values.items[0].data, "007");
    assert_string_equal(settings->server.basic_auth_users.items[0].password.value.data, "p");
    settings_free(settings);
}

TEST(flags_win_and_need_no_file)
{
    struct text url = TEXT("http://flag/");
    struct overrides overrides = {.upstream_urls = {&url, 1, 1}, .listen = "h:1"};
    const char *files[] = {NULL, UPSTREAM "listen: a:2"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct error error;
        struct settings *settings =
            settings_load(text_of(files[i]), files[i] ? "f" : NULL, &overrides, &error);
        REQUIRE(settings);
        assert_int_equal(settings->upstream.urls.count, 1);
        assert_string_equal(settings->upstream.urls.items[0].data, "http://flag");
        assert_int_equal(settings->listen.port, 1);
        settings_free(settings);
    }
}

TEST(signals_follow_their_sources)
{
    struct settings *settings = load(SIGNALS "- {name: c, expr: b * 2}\n"
                                             "- {name: b, saturation: {a: 0.7}}\n"
                                             "- {name: a, input: raw, aggregation: max, by: m}\n");
    const struct signal_settings *signals = settings->signals.items;
    assert_int_equal(settings->signals.count, 3);
    assert_string_equal(signals[0].name.data, "a");
    assert_string_equal(signals[1].by.items[0].data, "m");
    assert_true(signals[1].saturation.items[0].value == 0.7);
    assert_string_equal(signals[2].name.data, "c");
    settings_free(settings);
}

static uint64_t last_fingerprint(const char *yaml)
{
    struct settings *settings = load(yaml);
    uint64_t fingerprint = settings->signals.items[settings->signals.count - 1].fingerprint;
    settings_free(settings);
    return fingerprint;
}

TEST(a_fingerprint_follows_meaning_and_not_spelling)
{
    uint64_t plain = last_fingerprint(SIGNALS SUM("a", ", by: [m]"));
    const char *same[] = {
        SIGNALS SUM("other", "") SUM("a", ", by: m, ttl: 300s"),
        "\xef\xbb\xbf---\r\nremote_write: yes\r\nsignals:\r\n- name: a\r\n  input: \"raw\"\r\n"
        "  aggregation: SUM\r\n  by:\r\n  - m\r\n---\r\n",
        "x-a: &a {by: m, name: lost}\nx-b: &b {by: lost, aggregation: sum}\n" SIGNALS
        "- {name: a, <<: [*a, *b], input: raw}",
    };
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_int_equal(last_fingerprint(same[i]), plain);
    }
    const char *different[] = {
        SIGNALS SUM("a", ", by: n"),
        SIGNALS SUM("a", ", backend: m"),
        SIGNALS SUM("a", ", by: m, subtract: raw"),
        SIGNALS SUM("a", ", by: m, min_coverage: 0.6"),
    };
    for (size_t i = 0; i < COUNT_OF(different); i++) {
        assert_int_not_equal(last_fingerprint(different[i]), plain);
    }
    assert_int_not_equal(last_fingerprint(SIGNALS SUM("a", "") "- {name: s, saturation: {a: 1}}"),
                         last_fingerprint(SIGNALS SUM("a", "") "- {name: s, saturation: {a: 2}}"));
}

TEST(typing_slips_are_explained)
{
    static const struct refusal cases[] = {
        {"# nothing\n", "f:1: the file has no settings"},
        {UPSTREAM "---\nhistory: 1m", "f:3: a second YAML document"},
        {"upstream:\n\turls: []", "indent with spaces, not tabs"},
        {"```yaml\n" UPSTREAM "```", "remove the ``` lines"},
        {"history:\u00a01m\nlisten: a:1", "a no-break space follows the colon"},
        {"log_level:", "has no value; expected debug, info, warn or error"},
        {"upstream:\n\u00a0\u00a0urls: []", "f:2: this key holds a no-break"},
        {UPSTREAM "# caf\xe9 \n", "f:2: invalid trailing UTF-8 octet; save the file as"},
        {UPSTREAM "listen: 'a:1\nhistory: 1m\n", "f:2: invalid YAML after `listen`"},
        {UPSTREAM "histroy: 1m", "f:2: histroy: unknown key; did you mean `history`?"},
        {UPSTREAM "history: 1m\nhistory: 2m", "f:3: history: this key is given twice"},
        {UPSTREAM "history: 60", "f:2: history: needs a unit; for seconds, write 60s"},
        {UPSTREAM "history: 2d", "it must be 1s to 1d"},
        {UPSTREAM "history:", "history: has no value"},
        {UPSTREAM "listen: 9490", "listen: expected HOST:PORT"},
        {UPSTREAM "limits: {connections: 10.000}", "limits.connections: expected a whole number"},
        {"upstream: {urls: p:9090}", "upstream.urls: a URL must start with http://"},
        {"upstream: {urls: http://p/api/v1/query/}", "remove /api/v1/query from its end"},
        {"upstream: {urls: [http://p, http://p/]}", "item 2 repeats"},
        {"history: 1m", "f:1: upstream.urls: is required"},
        {SIGNALS "  name: a", "f:2: signals: expected a list"},
        {SIGNALS "- name: a\n  input: {job=\"x\"}", "f:4: signals[a].input: expected a selector"},
        {SIGNALS "- name: a\n  input: x{a=\"b: c\"}", "f:4: invalid YAML after `input`"},
        {SIGNALS "- name: a\n  input: x{a=\u201cb\u201d}", "signals[a].input: holds a curly quote"},
        {SIGNALS "- name: a\n  by: a, b", "write several as [a, b]"},
        {SIGNALS "- {name: a, aggregation: weighted-sum}", "did you mean `weighted_sum`?"},
        {SIGNALS SUM("a", ", min_coverage: nan"), "min_coverage: expected a number"},
    };
    assert_all_refused(cases, COUNT_OF(cases));
}

TEST(unsound_signals_are_refused)
{
    static const struct refusal cases[] = {
        {SIGNALS "- {input: raw}", "f:3: signals[0].name: is required"},
        {SIGNALS "- {name: a, input: raw}", "signals[a].aggregation: is required"},
        {SIGNALS "- {name: a, input: sum(raw)}", "input: expected a selector, or rate"},
        {SIGNALS SUM("a", ", expr: b"), "needs exactly one of"},
        {SIGNALS SUM("a-b", ""), "name: expected a metric name"},
        {SIGNALS SUM("up", ""), "are taken"},
        {SIGNALS SUM("freshet_x", ""), "are taken"},
        {SIGNALS SUM("inf", ""), "PromQL does not read"},
        {SIGNALS SUM("a", "") SUM("a", ""), "f:4: signals[a].name: the signal on line 3"},
        {SIGNALS SUM("raw", ""), "input: selects the signal `raw`"},
        {SIGNALS SUM("a", ", subtract: '{__name__=~\"a|b\"}'"), "subtract: selects the signal"},
        {SIGNALS SUM("a", ", backend: p, weight: w"), "weight: has no effect with this"},
        {SIGNALS SUM("a", ", ready: r"), "ready: has no effect without `backend`"},
        {SIGNALS SUM("a", ", backend: p, ready: 'rate(r[1m])'"), "expected a bare selector"},
        {SIGNALS "- {name: a, input: x, aggregation: max, missing: ignore}", "only with sum"},
        {SIGNALS SUM("a", ", by: state"), "by: freshet sets `state` itself"},
        {SIGNALS SUM("a", ", by: r, replica_labels: r"), "is in `by` too"},
        {SIGNALS SUM("a", ", replicas: "), "replicas.target: is required"},
        {SIGNALS SUM("a", ", window: 4s, replicas: {target: 1}"), "6s is longer than `window`"},
        {SIGNALS SUM("a", ", subtract: p, replicas: {target: 1}"), "current: is required"},
        {SIGNALS SUM("a", "") "- {name: b, expr: a, window: 1m}", "window: has no effect with"},
        {SIGNALS SUM("queue", "") "- {name: b, expr: qeue}", "did you mean `queue`?"},
        {SIGNALS SUM("a", "") "- {name: b, expr: a + raw}", "\"raw\" is not a signal"},
        {SIGNALS SUM("a", "") "- {name: b, expr: ln(a)}", "f:4: signals[b].expr: "},
        {SIGNALS "- {name: b, expr: vector(1)}", "reads no signal"},
        {SIGNALS "- {name: a, expr: b}\n- {name: b, expr: c}\n- {name: c, expr: b}",
         "f:4: signals[b].expr: is a cycle (b -> c -> b)"},
        {SIGNALS "- {name: s, saturation: {s: 1}}", "is not an `input` signal"},
        {SIGNALS SUM("a", "") "- {name: s, saturation: {a: 0}}", "must be above 0"},
        {SIGNALS SUM("a", "") SUM("b", ", by: m") "- {name: s, saturation: {a: 1, b: 1}}",
         "saturation.b: is grouped differently"},
    };
    assert_all_refused(cases, COUNT_OF(cases));
}

TEST(unsound_credentials_are_refused_and_never_shown)
{
    static const struct refusal cases[] = {
        {"upstream: {urls: 'http://u:" SECRET "@p'}", "must not hold credentials"},
        {"upstream: {urls: http://p, tls_config: {ca_file: c}}", "no URL is https://"},
        {"remote_write: true\nupstream: {protocol: query}", "no effect without `upstream.urls`"},
        {HTTPS("basic_auth: " SECRET), "expected `key: value` pairs"},
        {HTTPS("basic_auth: {username: u, password:" SECRET "}"), "a colon and then a space"},
        {HTTPS("basic_auth: {username: u, password: a," SECRET "}"), "holds a comma"},
        {HTTPS("basic_auth: {username: u, password: *" SECRET "}"), "quote a value"},
        {HTTPS("basic_auth: {username: u, password: !" SECRET " }"), "quote a value"},
        {HTTPS("basic_auth: {username: u, password: \u201c" SECRET "\u201d}"), "curly quote"},
        {HTTPS("basic_auth: {username: u, password: a, password_file: f}"), "cannot go with"},
        {HTTPS("authorization: {credentials: \"" SECRET "\\r\\nX: y\"}"), "line break"},
        {HTTPS("authorization: {type: Bearer " SECRET "}"), "expected one word"},
        {HTTPS("tls_config: {cert_file: c}"), "without `key_file`"},
        {HTTPS("http_headers: {authorization: {secrets: " SECRET "}}"), "set this header with"},
        {HTTPS("http_headers: {A: {values: x}, a: {values: y}}"), "is given twice"},
        {UPSTREAM "server: {bearer_tokens: []}", "bearer_tokens: is empty"},
        {UPSTREAM "server: {bearer_tokens: '${TOKEN}'}", "not expanded"},
        {UPSTREAM "server: {basic_auth_users: [{username: u}]}", "needs `password`"},
        {UPSTREAM "server: {tls_config: {client_ca_file: c}}", "cert_file: is required"},
    };
    assert_all_refused(cases, COUNT_OF(cases));
}

/* Signals s0 to s`last`, each of which reads the one before it, once or twice. */
static const char *write_chain(struct buffer *yaml, int last, bool doubles)
{
    buffer_clear(yaml);
    buffer_add_string(yaml, SIGNALS SUM("s0", ""));
    for (int i = last; i > 0; i--) {
        buffer_printf(yaml, "- {name: s%d, expr: s%d + %s%d}\n", i, i - 1, doubles ? "s" : "",
                      i - 1);
    }
    return yaml->data;
}

TEST(size_and_depth_are_bounded)
{
    struct buffer yaml = {0};
    settings_free(load(write_chain(&yaml, 31, false)));
    assert_refused(write_chain(&yaml, 32, false), "more than 32 signals");
    assert_refused(write_chain(&yaml, 20, true), "more than 10000 times");

    buffer_clear(&yaml);
    buffer_add_string(&yaml, "x-0: &a0 [x]\n");
    for (int i = 1; i < 60; i++) {
        buffer_printf(&yaml, "x-%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    }
    assert_refused(yaml.data, "passes 16 MiB");
    assert_refused("x-a: &a [*a]", "has no &anchor");

    buffer_clear(&yaml);
    for (int i = 0; i < 100000; i++) {
        buffer_add_byte(&yaml, '[');
    }
    assert_refused(yaml.data, "nested more than 32 deep");

    buffer_clear(&yaml);
    buffer_add_string(&yaml, SIGNALS);
    for (int i = 0; i < 10000; i++) {
        buffer_printf(&yaml, SUM("s%d", ""), i);
    }
    struct settings *settings = load(yaml.data);
    assert_int_equal(settings->signals.count, 10000);
    settings_free(settings);
    buffer_free(&yaml);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_filled_in),
        cmocka_unit_test(network_settings_are_read),
        cmocka_unit_test(flags_win_and_need_no_file),
        cmocka_unit_test(signals_follow_their_sources),
        cmocka_unit_test(a_fingerprint_follows_meaning_and_not_spelling),
        cmocka_unit_test(typing_slips_are_explained),
        cmocka_unit_test(unsound_signals_are_refused),
        cmocka_unit_test(unsound_credentials_are_refused_and_never_shown),
        cmocka_unit_test(size_and_depth_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
