/* A query of signals: each selector's groups, and then those of the signals they are made of. */
#include "explain.h"

#define MOST_SELECTORS 32

struct lead {
    struct selector selector;
    const char *text;
    const char *operand_of; /* the selector that led here; NULL for one of the query's own */
};

struct trail {
    struct json *json;
    struct signals *signals;
    millis now;
    struct arena *arena;
    struct ARRAY(struct lead) leads;
    bool is_cut_short;
};

static void add_lead(struct trail *trail, struct selector selector, const char *operand_of)
{
    const char *text = selector_describe(trail->arena, &selector);
    ARRAY_EACH(known, &trail->leads) {
        if (strcmp(known->text, text) == 0) {
            return;
        }
    }
    if (trail->leads.count == MOST_SELECTORS) {
        trail->is_cut_short = true;
    } else {
        ARENA_PUSH(trail->arena, &trail->leads, (struct lead){selector, text, operand_of});
    }
}

static int compare_groups(const void *a, const void *b)
{
    const struct group_report *left = a;
    const struct group_report *right = b;
    int order = (int)findings_standing(left) - (int)findings_standing(right);
    return order ? order : labels_compare(left->element.labels, right->element.labels);
}

static void write_group(const struct trail *trail, struct signal *signal,
                        const struct group_report *report, size_t most_backends,
                        struct arena *arena)
{
    struct json *json = trail->json;
    struct labels labels = report->element.labels;
    const struct selector own = signal_group_selector(signal, labels, arena);
    struct explanation explanation = signal_explain(signal, labels, trail->now, arena);
    json_begin_object(json, NULL);
    findings_write_group(json, selector_describe(arena, &own), report, trail->now);
    json_begin_array(json, "steps");
    ARRAY_EACH(step, &explanation.steps) {
        json_string(json, NULL, *step);
    }
    json_end_array(json);
    findings_write_backends(json, &explanation.backends, most_backends, trail->now, arena);
    json_end_object(json);
}

static void write_lead(const struct trail *trail, struct signal *signal, const struct lead *lead)
{
    struct json *json = trail->json;
    struct arena arena = {0};
    struct recollection recollection = {PRESENCE_CURRENT, NULL};
    if (signal_settings(signal)->input) {
        recollection = signal_recall(signal, &lead->selector, trail->now, &arena);
    }
    struct group_reports reports = {0};
    if (recollection.presence == PRESENCE_CURRENT) {
        size_t cursor = 0;
        signal_report(signal, &lead->selector, &cursor, SIZE_MAX, trail->now, &arena, &reports);
    }
    ARRAY_SORT(&reports, compare_groups);

    json_begin_object(json, NULL);
    json_string(json, "selector", lead->text);
    json_string(json, "operand_of", lead->operand_of);
    findings_write_presence(json, recollection);
    json_integer(json, "group_count", (int64_t)reports.count);
    json_begin_array(json, "groups");
    size_t shown = reports.count < EXPLAIN_MOST_GROUPS ? reports.count : EXPLAIN_MOST_GROUPS;
    for (size_t i = 0; i < shown; i++) {
        write_group(trail, signal, &reports.items[i], EXPLAIN_MOST_BACKENDS / shown, &arena);
    }
    json_end_array(json);
    json_end_object(json);
    arena_free(&arena);
}

void explain_signals(struct json *json, struct signals *signals, const struct promql_query *query,
                     millis now, struct arena *arena)
{
    struct trail trail = {json, signals, now, .arena = arena};
    ARRAY_EACH(use, promql_uses(query)) {
        add_lead(&trail, *use->selector, NULL);
    }
    json_begin_array(json, "selectors");
    for (size_t i = 0; i < trail.leads.count; i++) {
        const struct lead lead = trail.leads.items[i];
        struct signal *signal = signals_named_by(signals, &lead.selector);
        write_lead(&trail, signal, &lead);
        const struct selectors operands = signal_operand_selectors(signal, &lead.selector, arena);
        ARRAY_EACH(operand, &operands) {
            add_lead(&trail, *operand, lead.text);
        }
    }
    json_end_array(json);

    json_begin_array(json, "steps");
    if (trail.is_cut_short) {
        json_string(json, NULL,
                    arena_printf(arena, "only the first %d selectors are shown", MOST_SELECTORS));
    }
    json_end_array(json);
}
