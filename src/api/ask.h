/* The one way to an instant query's answer, for HTTP and gRPC alike. */
#ifndef FRESHET_API_ASK_H
#define FRESHET_API_ASK_H

#include "caller.h"
#include "state.h"

/* Borrowed for the length of the call. */
struct question {
    struct form form; /* `query`, and perhaps `time`, `timeout` and others */
    enum caller caller;
    struct http_headers headers;
    /* As it goes to the upstream, if it does: the method, target and body. */
    struct http_message message;
    struct arena *arena; /* for scratch */
    bool is_inquiry;     /* it is asked for an explanation, and does not count as a poll */
};

/*
 * Calls back once, unless cancelled. If the answer is at hand it does so before it returns, and
 * gives NULL. An answer too large to hold is ERROR_TOO_LARGE, and can be had by relaying.
 */
struct waiter *ask(struct service *service, const struct question *question, reply_callback *done,
                   void *context);

/* Takes the `struct waiter` untyped, so that it serves as the callback of a hang-up. */
void ask_cancel(void *context);

enum subject {
    SUBJECT_SIGNALS,
    SUBJECT_UPSTREAM,
};

/* Fails for a query that mixes signals with other series, or cannot be evaluated over signals. */
bool ask_classify(const struct signals *signals, const struct promql_query *query,
                  enum subject *subject, struct error *error);

/* The earliest time for which a query of signals can be answered from memory. */
millis ask_covered_since(const struct signals *signals, const struct promql_query *query,
                         millis now);

/* The key of a guarded query's poll. */
void ask_write_key(struct buffer *out, const struct identity *identity, struct text query);

/* Seconds, or a duration such as 1m, as the query API takes them. */
bool ask_parse_duration(struct text text, millis *duration);

#endif
