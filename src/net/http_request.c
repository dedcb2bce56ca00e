#include "http_request.h"

#include "freshet/net/limits.h"
#include "freshet/net/stats.h"
#include "freshet/wire/query_encode.h"
#include "gatekeeper.h"
#include "gzip.h"

#include <event2/keyvalq_struct.h>
#include <time.h>

/* Below this, compression costs more than sending the bytes does. */
#define GZIP_THRESHOLD (8 * KIB)

/* Such a reply is sent however short memory is, so that scalers are still answered. */
#define SMALL_REPLY (16 * KIB)

/* The unsent output at which a stream's writer is told to wait. */
#define STREAM_BACKLOG (256 * KIB)

enum http_method http_request_method(const struct http_request *request)
{
    switch (evhttp_request_get_command(request->parsed)) {
    case EVHTTP_REQ_GET:
        return HTTP_GET;
    case EVHTTP_REQ_HEAD:
        return HTTP_HEAD;
    case EVHTTP_REQ_POST:
        return HTTP_POST;
    default:
        return HTTP_OTHER;
    }
}

static struct text text_or_empty(const char *string)
{
    return text_of(string ? string : "");
}

struct text http_request_path(const struct http_request *request)
{
    return text_or_empty(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request->parsed)));
}

struct text http_request_query(const struct http_request *request)
{
    return text_or_empty(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request->parsed)));
}

struct text http_request_header(const struct http_request *request, const char *name)
{
    struct evkeyvalq *headers = evhttp_request_get_input_headers(request->parsed);
    return text_or_empty(evhttp_find_header(headers, name));
}

struct http_headers http_request_headers(struct http_request *request)
{
    struct http_headers headers = {0};
    const struct evkeyval *header;
    TAILQ_FOREACH(header, evhttp_request_get_input_headers(request->parsed), next) {
        ARENA_PUSH(&request->arena, &headers,
                   (struct http_header){text_of(header->key), text_of(header->value)});
    }
    return headers;
}

struct text http_request_body(struct http_request *request)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request->parsed);
    size_t length = evbuffer_get_length(body);
    return length > 0 ? (struct text){(char *)evbuffer_pullup(body, -1), length} : TEXT("");
}

enum caller http_request_caller(struct http_request *request, struct error *error)
{
    return gate_identify(request->connection, http_request_header(request, "Authorization"), error);
}

struct arena *http_request_arena(struct http_request *request)
{
    return &request->arena;
}

void http_on_hangup(struct http_request *request, loop_callback *hangup, void *context)
{
    request->hangup = hangup;
    request->hangup_context = context;
}

void http_set_working_size(struct http_request *request, size_t size)
{
    request->connection->working = size;
    gate_charge(request->connection);
    if (request->connection->gate->held > LIMIT_BUFFERED_BYTES) {
        connection_wake(request->connection);
    }
}

static void set_header(struct http_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request->parsed), name, value);
}

void http_add_header(struct http_request *request, const char *name, struct text value)
{
    struct http_header header = {text_of(name), value};
    if (http_header_is_valid(&header) && !http_header_is_hop_by_hop(&header) &&
        !http_header_is(&header, "Date")) {
        set_header(request, name, arena_copy(&request->arena, value).data);
    }
}

/* evhttp would format the date anew for each reply. */
static const char *current_date(void)
{
    static time_t formatted_at;
    static char date[32];
    time_t now = time(NULL);
    if (now != formatted_at) {
        struct tm calendar;
        evutil_date_rfc1123(date, sizeof date, gmtime_r(&now, &calendar));
        formatted_at = now;
    }
    return date;
}

static void count_reply(int status)
{
    static const enum stat_id classes[] = {STAT_HTTP_2XX, STAT_HTTP_3XX, STAT_HTTP_4XX};
    stats_count(status >= 200 && status < 500 ? classes[status / 100 - 2] : STAT_HTTP_5XX);
}

static bool should_compress(const struct http_request *request, const char *content_type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request->parsed);
    struct text type = text_of(content_type);
    return (text_starts_with(type, "text/") || text_starts_with(type, HTTP_JSON)) &&
           !evhttp_find_header(headers, "Content-Encoding") &&
           gzip_is_accepted(http_request_header(request, "Accept-Encoding").data);
}

