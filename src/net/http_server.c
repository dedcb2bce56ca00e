/*
 * evhttp parses requests and frames replies, but does no I/O: each bufferevent is cut off from its
 * socket, and connection.c moves the bytes. So a request costs one recv() and one send(), a client
 * that leaves is noticed at once, and TLS and the limits are the same code as for gRPC.
 */
#include "http_request.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"
#include "gatekeeper.h"
#include "listener.h"

#include <event2/bufferevent.h>
#include <event2/http_struct.h>
#include <event2/keyvalq_struct.h>
#include <strings.h>

/* How much of later requests is read while one is being answered. */
#define PIPELINE_SIZE (32 * KIB)

struct http_server {
    struct listener listener;
    struct evhttp *evhttp;
    http_handler *handler;
    void *context;
    LIST_HEAD(, peer) peers;
    struct peer *feeding;        /* the one whose input evhttp is parsing */
    struct bufferevent *arrival; /* of a connection that evhttp is still setting up */
    struct task *adopter;
};

/* evhttp limits only the bytes of a head, and reports that as a mere 400. */
struct head_meter {
    size_t size;
    size_t text_size; /* without line ends, as evhttp counts it */
    size_t lines;
    size_t line_length;
    char last; /* the byte before the next */
    bool is_complete;
};

struct peer {
    LIST_ENTRY(peer) link;
    struct http_server *server;
    struct bufferevent *buffers;
    struct evhttp_connection *evhttp; /* NULL once evhttp has freed it */
    struct head_meter head;
    bool has_new_input;
    struct http_request request;
};

static bool is_too_large(const struct head_meter *head)
{
    return head->size > LIMIT_HEADER_SIZE || head->lines > LIMIT_HEADER_COUNT + 2;
}

static void measure_head(struct head_meter *head, struct text input)
{
    while (input.length > 0 && !head->is_complete) {
        const char *end = memchr(input.data, '\n', input.length);
        size_t length = end ? (size_t)(end - input.data) + 1 : input.length;
        head->size += length;
        head->line_length += length;
        if (end) {
            bool has_return = (length > 1 ? end[-1] : head->last) == '\r';
            size_t text_length = head->line_length - 1 - has_return;
            head->text_size += text_length;
            head->is_complete = text_length == 0;
            head->line_length = 0;
            head->lines++;
        }
        head->last = input.data[length - 1];
        input = (struct text){input.data + length, input.length - length};
    }
}

static bool receive(void *owner, struct text input)
{
    struct peer *peer = owner;
    struct connection *connection = peer->request.connection;
    struct evbuffer *unparsed = bufferevent_get_input(peer->buffers);
    evbuffer_add(unparsed, input.data, input.length);
    gate_hold(connection, connection->held + input.length);
    peer->has_new_input = true;
    if (peer->request.stage == STAGE_READING) {
        measure_head(&peer->head, input);
        connection_set_phase(connection, PHASE_READING);
    } else {
        connection->is_paused = evbuffer_get_length(unparsed) > PIPELINE_SIZE;
    }
    return true;
}

/* Whether evhttp and a proxy in front of us could disagree on where the request ends. */
static bool has_unclear_length(const struct http_request *request)
{
    size_t lengths = 0;
    bool has_body = false;
    const struct evkeyval *header;
    TAILQ_FOREACH(header, evhttp_request_get_input_headers(request->parsed), next) {
        if (strcasecmp(header->key, "Content-Length") == 0) {
            lengths++;
            has_body |= strcmp(header->value, "0") != 0;
        } else if (strcasecmp(header->key, "Transfer-Encoding") == 0) {
            lengths += strcasecmp(header->value, "chunked") == 0 ? 1 : 2;
            has_body = true;
        }
    }
    return lengths > 1 || (has_body && http_request_method(request) == HTTP_HEAD);
}

/* To evhttp, "Content-Length : 5" is some other header, and the body is the next request. */
static bool has_space_in_name(const struct http_request *request)
{
    const struct evkeyval *header;
    TAILQ_FOREACH(header, evhttp_request_get_input_headers(request->parsed), next) {
        if (strpbrk(header->key, " \t\v\f")) {
            return true;
        }
    }
    return false;
}

static bool check_framing(const struct peer *peer, struct error *error)
{
    /* evhttp adds trailers to the headers, where they would get past a proxy in front of us. */
    if (!peer->head.is_complete || peer->request.parsed->headers_size != peer->head.text_size) {
        return FAIL(error, ERROR_INVALID, "trailers, and NUL bytes in headers, are not accepted");
    }
    if (has_space_in_name(&peer->request)) {
        return FAIL(error, ERROR_INVALID, "a header has white space in or after its name");
    }
    return !has_unclear_length(&peer->request) ||
           FAIL(error, ERROR_INVALID, "the length of the request's body is ambiguous");
}

