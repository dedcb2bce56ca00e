#include "flight.h"
#include "freshet/base/number.h"
#include "freshet/net/stats.h"
#include "freshet/wire/query_encode.h"

#include <math.h>

/* KEDA cuts its `time` to whole seconds, and clocks differ a little. */
#define PRESENT_SPAN (10 * SECOND)
#define GUARDED_SPAN MINUTE
#define LONGEST_TIMEOUT (2 * MINUTE)

/* One question being dealt with. */
struct asking {
    struct service *service;
    const struct question *question;
    reply_callback *done;
    void *context;
    millis now;
    struct text text;
    struct promql_query *query; /* owned, unless a poll has taken it over */
    struct poll *poll;
    millis time;
    millis asked_ago;     /* how far `time` lies before the caller's present */
    bool is_about_future; /* by the later of the clocks, as `asked_ago` is by the earlier */
    bool has_bad_time;
    millis timeout;
    struct error error;
};

bool ask_classify(const struct signals *signals, const struct promql_query *query,
                  enum subject *subject, struct error *error)
{
    const struct signal *signal = NULL;
    const struct selector *raw = NULL;
    ARRAY_EACH(use, promql_uses(query)) {
        const struct signal *named = signals_named_by(signals, use->selector);
        signal = named ? named : signal;
        raw = named ? raw : use->selector;
    }
    *subject = signal ? SUBJECT_SIGNALS : SUBJECT_UPSTREAM;
    if (signal && raw) {
        struct arena arena = {0};
        error_format(error, ERROR_UNSUPPORTED,
                     "a query cannot mix signals with other series; declare a signal for the "
                     "latter too, or use only raw series. The signal is %s, and the other is %s",
                     signal_settings(signal)->name.data, selector_describe(&arena, raw));
        arena_free(&arena);
        return false;
    }
    return !signal || promql_check_supported(query, error);
}

millis ask_covered_since(const struct signals *signals, const struct promql_query *query,
                         millis now)
{
    millis since = TIME_MIN;
    ARRAY_EACH(use, promql_uses(query)) {
        const struct signal *signal = signals_named_by(signals, use->selector);
        since = time_max(since, signal_covered_since(signal, now) + use->range);
    }
    return since;
}

void ask_write_key(struct buffer *out, const struct identity *identity, struct text query)
{
    /* No query starts with this byte, so the key of a query of signals can be its bare text. */
    buffer_add_byte(out, '\0');
    caller_write_scope(out, identity);
    buffer_add(out, query);
}

bool ask_parse_duration(struct text text, millis *duration)
{
    double seconds;
    return number_parse(text, &seconds) ? time_from_seconds(seconds, duration)
                                        : time_parse_duration(text, duration);
}

static void deliver(struct asking *asking, struct reply *reply)
{
    reply->is_about_past = asking->asked_ago > PRESENT_SPAN;
    reply->grounds.poll = asking->poll;
    if (!asking->question->is_inquiry) {
        poll_record(reply->is_about_past ? NULL : asking->poll, reply);
    }
    asking->done(asking->context, reply);
}

static struct waiter *fail(struct asking *asking)
{
    struct reply reply = {
        .kind = asking->error.kind == ERROR_UNAVAILABLE ? REPLY_REFUSED : REPLY_FAILED,
        .error = &asking->error,
        .now = asking->now,
        .origin = NO_ORIGIN,
        .coverage = NAN,
    };
    deliver(asking, &reply);
    return NULL;
}

