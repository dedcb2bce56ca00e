#include "freshet/ingest/replicas.h"

#include "freshet/base/memory.h"
#include "freshet/ingest/fetch.h"
#include "freshet/net/log.h"
#include "freshet/wire/query_decode.h"

#include <math.h>

/* How many scrapes a replica holds: sum(count_over_time(up[10m])). */
#define PROBE "/api/v1/query?query=sum(count_over_time(up%5B10m%5D))"
#define PROBE_PERIOD (5 * SECOND)
#define PROBE_TIMEOUT (2 * SECOND)

/* Shares of the most that any replica holds. The distance between them prevents flapping. */
#define ENOUGH_TO_STAY 0.8
#define ENOUGH_TO_LEAD 0.97

/* One that has just come back has most of the history, but may not be scraping yet. */
#define SETTLING_TIME (2 * MINUTE)

struct probe {
    struct replicas *replicas;
    struct upstream_call *call;
    double scrapes;      /* NaN if it did not say */
    millis last_failure; /* the replica's, as last seen */
    millis settles_at;   /* by the boot clock, so that a step of the wall clock changes nothing */
};

struct replicas {
    struct reader *reader;
    loop_callback *ranked;
    void *context;
    struct task *task;
    size_t waiting;
    size_t count;
    struct probe probes[];
};

/* A probe that is answered with an error counts too, or the two replicas would take turns. */
static void note_failures(struct replicas *replicas)
{
    for (size_t i = 0; i < replicas->count; i++) {
        struct probe *probe = &replicas->probes[i];
        millis last_failure = upstream_replica(replicas->reader->upstream, i)->last_failure;
        if (isnan(probe->scrapes) || last_failure != probe->last_failure) {
            probe->settles_at = loop_boot_time() + SETTLING_TIME;
        }
        probe->last_failure = last_failure;
    }
}

static void rank(struct replicas *replicas)
{
    struct upstream *upstream = replicas->reader->upstream;
    double most = 0;
    for (size_t i = 0; i < replicas->count; i++) {
        most = fmax(most, replicas->probes[i].scrapes);
    }
    size_t current = upstream_current(upstream);
    bool may_stay = replicas->probes[current].scrapes >= ENOUGH_TO_STAY * most;
    size_t candidates = may_stay ? current : replicas->count;
    for (size_t i = 0; i < candidates && most > 0; i++) {
        bool has_settled = loop_boot_time() >= replicas->probes[i].settles_at;
        if (replicas->probes[i].scrapes >= ENOUGH_TO_LEAD * most && (has_settled || !may_stay)) {
            LOG_INFO(may_stay ? "returning to an earlier replica"
                              : "changing to the first replica with complete data",
                     log_text("url", upstream_replica(upstream, i)->url));
            upstream_set_current(upstream, i);
            return;
        }
    }
}

static void end_probe(struct probe *probe)
{
    struct replicas *replicas = probe->replicas;
    probe->call = NULL;
    if (--replicas->waiting == 0) {
        note_failures(replicas);
        rank(replicas);
        task_after(replicas->task, PROBE_PERIOD);
        replicas->ranked(replicas->context);
    }
}

/* The upstream itself has noted a failure. */
static void take_read(void *context, struct http_response *response, const struct error *error)
{
    (void)response;
    (void)error;
    end_probe(context);
}

static void take_answer(void *context, struct http_response *response, const struct error *error)
{
    static const struct http_receiver receiver = {.done = take_read};
    struct probe *probe = context;
    struct replicas *replicas = probe->replicas;
    struct query_summary summary;
    struct error ignored;
    bool is_answer = !error && response->status == 200 &&
                     query_decode_summary(buffer_text(&response->body), &summary, &ignored) &&
                     !summary.is_partial;
    probe->scrapes = !is_answer ? NAN : summary.has_value ? summary.value : 0;

    /* Remote reads can hang while queries work, and a return would then stall every signal. */
    struct reader *reader = replicas->reader;
    size_t index = (size_t)(probe - replicas->probes);
    if (is_answer && index < upstream_current(reader->upstream) &&
        !fetch_uses_query_api(reader, &(struct external_labels){0})) {
        probe->call = fetch_nothing(reader, index, PROBE_TIMEOUT, &receiver, probe);
    } else {
        end_probe(probe);
    }
}

static void send_probes(void *context)
{
    static const struct http_receiver receiver = {.done = take_answer};
    struct replicas *replicas = context;
    if (replicas->count < 2) {
        replicas->ranked(replicas->context);
        return;
    }
    replicas->waiting = replicas->count;
    for (size_t i = 0; i < replicas->count; i++) {
        const struct upstream_request request = {
            .message = {HTTP_GET, TEXT(PROBE), .timeout = PROBE_TIMEOUT, .max_body = 1 << 16},
            .lane = LANE_OWN,
            .uses_credentials = true,
            .is_pinned = true,
            .replica = i,
        };
        struct probe *probe = &replicas->probes[i];
        probe->replicas = replicas;
        probe->call = upstream_send(replicas->reader->upstream, &request, &receiver, probe);
    }
}

struct replicas *replicas_new(struct reader *reader, loop_callback *ranked, void *context)
{
    size_t count = upstream_replica_count(reader->upstream);
    struct replicas *replicas = memory_new(1, sizeof *replicas + count * sizeof(struct probe));
    replicas->reader = reader;
    replicas->ranked = ranked;
    replicas->context = context;
    replicas->count = count;
    replicas->task = task_new(reader->loop, send_probes, replicas);
    task_soon(replicas->task);
    return replicas;
}

void replicas_free(struct replicas *replicas)
{
    if (!replicas) {
        return;
    }
    for (size_t i = 0; i < replicas->count; i++) {
        if (replicas->probes[i].call) {
            upstream_cancel(replicas->probes[i].call);
        }
    }
    task_free(replicas->task);
    free(replicas);
}
