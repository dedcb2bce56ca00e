/*
 * A gRPC server for calls with one request message. The handler gets each call as soon as its
 * metadata has come, and at once either finishes it or calls grpc_read(). A call that has been read
 * is the handler's until it ends, at once or later, in exactly one way: grpc_finish(),
 * grpc_finish_unimplemented(), or the cancel callback. The call and everything borrowed from it are
 * gone after that.
 */
#ifndef FRESHET_NET_GRPC_SERVER_H
#define FRESHET_NET_GRPC_SERVER_H

#include "freshet/net/gate.h"
#include "freshet/net/http.h"

struct grpc_call;

typedef void grpc_handler(struct grpc_call *call, void *context);

/* The address is fixed for the server's life. */
struct grpc_server *grpc_server_new(struct gate *gate, const struct address *address,
                                    grpc_handler *handler, void *context, struct error *error);

/* Calls that are still open get their cancel callback. Not from within a handler. */
void grpc_server_free(struct grpc_server *server);
uint16_t grpc_server_port(const struct grpc_server *server);

/* Such as "/externalscaler.ExternalScaler/IsActive". */
struct text grpc_call_method(const struct grpc_call *call);

/* Has `take` called when the whole request has come. If it is bad or never does, nothing is. */
void grpc_read(struct grpc_call *call, grpc_handler *take, void *context);

/* Without its prefix. Only for a call that has been read. */
struct text grpc_call_message(const struct grpc_call *call);

/* Without the pseudo-headers. */
struct http_headers grpc_call_headers(const struct grpc_call *call);

/* Nothing is turned away unless the handler asks. `error` is filled for CALLER_REJECTED. */
enum caller grpc_call_caller(struct grpc_call *call, struct error *error);

/* For the handler's use. It ends with the call. */
struct arena *grpc_call_arena(struct grpc_call *call);

/*
 * A `take` that returns with its call open must set this. It is called when the client has left or
 * was dropped, or its timeout has passed; never from within a function of this header. It must not
 * use the call.
 */
void grpc_on_cancel(struct grpc_call *call, loop_callback *cancel, void *context);

/* Copies whole messages with their prefixes, as wire/grpc.h makes them. */
void grpc_send(struct grpc_call *call, struct text messages);

/* With status OK for NULL, and otherwise the status of the error's kind and its message. */
void grpc_finish(struct grpc_call *call, const struct error *error);
void grpc_finish_unimplemented(struct grpc_call *call);

#endif
