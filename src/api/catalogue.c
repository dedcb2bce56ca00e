/*
 * /api/v1/series, labels, label/NAME/values and metadata: the upstream's, with the signals added.
 */
#include "freshet/signal/report.h"
#include "freshet/wire/query_edit.h"
#include "sliced.h"

#define RECENT_STRINGS 8

struct catalogue {
    struct amendment amendment;
    struct exchange *exchange;
    const struct text *label; /* whose values are wanted; else the names of all */
    bool wants_sets;

    /* The walk: each selector in turn, against each signal's groups. The empty one matches all. */
    struct sliced sliced;
    struct ARRAY(struct promql_query *) queries;
    struct ARRAY(const struct selector *) selectors;
    size_t selector;
    size_t signal;
    size_t cursor;

    struct ARRAY(struct labels) sets;
    struct texts strings;
    struct ARRAY(struct metric_metadata) metadata;
};

/* Whether the selector's matchers of the metric name allow this one. */
static bool allows_name(const struct selector *selector, struct text name)
{
    ARRAY_EACH(matcher, selector) {
        if (text_equal(matcher->name, LABEL_NAME) && !matcher_surely_matches(matcher, name)) {
            return false;
        }
    }
    return true;
}

static void add_set(struct catalogue *catalogue, struct labels labels)
{
    struct arena *arena = catalogue->exchange->arena;
    if (catalogue->wants_sets) {
        ARENA_PUSH(arena, &catalogue->sets, labels_copy(arena, labels));
        return;
    }
    LABELS_EACH(label, labels) {
        struct text string = catalogue->label ? label.value : label.name;
        /* Neighbouring groups mostly repeat each other, which would only be sorted out later. */
        bool is_wanted = !catalogue->label || text_equal(label.name, *catalogue->label);
        for (size_t i = 1; is_wanted && i <= RECENT_STRINGS && i <= catalogue->strings.count; i++) {
            is_wanted = !text_equal(catalogue->strings.items[catalogue->strings.count - i], string);
        }
        if (is_wanted) {
            ARENA_PUSH(arena, &catalogue->strings, arena_copy(arena, string));
        }
    }
}

/* Returns whether the signal has more groups to look at. */
static bool add_matching(struct catalogue *catalogue, struct signal *signal,
                         const struct selector *selector)
{
    struct arena *arena = &catalogue->sliced.arena;
    struct labels name =
        labels_set(arena, (struct labels){0}, LABEL_NAME, signal_settings(signal)->name);
    if (!allows_name(selector, signal_settings(signal)->name)) {
        return false;
    }
    if (catalogue->label && text_equal(*catalogue->label, LABEL_NAME) &&
        selector_surely_matches(selector, name)) {
        add_set(catalogue, name);
        return false;
    }
    struct group_reports reports = {0};
    bool has_more = signal_report(
        signal, selector->count ? selector : NULL, &catalogue->cursor, SLICED_REPORT_BUDGET,
        reader_now(&catalogue->exchange->service->reader), arena, &reports);
    ARRAY_EACH(report, &reports) {
        if (!report->is_absent && selector_surely_matches(selector, report->element.labels)) {
            add_set(catalogue, report->element.labels);
        }
    }
    return has_more;
}

static enum progress take_step(struct sliced *sliced, struct error *error)
{
    (void)error;
    struct catalogue *catalogue = CONTAINER_OF(sliced, struct catalogue, sliced);
    if (catalogue->selector == catalogue->selectors.count) {
        return PROGRESS_DONE;
    }
    struct signal *signal = signals_at(sliced->generation->signals, catalogue->signal);
    if (!signal) {
        catalogue->selector++;
        catalogue->signal = 0;
    } else if (!add_matching(catalogue, signal, catalogue->selectors.items[catalogue->selector])) {
        catalogue->signal++;
        catalogue->cursor = 0;
    }
    sliced->working_size = arena_size(catalogue->exchange->arena);
    return PROGRESS_MORE;
}

static void release(struct sliced *sliced)
{
    ARRAY_EACH(query, &CONTAINER_OF(sliced, struct catalogue, sliced)->queries) {
        promql_free(*query);
    }
}

