/*
 * Finds the external labels without the upstream's configuration, which may be hidden: they are
 * the labels that a series has in a remote read, and lacks in a query.
 */
#include "fetch_steps.h"
#include "freshet/net/log.h"

/* A change of external labels makes most series new, so a few are enough to rule one out. */
#define SPOT_CHECKS 64
#define NEWCOMER_AGE MINUTE
#define MOST_SELECTORS_CHECKED 16

static bool strip(struct fetch *fetch, struct error *error)
{
    (void)error;
    external_labels_strip(&fetch->externals, &fetch->result.batch);
    return true;
}

/*
 * Remote read does not tell a series' own label from an equal external one, so the query API takes
 * over if it may. Returns whether it has.
 */
static bool give_way(struct fetch *fetch, struct text name)
{
    bool may_query = fetch->reader->protocol == PROTOCOL_AUTO;
    if (!fetch->request.externals->is_ambiguous) {
        LOG_WARN(may_query ? "a stored label equals an external one, so the query API is used"
                           : "a stored label equals an external one, and remote read cannot tell "
                             "them apart; set upstream.protocol to auto",
                 log_text("label", name));
    }
    fetch->request.externals->is_ambiguous = true;
    if (may_query) {
        batch_free(&fetch->result.batch);
        fetch_by_query(fetch);
    }
    return may_query;
}

static bool is_stored(const struct fetch *fetch, struct label label)
{
    ARRAY_EACH(series, &fetch->part.series) {
        if (text_equal(labels_get(series->labels, label.name), label.value)) {
            return true;
        }
    }
    return false;
}

/* Such a label is meant as the series' own, even if none has it yet. */
static bool is_selected(const struct fetch *fetch, struct label label)
{
    ARRAY_EACH(feed, store_feeds(fetch->request.store)) {
        const struct text *value = selector_required((*feed)->selector, label.name);
        if (value && text_equal(*value, label.value)) {
            return true;
        }
    }
    return false;
}

/* `part` holds the series that have an added label of their own, or that lack a universal one. */
static void adopt(struct fetch *fetch)
{
    ARRAY_EACH(name, &fetch->universal) {
        if (is_stored(fetch, (struct label){*name, TEXT("")}) && give_way(fetch, *name)) {
            return;
        }
    }
    LABELS_EACH(label, fetch->added) {
        if (!is_stored(fetch, label) && !is_selected(fetch, label)) {
            external_labels_add(fetch->request.externals, label);
            external_labels_add(&fetch->externals, label);
        } else if (give_way(fetch, label.name)) {
            return;
        }
    }
    fetch_offload(fetch, fetch_size_of(&fetch->result.batch), strip, fetch_finish);
}

static void decode_stored(struct fetch *fetch)
{
    fetch_decode_query(fetch, adopt);
}

/* Asks for one series of each selector that has this label, or lacks it if its value is empty. */
static void write_search(struct fetch *fetch, struct buffer *query, struct label label)
{
    const struct matcher demand = {MATCH_EQUAL, label.name, label.value, NULL};
    const struct feeds *feeds = store_feeds(fetch->request.store);
    /*
     * Any target may come to have wanted series, but most lack the labels of a particular metric.
     */
    size_t first = label.value.length > 0 ? 0 : 1;
    for (size_t i = first; i < feeds->count && i <= MOST_SELECTORS_CHECKED; i++) {
        const struct selector narrowed =
            fetch_narrow(&fetch->arena, *feeds->items[i]->selector, demand);
        buffer_add_string(query, query->length ? " or topk(1, " : "topk(1, ");
        selector_write(query, &narrowed);
        buffer_add_byte(query, ')');
    }
}

static void ask_whether_stored(struct fetch *fetch)
{
    struct buffer query = {0};
    LABELS_EACH(label, fetch->added) {
        write_search(fetch, &query, label);
    }
    ARRAY_EACH(name, &fetch->universal) {
        write_search(fetch, &query, (struct label){*name, TEXT("")});
    }
    if (query.length > 0) {
        fetch_query(fetch, buffer_text(&query), fetch->now, decode_stored);
    } else {
        fetch_finish(fetch);
    }
    buffer_free(&query);
}

static bool is_subset(struct labels part, struct labels whole)
{
    LABELS_EACH(label, part) {
        if (!text_equal(label.value, labels_get(whole, label.name))) {
            return false;
        }
    }
    return true;
}

static bool all_have(const struct batch *batch, struct text name)
{
    ARRAY_EACH(series, &batch->series) {
        if (labels_get(series->labels, name).length == 0) {
            return false;
        }
    }
    return true;
}

