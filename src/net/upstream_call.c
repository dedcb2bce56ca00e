/* One request to the upstream: its wait in a lane, and its attempts at the replicas. */
#include "upstream_call.h"

#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"

/* Callers choose timeouts. One that allows less than this proves nothing about a replica. */
#define TELLING_SILENCE ((millis)250)

static const struct {
    size_t most_running;
    enum histogram_id durations;
} lane_table[LANE_COUNT] = {
    [LANE_OWN] = {LIMIT_UPSTREAM_OWN, HISTOGRAM_UPSTREAM_OWN},
    [LANE_INSTANT] = {LIMIT_UPSTREAM_INSTANT, HISTOGRAM_UPSTREAM_INSTANT},
    [LANE_SLOW] = {LIMIT_UPSTREAM_SLOW, HISTOGRAM_UPSTREAM_SLOW},
};

/* A call's try at one replica. */
struct attempt {
    struct upstream_call *call;
    struct http_transfer *transfer; /* while it runs */
    millis started_at;
    bool is_tried;
};

struct upstream_call {
    TAILQ_ENTRY(upstream_call) link;
    struct upstream *upstream;
    struct upstream_config *config;
    struct arena arena;
    struct upstream_request request;
    const struct http_receiver *receiver;
    void *context;
    enum standing standing;
    millis deadline;
    struct task *task; /* ends a wait in the queue, or tries another replica */

    struct attempt *attempts; /* one for each replica */
    struct attempt *latest;
    struct attempt *streaming;
    size_t untried;
    size_t running;
    millis patience; /* the silence after which another replica is tried */

    /* What the receiver gets if nothing better comes: this reply if it has a status. */
    struct http_response bad_reply;
    struct error error;
};

static void start_attempt(struct upstream_call *call);

static size_t replica_of(const struct attempt *attempt)
{
    return (size_t)(attempt - attempt->call->attempts);
}

static void enlist(struct upstream_call *call, enum standing standing)
{
    struct call_list *list = &call->upstream->lanes[call->request.lane][standing];
    call->standing = standing;
    TAILQ_INSERT_TAIL(&list->calls, call, link);
    list->count++;
}

static void delist(struct upstream_call *call)
{
    struct call_list *list = &call->upstream->lanes[call->request.lane][call->standing];
    TAILQ_REMOVE(&list->calls, call, link);
    list->count--;
}

static void start_queued(struct upstream *upstream, enum lane lane)
{
    struct call_list *lists = upstream->lanes[lane];
    while (lists[STANDING_QUEUED].count > 0 &&
           lists[STANDING_RUNNING].count < lane_table[lane].most_running) {
        struct upstream_call *call = TAILQ_FIRST(&lists[STANDING_QUEUED].calls);
        delist(call);
        enlist(call, STANDING_RUNNING);
        start_attempt(call);
    }
}

static void stop_attempt(struct attempt *attempt)
{
    if (attempt->transfer) {
        http_transfer_cancel(attempt->transfer);
        attempt->transfer = NULL;
        attempt->call->running--;
    }
}

void upstream_call_free(struct upstream_call *call)
{
    for (size_t i = 0; i < call->config->replicas.count; i++) {
        stop_attempt(&call->attempts[i]);
    }
    delist(call);
    task_free(call->task);
    buffer_free(&call->bad_reply.body);
    upstream_config_free(call->config);
    arena_free(&call->arena);
    free(call);
}

void upstream_cancel(struct upstream_call *call)
{
    struct upstream *upstream = call->upstream;
    enum lane lane = call->request.lane;
    upstream_call_free(call);
    start_queued(upstream, lane);
}

static void finish(struct upstream_call *call, struct http_response *response)
{
    call->receiver->done(call->context, response, response ? NULL : &call->error);
    upstream_cancel(call);
}

static void describe(struct attempt *attempt, const struct error *cause)
{
    struct upstream_call *call = attempt->call;
    call->error = *cause;
    error_prefix(&call->error, "%s", call->config->replicas.items[replica_of(attempt)].url.data);
}

static void blame(struct attempt *attempt, const struct error *cause)
{
    struct upstream_call *call = attempt->call;
    describe(attempt, cause);
    if (cause->kind == ERROR_TIMEOUT &&
        (call->streaming || loop_boot_time() - attempt->started_at < TELLING_SILENCE)) {
        return;
    }
    upstream_config_note_failure(call->config, replica_of(attempt), &call->error);
    /* An unpinned call goes on to find out which replica does better. */
    if (call->request.is_pinned || call->streaming) {
        upstream_config_fail_over(call->config);
    }
}

