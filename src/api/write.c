/* /api/v1/write. Senders retry a 5xx, and drop the batch on any 4xx. */
#include "freshet/net/stats.h"
#include "freshet/wire/query_encode.h"
#include "freshet/wire/remote_write.h"
#include "sliced.h"

#define MOST_DECOMPRESSED_SIZE ((size_t)64 << 20)
#define STEP_SERIES 512

/* A larger body is decoded on the worker. This much takes the loop a few milliseconds at most. */
#define MOST_INLINE_SIZE ((size_t)64 << 10)

/* On the heap, with copies of its input, because the worker may outlast the request. */
struct decoding {
    struct writing *writing;
    struct buffer content_type;
    struct buffer body;
    bool is_sound;
    struct batch batch;
    struct error error;
};

struct writing {
    struct sliced sliced;
    struct job *job;
    bool is_decoded;
    bool is_sound;
    struct error error;
    struct batch batch;
    size_t taken;
};

static void decode(void *context)
{
    struct decoding *decoding = context;
    decoding->is_sound =
        remote_write_decode(buffer_text(&decoding->content_type), buffer_text(&decoding->body),
                            MOST_DECOMPRESSED_SIZE, &decoding->batch, &decoding->error);
}

static void take_decoded(void *context)
{
    struct decoding *decoding = context;
    struct writing *writing = decoding->writing;
    writing->job = NULL;
    writing->is_decoded = true;
    writing->is_sound = decoding->is_sound;
    writing->error = decoding->error;
    writing->batch = decoding->batch;
    decoding->batch = (struct batch){0};
    writing->sliced.working_size = arena_size(&writing->batch.arena);
    sliced_resume(&writing->sliced);
}

static void free_decoding(void *context)
{
    struct decoding *decoding = context;
    buffer_free(&decoding->content_type);
    buffer_free(&decoding->body);
    batch_free(&decoding->batch);
    free(decoding);
}

static void start_decoding(struct writing *writing)
{
    static const struct job_steps steps = {decode, take_decoded, free_decoding};
    struct exchange *exchange = writing->sliced.exchange;
    struct decoding *decoding = memory_new(1, sizeof *decoding);
    decoding->writing = writing;
    buffer_add(&decoding->content_type, http_request_header(exchange->request, "Content-Type"));
    buffer_add(&decoding->body, http_request_body(exchange->request));
    if (decoding->body.length > MOST_INLINE_SIZE) {
        writing->sliced.working_size = decoding->body.length;
        writing->job = worker_submit(exchange->service->reader.worker, &steps, decoding);
    } else {
        decode(decoding);
        take_decoded(decoding);
        free_decoding(decoding);
    }
}

static enum progress refuse(struct sliced *sliced, const struct error *error)
{
    stats_add(STAT_LIMIT_DECOMPRESSED_SIZE, error->kind == ERROR_TOO_LARGE);
    sliced->status = error->kind == ERROR_UNSUPPORTED ? 415 : http_status_of(error->kind);
    sliced->content_type = HTTP_JSON;
    query_encode_error(&sliced->parts[0], error);
    return PROGRESS_DONE;
}

static enum progress take_step(struct sliced *sliced, struct error *error)
{
    struct writing *writing = CONTAINER_OF(sliced, struct writing, sliced);
    if (!writing->is_decoded) {
        start_decoding(writing);
        return writing->job ? PROGRESS_WAITING : PROGRESS_MORE;
    }
    if (!writing->is_sound) {
        return refuse(sliced, &writing->error);
    }
    sliced->status = 204;
    /* Metadata alone does not show that samples are flowing. */
    if (writing->batch.series.count == 0) {
        return PROGRESS_DONE;
    }
    struct sync *sync = sliced->generation->sync;
    if (!sync) {
        error_format(error, ERROR_UNAVAILABLE, "the configuration has changed; send this again");
        return PROGRESS_FAILED;
    }
    if (writing->taken == 0 && !sync_begin_push(sync, &writing->batch, error)) {
        return PROGRESS_FAILED;
    }
    size_t left = writing->batch.series.count - writing->taken;
    if (left == 0) {
        sync_end_push(sync);
        return PROGRESS_DONE;
    }
    size_t count = left < STEP_SERIES ? left : STEP_SERIES;
    sync_push(sync, writing->batch.series.items + writing->taken, count);
    writing->taken += count;
    return PROGRESS_MORE;
}

static void release(struct sliced *sliced)
{
    struct writing *writing = CONTAINER_OF(sliced, struct writing, sliced);
    if (writing->job) {
        job_cancel(writing->job);
    }
    batch_free(&writing->batch);
}

void serve_write(struct exchange *exchange)
{
    static const struct sliced_steps steps = {.step = take_step, .release = release};
    if (!exchange->service->current->settings->remote_write) {
        exchange_fail(exchange, ERROR_NOT_FOUND, "remote write is off; set `remote_write: true`");
    } else if (exchange_check_tenant(exchange)) {
        struct writing *writing = arena_alloc(exchange->arena, 1, sizeof *writing);
        sliced_start(&writing->sliced, exchange, &steps, NULL);
    }
}
