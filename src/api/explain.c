/* /api/v1/explain: asks as a scaler would, and tells what lay behind the reply. */
#include "explain.h"

#include "ask.h"
#include "routes.h"

#include <math.h>

struct inquiry {
    struct exchange *exchange;
    struct text query;
    bool is_waiting; /* for the upstream */
};

static void write_answer(struct json *json, const struct reply *reply)
{
    bool is_given = !reply->error && reply->status == 200;
    json_begin_object(json, "answer");
    json_string(json, "outcome", reply_kind_name(reply->kind));
    if (reply->error) {
        /* An answer that is too large to judge is relayed, with whatever status it has. */
        json_number(json, "status",
                    reply->kind == REPLY_UNGUARDED ? NAN
                                                   : (double)http_status_of(reply->error->kind));
        json_string(json, "error", reply->error->message);
    } else {
        json_integer(json, "status", reply->status);
        json_string(json, "error", is_given ? NULL : query_decode_excerpt(reply->body).text);
    }
    json_number(json, "elements", is_given ? (double)reply->summary.count : NAN);
    json_number(json, "value", is_given && reply->summary.has_value ? reply->summary.value : NAN);
    findings_write_age(json, "age", is_given ? reply->origin : NO_ORIGIN, reply->now);
    json_end_object(json);
}

static void write_explanation(struct json *json, const struct inquiry *inquiry,
                              const struct reply *reply)
{
    struct arena *arena = inquiry->exchange->arena;
    struct signals *signals = inquiry->exchange->service->current->signals;
    json_text(json, "query", inquiry->query);
    json_seconds(json, "time", reply->now);
    write_answer(json, reply);

    /* A reply that has been to the upstream is not one of signals, whatever a reload has added. */
    struct error error;
    enum subject subject;
    struct promql_query *query = inquiry->is_waiting ? NULL : promql_parse(inquiry->query, &error);
    if (query && ask_classify(signals, query, &subject, &error) && subject == SUBJECT_SIGNALS) {
        json_string(json, "source", "signals");
        explain_signals(json, signals, query, reply->now, arena);
    } else {
        json_string(json, "source", "upstream");
        explain_guard(json, reply, arena);
    }
    promql_free(query);
}

static void send_explanation(void *context, const struct reply *reply)
{
    const struct inquiry *inquiry = context;
    struct http_request *request = inquiry->exchange->request;
    if (reply->kind == REPLY_FAILED && reply->error && http_status_of(reply->error->kind) < 500) {
        http_reply_error(request, reply->error);
        return;
    }
    struct buffer body = {0};
    struct json json = {.out = &body};
    json_begin_success(&json);
    write_explanation(&json, inquiry, reply);
    json_end_success(&json);
    http_add_header(request, "Cache-Control", TEXT("no-store"));
    http_reply(request, 200, HTTP_JSON, buffer_text(&body));
    buffer_free(&body);

    /* A guard that was set up only for this must not take a place from those of scalers. */
    if (reply->grounds.poll && poll_answer_count(reply->grounds.poll) == 0) {
        poll_drop(reply->grounds.poll);
    }
}

void serve_explain(struct exchange *exchange)
{
    struct question question = {
        .caller = exchange->caller, .arena = exchange->arena, .is_inquiry = true};
    if (!exchange_form(exchange, &question.form)) {
        return;
    }
    const struct text *query = form_get(&question.form, "query");
    if (!query || form_get(&question.form, "time")) {
        exchange_fail(exchange, ERROR_INVALID,
                      query ? "invalid parameter \"time\": only the present can be explained"
                            : "missing parameter \"query\": give the query as the scaler asks it");
        return;
    }
    struct inquiry *inquiry = arena_alloc(exchange->arena, 1, sizeof *inquiry);
    *inquiry = (struct inquiry){exchange, *query, false};
    exchange->path = TEXT("/api/v1/query");
    question.headers = http_request_headers(exchange->request);
    question.message = exchange_message(exchange);
    struct waiter *waiter = ask(exchange->service, &question, send_explanation, inquiry);
    if (waiter) {
        inquiry->is_waiting = true;
        http_on_hangup(exchange->request, ask_cancel, waiter);
    }
}
