#include "grpc_call.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"
#include "listener.h"

/* How far nghttp2's frames are taken ahead of the socket. */
#define OUTPUT_BACKLOG (64 * KIB)

/* The sustained rate. In a burst, a client may cancel every call that it has. */
#define CANCELS_PER_SECOND 1000

struct grpc_server {
    struct listener listener;
    grpc_handler *handler;
    void *context;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    LIST_HEAD(, channel) channels;
    size_t call_count;
};

struct channel {
    LIST_ENTRY(channel) link;
    struct grpc_server *server;
    struct connection *connection;
    nghttp2_session *session;
    struct evbuffer *output;
    LIST_HEAD(, grpc_call) calls;
    bool has_spoken; /* until then TLS may not be ready, and nothing can be sent */
    bool has_frames;
    bool has_said_goodbye;
    bool is_broken; /* after a fatal error, the session may only be deleted */
};

static void drop_call(struct channel *channel, struct grpc_call *call)
{
    LIST_REMOVE(call, link);
    channel->server->call_count--;
    grpc_call_free(call);
}

static bool begins_stream(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct channel *channel = context;
    if (!begins_stream(frame)) {
        return 0;
    }
    struct grpc_call *call = grpc_call_new(channel->connection, session, frame->hd.stream_id);
    LIST_INSERT_HEAD(&channel->calls, call, link);
    if (++channel->server->call_count > LIMIT_GRPC_STREAMS) {
        struct error error;
        error_format(&error, ERROR_TOO_LARGE, "%d calls are open already", LIMIT_GRPC_STREAMS);
        stats_count(STAT_LIMIT_GRPC_STREAMS);
        grpc_finish(call, &error);
        /* The status needs no flow control, so the call need not outlive its headers. */
        drop_call(channel, call);
    } else {
        nghttp2_session_set_stream_user_data(session, call->stream, call);
    }
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)flags;
    (void)context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    /* Trailers are no metadata: as such they would get past a proxy in front of us. */
    if (call && begins_stream(frame)) {
        grpc_call_add_header(call, (struct http_header){{(const char *)name, name_length},
                                                        {(const char *)value, value_length}});
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data,
                   size_t length, void *context)
{
    (void)flags;
    (void)context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (call) {
        grpc_call_add_data(call, (struct text){(const char *)data, length});
    }
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct channel *channel = context;
    channel->has_frames = true;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (call && begins_stream(frame) && grpc_call_begin(call)) {
        channel->server->handler(call, channel->server->context);
    }
    if (call && ends_stream(frame)) {
        grpc_call_open(call);
    }
    return 0;
}

/* After an early status, tells the client that the rest of its request is not needed. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    int32_t stream = frame->hd.stream_id;
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(session, stream) == 0) {
        nghttp2_submit_rst_stream(session, 0, stream, NGHTTP2_NO_ERROR);
    }
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    (void)code;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (call) {
        drop_call(context, call);
    }
    return 0;
}

static bool receive(void *owner, struct text input)
{
    struct channel *channel = owner;
    channel->has_spoken = true;
    channel->is_broken =
        nghttp2_session_mem_recv(channel->session, (const uint8_t *)input.data, input.length) < 0;
    return !channel->is_broken;
}

static bool send_frames(struct channel *channel)
{
    ssize_t length = 1;
    while (length > 0 && evbuffer_get_length(channel->output) < OUTPUT_BACKLOG) {
        const uint8_t *data;
        length = nghttp2_session_mem_send(channel->session, &data);
        if (length > 0) {
            evbuffer_add(channel->output, data, (size_t)length);
        }
    }
    channel->is_broken = length < 0;
    bool is_sound = !channel->is_broken && connection_flush(channel->connection);
    if (length > 0) {
        connection_wake(channel->connection);
    }
    return is_sound;
}

/* Unfinished requests do not count, or they would shield a stalled client from eviction. */
static bool is_busy(const struct channel *channel)
{
    const struct grpc_call *call;
    LIST_FOREACH(call, &channel->calls, link) {
        if (call->stage == CALL_OPEN) {
            return true;
        }
    }
    return false;
}

