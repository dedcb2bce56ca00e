/* A request, between the server that reads it and the functions that answer it. */
#ifndef FRESHET_NET_HTTP_REQUEST_H
#define FRESHET_NET_HTTP_REQUEST_H

#include "connection.h"
#include "freshet/net/http_server.h"

#include <event2/http.h>

enum stage {
    STAGE_READING,
    STAGE_OPEN,         /* the handler owns it */
    STAGE_STREAM_ENDED, /* evhttp has yet to be told */
    STAGE_REPLIED,      /* the reply is on its way */
    STAGE_ABORTED,
};

/* Each connection has one, which serves for all its requests in turn. */
struct http_request {
    struct connection *connection;
    struct evhttp_request *parsed;
    enum stage stage;
    struct arena arena;
    loop_callback *hangup;
    void *hangup_context;

    /* Of a streamed reply. */
    struct gzip *gzip;
    loop_callback *drained;
    void *drained_context;
    bool is_streaming;
    bool is_behind;
};

/* Frees what the handler had the use of. */
void http_request_release(struct http_request *request);

/* Writes a whole reply without evhttp, for a request that it has not handed over. */
void http_request_refuse(struct http_request *request, int status, const char *reason,
                         const struct error *error);

#endif