static void on_request(struct evhttp_request *parsed, void *context)
{
    struct http_server *server = context;
    struct http_request *request = &server->feeding->request;
    request->parsed = parsed;
    request->stage = STAGE_OPEN;
    connection_set_phase(request->connection, PHASE_BUSY);
    struct error error;
    if (check_framing(server->feeding, &error)) {
        server->handler(request, server->context);
    } else {
        request->connection->is_retiring = true;
        http_reply_error(request, &error);
    }
}

/* Takes the place of evhttp's own refusals, which are HTML and name no cause. */
static void refuse(struct peer *peer, bool is_body_too_large)
{
    struct evbuffer *output = bufferevent_get_output(peer->buffers);
    evbuffer_drain(output, SIZE_MAX);
    evbuffer_drain(bufferevent_get_input(peer->buffers), SIZE_MAX);
    struct error error;
    if (is_too_large(&peer->head)) {
        stats_count(STAT_LIMIT_HEADER_SIZE);
        error_format(&error, ERROR_TOO_LARGE,
                     "the URL and headers exceed %zu KiB or %d lines: send long queries by POST",
                     LIMIT_HEADER_SIZE / KIB, LIMIT_HEADER_COUNT);
        http_request_refuse(&peer->request, 431, "Request Header Fields Too Large", &error);
    } else if (is_body_too_large) {
        stats_count(STAT_LIMIT_BODY_SIZE);
        error_format(&error, ERROR_TOO_LARGE, "the body exceeds %zu MiB, or has a broken chunk",
                     LIMIT_BODY_SIZE / MIB);
        http_request_refuse(&peer->request, 413, "Content Too Large", &error);
    } else {
        error_format(&error, ERROR_INVALID, "the request is malformed, or has an unknown method");
        http_request_refuse(&peer->request, 400, "Bad Request", &error);
    }
}

static bool output_has(const struct peer *peer, const char *string)
{
    struct evbuffer *output = bufferevent_get_output(peer->buffers);
    return evbuffer_search(output, string, strlen(string), NULL).pos >= 0;
}

static void parse(struct peer *peer)
{
    peer->has_new_input = false;
    /* evhttp sets no bound on the line that starts a chunk. */
    size_t unparsed = evbuffer_get_length(bufferevent_get_input(peer->buffers));
    if (is_too_large(&peer->head) || unparsed > LIMIT_BODY_SIZE + LIMIT_HEADER_SIZE) {
        refuse(peer, true);
        return;
    }
    peer->server->feeding = peer;
    bufferevent_trigger(peer->buffers, EV_READ, 0);
    if (peer->request.stage == STAGE_READING && output_has(peer, "Content-Type: text/html")) {
        refuse(peer, output_has(peer, " 413 "));
    }
}

/* The reply has left. evhttp now frees the request, and may end the connection. */
static void start_next_request(struct peer *peer)
{
    struct connection *connection = peer->request.connection;
    struct evbuffer *unparsed = bufferevent_get_input(peer->buffers);
    peer->request.stage = STAGE_READING;
    bufferevent_trigger(peer->buffers, EV_WRITE, 0);

    size_t length = peer->evhttp ? evbuffer_get_length(unparsed) : 0;
    peer->head = (struct head_meter){0};
    peer->has_new_input = length > 0;
    if (length > 0) {
        measure_head(&peer->head, (struct text){(char *)evbuffer_pullup(unparsed, -1), length});
    }
    gate_hold(connection, length);
    connection->is_paused = false;
    connection_set_phase(connection, length > 0 ? PHASE_READING : PHASE_IDLE);
}

static bool serve(void *owner)
{
    struct peer *peer = owner;
    struct http_request *request = &peer->request;
    struct connection *connection = request->connection;
    do {
        if (request->stage == STAGE_READING && peer->has_new_input) {
            parse(peer);
        }
        if (request->stage == STAGE_STREAM_ENDED) {
            request->stage = STAGE_REPLIED;
            evhttp_send_reply_end(request->parsed);
        }
        if (!connection_flush(connection) || request->stage == STAGE_ABORTED) {
            return false;
        }
        if (evbuffer_get_length(connection->output) > 0) {
            return true;
        }
        if (request->stage == STAGE_REPLIED) {
            start_next_request(peer);
        }
    } while (request->stage == STAGE_READING && peer->has_new_input);

    if (request->is_behind) {
        request->is_behind = false;
        request->drained(request->drained_context);
    }
    bool is_idle = request->stage == STAGE_READING && peer->head.size == 0;
    return !(is_idle && connection->is_retiring && connection->wanted != PHASE_CLOSING);
}