static void begin_reply(struct http_request *request, int status, const char *content_type,
                        bool is_large)
{
    count_reply(status);
    set_header(request, "Date", current_date());
    if (content_type && *content_type) {
        set_header(request, "Content-Type", content_type);
    }
    if (request->connection->is_retiring) {
        set_header(request, "Connection", "close");
    }
    if (is_large && should_compress(request, content_type)) {
        set_header(request, "Content-Encoding", "gzip");
        set_header(request, "Vary", "Accept-Encoding");
        request->gzip = gzip_new();
    }
}

/* Returns the buffer in which evhttp expects the body, now with this piece of it. */
static struct evbuffer *add_body(struct http_request *request, int status, struct text data,
                                 bool is_last)
{
    struct evbuffer *body = evhttp_request_get_output_buffer(request->parsed);
    if (http_request_method(request) == HTTP_HEAD || status == HTTP_NOCONTENT ||
        status == HTTP_NOTMODIFIED) {
        return body;
    }
    if (request->gzip) {
        gzip_add(request->gzip, data, is_last, body);
    } else if (data.length > 0) {
        evbuffer_add(body, data.data, data.length);
    }
    return body;
}

void http_request_release(struct http_request *request)
{
    arena_free(&request->arena);
    gzip_free(request->gzip);
    *request = (struct http_request){
        .connection = request->connection,
        .parsed = request->parsed,
        .stage = request->stage,
    };
}

static void end(struct http_request *request, enum stage stage)
{
    request->stage = stage;
    http_request_release(request);
    http_set_working_size(request, 0);
    connection_wake(request->connection);
}

static void send_whole(struct http_request *request, int status, const char *content_type,
                       struct text body)
{
    begin_reply(request, status, content_type, body.length >= GZIP_THRESHOLD);
    add_body(request, status, body, true);
    evhttp_send_reply(request->parsed, status, NULL, NULL);
    end(request, STAGE_REPLIED);
}

void http_reply(struct http_request *request, int status, const char *content_type,
                struct text body)
{
    /* One answer may go to thousands of callers before the gate has its turn to drop any. */
    struct error error;
    if (body.length > SMALL_REPLY && !gate_check_memory(request->connection, &error)) {
        evhttp_clear_headers(evhttp_request_get_output_headers(request->parsed));
        http_reply_error(request, &error);
    } else {
        send_whole(request, status, content_type, body);
    }
}

void http_reply_error(struct http_request *request, const struct error *error)
{
    if (error->kind == ERROR_UNAUTHENTICATED) {
        http_add_header(request, "WWW-Authenticate", gate_challenge(request->connection->gate));
    }
    struct buffer body = {0};
    query_encode_error(&body, error);
    send_whole(request, http_status_of(error->kind), HTTP_JSON, buffer_text(&body));
    buffer_free(&body);
}

void http_request_refuse(struct http_request *request, int status, const char *reason,
                         const struct error *error)
{
    struct buffer body = {0};
    query_encode_error(&body, error);
    count_reply(status);
    evbuffer_add_printf(request->connection->output,
                        "HTTP/1.1 %d %s\r\nContent-Type: " HTTP_JSON "\r\n"
                        "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                        status, reason, body.length, body.data);
    buffer_free(&body);
    connection_set_phase(request->connection, PHASE_CLOSING);
}

void http_stream_begin(struct http_request *request, int status, const char *content_type,
                       loop_callback *drained, void *context)
{
    /* To keep an HTTP/1.0 connection alive, evhttp would announce a length of 0. */
    if (strcasestr(http_request_header(request, "Connection").data, "keep-alive")) {
        evhttp_remove_header(evhttp_request_get_input_headers(request->parsed), "Connection");
    }
    request->is_streaming = true;
    request->drained = drained;
    request->drained_context = context;
    begin_reply(request, status, content_type, true);
    evhttp_send_reply_start(request->parsed, status, NULL);
    connection_wake(request->connection);
}

static void send_piece(struct http_request *request, struct text data, bool is_last)
{
    int status = evhttp_request_get_response_code(request->parsed);
    evhttp_send_reply_chunk(request->parsed, add_body(request, status, data, is_last));
}

bool http_stream_write(struct http_request *request, struct text data)
{
    send_piece(request, data, false);
    connection_wake(request->connection);
    request->is_behind |= evbuffer_get_length(request->connection->output) >= STREAM_BACKLOG;
    return !request->is_behind;
}

void http_stream_end(struct http_request *request)
{
    send_piece(request, TEXT(""), true);
    end(request, STAGE_STREAM_ENDED);
}

void http_abort(struct http_request *request)
{
    end(request, STAGE_ABORTED);
}