/* Blames the replica if the status says that it, or a proxy before it, is out of order. */
static bool is_bad_reply(struct attempt *attempt, int status)
{
    /* A caller's request may have earned its 500, but freshet's own reads ought to work. */
    bool fails_own_read = status == 500 && attempt->call->request.lane == LANE_OWN;
    if (!fails_own_read && (status < 502 || status > 504)) {
        return false;
    }
    struct error cause;
    error_format(&cause, ERROR_UPSTREAM, "answered with status %d", status);
    blame(attempt, &cause);
    return true;
}

static void drop_rivals(struct attempt *winner)
{
    struct upstream_call *call = winner->call;
    call->untried = 0;
    task_cancel(call->task);
    for (size_t i = 0; i < call->config->replicas.count; i++) {
        struct attempt *rival = &call->attempts[i];
        if (rival == winner || !rival->transfer) {
            continue;
        }
        if (rival->started_at < winner->started_at) {
            struct error cause;
            error_format(&cause, ERROR_TIMEOUT, "silent for %s while another replica answered",
                         time_describe(http_transfer_silence(rival->transfer)).text);
            blame(rival, &cause);
        }
        stop_attempt(rival);
    }
}

static void accept_answer(struct attempt *winner, const struct http_response *response)
{
    struct upstream_call *call = winner->call;
    const struct upstream *upstream = call->upstream;
    drop_rivals(winner);
    upstream_config_note_answer(call->config, response->replica);
    stats_observe(lane_table[call->request.lane].durations, time_seconds(response->waited));
    if (upstream->date_hook && response->date != 0 && call->config == upstream->config) {
        upstream->date_hook(upstream->date_context, response);
    }
}

/* After an attempt has failed. */
static void carry_on(struct upstream_call *call)
{
    if (call->untried > 0 && loop_boot_time() < call->deadline) {
        start_attempt(call);
    } else if (call->running == 0) {
        finish(call, call->bad_reply.status ? &call->bad_reply : NULL);
    }
}

static void keep_bad_reply(struct upstream_call *call, struct http_response *response)
{
    buffer_free(&call->bad_reply.body);
    call->bad_reply = *response;
    response->body = (struct buffer){0};
    call->bad_reply.headers = (struct http_headers){0};
    http_headers_add_all(&call->arena, &call->bad_reply.headers, &response->headers);
}

static void on_begin(void *context, const struct http_response *response)
{
    struct attempt *attempt = context;
    struct upstream_call *call = attempt->call;
    struct http_response head = *response;
    head.replica = replica_of(attempt);
    if (!is_bad_reply(attempt, head.status)) {
        accept_answer(attempt, &head);
    } else if (call->untried > 0 || call->running > 1) {
        stop_attempt(attempt);
        carry_on(call);
        return;
    }
    call->streaming = attempt;
    call->receiver->begin(call->context, &head);
}

static void on_data(void *context, struct text data)
{
    const struct attempt *attempt = context;
    attempt->call->receiver->data(attempt->call->context, data);
}

static void on_failure(struct attempt *attempt, const struct error *error)
{
    struct upstream_call *call = attempt->call;
    bool is_replicas_fault = error->kind == ERROR_UPSTREAM || error->kind == ERROR_TIMEOUT;
    if (is_replicas_fault) {
        blame(attempt, error);
    } else {
        describe(attempt, error);
    }
    if (is_replicas_fault && !call->streaming) {
        carry_on(call);
    } else {
        finish(call, NULL);
    }
}

static void on_done(void *context, struct http_response *response, const struct error *error)
{
    struct attempt *attempt = context;
    struct upstream_call *call = attempt->call;
    attempt->transfer = NULL;
    call->running--;
    if (!response) {
        on_failure(attempt, error);
        return;
    }
    response->replica = replica_of(attempt);
    if (call->request.uses_credentials && response->status >= 300) {
        credentials_mask(&call->config->headers, &response->body);
    }
    if (call->streaming) {
        finish(call, response);
    } else if (is_bad_reply(attempt, response->status)) {
        keep_bad_reply(call, response);
        carry_on(call);
    } else {
        accept_answer(attempt, response);
        finish(call, response);
    }
}

/* The current replica, then the healthy ones in order, then the rest. */
static size_t choose_replica(const struct upstream_call *call)
{
    const struct upstream_config *config = call->config;
    size_t chosen = call->request.is_pinned ? call->request.replica : config->current;
    if (!call->attempts[chosen].is_tried) {
        return chosen;
    }
    for (size_t i = 0; i < config->replicas.count; i++) {
        if (!call->attempts[i].is_tried) {
            if (config->replicas.items[i].is_healthy) {
                return i;
            }
            chosen = call->attempts[chosen].is_tried ? i : chosen;
        }
    }
    return chosen;
}