static bool read_parameters(struct asking *asking)
{
    const struct form *form = &asking->question->form;
    const struct text *query = form_get(form, "query");
    const struct text *time = form_get(form, "time");
    const struct text *timeout = form_get(form, "timeout");
    asking->text = query ? *query : TEXT("");
    asking->time = asking->now;
    if (time && time->length > 0) {
        asking->has_bad_time = !time_parse_instant(*time, &asking->time);
        asking->is_about_future = asking->time > asking->now + GUARDED_SPAN;
        asking->asked_ago =
            asking->has_bad_time ? 0 : reader_earliest_now(&asking->service->reader) - asking->time;
        asking->time = time_min(asking->time, asking->now);
    }
    asking->timeout = asking->service->current->settings->query_timeout;
    if (timeout && timeout->length > 0) {
        if (!ask_parse_duration(*timeout, &asking->timeout) || asking->timeout <= 0) {
            return FAIL(&asking->error, ERROR_INVALID,
                        "invalid parameter \"timeout\": give seconds, or a duration such as 5s");
        }
        asking->timeout = time_min(asking->timeout, LONGEST_TIMEOUT);
    }
    return true;
}

static int compare_elements(const void *a, const void *b)
{
    return labels_compare(((const struct element *)a)->labels, ((const struct element *)b)->labels);
}

static struct waiter *answer_from_memory(struct asking *asking, const struct promql_query *query)
{
    struct service *service = asking->service;
    millis time = asking->asked_ago <= PRESENT_SPAN ? asking->now : asking->time;
    struct promql_vector vector;
    if (!signals_evaluate(service->current->signals, query, time, asking->now,
                          asking->question->arena, &vector, &asking->error) ||
        !signals_check(&vector, &asking->error)) {
        return fail(asking);
    }
    if (promql_as_input(query)) {
        ARRAY_SORT(&vector.elements, compare_elements);
    }
    struct reply reply = {
        .kind = REPLY_SIGNAL,
        .status = 200,
        .summary = {.count = vector.elements.count, .has_value = vector.elements.count == 1},
        .now = asking->now,
        .origin = vector.elements.count ? time : time_min(vector.complete_at, time),
        .coverage = NAN,
    };
    ARRAY_EACH(element, &vector.elements) {
        element->evidence.origin = time_min(element->evidence.origin, time);
        reply.origin = time_min(reply.origin, element->evidence.origin);
        reply.interval = time_max(reply.interval, element->evidence.interval);
        reply.summary.value = element->value;
    }
    buffer_clear(&service->scratch);
    query_encode_vector(&service->scratch, &vector.elements, asking->now);
    reply.body = buffer_text(&service->scratch);
    deliver(asking, &reply);
    return NULL;
}

/* Returns why there can be no guard, or else NULL with `poll` set to one that has it. */
static const char *find_guard(struct asking *asking, const struct identity *identity)
{
    struct service *service = asking->service;
    const struct settings *settings = service->current->settings;
    struct buffer *key = &service->scratch;
    buffer_clear(key);
    ask_write_key(key, identity, asking->text);
    struct poll *poll = polls_find(&service->polls, buffer_text(key));
    if (!poll) {
        poll = polls_add(&service->polls, POLL_GUARDED, buffer_text(key), asking->query,
                         settings->limits.guarded_queries, asking->now);
        asking->query = poll ? NULL : asking->query;
    }
    asking->poll = poll;
    if (!poll) {
        stats_count(STAT_LIMIT_GUARDED_QUERIES);
        return "too many queries are being guarded";
    }
    if (asking->now < poll->off_until) {
        return "the query selects too much";
    }
    if (!poll->lookout.guard) {
        poll->identity = caller_copy(identity, &poll->arena);
        poll->lookout.identity = &poll->identity;
        poll->lookout.guard = guard_new(poll->query, settings->guard, service->polls.wheel);
    }
    return NULL;
}

static struct waiter *pass_on(struct asking *asking, const char *guard_off)
{
    struct service *service = asking->service;
    const struct question *question = asking->question;
    const struct identity identity =
        caller_identity(service_settings(service), question->caller, &question->headers,
                        &question->form, question->arena);
    if (identity.uses_credentials &&
        !caller_check_tenant(service->reader.upstream, &question->headers, question->arena,
                             &asking->error)) {
        return fail(asking);
    }
    if (!guard_off && (asking->has_bad_time || asking->asked_ago > GUARDED_SPAN)) {
        guard_off = "the query is about the past";
    }
    if (!guard_off && asking->is_about_future) {
        guard_off = "the query is about the future";
    }
    guard_off = guard_off ? guard_off : guard_exemption(asking->query);
    asking->poll = NULL;
    guard_off = guard_off ? guard_off : find_guard(asking, &identity);

