#include "gatekeeper.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"
#include "listener.h"

#include <sys/resource.h>

#define LINGER_TIME (2 * SECOND)

/* A request that is this late is likelier to be stalled than on its way. */
#define STALLED_TIME (2 * SECOND)

/* While the others hold no more than this, one reply may be as large as the signals make it. */
#define SMALL_CHANGE (LIMIT_BUFFERED_BYTES / 8)

static millis waited(const struct connection *connection)
{
    return connection->gate->now - connection->since;
}

static void close_for(struct connection *connection, enum stat_id limit, const struct error *error)
{
    stats_count(limit);
    connection_close(connection, error);
}

static struct connection *overdue(struct gate *gate, enum phase phase, millis limit)
{
    struct connection *oldest = TAILQ_FIRST(&gate->connections[phase]);
    return oldest && waited(oldest) > limit ? oldest : NULL;
}

void gate_advance(struct gate *gate, millis elapsed)
{
    gate->now += elapsed;
    struct connection *late;
    while ((late = overdue(gate, PHASE_READING, LIMIT_REQUEST_TIME))) {
        struct error error;
        error_format(&error, ERROR_TIMEOUT, "the request did not arrive within %s",
                     time_describe(LIMIT_REQUEST_TIME).text);
        close_for(late, STAT_LIMIT_REQUEST_TIME, &error);
    }
    while ((late = overdue(gate, PHASE_IDLE, LIMIT_IDLE_TIME))) {
        close_for(late, STAT_LIMIT_IDLE_TIME, NULL);
    }
    while ((late = overdue(gate, PHASE_WRITING, LIMIT_SLOW_READER_TIME))) {
        close_for(late, STAT_LIMIT_SLOW_READER, NULL);
    }
    while ((late = overdue(gate, PHASE_CLOSING, LINGER_TIME))) {
        connection_close(late, NULL);
    }
}

static void tick(void *context)
{
    struct gate *gate = context;
    gate_advance(gate, SECOND);
    task_after(gate->ticker, SECOND);
}

void gate_evict(struct gate *gate)
{
    struct connection *const candidates[] = {
        TAILQ_FIRST(&gate->connections[PHASE_CLOSING]), overdue(gate, PHASE_READING, STALLED_TIME),
        overdue(gate, PHASE_WRITING, STALLED_TIME),     TAILQ_FIRST(&gate->connections[PHASE_IDLE]),
        TAILQ_FIRST(&gate->connections[PHASE_READING]),
    };
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (candidates[i]) {
            struct error error;
            error_format(&error, ERROR_UNAVAILABLE, "too many connections: see limits.connections");
            connection_close(candidates[i], &error);
            return;
        }
    }
}

static void enlist(struct connection *connection, enum phase phase)
{
    connection->listed = phase;
    connection->since = connection->gate->now;
    TAILQ_INSERT_TAIL(&connection->gate->connections[phase], connection, link);
}

void gate_file(struct connection *connection, enum phase phase)
{
    TAILQ_REMOVE(&connection->gate->connections[connection->listed], connection, link);
    enlist(connection, phase);
}

void gate_admit(struct connection *connection)
{
    struct gate *gate = connection->gate;
    enlist(connection, PHASE_READING);
    gate->connection_count++;
    stats_add(STAT_CONNECTIONS, 1);
    connection->generation = gate->generation;
    connection->is_retiring = gate->is_draining;
    if (gate->config->tls) {
        connection->tls =
            tls_accept(gate->config->tls, connection->descriptor, connection->protocol->name);
        if (!connection->tls) {
            connection_close(connection, NULL);
            return;
        }
    }
    bool is_over_limit = gate->connection_count > gate->config->connection_limit;
    if (is_over_limit || gate->connection_count > gate->descriptor_share) {
        stats_count(is_over_limit ? STAT_LIMIT_CONNECTIONS : STAT_LIMIT_DESCRIPTORS);
        gate_evict(gate);
    }
}

