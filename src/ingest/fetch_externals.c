/*
 * Finds the external labels without the upstream's configuration, which may be hidden: they are
 * the labels that a series has in a remote read, and lacks in a query.
 */
#include "fetch_steps.h"

/* A change of external labels makes every series new, so a few are enough to rule one out. */
#define SPOT_CHECKS 64
#define MOST_SELECTORS_CHECKED 16

static bool knows_any(const struct fetch *fetch)
{
    const struct batch *batch = &fetch->result.batch;
    for (size_t i = 0; i < batch->series.count; i += 1 + batch->series.count / SPOT_CHECKS) {
        if (store_find(fetch->request.store, batch->series.items[i].labels)) {
            return true;
        }
    }
    return false;
}

static bool strip(struct fetch *fetch, struct error *error)
{
    (void)error;
    external_labels_strip(&fetch->externals, &fetch->result.batch);
    return true;
}

/* `part` holds the candidates that stored series carry too. Those cannot be told apart, and stay.
 */
static void adopt(struct fetch *fetch)
{
    LABELS_EACH(candidate, fetch->probed) {
        bool is_stored = false;
        ARRAY_EACH(series, &fetch->part.series) {
            is_stored |= text_equal(labels_get(series->labels, candidate.name), candidate.value);
        }
        if (!is_stored) {
            external_labels_add(fetch->request.externals, candidate);
            external_labels_add(&fetch->externals, candidate);
        }
    }
    fetch_offload(fetch, fetch->result.batch.series.count * sizeof(struct batch_series), strip,
                  fetch_finish);
}

static void decode_stored(struct fetch *fetch)
{
    fetch_decode_query(fetch, adopt);
}

static void ask_whether_stored(struct fetch *fetch)
{
    struct buffer query = {0};
    const struct reads *reads = &fetch->request.reads;
    LABELS_EACH(candidate, fetch->probed) {
        const struct matcher demand = {MATCH_EQUAL, candidate.name, candidate.value, NULL};
        for (size_t i = 0; i <= reads->count && i <= MOST_SELECTORS_CHECKED; i++) {
            const struct selector *up = store_feeds(fetch->request.store)->items[0]->selector;
            const struct selector narrowed =
                fetch_narrow(&fetch->arena, i == 0 ? *up : reads->items[i - 1].selector, demand);
            buffer_add_string(&query, query.length ? " or topk(1, " : "topk(1, ");
            selector_write(&query, &narrowed);
            buffer_add_byte(&query, ')');
        }
    }
    fetch_query(fetch, buffer_text(&query), fetch->now, decode_stored);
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

static void compare(struct fetch *fetch)
{
    const struct labels *stored = NULL;
    ARRAY_EACH(series, &fetch->part.series) {
        if ((!stored || series->labels.packed.length > stored->packed.length) &&
            is_subset(series->labels, fetch->probed)) {
            stored = &series->labels;
        }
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
    fetch->probed = labels_drop(&fetch->arena, fetch->probed, &names);
    if (fetch->probed.packed.length == 0) {
        fetch_finish(fetch);
    } else {
        ask_whether_stored(fetch);
    }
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
    fetch->probed = labels;
    fetch_query(fetch, buffer_text(&query), time, decode_probe);
    buffer_free(&query);
}

void fetch_check_externals(struct fetch *fetch)
{
    if (!knows_any(fetch)) {
        ARRAY_EACH(series, &fetch->result.batch.series) {
            const struct sample *sample = newest_real(series->samples, fetch->now);
            if (sample) {
                probe(fetch, series->labels, sample->time);
                return;
            }
        }
    }
    fetch_finish(fetch);
}
