/*
 * /api/v1/overview, which feeds the status page: the upstream, and one page each of groups and
 * guarded queries, worst first. It takes `filter`, `standing`, `groups_after` and `queries_after`.
 */
#include "findings.h"
#include "shortlist.h"
#include "sliced.h"

#include <inttypes.h>
#include <math.h>

#define CHART_POINTS 40
#define LONGEST_CHART (10 * MINUTE)

/* One point of an expression can rest on thousands of groups. After this, rows get no chart. */
#define CHARTING_TIME SECOND

/* A key comes back in a URL, so a query gives only its start and its id. */
#define MOST_KEY_LENGTH 200

struct overview {
    struct sliced sliced;
    const char *filter;     /* a part of the name, in any letter case */
    enum standing standing; /* STANDING_COUNT for any */
    size_t standings[STANDING_COUNT];
    struct shortlist groups;
    struct shortlist queries;

    size_t signal; /* how far the groups have been looked at */
    size_t cursor;
    size_t row; /* how far their charts have been drawn */
    size_t point;
    millis charting_until; /* by the boot clock */
    millis chart_end;
    millis chart_step;
};

/* Counts what passes the filter, whichever standing is chosen. */
static struct row *offer(struct overview *overview, struct shortlist *list, enum standing standing,
                         const char *name, const char *key)
{
    if (!strcasestr(name, overview->filter)) {
        return NULL;
    }
    overview->standings[standing]++;
    if (overview->standing != STANDING_COUNT && overview->standing != standing) {
        return NULL;
    }
    return shortlist_offer(list, arena_printf(&overview->sliced.arena, "%d %s", standing, key));
}

static void gather_groups(struct overview *overview, struct signal *signal, millis now)
{
    struct arena *arena = &overview->sliced.arena;
    struct group_reports reports = {0};
    if (!signal_report(signal, NULL, &overview->cursor, SLICED_REPORT_BUDGET, now, arena,
                       &reports)) {
        overview->signal++;
        overview->cursor = 0;
    }
    ARRAY_EACH(report, &reports) {
        const struct selector own = signal_group_selector(signal, report->element.labels, arena);
        const char *name = selector_describe(arena, &own);
        struct row *row = offer(overview, &overview->groups, findings_standing(report), name, name);
        if (row) {
            struct json json = {.out = &row->json};
            row->signal = signal;
            row->labels = labels_copy(&row->arena, report->element.labels);
            json_begin_object(&json, NULL);
            findings_write_group(&json, name, report, now);
        }
    }
}

/* NaN where it was refused, or where memory does not reach. */
static double value_at(const struct row *row, millis time, millis now, struct arena *arena)
{
    const struct selector own = signal_group_selector(row->signal, row->labels, arena);
    struct promql_vector vector;
    struct error error;
    if (time < signal_covered_since(row->signal, now) ||
        !signals_select(row->signal, &own, time, now, arena, &vector, &error) || vector.absence) {
        return NAN;
    }
    ARRAY_EACH(element, &vector.elements) {
        if (labels_equal(element->labels, row->labels) && !element->evidence.refusal) {
            return element->value;
        }
    }
    return NAN;
}

/* One point at a time, because each is an evaluation of a group that may be huge. */
static void draw_point(struct overview *overview, millis now)
{
    struct row *row = &overview->groups.rows[overview->row];
    struct json json = {&row->json, .needs_comma = true};
    if (overview->point == 0) {
        if (overview->row == 0) {
            overview->charting_until = loop_boot_time() + CHARTING_TIME;
        } else if (loop_boot_time() > overview->charting_until) {
            json_null(&json, "history");
            overview->row++;
            return;
        }
        json_begin_array(&json, "history");
    }
    millis steps_back = CHART_POINTS - (millis)++overview->point;
    millis time = time_min(overview->chart_end - steps_back * overview->chart_step, now);
    json_number(&json, NULL, value_at(row, time, now, &overview->sliced.arena));
    if (overview->point == CHART_POINTS) {
        json_end_array(&json);
        overview->row++;
        overview->point = 0;
    }
}

static enum standing standing_of_poll(const struct poll *poll)
{
    if (poll->last_kind == REPLY_REFUSED || poll->last_kind == REPLY_FAILED) {
        return STANDING_REFUSED;
    }
    return poll->last_kind == REPLY_PASSED && !(poll->last_coverage < 1) ? STANDING_OK
                                                                         : STANDING_DEGRADED;
}