/* A label that is the probed series' own may be external as well, and then no series lacks it. */
static bool find_universal(struct fetch *fetch, struct error *error)
{
    (void)error;
    LABELS_EACH(label, fetch->probed) {
        bool is_usual = text_equal(label.name, LABEL_NAME) || text_equal(label.name, LABEL_JOB) ||
                        text_equal(label.name, LABEL_INSTANCE);
        if (!is_usual && labels_get(fetch->added, label.name).length == 0 &&
            all_have(&fetch->result.batch, label.name)) {
            ARENA_PUSH(&fetch->arena, &fetch->universal, label.name);
        }
    }
    return true;
}

static void compare(struct fetch *fetch)
{
    const struct labels *stored = NULL;
    ARRAY_EACH(series, &fetch->part.series) {
        if ((!stored || series->labels.packed.length > stored->packed.length) &&
            is_subset(series->labels, fetch->probed)) {
            stored = &series->labels;
        }
    }
    /* The usual end: a series that is simply new. Another replica may not even have it yet. */
    if (fetch->knows_some && (!stored || labels_equal(*stored, fetch->probed))) {
        fetch_finish(fetch);
        return;
    }
    if (!stored) {
        error_format(&fetch->error, ERROR_UPSTREAM,
                     "a series that the upstream sent by remote read is not in its query API, so "
                     "its external labels cannot be told; if this lasts, set upstream.protocol to "
                     "query");
        fetch_fail(fetch, &fetch->error);
        return;
    }
    struct texts names = {0};
    LABELS_EACH(label, *stored) {
        ARENA_PUSH(&fetch->arena, &names, label.name);
    }
    fetch->added = labels_drop(&fetch->arena, fetch->probed, &names);
    fetch_offload(fetch, fetch_size_of(&fetch->result.batch), find_universal, ask_whether_stored);
}

static void decode_probe(struct fetch *fetch)
{
    fetch_decode_query(fetch, compare);
}

/* The newest real sample of a series, whose query shows it; or NULL. */
static const struct sample *newest_real(struct samples samples, millis now)
{
    for (size_t i = samples_until(samples, now + CLOCK_MOST_AHEAD).count; i-- > 0;) {
        if (!sample_is_marker(samples.items[i])) {
            return &samples.items[i];
        }
    }
    return NULL;
}

static void probe(struct fetch *fetch, struct labels labels, millis time)
{
    /* Either of the last two may itself be external, and then the series has it empty. */
    const struct text names[] = {LABEL_NAME, LABEL_JOB, LABEL_INSTANCE};
    struct selector selector = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct text values[] = {labels_get(labels, names[i]), TEXT("")};
        struct texts allowed = {values, i == 0 ? 1 : 2, 0};
        ARENA_PUSH(&fetch->arena, &selector, fetch_any_of(&fetch->arena, names[i], &allowed));
    }
    struct buffer query = {0};
    selector_write(&query, &selector);
    fetch->probed = labels_copy(&fetch->arena, labels);
    fetch_query(fetch, buffer_text(&query), time, decode_probe);
    buffer_free(&query);
}

static bool probe_if_alive(struct fetch *fetch, const struct batch_series *series)
{
    const struct sample *sample = newest_real(series->samples, fetch->now);
    if (sample) {
        probe(fetch, series->labels, sample->time);
    }
    return sample != NULL;
}

/* Not one that has ended, which the store may have forgotten. */
static bool is_newcomer(const struct fetch *fetch, const struct batch_series *series)
{
    struct sample last = samples_last(series->samples);
    return !sample_is_marker(last) && last.time > fetch->now - NEWCOMER_AGE &&
           store_wants(fetch->request.store, series->labels);
}

/* A new series may be an old one under new external labels, so one of them is looked up. */
void fetch_check_externals(struct fetch *fetch)
{
    const struct batch *batch = &fetch->result.batch;
    const struct batch_series *newcomer = NULL;
    for (size_t i = 0; i < batch->series.count; i += 1 + batch->series.count / SPOT_CHECKS) {
        const struct batch_series *series = &batch->series.items[i];
        if (store_find(fetch->request.store, series->labels)) {
            fetch->knows_some = true;
        } else if (!newcomer && is_newcomer(fetch, series)) {
            newcomer = series;
        }
    }
    if (newcomer && probe_if_alive(fetch, newcomer)) {
        return;
    }
    for (size_t i = 0; i < batch->series.count && !fetch->knows_some; i++) {
        if (probe_if_alive(fetch, &batch->series.items[i])) {
            return;
        }
    }
    fetch_finish(fetch);
}
