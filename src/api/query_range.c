/* /api/v1/query_range */
#include "ask.h"
#include "freshet/net/stats.h"
#include "freshet/wire/query_encode.h"
#include "ranges.h"
#include "sliced.h"

#include <math.h>

#define MOST_STEPS 11000 /* as in Prometheus */

struct range_query {
    struct sliced sliced;
    struct promql_query *query;
    struct history *history;
    millis time;
    millis end;
    millis step;
};

static enum progress take_step(struct sliced *sliced, struct error *error)
{
    struct range_query *range = CONTAINER_OF(sliced, struct range_query, sliced);
    millis now = reader_now(&sliced->exchange->service->reader);
    if (range->time > time_min(range->end, now)) {
        struct batch batch = {0};
        range_to_batch(range->history, &batch);
        query_encode_matrix(&sliced->parts[0], &batch, NULL);
        batch_free(&batch);
        return PROGRESS_DONE;
    }
    /* What would be refused at an instant is a gap here. */
    struct promql_vector vector;
    if (signals_evaluate(sliced->generation->signals, range->query, range->time, now,
                         &sliced->arena, &vector, error)) {
        ARRAY_EACH(element, &vector.elements) {
            if (vector.absence || !isfinite(element->value)) {
                element->evidence.refusal = "";
            }
        }
        history_add(range->history, &vector.elements, range->time);
    } else if (error->kind != ERROR_UNAVAILABLE) {
        return PROGRESS_FAILED;
    }
    range->time += range->step;
    sliced->working_size = history_point_count(range->history) * sizeof(struct sample);
    return range_check_points(history_point_count(range->history), error) ? PROGRESS_MORE
                                                                          : PROGRESS_FAILED;
}

static void release(struct sliced *sliced)
{
    struct range_query *range = CONTAINER_OF(sliced, struct range_query, sliced);
    history_free(range->history);
    promql_free(range->query);
}

static bool read_instant(const struct form *form, const char *name, millis *time,
                         struct error *error)
{
    const struct text *value = form_get(form, name);
    return (value && time_parse_instant(*value, time)) ||
           FAIL(error, ERROR_INVALID,
                "invalid parameter \"%s\": give RFC 3339, or seconds since the epoch", name);
}

static bool read_range(const struct form *form, struct range_query *range, struct error *error)
{
    if (!read_instant(form, "start", &range->time, error) ||
        !read_instant(form, "end", &range->end, error)) {
        return false;
    }
    const struct text *step = form_get(form, "step");
    if (!step || !ask_parse_duration(*step, &range->step) || range->step <= 0) {
        return FAIL(error, ERROR_INVALID,
                    "invalid parameter \"step\": give seconds above 0, or a duration such as 15s");
    }
    if (range->end < range->time) {
        return FAIL(error, ERROR_INVALID, "invalid parameter \"end\": it lies before \"start\"");
    }
    if ((range->end - range->time) / range->step > MOST_STEPS) {
        stats_count(STAT_LIMIT_RANGE_POINTS);
        return FAIL(error, ERROR_INVALID, "the range has more than %d steps; use a longer step",
                    MOST_STEPS);
    }
    return true;
}

/* Sets `*is_local` if the query is one of signals, and is to be answered from memory. */
static bool plan(struct exchange *exchange, const struct form *form, struct range_query *range,
                 bool *is_local, struct error *error)
{
    struct service *service = exchange->service;
    const struct signals *signals = service->current->signals;
    const struct text *text = form_get(form, "query");
    enum subject subject = SUBJECT_UPSTREAM;
    range->query = text ? promql_parse(*text, error) : NULL;
    if (range->query && !ask_classify(signals, range->query, &subject, error)) {
        return false;
    }
    if (subject == SUBJECT_UPSTREAM) {
        return true;
    }
    if (!read_range(form, range, error)) {
        return false;
    }
    millis uncovered =
        ask_covered_since(signals, range->query, reader_now(&service->reader)) - range->time;
    *is_local = uncovered <= 0 || !reader_has_upstream(&service->reader);
    range->time += uncovered > 0 ? time_ceiling(uncovered, range->step) : 0;
    return true;
}

void serve_query_range(struct exchange *exchange)
{
    static const struct sliced_steps steps = {.step = take_step, .release = release};
    struct form form;
    if (!exchange_form(exchange, &form)) {
        return;
    }
    struct range_query *range = arena_alloc(exchange->arena, 1, sizeof *range);
    struct error error;
    bool is_local = false;
    bool is_planned = plan(exchange, &form, range, &is_local, &error);
    struct promql_query *query = range->query;
    if (!is_planned) {
        http_reply_error(exchange->request, &error);
    } else if (!is_local) {
        serve_relay(exchange);
    } else if (exchange_check_tenant(exchange)) {
        range->history = history_new();
        sliced_start(&range->sliced, exchange, &steps, HTTP_JSON);
        return;
    }
    promql_free(query);
}
