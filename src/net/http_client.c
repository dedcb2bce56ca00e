/*
 * libcurl forbids most calls from within its callbacks. So those only collect what arrives, and
 * receivers are told of it from deliver_all(), once libcurl has returned.
 */
#include "freshet/net/http_client.h"

#include "curl_request.h"
#include "events.h"
#include "freshet/base/memory.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"

#include <sys/queue.h>

/* Kept for reuse, of connections and of handles alike. */
#define MOST_SPARES 128

struct http_transfer {
    LIST_ENTRY(http_transfer) link; /* among the running or the spare ones */
    TAILQ_ENTRY(http_transfer) ready_link;
    struct http_client *client;
    CURL *easy;
    struct task *deadline;
    struct arena arena;

    /* Zeroed for each use. */
    struct progress {
        const struct http_receiver *receiver; /* NULL once it has ended for its owner */
        void *context;
        struct http_response response;
        millis timeout;
        millis started_at;
        millis heard_at;
        size_t max_body;
        size_t head_size;
        bool decodes_gzip;
        bool is_in_curl;
        bool is_ready;
        bool has_head;
        bool is_streaming;
        bool has_begun;
        bool is_paused;
        bool has_failed;
    } progress;
    struct error error;
    char curl_message[CURL_ERROR_SIZE];
};

struct http_client {
    struct loop *loop;
    CURLM *multi;
    struct task *curl_timer;
    struct task *deliverer;
    LIST_HEAD(, http_transfer) running;
    LIST_HEAD(, http_transfer) spares;
    size_t spare_count;
    TAILQ_HEAD(, http_transfer) ready;
    struct http_transfer *delivering;
};

static void mark_ready(struct http_transfer *transfer)
{
    if (!transfer->progress.is_ready) {
        transfer->progress.is_ready = true;
        TAILQ_INSERT_TAIL(&transfer->client->ready, transfer, ready_link);
    }
}

static void unmark_ready(struct http_transfer *transfer)
{
    if (transfer->progress.is_ready) {
        transfer->progress.is_ready = false;
        TAILQ_REMOVE(&transfer->client->ready, transfer, ready_link);
    }
}

static void leave_curl(struct http_transfer *transfer)
{
    if (transfer->progress.is_in_curl) {
        transfer->progress.is_in_curl = false;
        curl_multi_remove_handle(transfer->client->multi, transfer->easy);
    }
}

static void destroy(struct http_transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    task_free(transfer->deadline);
    arena_free(&transfer->arena);
    free(transfer);
}

static void recycle(struct http_transfer *transfer)
{
    struct http_client *client = transfer->client;
    leave_curl(transfer);
    unmark_ready(transfer);
    buffer_free(&transfer->progress.response.body);
    LIST_REMOVE(transfer, link);
    if (client->spare_count == MOST_SPARES) {
        destroy(transfer);
        return;
    }
    task_cancel(transfer->deadline);
    curl_easy_reset(transfer->easy);
    arena_reset(&transfer->arena);
    LIST_INSERT_HEAD(&client->spares, transfer, link);
    client->spare_count++;
}

/* Makes at most one callback, so that each finds the transfer as the one before left it. */
static void deliver_next(struct http_transfer *transfer)
{
    struct progress *progress = &transfer->progress;
    const struct http_receiver *receiver = progress->receiver;
    struct http_response *response = &progress->response;
    response->elapsed = loop_boot_time() - progress->started_at;
    if (progress->has_failed) {
        progress->receiver = NULL;
        receiver->done(progress->context, NULL, &transfer->error);
    } else if (progress->is_streaming && !progress->has_begun) {
        struct http_response head = *response;
        head.body = (struct buffer){0};
        progress->has_begun = true;
        mark_ready(transfer);
        receiver->begin(progress->context, &head);
    } else if (progress->is_streaming && response->body.length > 0) {
        if (!progress->is_paused) {
            mark_ready(transfer);
            receiver->data(progress->context, buffer_text(&response->body));
            buffer_clear(&response->body);
        }
    } else if (!progress->is_in_curl) {
        progress->receiver = NULL;
        receiver->done(progress->context, response, NULL);
    }
}

static void deliver_all(void *context)
{
    struct http_client *client = context;
    struct http_transfer *transfer;
    while ((transfer = TAILQ_FIRST(&client->ready))) {
        unmark_ready(transfer);
        client->delivering = transfer;
        deliver_next(transfer);
        client->delivering = NULL;
        if (!transfer->progress.receiver) {
            recycle(transfer);
        }
    }
}

