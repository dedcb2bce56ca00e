#include "trigger.h"

#include "freshet/base/number.h"

#include <math.h>

/* KEDA hands the HPA its target in thousandths. */
#define LEAST_THRESHOLD 0.001

static bool is_known_key(struct text key)
{
    /* KEDA passes on all of a trigger's metadata, the keys that are meant for itself too. */
    static const char *const keys[] = {
        "query",     "threshold",   "activationThreshold", "scalerAddress", "enableTLS",
        "unsafeSsl", "tlsCertFile", "tlsClientCert",       "tlsClientKey",  "caCert",
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_is(key, keys[i])) {
            return true;
        }
    }
    return false;
}

/* Leaves the number as it is if the key is left out. */
static bool read_number(const struct scaler_request *request, const char *key, double *number,
                        struct error *error)
{
    const struct text *value = grpc_metadata(request, key);
    return !value || (number_parse(http_trim(*value), number) && isfinite(*number)) ||
           FAIL(error, ERROR_INVALID, "metadata `%s` must be a number, such as '10' or '0.5'", key);
}

bool trigger_read(const struct scaler_request *request, struct trigger *trigger,
                  struct error *error)
{
    /* To ignore one, such as `customHeaders`, could be to answer another question. */
    ARRAY_EACH(entry, &request->metadata) {
        if (!is_known_key(entry->name)) {
            return FAIL(error, ERROR_INVALID,
                        "metadata `%.64s` is unknown; freshet takes `query`, `threshold` and "
                        "`activationThreshold`",
                        entry->name.data);
        }
    }
    const struct text *query = grpc_metadata(request, "query");
    if (!query || http_trim(*query).length == 0) {
        return FAIL(error, ERROR_INVALID, "metadata `query` is required: a signal, or any PromQL");
    }
    *trigger = (struct trigger){*query, .threshold = NAN};
    if (!read_number(request, "threshold", &trigger->threshold, error) ||
        !read_number(request, "activationThreshold", &trigger->activation_threshold, error)) {
        return false;
    }
    return isnan(trigger->threshold) || trigger->threshold >= LEAST_THRESHOLD ||
           FAIL(error, ERROR_INVALID, "metadata `threshold` must be at least %g", LEAST_THRESHOLD);
}

struct question trigger_question(struct text query, enum caller caller, struct http_headers headers,
                                 struct arena *arena)
{
    struct question question = {.caller = caller, .headers = headers, .arena = arena};
    ARENA_PUSH(arena, &question.form, (struct form_field){TEXT("query"), query});
    struct buffer target = {0};
    buffer_add_string(&target, "/api/v1/query?");
    form_encode_query(&target, query, TIME_MAX);
    question.message = (struct http_message){HTTP_GET, .target = arena_take(arena, &target)};
    return question;
}

static enum error_kind kind_of_status(int status)
{
    switch (status) {
    case 400:
    case 422:
        return ERROR_INVALID;
    case 401:
        return ERROR_UNAUTHENTICATED;
    case 403:
        return ERROR_FORBIDDEN;
    default:
        return ERROR_UPSTREAM;
    }
}

bool trigger_value(const struct reply *reply, double *value, struct error *error)
{
    const struct query_summary *summary = &reply->summary;
    if (reply->error) {
        *error = *reply->error;
        return false;
    }
    if (reply->status != 200) {
        return FAIL(error, kind_of_status(reply->status),
                    "the upstream answered `query` with status %d: %s", reply->status,
                    query_decode_excerpt(reply->body).text);
    }
    if (summary->count == 0) {
        return FAIL(error, ERROR_UNAVAILABLE,
                    "the answer to `query` is empty; if that means no load, add `or vector(0)`");
    }
    if (summary->count > 1) {
        return FAIL(error, ERROR_INVALID,
                    "the answer to `query` has %zu elements; select one, or aggregate them",
                    summary->count);
    }
    if (!summary->has_value) {
        return FAIL(error, ERROR_INVALID, "the answer to `query` is not a number");
    }
    *value = summary->value;
    return isfinite(*value) ||
           FAIL(error, ERROR_UNAVAILABLE, "the answer to `query` is NaN or infinite");
}
