/*
 * The HTTP server. The handler owns each request until it ends, at once or later, in exactly one
 * way: http_reply(), http_reply_error(), http_stream_end(), http_abort(), or the hang-up callback.
 * The request and everything borrowed from it are gone after that.
 */
#ifndef FRESHET_NET_HTTP_SERVER_H
#define FRESHET_NET_HTTP_SERVER_H

#include "freshet/net/gate.h"
#include "freshet/net/http.h"

struct http_request;

typedef void http_handler(struct http_request *request, void *context);

/* The address is fixed for the server's life. */
struct http_server *http_server_new(struct gate *gate, const struct address *address,
                                    http_handler *handler, void *context, struct error *error);

/* Requests that are still open get their hang-up callback. Not from within a handler. */
void http_server_free(struct http_server *server);
uint16_t http_server_port(const struct http_server *server);

enum http_method http_request_method(const struct http_request *request);

/* Both as they were sent, not decoded, and followed by a NUL. The query has no "?". */
struct text http_request_path(const struct http_request *request);
struct text http_request_query(const struct http_request *request);

struct text http_request_header(const struct http_request *request, const char *name);
struct http_headers http_request_headers(struct http_request *request);
struct text http_request_body(struct http_request *request);

/* Nothing is turned away unless the handler asks. `error` is filled for CALLER_REJECTED. */
enum caller http_request_caller(struct http_request *request, struct error *error);

/* For the handler's use. It ends with the request; a reply's body may lie in it. */
struct arena *http_request_arena(struct http_request *request);

/*
 * A handler that returns with its request open must set this. It is called when the client has
 * left or was dropped, never from within a function of this header, and must not reply.
 */
void http_on_hangup(struct http_request *request, loop_callback *hangup, void *context);

/* Says how much memory the handler now uses for this request. It counts towards a limit. */
void http_set_working_size(struct http_request *request, size_t size);

/*
 * Copies a header for the reply. Invalid and hop-by-hop ones are dropped, and so is Date.
 * With a Content-Encoding, the body is
 * sent as it is; otherwise large text and JSON are compressed for callers that accept gzip.
 */
void http_add_header(struct http_request *request, const char *name, struct text value);

/*
 * `content_type` may be NULL. The body is copied, and is left out for HEAD. A large one gives way
 * to a 503 while unsent replies fill the memory that they may have.
 */
void http_reply(struct http_request *request, int status, const char *content_type,
                struct text body);

/* In Prometheus's shape, with the status of the error's kind, and a challenge for a 401. */
void http_reply_error(struct http_request *request, const struct error *error);

/*
 * Starts a reply of unknown length. When a write returns false, the data was taken but the client
 * is behind: stop writing until `drained` is called.
 */
void http_stream_begin(struct http_request *request, int status, const char *content_type,
                       loop_callback *drained, void *context);
bool http_stream_write(struct http_request *request, struct text data);
void http_stream_end(struct http_request *request);

/* Resets the connection, so that a reply that was cut short cannot pass for a whole one. */
void http_abort(struct http_request *request);

#endif
