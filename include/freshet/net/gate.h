/*
 * What the HTTP and gRPC servers share: TLS, authentication, the limits on connections, and
 * draining. At the limit, the connection that has waited longest for a request makes way for a
 * new one, so stalled callers cannot lock others out.
 */
#ifndef FRESHET_NET_GATE_H
#define FRESHET_NET_GATE_H

#include "freshet/config/settings.h"
#include "freshet/net/loop.h"

enum caller {
    CALLER_ANONYMOUS,     /* no authentication is configured: serve, but lend no credentials */
    CALLER_AUTHENTICATED, /* passed every check that is configured */
    CALLER_REJECTED,      /* failed one: serve only what is open to all */
};

/*
 * The first step of starting or reloading. It reads the certificates and secrets of `server`,
 * takes `limits.connections`, and changes nothing. The result does not refer to `settings`.
 */
struct gate_config *gate_prepare(const struct settings *settings, struct error *error);
void gate_config_free(struct gate_config *config); /* for one that is not committed; or NULL */

/* Takes over `config`, and raises the limit on descriptors. Free its servers before the gate. */
struct gate *gate_new(struct loop *loop, struct gate_config *config);
void gate_free(struct gate *gate);

/* Takes over `config`. It governs the next request on connections that are open, too. */
void gate_commit(struct gate *gate, struct gate_config *config);

/*
 * Stops accepting, closes idle connections, sends GOAWAY, and calls back once what is in flight
 * has finished. The caller ends its endless gRPC streams, and decides how long to wait.
 */
void gate_drain(struct gate *gate, loop_callback *drained, void *context);

#endif
