/*
 * A caller's connection: its socket, its TLS and its place in the gate. The protocol above it
 * sees only bytes. All of a protocol's callbacks come from the loop.
 */
#ifndef FRESHET_NET_CONNECTION_H
#define FRESHET_NET_CONNECTION_H

#include "events.h"
#include "freshet/net/gate.h"
#include "tls.h"

#include <event2/buffer.h>
#include <sys/queue.h>

/* What a connection is waiting for, which decides how long it may. */
enum phase {
    PHASE_READING, /* the rest of a request */
    PHASE_IDLE,    /* another request */
    PHASE_BUSY,    /* us */
    PHASE_WRITING, /* the client, to take our output */
    PHASE_CLOSING, /* the client, to close its side */
    PHASE_COUNT,
};

struct connection_protocol {
    const char *name; /* in ALPN */
    /* These return false to have the connection closed. `serve` follows each batch of input. */
    bool (*receive)(void *owner, struct text input);
    bool (*serve)(void *owner);
    /* The one teardown path; the connection is freed after it. `limit` says why, or is NULL. */
    void (*close)(void *owner, const struct error *limit);
};

struct connection {
    struct gate *gate;
    const struct connection_protocol *protocol;
    void *owner;
    struct evbuffer *output; /* the owner's */

    int descriptor;
    SSL *tls;
    struct event *readable;
    struct event *writable;

    TAILQ_ENTRY(connection) link;
    enum phase listed; /* `wanted`, unless output is held up */
    enum phase wanted;
    millis since;
    size_t held;         /* request bytes in memory */
    size_t working;      /* bytes that a handler needs to make its reply */
    size_t charged;      /* those two and the output, as the gate last counted them */
    uint64_t generation; /* of the configuration that it was accepted under */
    uint64_t trusted_in; /* the generation in which its certificate last passed */

    bool is_serving;
    bool is_woken;
    bool is_paused;
    bool is_reading;
    bool is_retiring;        /* it should end once what is in flight has */
    bool is_shut;            /* we have closed our side */
    bool handshake_is_stuck; /* TLS must write before it can read on */
};

/* Takes over the socket. The gate may close the connection at once, so do this last. */
void connection_open(struct connection **connection, struct gate *gate, int descriptor,
                     const struct connection_protocol *protocol, void *owner,
                     struct evbuffer *output);

/* Not from within its own callbacks. */
void connection_close(struct connection *connection, const struct error *limit);

/* Has `serve` called soon. */
void connection_wake(struct connection *connection);

/* From `serve` or `close`: sends what the socket takes. `serve` is called when it takes more. */
bool connection_flush(struct connection *connection);

/*
 * PHASE_CLOSING is final: output is flushed and input is discarded, with no callback but `close`.
 * Closing at once could reset the connection before the client has read why.
 */
void connection_set_phase(struct connection *connection, enum phase phase);

/* Closes our side now, with TLS's notice that nothing was cut off. */
void connection_shut(struct connection *connection);

/* Makes the client see a reset, whatever is done to the socket afterwards. */
void connection_reset(struct connection *connection);

#endif
