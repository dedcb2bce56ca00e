/* /api/v1/series, labels, label/NAME/values and metadata: the upstream's, with the signals added.
 */
#include "freshet/signal/report.h"
#include "freshet/wire/query_edit.h"
#include "routes.h"

struct catalogue {
    struct amendment amendment;
    struct exchange *exchange;
    bool wants_names_only;
    struct ARRAY(struct labels) sets;
    struct texts strings;
    struct ARRAY(struct metric_metadata) metadata;
};

static bool passes(const struct selector *selector, struct labels labels, bool only_by_name)
{
    struct error ignored;
    ARRAY_EACH(matcher, selector) {
        bool matches = false;
        if ((!only_by_name || text_equal(matcher->name, LABEL_NAME)) &&
            (!matcher_test(matcher, labels_get(labels, matcher->name), &matches, &ignored) ||
             !matches)) {
            return false;
        }
    }
    return true;
}

/* The empty selector matches all. */
static void add_matching(struct catalogue *catalogue, const struct selector *selector)
{
    struct arena *arena = catalogue->exchange->arena;
    struct service *service = catalogue->exchange->service;
    struct signal *signal;
    for (size_t i = 0; (signal = signals_at(service->current->signals, i)); i++) {
        struct labels name =
            labels_set(arena, (struct labels){0}, LABEL_NAME, signal_settings(signal)->name);
        if (!passes(selector, name, true)) {
            continue;
        }
        if (catalogue->wants_names_only && passes(selector, name, false)) {
            ARENA_PUSH(arena, &catalogue->sets, name);
            continue;
        }
        struct group_reports reports = {0};
        size_t cursor = 0;
        signal_report(signal, selector->count ? selector : NULL, &cursor, SIZE_MAX,
                      reader_now(&service->reader), arena, &reports);
        ARRAY_EACH(report, &reports) {
            if (!report->is_absent && passes(selector, report->element.labels, false)) {
                ARENA_PUSH(arena, &catalogue->sets, labels_copy(arena, report->element.labels));
            }
        }
    }
}

static bool is_own_tenant(struct exchange *exchange)
{
    const struct http_headers headers = http_request_headers(exchange->request);
    struct error ignored;
    return caller_check_tenant(exchange->service->reader.upstream, &headers, exchange->arena,
                               &ignored);
}

/* Gathers the label sets that the request's match[] select. NULL if it has replied. */
static struct catalogue *gather(struct exchange *exchange, bool needs_match, bool wants_names_only)
{
    struct form form;
    if (!exchange_form(exchange, &form)) {
        return NULL;
    }
    struct catalogue *catalogue = arena_alloc(exchange->arena, 1, sizeof *catalogue);
    catalogue->exchange = exchange;
    catalogue->wants_names_only = wants_names_only;
    catalogue->amendment.empty = QUERY_EMPTY_LIST;
    const struct texts matches = form_get_all(exchange->arena, &form, "match[]");
    if (!is_own_tenant(exchange)) {
        return catalogue;
    }
    if (matches.count == 0 && !needs_match) {
        add_matching(catalogue, &(struct selector){0});
    }
    size_t named_count = 0;
    ARRAY_EACH(match, &matches) {
        struct error left_to_upstream;
        struct promql_query *query = promql_parse(*match, &left_to_upstream);
        const struct promql_use *use = query ? promql_as_input(query) : NULL;
        if (use) {
            add_matching(catalogue, use->selector);
            named_count +=
                signals_named_by(exchange->service->current->signals, use->selector) != NULL;
        }
        promql_free(query);
    }
    catalogue->amendment.is_local = named_count > 0 && named_count == matches.count;
    return catalogue;
}

static void send_catalogue(struct catalogue *catalogue, size_t addition_count)
{
    struct exchange *exchange = catalogue->exchange;
    if (addition_count == 0 && !catalogue->amendment.is_local &&
        upstream_replica_count(exchange->service->reader.upstream) > 0) {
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

void serve_series(struct exchange *exchange)
{
    struct catalogue *catalogue = gather(exchange, true, false);
    if (catalogue) {
        catalogue->amendment.edit = add_series;
        send_catalogue(catalogue, catalogue->sets.count);
    }
}

/* Lists the values of one label, or else the names of all. */
static void list_strings(struct exchange *exchange, const struct text *name)
{
    struct catalogue *catalogue = gather(exchange, false, name && text_equal(*name, LABEL_NAME));
    if (!catalogue) {
        return;
    }
    ARRAY_EACH(set, &catalogue->sets) {
        LABELS_EACH(label, *set) {
            if (!name || text_equal(label.name, *name)) {
                ARENA_PUSH(exchange->arena, &catalogue->strings, name ? label.value : label.name);
            }
        }
    }
    catalogue->amendment.edit = add_strings;
    send_catalogue(catalogue, catalogue->strings.count);
}

void serve_labels(struct exchange *exchange)
{
    list_strings(exchange, NULL);
}

void serve_label_values(struct exchange *exchange)
{
    const struct text name = {exchange->path.data + strlen(LABEL_PREFIX),
                              exchange->path.length - strlen(LABEL_PREFIX LABEL_SUFFIX)};
    list_strings(exchange, &name);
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
    bool is_wanted = is_own_tenant(exchange);
    ARRAY_EACH(signal, &exchange->service->current->settings->signals) {
        if (is_wanted && (!metric || metric->length == 0 || text_equal(*metric, signal->name))) {
            ARENA_PUSH(exchange->arena, &catalogue->metadata,
                       (struct metric_metadata){arena_copy(exchange->arena, signal->name).data,
                                                "gauge", signal_help(signal, exchange->arena)});
        }
    }
    send_catalogue(catalogue, catalogue->metadata.count);
}