static void finish(struct http_transfer *transfer, CURLcode code)
{
    struct progress *progress = &transfer->progress;
    if (!progress->has_failed && (code != CURLE_OK || !progress->has_head)) {
        const char *cause = *transfer->curl_message ? transfer->curl_message
                            : code == CURLE_OK      ? "the reply ended within its headers"
                                                    : curl_easy_strerror(code);
        long failure = 0;
        if (code == CURLE_COULDNT_CONNECT) {
            curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &failure);
        }
        progress->has_failed = true;
        error_format(&transfer->error, code == CURLE_URL_MALFORMAT ? ERROR_INVALID : ERROR_UPSTREAM,
                     "%s%s", failure ? "cannot connect: " : "",
                     failure ? strerror((int)failure) : cause);
    }
    leave_curl(transfer);
    mark_ready(transfer);
}

static void run_curl(struct http_client *client, curl_socket_t socket, int actions)
{
    int count;
    curl_multi_socket_action(client->multi, socket, actions, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        finish((struct http_transfer *)transfer, message->data.result);
    }
    deliver_all(client);
}

static void on_curl_timer(void *context)
{
    run_curl(context, CURL_SOCKET_TIMEOUT, 0);
}

static void on_socket(int socket, short what, void *context)
{
    run_curl(context, socket,
             (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t socket, int wanted, void *context, void *watch)
{
    (void)easy;
    struct http_client *client = context;
    if (watch) {
        event_free(watch);
    }
    struct event *event = NULL;
    if (wanted != CURL_POLL_REMOVE) {
        int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
        event = loop_event(client->loop, socket, (short)(what | EV_PERSIST), on_socket, client);
        event_add(event, NULL);
    }
    curl_multi_assign(client->multi, socket, event);
    return 0;
}

static int set_curl_timer(CURLM *multi, long delay, void *context)
{
    (void)multi;
    const struct http_client *client = context;
    if (delay < 0) {
        task_cancel(client->curl_timer);
    } else {
        task_after(client->curl_timer, delay);
    }
    return 0;
}

static size_t fail_too_large(struct http_transfer *transfer, const char *part, size_t limit)
{
    stats_count(STAT_LIMIT_UPSTREAM_REPLY_SIZE);
    transfer->progress.has_failed = true;
    error_format(&transfer->error, ERROR_TOO_LARGE, "the reply's %s is larger than %zu bytes", part,
                 limit);
    return CURL_WRITEFUNC_ERROR;
}

static void end_head(struct http_transfer *transfer)
{
    struct progress *progress = &transfer->progress;
    struct http_response *response = &progress->response;
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) { /* an interim reply */
        response->headers.count = 0;
        return;
    }
    progress->has_head = true;
    response->status = (int)status;
    response->waited = progress->heard_at - progress->started_at;
    time_t date = curl_getdate(http_headers_get(&response->headers, "Date").data, NULL);
    response->date = date > 0 ? date * SECOND : 0;
}

static void add_header(struct http_transfer *transfer, struct text line)
{
    const char *colon = memchr(line.data, ':', line.length);
    if (!colon) {
        return;
    }
    size_t length = (size_t)(colon - line.data);
    struct http_header header = {
        {line.data, length},
        http_trim((struct text){colon + 1, line.length - length - 1}),
    };
    bool is_outdated =
        transfer->progress.decodes_gzip &&
        (http_header_is(&header, "Content-Encoding") || http_header_is(&header, "Content-Length"));
    if (!is_outdated && http_header_is_valid(&header)) {
        http_headers_add(&transfer->arena, &transfer->progress.response.headers, header);
    }
}

static size_t on_header(char *data, size_t one, size_t length, void *context)
{
    (void)one;
    struct http_transfer *transfer = context;
    struct progress *progress = &transfer->progress;
    progress->heard_at = loop_boot_time();
    progress->head_size += length;
    if (progress->head_size > LIMIT_HEADER_SIZE) {
        return fail_too_large(transfer, "head", LIMIT_HEADER_SIZE);
    }
    if (!progress->has_head) {
        struct text line = http_trim((struct text){data, length});
        if (line.length == 0) {
            end_head(transfer);
        } else {
            add_header(transfer, line);
        }
    }
    return length;
}

static size_t on_body(char *data, size_t one, size_t length, void *context)
{
    (void)one;
    struct http_transfer *transfer = context;
    struct progress *progress = &transfer->progress;
    progress->heard_at = loop_boot_time();
    if (progress->is_streaming || progress->response.body.length + length > progress->max_body) {
        if (!progress->receiver || !progress->receiver->data) {
            return fail_too_large(transfer, "body", progress->max_body);
        }
        progress->is_streaming = true;
        mark_ready(transfer);
    }
    buffer_add(&progress->response.body, (struct text){data, length});
    return length;
}

static void on_deadline(void *context)
{
    struct http_transfer *transfer = context;
    struct progress *progress = &transfer->progress;
    if (!progress->has_failed) {
        progress->has_failed = true;
        error_format(&transfer->error, ERROR_TIMEOUT, "timed out: no %sreply within %s",
                     progress->has_head ? "complete " : "", time_describe(progress->timeout).text);
    }
    leave_curl(transfer);
    mark_ready(transfer);
    deliver_all(transfer->client);
}

static struct http_transfer *take_transfer(struct http_client *client)
{
    struct http_transfer *transfer = LIST_FIRST(&client->spares);
    if (transfer) {
        LIST_REMOVE(transfer, link);
        client->spare_count--;
    } else {
        transfer = memory_new(1, sizeof *transfer);
        transfer->client = client;
        transfer->easy = curl_easy_init();
        transfer->deadline = task_new(client->loop, on_deadline, transfer);
    }
    LIST_INSERT_HEAD(&client->running, transfer, link);
    return transfer;
}

static bool enter_curl(struct http_transfer *transfer)
{
    CURL *easy = transfer->easy;
    *transfer->curl_message = '\0';
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->curl_message);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    CURLMcode code = curl_multi_add_handle(transfer->client->multi, easy);
    return code == CURLM_OK ||
           FAIL(&transfer->error, ERROR_UPSTREAM, "libcurl: %s", curl_multi_strerror(code));
}

