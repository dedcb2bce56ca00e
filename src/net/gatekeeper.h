/* The inside of the gate, for connections and listeners. */
#ifndef FRESHET_NET_GATEKEEPER_H
#define FRESHET_NET_GATEKEEPER_H

#include "connection.h"
#include "freshet/net/credential.h"

struct gate_config {
    SSL_CTX *tls; /* NULL for plain text */
    bool needs_certificate;
    struct credentials credentials;
    size_t connection_limit;
};

struct gate {
    struct loop *loop;
    struct gate_config *config;
    uint64_t generation; /* counts commits, from 1 */
    size_t descriptor_share;

    /* Each is in the order of `since`, so the heads are all that can be overdue. */
    TAILQ_HEAD(, connection) connections[PHASE_COUNT];
    size_t connection_count;
    size_t held;

    /* Connections are timed by a clock that ticks each second, and need no timers of their own. */
    struct task *ticker;
    millis now;

    bool is_draining;
    struct task *drained;
};

/* Takes in a new connection, and may close it or another. */
void gate_admit(struct connection *connection);
void gate_leave(struct connection *connection);

/* Puts it last among those in that phase, and starts its time afresh. */
void gate_file(struct connection *connection, enum phase phase);

/* Sets how many request bytes it holds. */
void gate_hold(struct connection *connection, size_t bytes);

/* Counts its memory anew. gate_enforce_memory() acts on the total, between callbacks. */
void gate_charge(struct connection *connection);
void gate_enforce_memory(struct gate *gate);

/* Fails, and counts that, while the others hold so much that it should be given no more. */
bool gate_check_memory(const struct connection *connection, struct error *error);

/* Likewise while its own requests hold too much, which only a connection with many at once can. */
bool gate_check_requests(const struct connection *connection, struct error *error);

/* Moves the clock on, and closes what is overdue. */
void gate_advance(struct gate *gate, millis elapsed);

/* Closes the connection that will be missed least, if there is one. */
void gate_evict(struct gate *gate);

enum caller gate_identify(struct connection *connection, struct text authorization,
                          struct error *error);

/* For a WWW-Authenticate header. */
struct text gate_challenge(const struct gate *gate);

#endif
