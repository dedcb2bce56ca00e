/* A call, between the HTTP/2 session that carries it and the functions that answer it. */
#ifndef FRESHET_NET_GRPC_CALL_H
#define FRESHET_NET_GRPC_CALL_H

#include "connection.h"
#include "freshet/net/grpc_server.h"

#include <nghttp2/nghttp2.h>

enum call_stage {
    CALL_READING,
    CALL_OPEN,  /* the handler owns it */
    CALL_ENDED, /* what is left of its output is on its way */
};

/* It lives as long as its HTTP/2 stream, which may be longer than the handler knows it. */
struct grpc_call {
    LIST_ENTRY(grpc_call) link;
    struct connection *connection;
    nghttp2_session *session;
    int32_t stream;
    enum call_stage stage;
    struct task *deadline; /* for the request to come, for `timeout`, or for the reply to go */
    struct arena arena;
    size_t held;

    struct text method;
    struct http_headers headers;
    struct buffer input;
    struct text message;
    millis timeout; /* TIME_MAX for none */

    grpc_handler *take;
    void *take_context;
    loop_callback *cancel;
    void *cancel_context;

    struct evbuffer *output; /* NULL until the reply has begun */
    bool is_overflowing;
    bool is_foreign; /* the request is not gRPC */
    const char *status;
    const char *status_message;
};

struct grpc_call *grpc_call_new(struct connection *connection, nghttp2_session *session,
                                int32_t stream);

/* Calls `cancel` if the handler still owns it. */
void grpc_call_free(struct grpc_call *call);

/* These take in the request, and finish the call if that is malformed or past a limit. */
void grpc_call_add_header(struct grpc_call *call, struct http_header header);
void grpc_call_add_data(struct grpc_call *call, struct text data);

/* The metadata has ended. True if the handler is to see the call. */
bool grpc_call_begin(struct grpc_call *call);

/* The request has ended. Hands a sound one to the function that grpc_read() named. */
void grpc_call_open(struct grpc_call *call);

#endif
