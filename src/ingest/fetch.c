#include "fetch_steps.h"
#include "freshet/wire/form.h"
#include "freshet/wire/query_decode.h"

/* A smaller reply decodes in less time than a trip to the worker would save the loop. */
#define INLINE_SIZE ((size_t)16 << 10)

#define DIALECT_LIFE (5 * MINUTE)

static void let_go(void *context)
{
    struct fetch *fetch = context;
    if (--fetch->holders > 0) {
        return;
    }
    batch_free(&fetch->result.batch);
    batch_free(&fetch->part);
    batch_free(&fetch->range);
    buffer_free(&fetch->body);
    external_labels_free(&fetch->externals);
    ARRAY_FREE(&fetch->alive);
    arena_free(&fetch->arena);
    free(fetch);
}

void fetch_cancel(struct fetch *fetch)
{
    if (!fetch) {
        return;
    }
    if (fetch->call) {
        upstream_cancel(fetch->call);
    }
    if (fetch->job) {
        job_cancel(fetch->job);
    }
    let_go(fetch);
}

void fetch_fail(struct fetch *fetch, const struct error *error)
{
    fetch->done(fetch->context, NULL, error);
    let_go(fetch);
}

void fetch_finish(struct fetch *fetch)
{
    fetch->done(fetch->context, &fetch->result, NULL);
    let_go(fetch);
}

void fetch_fail_status(struct fetch *fetch)
{
    const char *meaning = fetch->status == 401 ? ", so the credentials are wrong or have expired"
                          : fetch->status == 403
                              ? ", so it refuses this tenant or these credentials"
                          : fetch->status / 100 == 3 ? ", a redirect, which is never followed"
                                                     : "";
    error_format(&fetch->error, ERROR_UPSTREAM, "the upstream answered %d%s: %s", fetch->status,
                 meaning, query_decode_excerpt(buffer_text(&fetch->body)).text);
    fetch_fail(fetch, &fetch->error);
}

static void receive(void *context, struct http_response *response, const struct error *error)
{
    struct fetch *fetch = context;
    fetch->call = NULL;
    if (error) {
        fetch_fail(fetch, error);
        return;
    }
    fetch->has_reply = true;
    fetch->result.replica = response->replica;
    fetch->status = response->status;
    fetch->content_type =
        arena_copy(&fetch->arena, http_headers_get(&response->headers, "Content-Type"));
    fetch->is_from_victoria = http_headers_get(&response->headers, "X-Server-Hostname").length > 0;
    buffer_free(&fetch->body);
    fetch->body = response->body;
    response->body = (struct buffer){0};
    fetch->next(fetch);
}

void fetch_post(struct fetch *fetch, const char *path, const struct http_headers *headers,
                struct text body, fetch_step *next)
{
    static const struct http_receiver receiver = {.done = receive};
    const struct identity *identity = fetch->request.identity;
    struct http_headers all = {0};
    ARRAY_EACH(header, &identity->headers) {
        ARENA_PUSH(&fetch->arena, &all, *header);
    }
    ARRAY_EACH(header, headers) {
        ARENA_PUSH(&fetch->arena, &all, *header);
    }
    const char *target =
        identity->parameters.length == 0
            ? path
            : arena_printf(&fetch->arena, "%s?%.*s", path, TEXT_FORMAT(identity->parameters));
    const struct upstream_request request = {
        .message = {HTTP_POST, text_of(target), all, body,
                    .timeout = time_max(fetch->deadline - loop_boot_time(), 1),
                    .max_body = fetch->request.max_size},
        .lane = fetch->request.lane,
        .uses_credentials = identity->uses_credentials,
        .is_pinned = fetch->has_reply,
        .replica = fetch->result.replica,
    };
    fetch->next = next;
    fetch->call = upstream_send(fetch->reader->upstream, &request, &receiver, fetch);
}

void fetch_post_query(struct fetch *fetch, struct text form, fetch_step *next)
{
    struct http_header type = {TEXT("Content-Type"), TEXT(FORM_CONTENT_TYPE)};
    fetch_post(fetch, "/api/v1/query", &(struct http_headers){&type, 1, 1}, form, next);
}

