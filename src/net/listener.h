/* A listening socket that rests, rather than spins, when descriptors run out. */
#ifndef FRESHET_NET_LISTENER_H
#define FRESHET_NET_LISTENER_H

#include "freshet/net/gate.h"

#include <event2/listener.h>
#include <sys/queue.h>

/* Embedded in its server. */
struct listener {
    LIST_ENTRY(listener) link;
    struct gate *gate;
    struct evconnlistener *socket; /* the server sets its callback, and frees it */
    struct task *resume;
    uint16_t port;
};

bool listener_open(struct listener *listener, struct gate *gate, const struct address *address,
                   struct error *error);
void listener_close(struct listener *listener);

/* From now on the gate's ports refuse connections. */
void listener_stop_all(const struct gate *gate);

#endif
