#include "listener.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/log.h"
#include "freshet/net/stats.h"
#include "gatekeeper.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>

#define REST_TIME ((millis)100)

/* evhttp takes a socket's context for itself, so the error callback finds its listener here. */
static LIST_HEAD(, listener) listeners;

/* Accepted sockets inherit these, which saves setting them on each. */
static const struct {
    int name;
    int value;
} tcp_options[] = {
    {TCP_NODELAY, 1},
    /* Lets us see a slow reader's progress, which megabytes of kernel buffer would hide. */
    {TCP_NOTSENT_LOWAT, 128 * KIB},
    /* Finds clients that vanished while they had a stream open. */
    {TCP_KEEPIDLE, 60},
    {TCP_KEEPINTVL, 10},
};

static void resume(void *context)
{
    const struct listener *listener = context;
    evconnlistener_enable(listener->socket);
}

static void rest(struct listener *listener, int failure)
{
    if (failure == EMFILE || failure == ENFILE) {
        stats_count(STAT_LIMIT_DESCRIPTORS);
        gate_evict(listener->gate);
    }
    LOG_WARN("cannot accept a connection", log_string("err", strerror(failure)));
    evconnlistener_disable(listener->socket);
    task_after(listener->resume, REST_TIME);
}

static void on_accept_error(struct evconnlistener *socket, void *context)
{
    (void)context;
    struct listener *listener;
    LIST_FOREACH(listener, &listeners, link) {
        if (listener->socket == socket) {
            rest(listener, errno);
        }
    }
}

/* Returns NULL, or the cause of failure. */
static const char *bind_socket(struct listener *listener, const struct address *address)
{
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int status = getaddrinfo(address->host.data, port, &hints, &found);
    if (status != 0) {
        return gai_strerror(status);
    }
    /* Like Go, take a name's IPv4 address if it has one. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) {
        chosen = chosen->ai_next;
    }
    listener->socket =
        evconnlistener_new_bind(loop_base(listener->gate->loop), NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                SOMAXCONN, chosen->ai_addr, (int)chosen->ai_addrlen);
    const char *cause = listener->socket ? NULL : strerror(errno);
    freeaddrinfo(found);
    return cause;
}

bool listener_open(struct listener *listener, struct gate *gate, const struct address *address,
                   struct error *error)
{
    listener->gate = gate;
    const char *cause = bind_socket(listener, address);
    if (cause) {
        return FAIL(error, ERROR_SYSTEM, "cannot listen on %.*s port %u: %s",
                    TEXT_FORMAT(address->host), address->port, cause);
    }
    int descriptor = evconnlistener_get_fd(listener->socket);
    for (size_t i = 0; i < COUNT_OF(tcp_options); i++) {
        setsockopt(descriptor, IPPROTO_TCP, tcp_options[i].name, &tcp_options[i].value,
                   sizeof(int));
    }
    struct sockaddr_in6 bound = {0}; /* the port is in the same place for IPv4 */
    getsockname(descriptor, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    listener->port = ntohs(bound.sin6_port);
    listener->resume = task_new(gate->loop, resume, listener);
    evconnlistener_set_error_cb(listener->socket, on_accept_error);
    LIST_INSERT_HEAD(&listeners, listener, link);
    return true;
}

void listener_close(struct listener *listener)
{
    LIST_REMOVE(listener, link);
    task_free(listener->resume);
}

void listener_stop_all(const struct gate *gate)
{
    struct listener *listener;
    LIST_FOREACH(listener, &listeners, link) {
        if (listener->gate == gate) {
            task_cancel(listener->resume);
            evconnlistener_disable(listener->socket);
            shutdown(evconnlistener_get_fd(listener->socket), SHUT_RD);
        }
    }
}