static void on_evhttp_close(struct evhttp_connection *evhttp, void *context)
{
    (void)evhttp;
    struct peer *peer = context;
    peer->evhttp = NULL;
    connection_set_phase(peer->request.connection, PHASE_CLOSING);
    connection_shut(peer->request.connection);
}

static void close_peer(void *owner, const struct error *limit)
{
    struct peer *peer = owner;
    struct http_request *request = &peer->request;
    struct connection *connection = request->connection;
    bool awaits_reply = request->stage == STAGE_READING
                            ? peer->head.size > 0 && connection->listed == PHASE_READING
                            : request->stage == STAGE_OPEN && !request->is_streaming;
    if (limit && awaits_reply) {
        bool is_late = limit->kind == ERROR_TIMEOUT;
        http_request_refuse(request, is_late ? 408 : 503,
                            is_late ? "Request Timeout" : "Service Unavailable", limit);
        connection_flush(connection);
    } else if (request->stage != STAGE_READING) {
        connection_reset(connection);
    }
    if (request->hangup) {
        request->hangup(request->hangup_context);
    }
    http_request_release(request);
    if (peer->evhttp) {
        evhttp_connection_set_closecb(peer->evhttp, NULL, NULL);
        evhttp_connection_free(peer->evhttp);
    }
    bufferevent_decref(peer->buffers);
    LIST_REMOVE(peer, link);
    free(peer);
}

static const struct connection_protocol protocol = {"http/1.1", receive, serve, close_peer};

/* evhttp has no hook for a new connection. Its bufferevent leads to both it and its socket. */
static void adopt_arrival(void *context)
{
    struct http_server *server = context;
    struct bufferevent *buffers = server->arrival;
    if (!buffers) {
        return;
    }
    server->arrival = NULL;
    void *evhttp;
    bufferevent_getcb(buffers, NULL, NULL, NULL, &evhttp);
    int descriptor = bufferevent_getfd(buffers);
    bufferevent_setfd(buffers, -1);
    bufferevent_incref(buffers);

    struct peer *peer = memory_new(1, sizeof *peer);
    *peer = (struct peer){.server = server, .buffers = buffers, .evhttp = evhttp};
    LIST_INSERT_HEAD(&server->peers, peer, link);
    evhttp_connection_set_closecb(evhttp, on_evhttp_close, peer);
    connection_open(&peer->request.connection, server->listener.gate, descriptor, &protocol, peer,
                    bufferevent_get_output(buffers));
}

static struct bufferevent *on_arrival(struct event_base *base, void *context)
{
    struct http_server *server = context;
    adopt_arrival(server);
    /* The option keeps evhttp from closing the socket, which will be the connection's. */
    server->arrival = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    task_this_turn(server->adopter);
    return server->arrival;
}

struct http_server *http_server_new(struct gate *gate, const struct address *address,
                                    http_handler *handler, void *context, struct error *error)
{
    struct http_server *server = memory_new(1, sizeof *server);
    if (!listener_open(&server->listener, gate, address, error)) {
        free(server);
        return NULL;
    }
    server->handler = handler;
    server->context = context;
    server->adopter = task_new(gate->loop, adopt_arrival, server);
    server->evhttp = evhttp_new(loop_base(gate->loop));
    evhttp_set_max_headers_size(server->evhttp, LIMIT_HEADER_SIZE);
    evhttp_set_max_body_size(server->evhttp, LIMIT_BODY_SIZE);
    evhttp_set_allowed_methods(server->evhttp, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
                                                   EVHTTP_REQ_PUT | EVHTTP_REQ_DELETE |
                                                   EVHTTP_REQ_OPTIONS | EVHTTP_REQ_PATCH);
    evhttp_set_default_content_type(server->evhttp, NULL);
    evhttp_set_bevcb(server->evhttp, on_arrival, server);
    evhttp_set_gencb(server->evhttp, on_request, server);
    evhttp_bind_listener(server->evhttp, server->listener.socket);
    return server;
}

void http_server_free(struct http_server *server)
{
    while (!LIST_EMPTY(&server->peers)) {
        connection_close(LIST_FIRST(&server->peers)->request.connection, NULL);
    }
    listener_close(&server->listener);
    evhttp_free(server->evhttp);
    task_free(server->adopter);
    free(server);
}

uint16_t http_server_port(const struct http_server *server)
{
    return server->listener.port;
}
