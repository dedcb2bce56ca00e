/* /api/v1/read */
#include "freshet/net/stats.h"
#include "freshet/wire/remote_read.h"
#include "ranges.h"
#include "sliced.h"

#define MOST_REQUEST_SIZE ((size_t)4 << 20)

struct readout {
    struct sliced sliced;
    struct remote_read_request request;
    struct batch *results;
    size_t index;            /* of the query in hand */
    struct history *history; /* its samples; NULL before its first step */
    millis time;
    millis end;
    size_t point_count; /* of the queries before it */
};

static enum progress finish(struct readout *readout)
{
    struct sliced *sliced = &readout->sliced;
    if (readout->request.format == REMOTE_READ_SAMPLES) {
        http_add_header(sliced->exchange->request, "Content-Encoding", TEXT("snappy"));
    } else {
        sliced->content_type = REMOTE_READ_STREAMED_CONTENT_TYPE;
    }
    remote_read_encode_reply(&sliced->parts[0], readout->results, readout->request.queries.count,
                             readout->request.format);
    return PROGRESS_DONE;
}

/* A sample at each bucket boundary, and one at the end, so that an instant query is current. */
static enum progress take_step(struct sliced *sliced, struct error *error)
{
    struct readout *readout = CONTAINER_OF(sliced, struct readout, sliced);
    if (readout->index == readout->request.queries.count) {
        return finish(readout);
    }
    const struct remote_read_query *query = &readout->request.queries.items[readout->index];
    struct signal *signal = signals_named_by(sliced->generation->signals, &query->selector);
    millis now = reader_now(&sliced->exchange->service->reader);
    if (!readout->history) {
        millis start = time_max(query->start, time_min(signal_covered_since(signal, now), now));
        readout->history = history_new();
        readout->end = time_min(query->end, now);
        readout->time =
            start > readout->end ? start : time_min(time_ceiling(start, BUCKET), readout->end);
    }
    if (readout->time > readout->end) {
        readout->point_count += history_point_count(readout->history);
        range_to_batch(readout->history, &readout->results[readout->index++]);
        history_free(readout->history);
        readout->history = NULL;
        return PROGRESS_MORE;
    }

    struct promql_vector vector;
    if (!signals_select(signal, &query->selector, readout->time, now, &sliced->arena, &vector,
                        error) &&
        error->kind != ERROR_UNAVAILABLE) {
        return PROGRESS_FAILED;
    }
    history_add(readout->history, &vector.elements, readout->time);
    history_mark_ended(readout->history, readout->time);
    readout->time =
        readout->time == readout->end ? TIME_MAX : time_min(readout->time + BUCKET, readout->end);
    size_t point_count = readout->point_count + history_point_count(readout->history);
    sliced->working_size = point_count * sizeof(struct sample);
    return range_check_points(point_count, error) ? PROGRESS_MORE : PROGRESS_FAILED;
}

static void release(struct sliced *sliced)
{
    struct readout *readout = CONTAINER_OF(sliced, struct readout, sliced);
    for (size_t i = 0; i < readout->request.queries.count; i++) {
        batch_free(&readout->results[i]);
    }
    history_free(readout->history);
    remote_read_request_free(&readout->request);
}

void serve_read(struct exchange *exchange)
{
    static const struct sliced_steps steps = {.step = take_step, .release = release};
    struct readout *readout = arena_alloc(exchange->arena, 1, sizeof *readout);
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
        readout->request = request;
        readout->results = arena_alloc(exchange->arena, signal_count, sizeof *readout->results);
        sliced_start(&readout->sliced, exchange, &steps, REMOTE_READ_CONTENT_TYPE);
        return;
    }
    remote_read_request_free(&request);
}
