/* /api/v1/read */
#include "freshet/net/stats.h"
#include "freshet/wire/remote_read.h"
#include "ranges.h"
#include "sliced.h"

#define MOST_REQUEST_SIZE ((size_t)4 << 20)

struct reading {
    struct sliced sliced;
    struct remote_read_request request;
    struct batch *results;
    size_t index;            /* of the query in hand */
    struct history *history; /* its samples; NULL before its first step */
    millis time;
    millis end;
    size_t point_count; /* of the queries before it */
};

static enum progress finish(struct reading *reading)
{
    struct sliced *sliced = &reading->sliced;
    if (reading->request.format == REMOTE_READ_SAMPLES) {
        http_add_header(sliced->exchange->request, "Content-Encoding", TEXT("snappy"));
    } else {
        sliced->content_type = REMOTE_READ_STREAMED_CONTENT_TYPE;
    }
    remote_read_encode_reply(&sliced->parts[0], reading->results, reading->request.queries.count,
                             reading->request.format);
    return PROGRESS_DONE;
}

/* A sample at each bucket boundary, and one at the end, so that an instant query is current. */
static enum progress take_step(struct sliced *sliced, struct error *error)
{
    struct reading *reading = CONTAINER_OF(sliced, struct reading, sliced);
    if (reading->index == reading->request.queries.count) {
        return finish(reading);
    }
    const struct remote_read_query *query = &reading->request.queries.items[reading->index];
    struct signal *signal = signals_named_by(sliced->generation->signals, &query->selector);
    millis now = reader_now(&sliced->exchange->service->reader);
    if (!reading->history) {
        millis start = time_max(query->start, time_min(signal_covered_since(signal, now), now));
        reading->history = history_new();
        reading->end = time_min(query->end, now);
        reading->time =
            start > reading->end ? start : time_min(time_ceiling(start, BUCKET), reading->end);
    }
    if (reading->time > reading->end) {
        reading->point_count += history_point_count(reading->history);
        range_to_batch(reading->history, &reading->results[reading->index++]);
        history_free(reading->history);
        reading->history = NULL;
        return PROGRESS_MORE;
    }

    struct promql_vector vector;
    if (!signals_select(signal, &query->selector, reading->time, now, &sliced->arena, &vector,
                        error) &&
        error->kind != ERROR_UNAVAILABLE) {
        return PROGRESS_FAILED;
    }
    history_add(reading->history, &vector.elements, reading->time);
    history_mark_ended(reading->history, reading->time);
    reading->time =
        reading->time == reading->end ? TIME_MAX : time_min(reading->time + BUCKET, reading->end);
    size_t point_count = reading->point_count + history_point_count(reading->history);
    sliced->working_size = point_count * sizeof(struct sample);
    return range_check_points(point_count, error) ? PROGRESS_MORE : PROGRESS_FAILED;
}

static void release(struct sliced *sliced)
{
    struct reading *reading = CONTAINER_OF(sliced, struct reading, sliced);
    for (size_t i = 0; i < reading->request.queries.count; i++) {
        batch_free(&reading->results[i]);
    }
    history_free(reading->history);
    remote_read_request_free(&reading->request);
}

void serve_read(struct exchange *exchange)
{
    static const struct sliced_steps steps = {.step = take_step, .release = release};
    struct reading *reading = arena_alloc(exchange->arena, 1, sizeof *reading);
    struct remote_read_request request;
    struct error error;
    if (!remote_read_decode_request(http_request_body(exchange->request), MOST_REQUEST_SIZE,
                                    &request, &error)) {
        stats_add(STAT_LIMIT_DECOMPRESSED_SIZE, error.kind == ERROR_TOO_LARGE);
        http_reply_error(exchange->request, &error);
        return;
    }
    size_t signal_count = 0;
    ARRAY_EACH(query, &request.queries) {
        signal_count +=
            signals_named_by(exchange->service->current->signals, &query->selector) != NULL;
    }
    if (signal_count == 0) {
        serve_relay(exchange);
    } else if (signal_count < request.queries.count) {
        exchange_fail(exchange, ERROR_UNSUPPORTED,
                      "one request cannot read both signals and other series; send two");
    } else if (exchange_check_tenant(exchange)) {
        reading->request = request;
        reading->results = arena_alloc(exchange->arena, signal_count, sizeof *reading->results);
        sliced_start(&reading->sliced, exchange, &steps, REMOTE_READ_CONTENT_TYPE);
        return;
    }
    remote_read_request_free(&request);
}