void fetch_query(struct fetch *fetch, struct text query, millis time, fetch_step *next)
{
    struct buffer form = {0};
    form_encode_query(&form, query, time);
    const struct dialect *dialect = &fetch->reader->dialect;
    fetch->nan_is_marker = dialect->knows_query_api && dialect->is_victoria;
    if (fetch->nan_is_marker) {
        buffer_add_string(&form, "&nocache=1");
    }
    fetch_post_query(fetch, buffer_text(&form), next);
    buffer_free(&form);
}

static void run_work(void *context)
{
    struct fetch *fetch = context;
    fetch->has_failed = !fetch->work(fetch, &fetch->error);
}

static void resume(void *context)
{
    struct fetch *fetch = context;
    fetch->job = NULL;
    fetch->next(fetch);
}

void fetch_offload(struct fetch *fetch, size_t size, fetch_work *work, fetch_step *next)
{
    static const struct job_steps steps = {run_work, resume, let_go};
    fetch->work = work;
    fetch->next = next;
    if (size <= INLINE_SIZE) {
        run_work(fetch);
        next(fetch);
        return;
    }
    fetch->holders++;
    fetch->job = worker_submit(fetch->reader->worker, &steps, fetch);
}

static bool decode_query(struct fetch *fetch, struct error *error)
{
    const struct query_decode_options options = {fetch->nan_is_marker, fetch->request.keep_last};
    size_t histogram_series = 0;
    batch_free(&fetch->part);
    bool is_decoded = query_decode_batch(buffer_text(&fetch->body), &options, &fetch->part,
                                         &histogram_series, error);
    fetch->result.histogram_series += histogram_series;
    buffer_free(&fetch->body);
    return is_decoded;
}

static void go_on_if_decoded(struct fetch *fetch)
{
    if (fetch->has_failed) {
        fetch_fail(fetch, &fetch->error);
    } else {
        fetch->after_decoding(fetch);
    }
}

void fetch_decode_query(struct fetch *fetch, fetch_step *next)
{
    if (fetch->status != 200) {
        fetch_fail_status(fetch);
        return;
    }
    fetch->after_decoding = next;
    fetch_offload(fetch, fetch->body.length, decode_query, go_on_if_decoded);
}

static struct fetch *new_fetch(struct reader *reader, const struct fetch_request *request,
                               fetch_callback *done, void *context)
{
    struct fetch *fetch = memory_new(1, sizeof *fetch);
    fetch->reader = reader;
    fetch->request = *request;
    fetch->done = done;
    fetch->context = context;
    fetch->now = reader_now(reader);
    fetch->deadline = loop_boot_time() + request->timeout;
    fetch->holders = 1;
    return fetch;
}

bool fetch_uses_query_api(const struct reader *reader, const struct external_labels *externals)
{
    return reader->protocol == PROTOCOL_AUTO
               ? reader->dialect.lacks_remote_read || externals->is_ambiguous
               : reader->protocol == PROTOCOL_QUERY;
}

struct fetch *fetch_start(struct reader *reader, const struct fetch_request *request,
                          fetch_callback *done, void *context)
{
    struct fetch *fetch = new_fetch(reader, request, done, context);
    struct dialect *dialect = &reader->dialect;
    bool is_stale = loop_boot_time() >= dialect->expires_at;
    if (is_stale) {
        /* The rest stays until this fetch finds otherwise, since others are using it. */
        dialect->expires_at = loop_boot_time() + DIALECT_LIFE;
        dialect->needs_samples = false;
        fetch->checks_dialect = true;
    }
    bool retries_remote_read =
        is_stale && reader->protocol == PROTOCOL_AUTO && !request->externals->is_ambiguous;
    if (fetch_uses_query_api(reader, request->externals) && !retries_remote_read) {
        fetch_by_query(fetch);
    } else {
        fetch_by_remote_read(fetch);
    }
    return fetch;
}

static void finish_instant(struct fetch *fetch)
{
    fetch->result.batch = fetch->part;
    fetch->part = (struct batch){0};
    fetch_finish(fetch);
}

static void decode_instant(struct fetch *fetch)
{
    fetch_decode_query(fetch, finish_instant);
}

struct fetch *fetch_instant(struct reader *reader, const struct fetch_request *request,
                            struct text query, fetch_callback *done, void *context)
{
    struct fetch *fetch = new_fetch(reader, request, done, context);
    fetch_query(fetch, query, fetch->now, decode_instant);
    return fetch;
}