/* Each was answered with its caller's credentials, so no value, label or error is told. */
static void gather_queries(struct overview *overview, const struct polls *polls, millis now)
{
    struct arena *arena = &overview->sliced.arena;
    const struct poll *poll;
    TAILQ_FOREACH(poll, &polls->lists[POLL_GUARDED], link) {
        struct text query = promql_text(poll->query);
        const char *name = query.data;
        const char *key = arena_printf(arena, "%.*s %08" PRIx32, MOST_KEY_LENGTH, name, poll->id);
        struct row *row = poll_answer_count(poll) == 0 ? NULL
                                                       : offer(overview, &overview->queries,
                                                               standing_of_poll(poll), name, key);
        if (row) {
            struct json json = {.out = &row->json};
            json_begin_object(&json, NULL);
            json_text(&json, "query", query);
            json_string(&json, "standing", findings_standing_name(standing_of_poll(poll)));
            json_string(&json, "outcome", reply_kind_name(poll->last_kind));
            json_number(&json, "age", poll->last_age < 0 ? NAN : time_seconds(poll->last_age));
            json_number(&json, "coverage", poll->last_coverage);
            json_integer(&json, "polls", (int64_t)poll_answer_count(poll));
            findings_write_age(&json, "polled", poll->asked_at, now);
        }
    }
}

static const char *protocol_name(const struct service *service)
{
    if (!reader_has_upstream(&service->reader)) {
        return "remote write";
    }
    return sync_uses_query_api(service->current->sync) ? "query API" : "remote read";
}

static void write_upstream(struct json *json, const struct service *service)
{
    const struct reader *reader = &service->reader;
    json_begin_object(json, "upstream");
    json_string(json, "protocol", protocol_name(service));
    json_seconds(json, "skew", reader->clock.skew);
    json_begin_array(json, "replicas");
    for (size_t i = 0; i < upstream_replica_count(reader->upstream); i++) {
        const struct replica_status *replica = upstream_replica(reader->upstream, i);
        bool has_failed = !replica->is_healthy && replica->last_failure != 0;
        json_begin_object(json, NULL);
        json_text(json, "url", replica->url);
        json_string(json, "health", has_failed ? "down" : replica->last_answer ? "up" : "untried");
        json_bool(json, "current", i == upstream_current(reader->upstream));
        findings_write_age(json, "answered",
                           replica->last_answer ? replica->last_answer : NO_ORIGIN,
                           loop_wall_time());
        json_string(json, "error", has_failed ? replica->failure.message : NULL);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_overview(struct overview *overview, const struct service *service, millis now)
{
    struct json json = {.out = &overview->sliced.parts[0]};
    json_begin_success(&json);
    json_seconds(&json, "time", now);
    json_seconds(&json, "history_span", CHART_POINTS * overview->chart_step);
    write_upstream(&json, service);
    json_begin_object(&json, "standings");
    for (enum standing standing = 0; standing < STANDING_COUNT; standing++) {
        json_integer(&json, findings_standing_name(standing),
                     (int64_t)overview->standings[standing]);
    }
    json_end_object(&json);
    shortlist_write(&overview->groups, &json, "groups");
    shortlist_write(&overview->queries, &json, "queries");
    json_end_success(&json);
}

static enum progress take_step(struct sliced *sliced, struct error *error)
{
    (void)error;
    struct overview *overview = CONTAINER_OF(sliced, struct overview, sliced);
    struct service *service = sliced->exchange->service;
    millis now = reader_now(&service->reader);
    struct signal *signal = signals_at(sliced->generation->signals, overview->signal);
    if (signal) {
        gather_groups(overview, signal, now);
    } else if (overview->row < overview->groups.count) {
        draw_point(overview, now);
    } else {
        gather_queries(overview, &service->polls, now);
        write_overview(overview, service, now);
        return PROGRESS_DONE;
    }
    return PROGRESS_MORE;
}

static void release(struct sliced *sliced)
{
    struct overview *overview = CONTAINER_OF(sliced, struct overview, sliced);
    shortlist_free(&overview->groups);
    shortlist_free(&overview->queries);
}

static const char *parameter(const struct form *form, const char *name)
{
    const struct text *value = form_get(form, name);
    return value ? value->data : "";
}

void serve_overview(struct exchange *exchange)
{
    static const struct sliced_steps steps = {.step = take_step, .release = release};
    struct form form;
    if (!exchange_form(exchange, &form) || !exchange_check_tenant(exchange)) {
        return;
    }
    struct overview *overview = arena_alloc(exchange->arena, 1, sizeof *overview);
    const char *standing = parameter(&form, "standing");
    while (overview->standing < STANDING_COUNT &&
           strcmp(standing, findings_standing_name(overview->standing)) != 0) {
        overview->standing++;
    }
    if (overview->standing == STANDING_COUNT && *standing) {
        exchange_fail(exchange, ERROR_INVALID,
                      "invalid parameter \"standing\": give refused, absent, degraded or ok");
        return;
    }
    overview->filter = parameter(&form, "filter");
    overview->groups.after = parameter(&form, "groups_after");
    overview->queries.after = parameter(&form, "queries_after");

    /* On a grid, so that a chart does not change its shape with each refresh. */
    millis span = time_min(exchange->service->current->settings->history, LONGEST_CHART);
    millis step = time_max(span / CHART_POINTS, 1);
    overview->chart_step = step;
    overview->chart_end = time_floor(reader_now(&exchange->service->reader), step) + step;
    http_add_header(exchange->request, "Cache-Control", TEXT("no-store"));
    sliced_start(&overview->sliced, exchange, &steps, HTTP_JSON);
}