static void start_attempt(struct upstream_call *call)
{
    static const struct http_receiver whole = {.done = on_done};
    static const struct http_receiver streamed = {on_begin, on_data, on_done};
    const struct upstream_config *config = call->config;
    size_t replica = choose_replica(call);
    struct attempt *attempt = &call->attempts[replica];
    *attempt = (struct attempt){.call = call, .started_at = loop_boot_time(), .is_tried = true};

    struct http_message message = call->request.message;
    message.timeout = time_max(call->deadline - attempt->started_at, 0);
    struct buffer url = {0};
    buffer_add(&url, config->replicas.items[replica].url);
    buffer_add(&url, message.target);
    message.target = buffer_text(&url);
    attempt->transfer =
        http_client_send(call->upstream->client, &message,
                         call->request.uses_credentials ? &config->tls : &config->anonymous_tls,
                         call->receiver->data ? &streamed : &whole, attempt);
    buffer_free(&url);

    call->latest = attempt;
    call->running++;
    call->patience = message.timeout / (millis)call->untried--;
    if (call->untried > 0) {
        task_after(call->task, call->patience);
    } else {
        task_cancel(call->task);
    }
}

static void on_task(void *context)
{
    struct upstream_call *call = context;
    if (call->standing == STANDING_RUNNING) {
        const struct http_transfer *latest = call->latest->transfer;
        millis left = latest ? call->patience - http_transfer_silence(latest) : 0;
        if (left > 0) {
            task_after(call->task, left);
        } else {
            start_attempt(call);
        }
        return;
    }
    if (call->standing == STANDING_QUEUED) {
        error_format(&call->error, ERROR_TIMEOUT,
                     "timed out after %s, waiting behind other requests to the upstream",
                     time_describe(call->request.message.timeout).text);
        /* Its receiver may free a place, which it must not then be given. */
        delist(call);
        enlist(call, STANDING_REFUSED);
    }
    finish(call, NULL);
}

static bool admit(struct upstream_call *call)
{
    struct upstream_request *request = &call->request;
    if (call->config->replicas.count == 0) {
        return FAIL(&call->error, ERROR_UPSTREAM, "no upstream is configured");
    }
    if (request->is_pinned && request->replica >= call->config->replicas.count) {
        return FAIL(&call->error, ERROR_UPSTREAM, "the replica is no longer configured");
    }
    if (!text_starts_with(request->message.target, "/")) {
        return FAIL(&call->error, ERROR_INVALID, "the path must start with a slash");
    }
    if (call->upstream->lanes[request->lane][STANDING_QUEUED].count >= LIMIT_UPSTREAM_QUEUE) {
        stats_count(STAT_LIMIT_UPSTREAM_QUEUE);
        return FAIL(&call->error, ERROR_UNAVAILABLE,
                    "%d requests are waiting for the upstream already", LIMIT_UPSTREAM_QUEUE);
    }
    return !request->uses_credentials ||
           upstream_config_authorize(call->config, &call->arena, &request->message.headers,
                                     &call->error);
}

static struct http_message copy_message(struct arena *arena, const struct http_message *message)
{
    struct http_message copy = *message;
    copy.target = arena_copy(arena, message->target);
    copy.body = arena_copy(arena, message->body);
    copy.headers = (struct http_headers){0};
    http_headers_add_all(arena, &copy.headers, &message->headers);
    return copy;
}

struct upstream_call *upstream_send(struct upstream *upstream,
                                    const struct upstream_request *request,
                                    const struct http_receiver *receiver, void *context)
{
    size_t replica_count = upstream->config->replicas.count;
    struct upstream_call *call = memory_new(1, sizeof *call);
    call->upstream = upstream;
    call->config = upstream->config;
    call->config->references++;
    call->request = *request;
    call->request.message = copy_message(&call->arena, &request->message);
    call->receiver = receiver;
    call->context = context;
    call->deadline = loop_boot_time() + request->message.timeout;
    call->task = task_new(upstream->loop, on_task, call);
    call->attempts = arena_alloc(&call->arena, replica_count, sizeof *call->attempts);
    call->untried = request->is_pinned ? 1 : replica_count;

    bool is_admitted = admit(call);
    enlist(call, is_admitted ? STANDING_QUEUED : STANDING_REFUSED);
    task_after(call->task, is_admitted ? request->message.timeout : 0);
    start_queued(upstream, request->lane);
    return call;
}

void upstream_pause(struct upstream_call *call)
{
    if (call->streaming && call->streaming->transfer) {
        http_transfer_pause(call->streaming->transfer);
    }
}

void upstream_resume(struct upstream_call *call)
{
    if (call->streaming && call->streaming->transfer) {
        http_transfer_resume(call->streaming->transfer);
    }
}