struct http_transfer *http_client_send(struct http_client *client,
                                       const struct http_message *message,
                                       const struct client_tls_settings *tls,
                                       const struct http_receiver *receiver, void *context)
{
    struct http_transfer *transfer = take_transfer(client);
    millis now = loop_boot_time();
    transfer->progress = (struct progress){
        .receiver = receiver,
        .context = context,
        .timeout = message->timeout,
        .started_at = now,
        .heard_at = now,
        .max_body = message->max_body,
        .decodes_gzip = message->wants_gzip,
    };
    bool is_started =
        curl_request_set(transfer->easy, &transfer->arena, message, tls, &transfer->error) &&
        enter_curl(transfer);
    transfer->progress.is_in_curl = is_started;
    transfer->progress.has_failed = !is_started;
    task_after(transfer->deadline, is_started ? message->timeout : 0);
    return transfer;
}

void http_transfer_cancel(struct http_transfer *transfer)
{
    transfer->progress.receiver = NULL;
    if (transfer != transfer->client->delivering) {
        recycle(transfer);
    }
}

static void set_paused(struct http_transfer *transfer, bool is_paused)
{
    struct progress *progress = &transfer->progress;
    if (progress->is_paused != is_paused && progress->is_streaming) {
        progress->is_paused = is_paused;
        if (progress->is_in_curl) {
            curl_easy_pause(transfer->easy, is_paused ? CURLPAUSE_RECV : CURLPAUSE_CONT);
        }
    }
}

void http_transfer_pause(struct http_transfer *transfer)
{
    set_paused(transfer, true);
}

void http_transfer_resume(struct http_transfer *transfer)
{
    set_paused(transfer, false);
    mark_ready(transfer);
    task_soon(transfer->client->deliverer);
}

millis http_transfer_silence(const struct http_transfer *transfer)
{
    return loop_boot_time() - transfer->progress.heard_at;
}

struct http_client *http_client_new(struct loop *loop, struct error *error)
{
    CURLM *multi = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
    if (!multi) {
        error_format(error, ERROR_SYSTEM, "cannot set up libcurl");
        return NULL;
    }
    struct http_client *client = memory_new(1, sizeof *client);
    client->loop = loop;
    client->multi = multi;
    client->curl_timer = task_new(loop, on_curl_timer, client);
    client->deliverer = task_new(loop, deliver_all, client);
    TAILQ_INIT(&client->ready);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, client);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)MOST_SPARES);
    return client;
}

void http_client_free(struct http_client *client)
{
    struct http_transfer *next;
    for (struct http_transfer *transfer = LIST_FIRST(&client->running); transfer; transfer = next) {
        next = LIST_NEXT(transfer, link);
        recycle(transfer);
    }
    for (struct http_transfer *transfer = LIST_FIRST(&client->spares); transfer; transfer = next) {
        next = LIST_NEXT(transfer, link);
        destroy(transfer);
    }
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    task_free(client->curl_timer);
    task_free(client->deliverer);
    free(client);
}