static void choose_selectors(struct catalogue *catalogue, const struct texts *matches)
{
    static const struct selector all = {0};
    struct exchange *exchange = catalogue->exchange;
    if (matches->count == 0 && !catalogue->wants_sets) {
        ARENA_PUSH(exchange->arena, &catalogue->selectors, &all);
    }
    size_t named_count = 0;
    ARRAY_EACH(match, matches) {
        struct error left_to_upstream;
        struct promql_query *query = promql_parse(*match, &left_to_upstream);
        const struct promql_use *use = query ? promql_as_input(query) : NULL;
        ARENA_PUSH(exchange->arena, &catalogue->queries, query);
        if (use) {
            ARENA_PUSH(exchange->arena, &catalogue->selectors, use->selector);
            named_count +=
                signals_named_by(exchange->service->current->signals, use->selector) != NULL;
        }
    }
    catalogue->amendment.is_local = named_count > 0 && named_count == matches->count;
}

static void send_catalogue(struct catalogue *catalogue, size_t addition_count)
{
    struct exchange *exchange = catalogue->exchange;
    if (addition_count == 0 && !catalogue->amendment.is_local &&
        reader_has_upstream(&exchange->service->reader)) {
        serve_relay(exchange);
    } else {
        relay_amended(exchange, &catalogue->amendment);
    }
}

static bool add_series(struct amendment *amendment, struct buffer *out, struct text body,
                       struct error *error)
{
    const struct catalogue *catalogue = CONTAINER_OF(amendment, struct catalogue, amendment);
    return query_edit_add_series(out, body, catalogue->sets.items, catalogue->sets.count, error);
}

static bool add_strings(struct amendment *amendment, struct buffer *out, struct text body,
                        struct error *error)
{
    const struct catalogue *catalogue = CONTAINER_OF(amendment, struct catalogue, amendment);
    return query_edit_add_strings(out, body, &catalogue->strings, error);
}

static bool add_metadata(struct amendment *amendment, struct buffer *out, struct text body,
                         struct error *error)
{
    const struct catalogue *catalogue = CONTAINER_OF(amendment, struct catalogue, amendment);
    return query_edit_add_metadata(out, body, catalogue->metadata.items, catalogue->metadata.count,
                                   error);
}

static void send_gathered(struct sliced *sliced)
{
    struct catalogue *catalogue = CONTAINER_OF(sliced, struct catalogue, sliced);
    send_catalogue(catalogue, catalogue->sets.count + catalogue->strings.count);
}

/* Gathers what the request's match[] select: label sets, one label's values, or labels' names. */
static void gather(struct exchange *exchange, bool wants_sets, const struct text *label)
{
    static const struct sliced_steps steps = {take_step, release, send_gathered};
    struct form form;
    if (!exchange_form(exchange, &form)) {
        return;
    }
    struct catalogue *catalogue = arena_alloc(exchange->arena, 1, sizeof *catalogue);
    catalogue->exchange = exchange;
    catalogue->wants_sets = wants_sets;
    catalogue->label = label;
    catalogue->amendment.edit = wants_sets ? add_series : add_strings;
    catalogue->amendment.empty = QUERY_EMPTY_LIST;
    if (exchange_is_own_tenant(exchange)) {
        const struct texts matches = form_get_all(exchange->arena, &form, "match[]");
        choose_selectors(catalogue, &matches);
    }
    sliced_start(&catalogue->sliced, exchange, &steps, HTTP_JSON);
}

void serve_series(struct exchange *exchange)
{
    gather(exchange, true, NULL);
}

void serve_labels(struct exchange *exchange)
{
    gather(exchange, false, NULL);
}

void serve_label_values(struct exchange *exchange)
{
    struct text *name = arena_alloc(exchange->arena, 1, sizeof *name);
    *name = (struct text){exchange->path.data + strlen(LABEL_PREFIX),
                          exchange->path.length - strlen(LABEL_PREFIX LABEL_SUFFIX)};
    gather(exchange, false, name);
}

void serve_metadata(struct exchange *exchange)
{
    struct form form;
    if (!exchange_form(exchange, &form)) {
        return;
    }
    struct catalogue *catalogue = arena_alloc(exchange->arena, 1, sizeof *catalogue);
    catalogue->exchange = exchange;
    catalogue->amendment = (struct amendment){add_metadata, QUERY_EMPTY_METADATA, false};
    const struct text *metric = form_get(&form, "metric");
    bool is_wanted = exchange_is_own_tenant(exchange);
    ARRAY_EACH(signal, &exchange->service->current->settings->signals) {
        if (is_wanted && (!metric || metric->length == 0 || text_equal(*metric, signal->name))) {
            ARENA_PUSH(exchange->arena, &catalogue->metadata,
                       (struct metric_metadata){arena_copy(exchange->arena, signal->name).data,
                                                "gauge", signal_help(signal, exchange->arena)});
        }
    }
    send_catalogue(catalogue, catalogue->metadata.count);
}