    /* A little early, so that the 504 is with the caller by the time that was promised. */
    struct http_message message = question->message;
    message.timeout = asking->timeout - time_min(asking->timeout / 25, 100);
    const struct text *nocache = form_get(&question->form, "nocache");
    const struct departure departure = {
        .message = &message,
        .identity = &identity,
        .poll = asking->poll,
        .guard_off = guard_off,
        .time = asking->time < asking->now ? asking->time : TIME_MAX,
        .bypasses_shift = nocache && text_is(*nocache, "1"),
        .is_inquiry = question->is_inquiry,
    };
    return flight_join(service, &departure, asking->done, asking->context);
}

static struct waiter *answer_signals(struct asking *asking, const struct promql_query *query)
{
    struct service *service = asking->service;
    const struct question *question = asking->question;
    if (asking->has_bad_time) {
        error_format(&asking->error, ERROR_INVALID,
                     "invalid parameter \"time\": give RFC 3339, or seconds since the epoch");
        return fail(asking);
    }
    if (!caller_check_tenant(service->reader.upstream, &question->headers, question->arena,
                             &asking->error)) {
        return fail(asking);
    }
    if (asking->asked_ago > PRESENT_SPAN &&
        asking->time < ask_covered_since(service->current->signals, query, asking->now)) {
        return pass_on(asking, "the query is about the past");
    }
    return answer_from_memory(asking, query);
}

static struct waiter *answer_unknown(struct asking *asking)
{
    struct service *service = asking->service;
    const struct generation *generation = service->current;
    asking->query = promql_parse(asking->text, &asking->error);
    if (!asking->query && asking->error.kind == ERROR_TOO_LARGE) {
        stats_count(STAT_LIMIT_QUERY);
        asking->error.kind = ERROR_INVALID;
        return fail(asking);
    }
    if (!asking->query) {
        /* It may be in the upstream's own dialect; if not, the upstream says what is wrong. */
        return reader_has_upstream(&service->reader) ? pass_on(asking, "the query does not parse")
                                                     : fail(asking);
    }
    enum subject subject;
    if (!ask_classify(generation->signals, asking->query, &subject, &asking->error)) {
        return fail(asking);
    }
    if (subject == SUBJECT_UPSTREAM) {
        return pass_on(asking, NULL);
    }
    const struct promql_query *query = asking->query;
    if (asking->question->is_inquiry) {
        return answer_signals(asking, query);
    }
    asking->poll = polls_add(&service->polls, POLL_SIGNAL, asking->text, asking->query,
                             generation->settings->limits.guarded_queries, asking->now);
    if (asking->poll) {
        asking->poll->generation = generation->number;
        asking->query = NULL;
    }
    return answer_signals(asking, query);
}

/* The poll of a query that is known to be one of signals, or NULL. */
static struct poll *find_signal_poll(struct asking *asking)
{
    const struct generation *generation = asking->service->current;
    struct poll *poll = polls_find(&asking->service->polls, asking->text);
    if (!poll || poll->kind != POLL_SIGNAL) {
        return NULL;
    }
    enum subject subject = SUBJECT_SIGNALS;
    if (poll->generation != generation->number &&
        (!ask_classify(generation->signals, poll->query, &subject, &asking->error) ||
         subject != SUBJECT_SIGNALS)) {
        poll_drop(poll);
        return NULL;
    }
    poll->generation = generation->number;
    return poll;
}

struct waiter *ask(struct service *service, const struct question *question, reply_callback *done,
                   void *context)
{
    struct asking asking = {service, question, done, context, .now = reader_now(&service->reader)};
    if (!read_parameters(&asking)) {
        return fail(&asking);
    }
    asking.poll = find_signal_poll(&asking);
    struct waiter *waiter =
        asking.poll ? answer_signals(&asking, asking.poll->query) : answer_unknown(&asking);
    promql_free(asking.query);
    return waiter;
}
