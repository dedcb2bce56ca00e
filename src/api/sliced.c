#include "sliced.h"

#define SLICE_TIME 2

/* About as much as is compressed in that time. */
#define PIECE_SIZE ((size_t)128 << 10)

/* The request's arena, and the struct with it, lasts until the request itself is ended. */
static void release(void *context)
{
    struct sliced *sliced = context;
    if (sliced->steps->release) {
        sliced->steps->release(sliced);
    }
    for (size_t i = 0; i < SLICED_PARTS; i++) {
        buffer_free(&sliced->parts[i]);
    }
    arena_free(&sliced->arena);
    task_free(sliced->task);
    generation_release(sliced->generation);
}

void sliced_resume(struct sliced *sliced)
{
    task_soon(sliced->task);
}

static void resume(void *context)
{
    sliced_resume(context);
}

static size_t body_length(const struct sliced *sliced)
{
    size_t length = 0;
    for (size_t i = 0; i < SLICED_PARTS; i++) {
        length += sliced->parts[i].length;
    }
    return length;
}

static void declare_memory(const struct sliced *sliced)
{
    http_set_working_size(sliced->exchange->request, sliced->working_size + body_length(sliced));
}

static void send_piece(struct sliced *sliced)
{
    struct http_request *request = sliced->exchange->request;
    while (sliced->part < SLICED_PARTS && sliced->sent == sliced->parts[sliced->part].length) {
        buffer_free(&sliced->parts[sliced->part++]);
        sliced->sent = 0;
        declare_memory(sliced);
    }
    if (sliced->part == SLICED_PARTS) {
        release(sliced);
        http_stream_end(request);
        return;
    }
    const struct buffer *part = &sliced->parts[sliced->part];
    size_t left = part->length - sliced->sent;
    const struct text piece = {part->data + sliced->sent, left < PIECE_SIZE ? left : PIECE_SIZE};
    sliced->sent += piece.length;
    if (http_stream_write(request, piece)) {
        task_soon(sliced->task);
    }
}

static void begin_reply(struct sliced *sliced)
{
    struct http_request *request = sliced->exchange->request;
    if (body_length(sliced) > PIECE_SIZE) {
        sliced->is_sending = true;
        http_stream_begin(request, sliced->status, sliced->content_type, resume, sliced);
        task_soon(sliced->task);
        return;
    }
    struct buffer body = {0};
    for (size_t i = 0; i < SLICED_PARTS; i++) {
        buffer_add(&body, buffer_text(&sliced->parts[i]));
    }
    release(sliced);
    http_reply(request, sliced->status, sliced->content_type, buffer_text(&body));
    buffer_free(&body);
}

static void run(void *context)
{
    struct sliced *sliced = context;
    if (sliced->is_sending) {
        send_piece(sliced);
        return;
    }
    struct error error;
    millis deadline = loop_boot_time() + SLICE_TIME;
    enum progress progress;
    do {
        progress = sliced->steps->step(sliced, &error);
        arena_reset(&sliced->arena);
    } while (progress == PROGRESS_MORE && loop_boot_time() < deadline);
    declare_memory(sliced);

    if (progress == PROGRESS_MORE) {
        task_soon(sliced->task);
    } else if (progress == PROGRESS_DONE && sliced->steps->hand_over) {
        release(sliced);
        sliced->steps->hand_over(sliced);
    } else if (progress == PROGRESS_DONE) {
        begin_reply(sliced);
    } else if (progress == PROGRESS_FAILED) {
        release(sliced);
        http_reply_error(sliced->exchange->request, &error);
    }
}

void sliced_start(struct sliced *sliced, struct exchange *exchange,
                  const struct sliced_steps *steps, const char *content_type)
{
    *sliced = (struct sliced){
        .exchange = exchange,
        .generation = generation_hold(exchange->service->current),
        .status = 200,
        .content_type = content_type,
        .steps = steps,
        .task = task_new(exchange->service->loop, run, sliced),
    };
    http_on_hangup(exchange->request, release, sliced);
    run(sliced);
}
