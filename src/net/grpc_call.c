#include "grpc_call.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"
#include "freshet/wire/grpc.h"
#include "gatekeeper.h"

#define CONTENT_TYPE "application/grpc"

#define STATUS_OK "0"
#define STATUS_UNIMPLEMENTED "12"

static const char *const statuses[] = {
    [ERROR_INVALID] = "3",          /* INVALID_ARGUMENT */
    [ERROR_UNSUPPORTED] = "3",      /* INVALID_ARGUMENT */
    [ERROR_TOO_LARGE] = "8",        /* RESOURCE_EXHAUSTED */
    [ERROR_UNAUTHENTICATED] = "16", /* UNAUTHENTICATED */
    [ERROR_FORBIDDEN] = "7",        /* PERMISSION_DENIED */
    [ERROR_NOT_FOUND] = "5",        /* NOT_FOUND */
    [ERROR_UNAVAILABLE] = "14",     /* UNAVAILABLE */
    [ERROR_UPSTREAM] = "14",        /* UNAVAILABLE */
    [ERROR_TIMEOUT] = "4",          /* DEADLINE_EXCEEDED */
    [ERROR_SYSTEM] = "13",          /* INTERNAL */
};

struct fields {
    nghttp2_nv items[5];
    size_t count;
};

static void add_field(struct fields *fields, const char *name, const char *value)
{
    fields->items[fields->count++] =
        (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static struct fields reply_head(const struct grpc_call *call)
{
    struct fields fields = {0};
    /* Any other kind of client would take 200 for success. */
    add_field(&fields, ":status", call->is_foreign ? "415" : "200");
    add_field(&fields, "content-type", CONTENT_TYPE);
    add_field(&fields, "grpc-accept-encoding", "identity");
    return fields;
}

static void add_status(struct fields *fields, const struct grpc_call *call)
{
    add_field(fields, "grpc-status", call->status);
    if (*call->status_message) {
        add_field(fields, "grpc-message", call->status_message);
    }
}

static void tell_handler(struct grpc_call *call)
{
    bool is_open = call->stage == CALL_OPEN;
    call->stage = CALL_ENDED;
    if (is_open && call->cancel) {
        call->cancel(call->cancel_context);
    }
}

static void on_deadline(void *context)
{
    struct grpc_call *call = context;
    if (call->stage == CALL_OPEN && !call->is_overflowing) {
        struct error error;
        error_format(&error, ERROR_TIMEOUT, "the call's timeout has passed");
        tell_handler(call);
        grpc_finish(call, &error);
        return;
    }
    stats_count(call->is_overflowing          ? STAT_LIMIT_GRPC_OUTPUT
                : call->stage == CALL_READING ? STAT_LIMIT_REQUEST_TIME
                                              : STAT_LIMIT_SLOW_READER);
    nghttp2_submit_rst_stream(call->session, 0, call->stream, NGHTTP2_ENHANCE_YOUR_CALM);
    connection_wake(call->connection);
    tell_handler(call);
}

struct grpc_call *grpc_call_new(struct connection *connection, nghttp2_session *session,
                                int32_t stream)
{
    struct grpc_call *call = memory_new(1, sizeof *call);
    call->connection = connection;
    call->session = session;
    call->stream = stream;
    call->method = TEXT("");
    call->timeout = TIME_MAX;
    call->deadline = task_new(connection->gate->loop, on_deadline, call);
    task_after(call->deadline, LIMIT_REQUEST_TIME);
    stats_add(STAT_GRPC_STREAMS, 1);
    return call;
}

void grpc_call_free(struct grpc_call *call)
{
    tell_handler(call);
    stats_add(STAT_GRPC_STREAMS, -1);
    gate_hold(call->connection, call->connection->held - call->held);
    if (call->output) {
        evbuffer_free(call->output);
    }
    task_free(call->deadline);
    buffer_free(&call->input);
    arena_free(&call->arena);
    free(call);
}

static const char *percent_encode(struct arena *arena, const char *message)
{
    struct buffer encoded = {0};
    for (const char *at = message; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        /* HTTP/2 forbids a space at either end of a value. */
        bool is_inner_space = byte == ' ' && at != message && at[1];
        if (is_inner_space || (byte > ' ' && byte <= '~' && byte != '%')) {
            buffer_add_byte(&encoded, *at);
        } else {
            buffer_printf(&encoded, "%%%02X", byte);
        }
    }
    return arena_take(arena, &encoded).data;
}

static void finish(struct grpc_call *call, const char *status, const char *message)
{
    call->stage = CALL_ENDED;
    if (call->is_overflowing) {
        return;
    }
    call->status = status;
    call->status_message = percent_encode(&call->arena, message);
    if (call->output) {
        nghttp2_session_resume_data(call->session, call->stream);
    } else {
        struct fields fields = reply_head(call);
        add_status(&fields, call);
        nghttp2_submit_response(call->session, call->stream, fields.items, fields.count, NULL);
    }
    task_after(call->deadline, LIMIT_SLOW_READER_TIME);
    connection_wake(call->connection);
}

void grpc_finish(struct grpc_call *call, const struct error *error)
{
    finish(call, error ? statuses[error->kind] : STATUS_OK, error ? error->message : "");
}

void grpc_finish_unimplemented(struct grpc_call *call)
{
    finish(call, STATUS_UNIMPLEMENTED, "unknown method");
}

static ssize_t read_output(nghttp2_session *session, int32_t stream, uint8_t *data, size_t size,
                           uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)context;
    const struct grpc_call *call = source->ptr;
    int length = evbuffer_remove(call->output, data, size);
    if (call->status && evbuffer_get_length(call->output) == 0) {
        struct fields trailer = {0};
        add_status(&trailer, call);
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_trailer(session, stream, trailer.items, trailer.count);
        return length;
    }
    return length > 0 ? length : NGHTTP2_ERR_DEFERRED;
}

void grpc_send(struct grpc_call *call, struct text messages)
{
    if (!call->output) {
        call->output = evbuffer_new();
        struct fields fields = reply_head(call);
        nghttp2_data_provider provider = {.source.ptr = call, .read_callback = read_output};
        nghttp2_submit_response(call->session, call->stream, fields.items, fields.count, &provider);
    }
    if (call->is_overflowing || evbuffer_get_length(call->output) > LIMIT_GRPC_OUTPUT) {
        call->is_overflowing = true;
        task_this_turn(call->deadline);
        return;
    }
    evbuffer_add(call->output, messages.data, messages.length);
    nghttp2_session_resume_data(call->session, call->stream);
    connection_wake(call->connection);
}

/* Finishes the call if its connection holds too much. */
static bool hold(struct grpc_call *call, size_t bytes)
{
    call->held += bytes;
    gate_hold(call->connection, call->connection->held + bytes);
    struct error error;
    bool has_room = gate_check_requests(call->connection, &error);
    if (!has_room) {
        grpc_finish(call, &error);
    }
    return has_room;
}

void grpc_call_add_header(struct grpc_call *call, struct http_header header)
{
    if (call->stage != CALL_READING ||
        !hold(call, sizeof header + header.name.length + header.value.length)) {
        return;
    }
    if (call->held > LIMIT_GRPC_METADATA_SIZE || call->headers.count == LIMIT_HEADER_COUNT) {
        struct error error;
        error_format(&error, ERROR_TOO_LARGE, "the metadata exceeds %zu KiB or %d entries",
                     LIMIT_GRPC_METADATA_SIZE / KIB, LIMIT_HEADER_COUNT);
        stats_count(STAT_LIMIT_HEADER_SIZE);
        grpc_finish(call, &error);
    } else if (text_is(header.name, ":path")) {
        call->method = arena_copy(&call->arena, header.value);
    } else if (!text_starts_with(header.name, ":")) {
        http_headers_add(&call->arena, &call->headers, header);
    }
}

static bool read_metadata(struct grpc_call *call, struct error *error)
{
    if (!text_starts_with(http_headers_get(&call->headers, "content-type"), CONTENT_TYPE)) {
        call->is_foreign = true;
        return FAIL(error, ERROR_INVALID, "this port serves only " CONTENT_TYPE);
    }
    struct text timeout = http_headers_get(&call->headers, "grpc-timeout");
    return timeout.length == 0 || grpc_parse_timeout(timeout, &call->timeout, error);
}

bool grpc_call_begin(struct grpc_call *call)
{
    struct error error;
    if (call->stage == CALL_READING && !read_metadata(call, &error)) {
        grpc_finish(call, &error);
    }
    return call->stage == CALL_READING;
}

void grpc_read(struct grpc_call *call, grpc_handler *take, void *context)
{
    call->take = take;
    call->take_context = context;
}

/* Fails as soon as the input cannot turn out to be exactly one acceptable message. */
static bool find_message(struct grpc_call *call, bool is_complete, struct error *error)
{
    size_t size;
    if (!grpc_next_message(buffer_text(&call->input), LIMIT_GRPC_MESSAGE_SIZE, &call->message,
                           &size, error)) {
        return false;
    }
    return (size > 0 ? size == call->input.length : !is_complete) ||
           FAIL(error, ERROR_INVALID, "the request must be exactly one message");
}

static void check_input(struct grpc_call *call, bool is_complete)
{
    struct error error;
    if (!find_message(call, is_complete, &error)) {
        stats_add(STAT_LIMIT_GRPC_MESSAGE_SIZE, error.kind == ERROR_TOO_LARGE);
        /* gRPC asks for UNIMPLEMENTED in answer to a compression that the server lacks. */
        finish(call, error.kind == ERROR_UNSUPPORTED ? STATUS_UNIMPLEMENTED : statuses[error.kind],
               error.message);
    }
}

void grpc_call_add_data(struct grpc_call *call, struct text data)
{
    if (call->stage == CALL_READING && hold(call, data.length)) {
        buffer_add(&call->input, data);
        check_input(call, false);
    }
}

void grpc_call_open(struct grpc_call *call)
{
    if (call->stage == CALL_READING) {
        check_input(call, true);
    }
    if (call->stage != CALL_READING) {
        return;
    }
    task_cancel(call->deadline);
    if (call->timeout != TIME_MAX) {
        task_after(call->deadline, call->timeout);
    }
    call->stage = CALL_OPEN;
    /* Even a call that is answered at once starts the connection's idle time afresh. */
    connection_set_phase(call->connection, PHASE_BUSY);
    call->take(call, call->take_context);
}

struct text grpc_call_method(const struct grpc_call *call)
{
    return call->method;
}

struct text grpc_call_message(const struct grpc_call *call)
{
    return call->message;
}

struct http_headers grpc_call_headers(const struct grpc_call *call)
{
    return call->headers;
}

enum caller grpc_call_caller(struct grpc_call *call, struct error *error)
{
    return gate_identify(call->connection, http_headers_get(&call->headers, "authorization"),
                         error);
}

struct arena *grpc_call_arena(struct grpc_call *call)
{
    return &call->arena;
}

void grpc_on_cancel(struct grpc_call *call, loop_callback *cancel, void *context)
{
    call->cancel = cancel;
    call->cancel_context = context;
}
