/* Series in memory, as a source for the evaluator. It selects as Prometheus does. */
#ifndef FRESHET_TESTS_PROMQL_FIXTURE_H
#define FRESHET_TESTS_PROMQL_FIXTURE_H

#include "freshet/promql/evaluate.h"

#define FIXTURE_LOOKBACK (5 * MINUTE)

/* Stands in for a native histogram, which the evaluator never sees. */
#define FIXTURE_HISTOGRAM 0x1.234p-1000

struct fixture_series {
    struct labels labels;
    struct ARRAY(struct sample) samples;
    const char *refusal;
    const char *warning;
};

/* A zeroed one is empty; arena_free() on its arena releases it. */
struct fixture {
    struct arena arena;
    struct ARRAY(struct fixture_series) series;
    millis lag; /* how long before the evaluation a selector was last complete */
    bool has_met_histogram;
};

/* Reads name{a="b"}. Aborts if the text is not of that form. */
static inline struct labels fixture_labels(struct arena *arena, struct text text)
{
    struct labels labels = {0};
    if (text.length == 0 || text_is(text, "{}")) {
        return labels;
    }
    struct error error;
    struct promql_query *query = promql_parse(text, &error);
    if (!query || !promql_as_input(query)) {
        abort();
    }
    ARRAY_EACH(matcher, promql_as_input(query)->selector) {
        labels = labels_set(arena, labels, matcher->name, matcher->value);
    }
    promql_free(query);
    return labels;
}

/* The series is valid until the next is added. */
static inline struct fixture_series *fixture_add(struct fixture *fixture, struct labels labels)
{
    ARENA_PUSH(&fixture->arena, &fixture->series, (struct fixture_series){.labels = labels});
    return &fixture->series.items[fixture->series.count - 1];
}

/* Adds a series of one sample. */
static inline struct fixture_series *fixture_add_sample(struct fixture *fixture, const char *labels,
                                                        millis time, double value)
{
    struct fixture_series *series =
        fixture_add(fixture, fixture_labels(&fixture->arena, text_of(labels)));
    ARENA_PUSH(&fixture->arena, &series->samples, (struct sample){time, value});
    return series;
}

static inline bool fixture_find(const struct fixture *fixture, const struct selector *selector,
                                millis end, millis range, struct arena *arena,
                                struct promql_matrix *out, struct error *error)
{
    ARRAY_EACH(series, &fixture->series) {
        struct samples samples = {series->samples.items, series->samples.count};
        samples = samples_after(samples_until(samples, end), end - range);
        bool matches;
        if (!selector_test(selector, series->labels, &matches, error)) {
            return false;
        }
        if (matches && samples.count > 0) {
            struct evidence evidence = {samples.items[samples.count - 1].time,
                                        {.fresh = 1},
                                        series->warning,
                                        series->refusal,
                                        0};
            ARENA_PUSH(arena, &out->series,
                       (struct promql_range){series->labels, samples, evidence});
        }
    }
    out->absence = out->series.count == 0 ? "absent" : NULL;
    out->complete_at = end - fixture->lag;
    return true;
}

static inline bool fixture_select_range(void *context, const struct selector *selector, millis end,
                                        millis range, struct arena *arena,
                                        struct promql_matrix *out, struct error *error)
{
    struct fixture *fixture = context;
    bool is_found = fixture_find(fixture, selector, end, range, arena, out, error);
    ARRAY_EACH(series, &out->series) {
        for (size_t i = 0; i < series->samples.count; i++) {
            fixture->has_met_histogram |= series->samples.items[i].value == FIXTURE_HISTOGRAM;
        }
    }
    return is_found;
}

static inline bool fixture_select(void *context, const struct selector *selector, millis time,
                                  struct arena *arena, struct promql_vector *out,
                                  struct error *error)
{
    struct fixture *fixture = context;
    struct promql_matrix recent = {0};
    bool is_found = fixture_find(fixture, selector, time, FIXTURE_LOOKBACK, arena, &recent, error);
    ARRAY_EACH(series, &recent.series) {
        struct sample last = series->samples.items[series->samples.count - 1];
        if (!sample_is_marker(last)) {
            fixture->has_met_histogram |= last.value == FIXTURE_HISTOGRAM;
            ARENA_PUSH(arena, &out->elements,
                       (struct element){series->labels, last.value, .evidence = series->evidence});
        }
    }
    out->absence = recent.absence;
    out->complete_at = recent.complete_at;
    return is_found;
}

static inline struct promql_source fixture_source(struct fixture *fixture)
{
    return (struct promql_source){fixture, fixture_select, fixture_select_range};
}

#endif