static void check_drained(struct gate *gate)
{
    if (gate->is_draining && gate->connection_count == 0) {
        task_soon(gate->drained);
    }
}

void gate_leave(struct connection *connection)
{
    struct gate *gate = connection->gate;
    gate->held -= connection->charged;
    TAILQ_REMOVE(&gate->connections[connection->listed], connection, link);
    gate->connection_count--;
    stats_add(STAT_CONNECTIONS, -1);
    check_drained(gate);
}

void gate_hold(struct connection *connection, size_t bytes)
{
    connection->held = bytes;
    gate_charge(connection);
}

void gate_charge(struct connection *connection)
{
    size_t total = connection->held + connection->working + evbuffer_get_length(connection->output);
    connection->gate->held += total - connection->charged;
    connection->charged = total;
}

/* Memory counts for more the longer its caller has kept it waiting, so stalled ones go first. */
static size_t burden(const struct connection *connection)
{
    millis stalled = connection->listed == PHASE_BUSY ? 0 : waited(connection);
    return connection->charged * (size_t)(1 + stalled / SECOND);
}

static struct connection *largest_holder(struct gate *gate)
{
    struct connection *largest = NULL;
    for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
        struct connection *connection;
        TAILQ_FOREACH(connection, &gate->connections[phase], link) {
            largest = !largest || burden(connection) > burden(largest) ? connection : largest;
        }
    }
    return largest;
}

static bool fail_for_memory(struct error *error)
{
    stats_count(STAT_LIMIT_BUFFERED_BYTES);
    return FAIL(error, ERROR_UNAVAILABLE,
                "requests and replies in progress hold more than %zu MiB: try again",
                LIMIT_BUFFERED_BYTES / MIB);
}

void gate_enforce_memory(struct gate *gate)
{
    while (gate->held > LIMIT_BUFFERED_BYTES) {
        struct connection *largest = largest_holder(gate);
        if (gate->held - largest->charged <= SMALL_CHANGE) {
            return;
        }
        struct error error;
        fail_for_memory(&error);
        connection_close(largest, &error);
    }
}

bool gate_check_memory(const struct connection *connection, struct error *error)
{
    return connection->gate->held - connection->charged <= LIMIT_BUFFERED_BYTES ||
           fail_for_memory(error);
}

bool gate_check_requests(const struct connection *connection, struct error *error)
{
    return connection->held <= LIMIT_BUFFERED_BYTES || fail_for_memory(error);
}

/* How many descriptors callers may have. */
static size_t claim_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t half = limit.rlim_cur / 2;
    return limit.rlim_cur - (half < LIMIT_RESERVED_DESCRIPTORS ? half : LIMIT_RESERVED_DESCRIPTORS);
}

struct gate *gate_new(struct loop *loop, struct gate_config *config)
{
    struct gate *gate = memory_new(1, sizeof *gate);
    gate->loop = loop;
    gate->descriptor_share = claim_descriptors();
    for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
        TAILQ_INIT(&gate->connections[phase]);
    }
    gate_commit(gate, config);
    gate->ticker = task_new(loop, tick, gate);
    task_after(gate->ticker, SECOND);
    return gate;
}

void gate_free(struct gate *gate)
{
    gate_config_free(gate->config);
    task_free(gate->ticker);
    task_free(gate->drained);
    free(gate);
}

void gate_commit(struct gate *gate, struct gate_config *config)
{
    gate_config_free(gate->config);
    gate->config = config;
    gate->generation++;
}

void gate_drain(struct gate *gate, loop_callback *drained, void *context)
{
    gate->is_draining = true;
    task_free(gate->drained);
    gate->drained = task_new(gate->loop, drained, context);
    listener_stop_all(gate);
    for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
        struct connection *connection;
        TAILQ_FOREACH(connection, &gate->connections[phase], link) {
            connection->is_retiring = true;
            /* A read first, for a request that has arrived but has not been seen yet. */
            event_active(connection->readable, connection->is_reading ? EV_READ : EV_WRITE, 0);
        }
    }
    check_drained(gate);
}