static bool serve(void *owner)
{
    struct channel *channel = owner;
    nghttp2_session *session = channel->session;
    if (!channel->has_spoken) {
        return !channel->connection->is_retiring;
    }
    if (channel->connection->is_retiring && !channel->has_said_goodbye) {
        channel->has_said_goodbye = true;
        nghttp2_submit_goaway(session, 0, nghttp2_session_get_last_proc_stream_id(session),
                              NGHTTP2_NO_ERROR, NULL, 0);
    }
    if (!send_frames(channel)) {
        return false;
    }
    if (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session)) {
        connection_set_phase(channel->connection, PHASE_CLOSING);
    } else if (channel->has_frames) {
        connection_set_phase(channel->connection, is_busy(channel) ? PHASE_BUSY : PHASE_IDLE);
    }
    return true;
}

static void close_channel(void *owner, const struct error *limit)
{
    struct channel *channel = owner;
    if (channel->has_frames && !channel->is_broken &&
        channel->connection->listed != PHASE_CLOSING) {
        nghttp2_session_terminate_session(channel->session,
                                          limit ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_NO_ERROR);
        send_frames(channel);
    }
    struct grpc_call *next;
    for (struct grpc_call *call = LIST_FIRST(&channel->calls); call; call = next) {
        next = LIST_NEXT(call, link);
        drop_call(channel, call);
    }
    nghttp2_session_del(channel->session);
    evbuffer_free(channel->output);
    LIST_REMOVE(channel, link);
    free(channel);
}

static void on_accept(struct evconnlistener *socket, int descriptor, struct sockaddr *address,
                      int address_size, void *context)
{
    (void)socket;
    (void)address;
    (void)address_size;
    static const struct connection_protocol protocol = {"h2", receive, serve, close_channel};
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, LIMIT_GRPC_CONNECTION_STREAMS},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, LIMIT_GRPC_METADATA_SIZE},
    };
    struct grpc_server *server = context;
    struct channel *channel = memory_new(1, sizeof *channel);
    if (nghttp2_session_server_new2(&channel->session, server->callbacks, channel,
                                    server->options) != 0) {
        abort(); /* out of memory */
    }
    nghttp2_submit_settings(channel->session, 0, settings, COUNT_OF(settings));
    channel->server = server;
    channel->output = evbuffer_new();
    LIST_INSERT_HEAD(&server->channels, channel, link);
    connection_open(&channel->connection, server->listener.gate, descriptor, &protocol, channel,
                    channel->output);
}

static void set_up_nghttp2(struct grpc_server *server)
{
    if (nghttp2_session_callbacks_new(&server->callbacks) != 0 ||
        nghttp2_option_new(&server->options) != 0) {
        abort(); /* out of memory */
    }
    nghttp2_session_callbacks *callbacks = server->callbacks;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    /* It would keep closed streams for the sake of priorities, which gRPC does not use. */
    nghttp2_option_set_no_closed_streams(server->options, 1);
    nghttp2_option_set_stream_reset_rate_limit(server->options, LIMIT_GRPC_CONNECTION_STREAMS,
                                               CANCELS_PER_SECOND);
}

struct grpc_server *grpc_server_new(struct gate *gate, const struct address *address,
                                    grpc_handler *handler, void *context, struct error *error)
{
    struct grpc_server *server = memory_new(1, sizeof *server);
    if (!listener_open(&server->listener, gate, address, error)) {
        free(server);
        return NULL;
    }
    server->handler = handler;
    server->context = context;
    set_up_nghttp2(server);
    evconnlistener_set_cb(server->listener.socket, on_accept, server);
    return server;
}

void grpc_server_free(struct grpc_server *server)
{
    while (!LIST_EMPTY(&server->channels)) {
        connection_close(LIST_FIRST(&server->channels)->connection, NULL);
    }
    listener_close(&server->listener);
    evconnlistener_free(server->listener.socket);
    nghttp2_session_callbacks_del(server->callbacks);
    nghttp2_option_del(server->options);
    free(server);
}

uint16_t grpc_server_port(const struct grpc_server *server)
{
    return server->listener.port;
}
