/* /api/v1/advise */
#include "ask.h"
#include "freshet/wire/json.h"
#include "sliced.h"

struct advising {
    struct sliced sliced;
    struct json json;
    struct identity identity;
    bool sees_signals;
    struct ARRAY(struct poll *) polls; /* held */
    size_t done;
    size_t hidden;
};

static void write_duration(struct json *json, const char *key, millis duration)
{
    if (duration < 0) {
        json_null(json, key);
    } else {
        json_seconds(json, key, duration);
    }
}

static void write_pollers(struct json *json, const struct advice *advice)
{
    json_begin_array(json, "pollers");
    for (size_t i = 0; i < advice->poller_count; i++) {
        const struct poller *poller = &advice->pollers[i];
        json_begin_object(json, NULL);
        json_string(json, "clock", poller->is_hpa ? "hpa" : "pollingInterval");
        write_duration(json, "period", poller->period);
        write_duration(json, "worst_case_age", poller->worst_age);
        json_string(json, "pace", pace_name(poller->pace));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_poll(struct advising *advising, const struct poll *poll)
{
    struct json *json = &advising->json;
    millis now = reader_now(&advising->sliced.exchange->service->reader);
    const struct advice advice = advice_for(&poll->cadence, now - STORE_LAG_SPAN);
    const struct store *store = signals_store(advising->sliced.generation->signals);
    bool is_signal = poll->kind == POLL_SIGNAL;

    json_begin_object(json, NULL);
    json_text(json, "query", promql_text(poll->query));
    json_string(json, "kind", is_signal ? "signal" : "guarded");
    json_integer(json, "polls", (int64_t)poll->cadence.count);
    write_duration(json, "scrape_interval", advice.interval);
    write_pollers(json, &advice);
    write_duration(json, "longest_wait", advice.longest_wait);
    write_duration(json, "worst_case_age", advice.worst_age);
    /* The upstream computes a guarded answer when it is asked, so no copy here can lag. */
    write_duration(json, "own_lag", is_signal ? store_lag(store, now) : 0);
    write_duration(json, "median_age", advice.median_age);
    write_duration(json, "oldest_age", advice.oldest_age);
    json_number(json, "repeat_share", advice.repeat_share);
    write_duration(json, "recommended_polling_interval", advice.recommended_period);
    write_duration(json, "recommended_stabilization_window", advice.recommended_window);
    json_end_object(json);
}

/* A guarded query, its text included, is shown only to a caller who would share its state. */
static bool is_visible(const struct advising *advising, const struct poll *poll)
{
    if (poll->kind == POLL_SIGNAL) {
        return advising->sees_signals;
    }
    struct buffer *key = &advising->sliced.exchange->service->scratch;
    buffer_clear(key);
    ask_write_key(key, &advising->identity, promql_text(poll->query));
    return text_equal(buffer_text(key), poll->key);
}

static enum progress step(struct sliced *sliced, struct error *error)
{
    (void)error;
    struct advising *advising = CONTAINER_OF(sliced, struct advising, sliced);
    struct json *json = &advising->json;
    if (advising->done == 0) {
        json_begin_success(json);
        json_begin_array(json, "queries");
    }
    if (advising->done == advising->polls.count) {
        json_end_array(json);
        json_integer(json, "hidden", (int64_t)advising->hidden);
        json_end_success(json);
        return PROGRESS_DONE;
    }
    const struct poll *poll = advising->polls.items[advising->done++];
    if (is_visible(advising, poll)) {
        write_poll(advising, poll);
    } else {
        advising->hidden++;
    }
    return PROGRESS_MORE;
}

static void release(struct sliced *sliced)
{
    ARRAY_EACH(poll, &CONTAINER_OF(sliced, struct advising, sliced)->polls) {
        poll_release(*poll);
    }
}

static int compare_polls(const void *a, const void *b)
{
    return text_compare(promql_text((*(struct poll *const *)a)->query),
                        promql_text((*(struct poll *const *)b)->query));
}

void serve_advise(struct exchange *exchange)
{
    static const struct sliced_steps steps = {step, .release = release};
    struct service *service = exchange->service;
    struct form form;
    if (!exchange_form(exchange, &form)) {
        return;
    }
    const struct http_headers headers = http_request_headers(exchange->request);
    struct advising *advising = arena_alloc(exchange->arena, 1, sizeof *advising);
    advising->json.out = &advising->sliced.parts[0];
    advising->identity = caller_identity(service_settings(service), exchange->caller, &headers,
                                         &form, exchange->arena);
    advising->sees_signals = exchange_is_own_tenant(exchange);
    for (size_t kind = 0; kind < POLL_KIND_COUNT; kind++) {
        for (struct poll *poll = TAILQ_FIRST(&service->polls.lists[kind]); poll;
             poll = TAILQ_NEXT(poll, link)) {
            if (poll->cadence.count > 0) {
                ARENA_PUSH(exchange->arena, &advising->polls, poll_hold(poll));
            }
        }
    }
    ARRAY_SORT(&advising->polls, compare_polls);
    sliced_start(&advising->sliced, exchange, &steps, HTTP_JSON);
}
