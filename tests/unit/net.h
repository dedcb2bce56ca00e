/* For tests of the network layer: a loop with a server, a client and raw sockets on loopback. */
#ifndef FRESHET_TESTS_NET_H
#define FRESHET_TESTS_NET_H

#include "freshet/base/memory.h"
#include "freshet/net/http_client.h"
#include "freshet/net/http_server.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"

#include "unit.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#define NET_TEST(name) cmocka_unit_test_setup_teardown(name, net_set_up, net_tear_down)

/* Only a broken test waits this long. */
#define PATIENCE (20 * SECOND)

#define LOOPBACK (&(struct address){TEXT("127.0.0.1"), 0})

#define RUN_UNTIL(condition)                                                                       \
    for (millis give_up = loop_boot_time() + PATIENCE; !(condition); turn()) {                     \
        REQUIRE(loop_boot_time() < give_up && #condition);                                         \
    }

static struct {
    struct loop *loop;
    struct task *stopper;
    struct gate *gate;
    struct http_client *client;
    struct arena arena;
    char directory[32];
    struct texts files;
} net;

static inline void stop_loop(void *context)
{
    loop_stop(context);
}

static inline void turn(void)
{
    task_soon(net.stopper);
    loop_run(net.loop);
}

static inline void count_call(void *counter)
{
    ++*(int *)counter;
}

static inline struct gate_config *gate_config_of(struct server_settings server, size_t connections)
{
    struct error error;
    struct settings settings = {.server = server, .limits.connections = connections};
    struct gate_config *config = gate_prepare(&settings, &error);
    REQUIRE(config);
    return config;
}

static inline int net_set_up(void **state)
{
    (void)state;
    struct error error;
    net.loop = loop_new(&error);
    net.stopper = task_new(net.loop, stop_loop, net.loop);
    net.gate = gate_new(net.loop, gate_config_of((struct server_settings){0}, 1000));
    net.client = http_client_new(net.loop, &error);
    snprintf(net.directory, sizeof net.directory, "/tmp/freshet-test-XXXXXX");
    return mkdtemp(net.directory) ? 0 : -1;
}

static inline int net_tear_down(void **state)
{
    (void)state;
    ARRAY_EACH(file, &net.files) {
        unlink(file->data);
    }
    rmdir(net.directory);
    http_client_free(net.client);
    gate_free(net.gate);
    task_free(net.stopper);
    loop_free(net.loop);
    arena_free(&net.arena);
    memset(&net, 0, sizeof net);
    return 0;
}

/* The path of a file that is removed after the test. */
static inline struct text scratch_path(const char *name)
{
    struct text path = text_of(arena_printf(&net.arena, "%s/%s", net.directory, name));
    REQUIRE(path.data);
    ARENA_PUSH(&net.arena, &net.files, path);
    return path;
}

static inline struct text scratch_file(const char *name, const char *content)
{
    struct text path = scratch_path(name);
    FILE *file = fopen(path.data, "w");
    REQUIRE(file);
    fputs(content, file);
    fclose(file);
    return path;
}

static inline struct text filler(size_t length)
{
    return (struct text){memset(arena_alloc(&net.arena, length + 1, 1), 'x', length), length};
}

static inline struct http_server *serve_http(http_handler *handler, void *context)
{
    struct error error;
    struct http_server *server = http_server_new(net.gate, LOOPBACK, handler, context, &error);
    REQUIRE(server);
    return server;
}

static inline struct text url_of(const char *scheme, const struct http_server *server,
                                 const char *path)
{
    return text_of(
        arena_printf(&net.arena, "%s://127.0.0.1:%u%s", scheme, http_server_port(server), path));
}

/* What a receiver was told. Its texts are in the test's arena. */
struct outcome {
    bool is_done;
    struct http_response response; /* the status is 0 after an error */
    struct text body;
    struct error error;
    size_t streamed;
    int begun;
};

static inline void record_begin(void *context, const struct http_response *response)
{
    assert_int_equal(response->body.length, 0);
    ((struct outcome *)context)->begun++;
}

static inline void record_data(void *context, struct text data)
{
    ((struct outcome *)context)->streamed += data.length;
}

static inline void record_done(void *context, struct http_response *response,
                               const struct error *error)
{
    struct outcome *outcome = context;
    assert_false(outcome->is_done);
    outcome->is_done = true;
    if (!response) {
        outcome->error = *error;
        return;
    }
    outcome->response = *response;
    outcome->response.headers = (struct http_headers){0};
    ARRAY_EACH(header, &response->headers) {
        http_headers_add(&net.arena, &outcome->response.headers, *header);
    }
    outcome->body = arena_copy(&net.arena, buffer_text(&response->body));
}

static const struct http_receiver whole_receiver = {.done = record_done};
static const struct http_receiver stream_receiver = {record_begin, record_data, record_done};

static inline struct http_message get(struct text target)
{
    return (struct http_message){.target = target, .timeout = PATIENCE, .max_body = MIB};
}

static inline struct http_message with_header(struct http_message message, const char *name,
                                              const char *value)
{
    http_headers_add(&net.arena, &message.headers,
                     (struct http_header){text_of(name), text_of(value)});
    return message;
}

static inline struct outcome fetch(struct http_message message,
                                   const struct client_tls_settings *tls)
{
    struct outcome outcome = {0};
    http_client_send(net.client, &message, tls, &whole_receiver, &outcome);
    assert_false(outcome.is_done);
    RUN_UNTIL(outcome.is_done);
    return outcome;
}

static inline void assert_contains(const char *string, const char *part)
{
    if (!string || !strstr(string, part)) {
        fail_msg("\"%s\" is not in \"%.500s\"", part, string ? string : "");
    }
}

static inline int raw_connect(uint16_t port)
{
    int raw = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    REQUIRE(connect(raw, (struct sockaddr *)&address, sizeof address) == 0);
    return raw;
}

/* Stops early if the server has dropped the connection. */
static inline void raw_send(int raw, struct text data)
{
    while (data.length > 0) {
        ssize_t sent = send(raw, data.data, data.length, MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN) {
            return;
        }
        if (sent > 0) {
            data = (struct text){data.data + sent, data.length - (size_t)sent};
        }
        turn();
    }
}

struct raw_reply {
    struct buffer data;
    bool has_ended;
    bool was_reset;
};

static inline bool raw_poll(int raw, struct raw_reply *reply, const char *awaited)
{
    ssize_t length = recv(raw, buffer_reserve(&reply->data, 64 * KIB), 64 * KIB, MSG_DONTWAIT);
    reply->was_reset = length < 0 && errno != EAGAIN;
    reply->has_ended = length == 0 || reply->was_reset;
    buffer_commit(&reply->data, length > 0 ? (size_t)length : 0);
    return reply->has_ended || (awaited && strstr(reply->data.data, awaited));
}

/* What arrives until `awaited` has, or for NULL until the end. A reset reads as "<reset>". */
static inline const char *raw_read(int raw, const char *awaited)
{
    struct raw_reply reply = {0};
    RUN_UNTIL(raw_poll(raw, &reply, awaited));
    const char *copy =
        arena_printf(&net.arena, "%s%s", reply.data.data, reply.was_reset ? "<reset>" : "");
    buffer_free(&reply.data);
    return copy;
}

#endif
