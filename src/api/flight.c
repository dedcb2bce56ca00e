#include "flight_state.h"

#include <math.h>

static void free_flight(struct flight *flight)
{
    if (flight->call) {
        upstream_cancel(flight->call);
    }
    look_cancel(flight->look);
    if (flight->poll) {
        poll_release(flight->poll);
    }
    buffer_free(&flight->body);
    arena_free(&flight->arena);
    free(flight);
}

void flight_land(struct flight *flight)
{
    table_remove(&flight->service->flights, &flight->entry);
    flight->is_landing = true;
    flight->reply.grounds.poll = flight->poll;
    flight->reply.now = reader_now(&flight->service->reader);
    while (!LIST_EMPTY(&flight->waiters)) {
        struct waiter *first = LIST_FIRST(&flight->waiters);
        const struct waiter waiter = *first;
        LIST_REMOVE(first, link);
        free(first);
        if (!waiter.is_inquiry) {
            poll_record(flight->poll, &flight->reply);
        }
        waiter.done(waiter.context, &flight->reply);
    }
    free_flight(flight);
}

void flight_fail(struct flight *flight, const struct error *error)
{
    flight->reply.kind = error->kind == ERROR_UNAVAILABLE ? REPLY_REFUSED
                         : error->kind == ERROR_TOO_LARGE ? REPLY_UNGUARDED
                                                          : REPLY_FAILED;
    flight->reply.error = error;
    flight_land(flight);
}

void ask_cancel(void *context)
{
    struct waiter *waiter = context;
    struct flight *flight = waiter->flight;
    LIST_REMOVE(waiter, link);
    free(waiter);
    if (LIST_EMPTY(&flight->waiters) && !flight->is_landing) {
        table_remove(&flight->service->flights, &flight->entry);
        free_flight(flight);
    }
}

static void take_look(void *context, const struct error *error)
{
    struct flight *flight = context;
    flight->look = NULL;
    flight->has_look_failed = error != NULL;
    if (error) {
        flight->error = *error;
    }
    flight->has_overfilled |= !poll_count_series(flight->poll);
    if (flight->reply.status != 0) {
        judge_answer(flight);
    }
}

void flight_look(struct flight *flight)
{
    flight->has_looked = true;
    flight->has_looked_after = flight->reply.status != 0;
    flight->look = look_start(&flight->service->reader, &flight->poll->lookout,
                              flight->deadline - loop_boot_time(), take_look, flight);
}

static void take_answer(void *context, struct http_response *response, const struct error *error)
{
    struct flight *flight = context;
    flight->call = NULL;
    if (error) {
        flight_fail(flight, error);
        return;
    }
    struct reply *reply = &flight->reply;
    buffer_free(&flight->body);
    flight->body = response->body;
    response->body = (struct buffer){0};
    reply->status = response->status;
    reply->body = buffer_text(&flight->body);
    reply->headers.count = 0;
    http_headers_add_all(&flight->arena, &reply->headers, &response->headers);
    struct error malformed;
    bool is_success = reply->status / 100 == 2;
    bool is_answer = is_success && query_decode_summary(reply->body, &reply->summary, &malformed);
    if (is_success && !is_answer) {
        /* KEDA would read an error under any 2xx status as no load. */
        flight_fail(flight, &malformed);
    } else if (!is_answer || reply->guard_off) {
        reply->kind = is_answer ? REPLY_UNGUARDED : REPLY_FAILED;
        flight_land(flight);
    } else if (!flight->look) {
        judge_answer(flight);
    }
}

void flight_ask(struct flight *flight)
{
    static const struct http_receiver receiver = {.done = take_answer};
    flight->request.message.timeout = time_max(flight->deadline - loop_boot_time(), 1);
    flight->call =
        upstream_send(flight->service->reader.upstream, &flight->request, &receiver, flight);
}

static struct upstream_request copy_request(const struct departure *departure, struct arena *arena)
{
    const struct http_message *message = departure->message;
    struct upstream_request request = {
        .message = {message->method, arena_copy(arena, message->target),
                    .body = arena_copy(arena, message->body), .max_body = MOST_ANSWER_SIZE},
        .lane = LANE_INSTANT,
        .uses_credentials = departure->identity->uses_credentials,
    };
    http_headers_add_all(arena, &request.message.headers, &message->headers);
    http_headers_add_all(arena, &request.message.headers, &departure->identity->headers);
    return request;
}

static struct flight *depart(struct service *service, const struct departure *departure,
                             struct text key)
{
    struct flight *flight = memory_new(1, sizeof *flight);
    flight->service = service;
    flight->key = arena_copy(&flight->arena, key);
    flight->poll = departure->poll ? poll_hold(departure->poll) : NULL;
    flight->time = departure->time;
    flight->departed_at = reader_now(&service->reader);
    flight->bypasses_shift = departure->bypasses_shift;
    flight->deadline = loop_boot_time() + departure->message->timeout;
    flight->reply =
        (struct reply){.origin = NO_ORIGIN, .coverage = NAN, .guard_off = departure->guard_off};
    table_add(&service->flights, &flight->entry, text_hash(key, service->polls.seed));

    flight->request = copy_request(departure, &flight->arena);
    flight_ask(flight);
    if (flight->poll && !departure->guard_off &&
        guard_is_due(flight->poll->lookout.guard, flight->departed_at)) {
        flight_look(flight);
    }
    return flight;
}

static struct flight *find_flight(const struct service *service, struct text key)
{
    uint64_t hash = text_hash(key, service->polls.seed);
    TABLE_EACH_MATCH(flight, struct flight, entry, &service->flights, hash) {
        if (text_equal(flight->key, key)) {
            return flight;
        }
    }
    return NULL;
}

struct waiter *flight_join(struct service *service, const struct departure *departure,
                           reply_callback *done, void *context)
{
    struct buffer *key = &service->scratch;
    buffer_clear(key);
    caller_write_scope(key, departure->identity);
    buffer_add_byte(key, (char)('0' + departure->message->method));
    buffer_add(key, departure->message->target);
    buffer_add_byte(key, '\n');
    buffer_add(key, departure->message->body);

    struct flight *flight = find_flight(service, buffer_text(key));
    flight = flight ? flight : depart(service, departure, buffer_text(key));
    struct waiter *waiter = memory_new(1, sizeof *waiter);
    *waiter = (struct waiter){.flight = flight, .done = done, .context = context};
    waiter->is_inquiry = departure->is_inquiry;
    LIST_INSERT_HEAD(&flight->waiters, waiter, link);
    return waiter;
}
