/* /api/v1/write. Senders retry a 5xx, and drop the batch on any 4xx. */
#include "freshet/net/stats.h"
#include "freshet/wire/remote_write.h"
#include "sliced.h"

#define MOST_DECOMPRESSED_SIZE ((size_t)64 << 20)
#define STEP_SERIES 512

struct writing {
    struct sliced sliced;
    struct batch batch;
    size_t taken;
};

static enum progress take_step(struct sliced *sliced, struct error *error)
{
    struct writing *writing = CONTAINER_OF(sliced, struct writing, sliced);
    struct sync *sync = sliced->generation->sync;
    if (!sync) {
        error_format(error, ERROR_UNAVAILABLE, "the configuration has changed; send this again");
        return PROGRESS_FAILED;
    }
    size_t left = writing->batch.series.count - writing->taken;
    if (left == 0) {
        sync_end_push(sync);
        sliced->status = 204;
        return PROGRESS_DONE;
    }
    size_t count = left < STEP_SERIES ? left : STEP_SERIES;
    sync_push(sync, writing->batch.series.items + writing->taken, count);
    writing->taken += count;
    return PROGRESS_MORE;
}

static void release(struct sliced *sliced)
{
    batch_free(&CONTAINER_OF(sliced, struct writing, sliced)->batch);
}

void serve_write(struct exchange *exchange)
{
    static const struct sliced_steps steps = {take_step, release};
    struct http_request *request = exchange->request;
    const struct generation *generation = exchange->service->current;
    if (!generation->settings->remote_write) {
        exchange_fail(exchange, ERROR_NOT_FOUND, "remote write is off; set `remote_write: true`");
        return;
    }
    if (!exchange_check_tenant(exchange)) {
        return;
    }
    struct writing *writing = arena_alloc(exchange->arena, 1, sizeof *writing);
    struct error error;
    if (!remote_write_decode(http_request_header(request, "Content-Type"),
                             http_request_body(request), MOST_DECOMPRESSED_SIZE, &writing->batch,
                             &error)) {
        stats_add(STAT_LIMIT_DECOMPRESSED_SIZE, error.kind == ERROR_TOO_LARGE);
        exchange_fail_as(
            exchange, error.kind == ERROR_UNSUPPORTED ? 415 : http_status_of(error.kind), &error);
    } else if (writing->batch.series.count == 0) {
        /* Metadata alone does not show that samples are flowing. */
        batch_free(&writing->batch);
        http_reply(request, 204, NULL, TEXT(""));
    } else if (!sync_begin_push(generation->sync, &writing->batch, &error)) {
        batch_free(&writing->batch);
        http_reply_error(request, &error);
    } else {
        sliced_start(&writing->sliced, exchange, &steps, NULL);
    }
}
