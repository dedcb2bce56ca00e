/* /metrics. Samples have no timestamps, which would cost a scraper values and staleness markers. */
#include "freshet/net/stats.h"
#include "freshet/signal/report.h"
#include "freshet/wire/exposition.h"
#include "sliced.h"

#include <inttypes.h>
#include <math.h>

/* Guarded queries are chosen by callers, so only so many, and so much of each, become labels. */
#define MOST_QUERIES 500
#define MOST_QUERY_LENGTH 300

/* All samples of a family must be together, so each family has a part of the reply to itself. */
enum part {
    PART_VALUES,
    PART_ORIGIN,
    PART_AGE,
    PART_OK,
    PART_BACKENDS,
    PART_OWN,
};

static const struct family {
    const char *name;
    const char *help;
} families[] = {
    [PART_ORIGIN] = {"freshet_signal_origin_timestamp_seconds",
                     "The oldest among the newest samples that the value rests on."},
    [PART_AGE] = {"freshet_signal_age_seconds", "Now minus that origin."},
    [PART_OK] = {"freshet_signal_ok", "1 if the group is answered, 0 if it is refused."},
    [PART_BACKENDS] = {"freshet_signal_backends", "The group's backends, by state."},
};

struct scrape {
    struct sliced sliced;
    size_t signal;
    size_t cursor;
};

const char *signal_help(const struct signal_settings *settings, struct arena *arena)
{
    const struct promql_query *source = settings->input ? settings->input : settings->expr;
    return source
               ? arena_printf(arena, "A freshet signal of %.*s", TEXT_FORMAT(promql_text(source)))
               : "A freshet signal: saturation in percent";
}

static void write_companion(struct sliced *sliced, enum part part, struct exposition_series series,
                            double value)
{
    struct buffer *out = &sliced->parts[part];
    series.name = text_of(families[part].name);
    if (out->length == 0) {
        exposition_family(out, series.name, EXPOSITION_GAUGE, text_of(families[part].help));
    }
    exposition_sample(out, &series, value);
}

static void write_group(struct sliced *sliced, struct text name, const struct group_report *report,
                        millis now)
{
    const struct evidence *evidence = &report->element.evidence;
    struct exposition_series series = {name, report->element.labels, NULL, 0};
    if (!evidence->refusal) {
        exposition_sample(&sliced->parts[PART_VALUES], &series, report->element.value);
    }
    struct label extra[] = {{TEXT("signal"), name}, {TEXT("state"), TEXT("")}};
    series.extra = extra;
    series.extra_count = 1;
    if (evidence->origin != NO_ORIGIN) {
        write_companion(sliced, PART_ORIGIN, series, time_seconds(evidence->origin));
        write_companion(sliced, PART_AGE, series,
                        time_seconds(time_max(now - evidence->origin, 0)));
    }
    write_companion(sliced, PART_OK, series, evidence->refusal == NULL);
    series.extra_count = 2;
    for (enum state state = STATE_FRESH; state <= STATE_UNREADY; state++) {
        extra[1].value = text_of(state_name(state));
        write_companion(sliced, PART_BACKENDS, series, report->counts[state]);
    }
}

enum query_family {
    QUERY_AGE,
    QUERY_COVERAGE,
    QUERY_ANSWERS,
    QUERY_FAMILY_COUNT,
};

static void write_query(struct buffer *out, enum query_family family, struct text name,
                        const struct poll *poll, struct arena *arena)
{
    struct text query = promql_text(poll->query);
    query.length = query.length < MOST_QUERY_LENGTH ? query.length : MOST_QUERY_LENGTH;
    while (!text_is_utf8(query)) {
        query.length--;
    }
    struct label extra[] = {
        {TEXT("query"), query},
        {TEXT("id"), text_of(arena_printf(arena, "%08" PRIx32, poll->id))},
        {TEXT("outcome"), TEXT("")},
    };
    const struct exposition_series series = {name, {{0}}, extra, family == QUERY_ANSWERS ? 3 : 2};
    if (family == QUERY_AGE && poll->last_age >= 0) {
        exposition_sample(out, &series, time_seconds(poll->last_age));
    } else if (family == QUERY_COVERAGE && !isnan(poll->last_coverage)) {
        exposition_sample(out, &series, poll->last_coverage);
    }
    for (enum reply_kind kind = REPLY_PASSED; family == QUERY_ANSWERS && kind < REPLY_KIND_COUNT;
         kind++) {
        extra[2].value = text_of(reply_kind_name(kind));
        exposition_sample(out, &series, (double)poll->answers[kind]);
    }
}

static void write_queries(struct buffer *out, struct polls *polls, struct arena *arena)
{
    static const struct family query_families[QUERY_FAMILY_COUNT] = {
        {"freshet_guard_age_seconds", "The age of the data behind a guarded query's last answer."},
        {"freshet_guard_coverage_ratio", "The share of its series that were not missing then."},
        {"freshet_guard_answers_total", "Its answers, by what became of them."},
    };
    for (enum query_family family = 0; family < QUERY_FAMILY_COUNT; family++) {
        struct text name = text_of(query_families[family].name);
        exposition_family(out, name,
                          family == QUERY_ANSWERS ? EXPOSITION_COUNTER : EXPOSITION_GAUGE,
                          text_of(query_families[family].help));
        const struct poll *poll = TAILQ_LAST(&polls->lists[POLL_GUARDED], poll_list);
        for (size_t count = 0; poll && count < MOST_QUERIES; count++) {
            write_query(out, family, name, poll, arena);
            poll = TAILQ_PREV(poll, poll_list, link);
        }
    }
}

static enum progress take_step(struct sliced *sliced, struct error *error)
{
    (void)error;
    struct scrape *scrape = CONTAINER_OF(sliced, struct scrape, sliced);
    struct service *service = sliced->exchange->service;
    struct signals *signals = sliced->generation->signals;
    struct signal *signal = signals_at(signals, scrape->signal);
    if (!signal) {
        stats_set(STAT_SERIES, (double)store_series_count(signals_store(signals)));
        stats_set(STAT_GUARD_SERIES, (double)service->polls.series_count);
        stats_write(&sliced->parts[PART_OWN]);
        write_queries(&sliced->parts[PART_OWN], &service->polls, &sliced->arena);
        return PROGRESS_DONE;
    }

    const struct signal_settings *settings = signal_settings(signal);
    if (scrape->cursor == 0) {
        exposition_family(&sliced->parts[PART_VALUES], settings->name, EXPOSITION_GAUGE,
                          text_of(signal_help(settings, &sliced->arena)));
    }
    millis now = reader_now(&service->reader);
    struct group_reports reports = {0};
    if (!signal_report(signal, NULL, &scrape->cursor, SLICED_REPORT_BUDGET, now, &sliced->arena,
                       &reports)) {
        scrape->signal++;
        scrape->cursor = 0;
    }
    ARRAY_EACH(report, &reports) {
        write_group(sliced, settings->name, report, now);
    }
    return PROGRESS_MORE;
}

void serve_metrics(struct exchange *exchange)
{
    static const struct sliced_steps steps = {.step = take_step};
    struct scrape *scrape = arena_alloc(exchange->arena, 1, sizeof *scrape);
    sliced_start(&scrape->sliced, exchange, &steps, EXPOSITION_CONTENT_TYPE);
}
