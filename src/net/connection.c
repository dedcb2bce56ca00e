#include "connection.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "gatekeeper.h"

#include <errno.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

/* What one connection may move in one turn of the loop. */
#define READ_SIZE (32 * KIB)
#define WRITE_SIZE (512 * KIB)

/* Small pieces of output are joined up to the size of a TLS record, and sent in one call. */
#define JOINED_SIZE (16 * KIB)

/* The transfers below return a count of bytes, 0 to try again later, or this. */
#define BROKEN ((ssize_t)-1)

static ssize_t socket_result(ssize_t result)
{
    if (result > 0) {
        return result;
    }
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : BROKEN;
}

static ssize_t tls_result(const struct connection *connection, int result)
{
    if (result > 0) {
        return result;
    }
    int reason = SSL_get_error(connection->tls, result);
    return reason == SSL_ERROR_WANT_READ || reason == SSL_ERROR_WANT_WRITE ? 0 : BROKEN;
}

static ssize_t read_some(struct connection *connection, char *data, size_t size)
{
    if (!connection->tls || connection->is_shut) {
        return socket_result(recv(connection->descriptor, data, size, 0));
    }
    ERR_clear_error();
    ssize_t result = tls_result(connection, SSL_read(connection->tls, data, (int)size));
    connection->handshake_is_stuck = result == 0 && SSL_want_write(connection->tls);
    return result;
}

static ssize_t write_some(const struct connection *connection, const void *data, size_t size)
{
    if (!connection->tls) {
        return socket_result(send(connection->descriptor, data, size, MSG_NOSIGNAL));
    }
    ERR_clear_error();
    return tls_result(connection, SSL_write(connection->tls, data, (int)size));
}

static bool receive(struct connection *connection)
{
    char data[READ_SIZE];
    ssize_t length;
    /* What OpenSSL has read ahead would never make the socket readable again. */
    do {
        length = read_some(connection, data, sizeof data);
        if (length > 0 && connection->wanted != PHASE_CLOSING &&
            !connection->protocol->receive(connection->owner,
                                           (struct text){data, (size_t)length})) {
            return false;
        }
    } while (length > 0 && connection->tls && !connection->is_shut &&
             SSL_has_pending(connection->tls));
    return length != BROKEN;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

bool connection_flush(struct connection *connection)
{
    struct evbuffer *output = connection->output;
    connection->is_woken = false;
    for (size_t sent = 0; sent < WRITE_SIZE && evbuffer_get_length(output) > 0;) {
        size_t size = smaller(evbuffer_get_contiguous_space(output), WRITE_SIZE);
        if (size < JOINED_SIZE) {
            size = smaller(evbuffer_get_length(output), JOINED_SIZE);
        }
        ssize_t length = write_some(connection, evbuffer_pullup(output, (ssize_t)size), size);
        if (length <= 0) {
            return length != BROKEN;
        }
        evbuffer_drain(output, (size_t)length);
        sent += (size_t)length;
        if (connection->listed == PHASE_WRITING) {
            gate_file(connection, PHASE_WRITING);
        }
    }
    return true;
}

void connection_set_phase(struct connection *connection, enum phase phase)
{
    if (connection->wanted != phase && connection->wanted != PHASE_CLOSING) {
        connection->wanted = phase;
        gate_file(connection, phase);
    }
}

void connection_shut(struct connection *connection)
{
    if (!connection->is_shut) {
        connection->is_shut = true;
        if (connection->tls) {
            SSL_shutdown(connection->tls);
        }
        shutdown(connection->descriptor, SHUT_WR);
    }
}

void connection_reset(struct connection *connection)
{
    /* Unlike SO_LINGER, this acts before close(), and so before evhttp's orderly shutdown(). */
    struct sockaddr nobody = {.sa_family = AF_UNSPEC};
    (void)connect(connection->descriptor, &nobody, sizeof nobody);
}

/* The read event stays in place from request to request, so that none costs an epoll_ctl(). */
static void wait_for_socket(struct connection *connection)
{
    gate_charge(connection);
    bool is_held_up = evbuffer_get_length(connection->output) > 0;
    enum phase phase = is_held_up ? PHASE_WRITING : connection->wanted;
    if (phase != connection->listed) {
        gate_file(connection, phase);
    }
    if (is_held_up || connection->is_woken || connection->handshake_is_stuck) {
        event_add(connection->writable, NULL);
    }
    bool should_read = !is_held_up && !connection->is_paused && !connection->handshake_is_stuck;
    if (should_read != connection->is_reading) {
        connection->is_reading = should_read;
        (void)(should_read ? event_add(connection->readable, NULL)
                           : event_del(connection->readable));
    }
}

static bool serve(struct connection *connection)
{
    if (connection->wanted != PHASE_CLOSING && !connection->protocol->serve(connection->owner)) {
        return false;
    }
    if (connection->wanted == PHASE_CLOSING) {
        connection->is_paused = false;
        if (!connection_flush(connection)) {
            return false;
        }
        if (evbuffer_get_length(connection->output) == 0) {
            connection_shut(connection);
        }
    }
    return true;
}

static void on_ready(int descriptor, short what, void *context)
{
    (void)descriptor;
    struct connection *connection = context;
    struct gate *gate = connection->gate;
    connection->is_serving = true;
    connection->is_woken = false;
    bool should_read = (what & EV_READ) || connection->handshake_is_stuck;
    if ((!should_read || receive(connection)) && serve(connection)) {
        connection->is_serving = false;
        wait_for_socket(connection);
    } else {
        connection_close(connection, NULL);
    }
    gate_enforce_memory(gate);
}

void connection_wake(struct connection *connection)
{
    if (connection->is_serving) {
        connection->is_woken = true;
    } else {
        event_active(connection->writable, EV_WRITE, 0);
    }
}

void connection_open(struct connection **connection, struct gate *gate, int descriptor,
                     const struct connection_protocol *protocol, void *owner,
                     struct evbuffer *output)
{
    struct connection *opened = memory_new(1, sizeof *opened);
    *opened = (struct connection){
        .gate = gate,
        .protocol = protocol,
        .owner = owner,
        .output = output,
        .descriptor = descriptor,
        .readable = loop_event(gate->loop, descriptor, EV_READ | EV_PERSIST, on_ready, opened),
        .writable = loop_event(gate->loop, descriptor, EV_WRITE, on_ready, opened),
    };
    *connection = opened;
    wait_for_socket(opened);
    gate_admit(opened);
}

void connection_close(struct connection *connection, const struct error *limit)
{
    connection->is_serving = true;
    connection->protocol->close(connection->owner, limit);
    gate_leave(connection);
    event_free(connection->readable);
    event_free(connection->writable);
    SSL_free(connection->tls);
    close(connection->descriptor);
    free(connection);
}
