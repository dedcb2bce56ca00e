/* /api/v1/query */
#include "ask.h"
#include "decision.h"
#include "freshet/base/number.h"
#include "routes.h"

#include <math.h>

static void add_seconds(struct http_request *request, struct buffer *scratch, const char *name,
                        millis value)
{
    buffer_clear(scratch);
    time_write_seconds(scratch, value);
    http_add_header(request, name, buffer_text(scratch));
}

static void add_stamps(struct http_request *request, const struct reply *reply)
{
    struct buffer value = {0};
    if (reply->origin != NO_ORIGIN && !reply->error) {
        add_seconds(request, &value, "Freshet-Origin", reply->origin);
        add_seconds(request, &value, "Freshet-Age", time_max(reply->now - reply->origin, 0));
    }
    if (!isnan(reply->coverage)) {
        buffer_clear(&value);
        number_write(&value, round(reply->coverage * 1000) / 1000);
        http_add_header(request, "Freshet-Coverage", buffer_text(&value));
    }
    if (reply->guard_off) {
        buffer_clear(&value);
        buffer_printf(&value, "off; %s", reply->guard_off);
        http_add_header(request, "Freshet-Guard", buffer_text(&value));
    }
    buffer_free(&value);
}

static void send_reply(void *context, const struct reply *reply)
{
    struct exchange *exchange = context;
    struct http_request *request = exchange->request;
    if (reply->error && reply->kind == REPLY_UNGUARDED) {
        http_add_header(request, "Freshet-Guard", TEXT("off; the answer is too large"));
        serve_relay(exchange);
        return;
    }
    decision_record(CHANNEL_HTTP, reply);
    add_stamps(request, reply);
    if (reply->error) {
        http_reply_error(request, reply->error);
    } else if (reply->kind == REPLY_SIGNAL) {
        http_reply(request, reply->status, HTTP_JSON, reply->body);
    } else {
        http_reply(request, reply->status, exchange_copy_headers(exchange, &reply->headers),
                   reply->body);
    }
}

void serve_query(struct exchange *exchange)
{
    struct http_request *request = exchange->request;
    struct question question = {.caller = exchange->caller, .arena = exchange->arena};
    if (!exchange_form(exchange, &question.form)) {
        return;
    }
    question.headers = http_request_headers(request);
    question.message = exchange_message(exchange);
    struct waiter *waiter = ask(exchange->service, &question, send_reply, exchange);
    if (waiter) {
        http_on_hangup(request, ask_cancel, waiter);
    }
}
