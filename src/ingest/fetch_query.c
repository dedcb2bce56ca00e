/*
 * Raw samples through the query API. A range selector gives their true times, but Prometheus hides
 * staleness markers there. So an instant selector is asked too: a series that it leaves out, though
 * its last sample is recent, has ended, and is given a marker.
 */
#include "fetch_steps.h"
#include "freshet/net/log.h"
#include "freshet/wire/form.h"
#include "freshet/wire/query_decode.h"

/*
 * An instant selector also leaves out a series that is silent for 5 minutes. So an older series is
 * asked about at an earlier time, in one of these slots, 2 to 4 minutes after its last sample.
 */
#define SLOT_LENGTH (2 * MINUTE)
#define SLOT_COUNT 16

static void ask_range(struct fetch *fetch);

static unsigned slot_of(const struct fetch *fetch, const struct batch_series *series)
{
    millis age = fetch->now - samples_last(series->samples).time;
    return (unsigned)time_min(time_max((age - 1) / SLOT_LENGTH - 1, 0), SLOT_COUNT);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return COMPARE_NUMBERS(left, right);
}

static bool has_ended(const struct fetch *fetch, const struct batch_series *series)
{
    uint64_t key = labels_hash(series->labels) + slot_of(fetch, series);
    return !fetch->nan_is_marker &&
           !(fetch->alive.count > 0 &&
             bsearch(&key, fetch->alive.items, fetch->alive.count, sizeof key, compare_keys));
}

/* Moves the read in hand to the result. A marker goes where the next sample was due. */
static bool collect(struct fetch *fetch, struct error *error)
{
    (void)error;
    struct batch *result = &fetch->result.batch;
    struct ARRAY(struct sample) samples = {0};
    ARRAY_SORT(&fetch->alive, compare_keys);
    ARRAY_EACH(series, &fetch->range.series) {
        samples.count = 0;
        for (size_t i = 0; i < series->samples.count; i++) {
            ARRAY_PUSH(&samples, series->samples.items[i]);
        }
        if (has_ended(fetch, series)) {
            millis newest = samples_last(series->samples).time;
            millis interval = samples_interval(series->samples);
            millis ended_at = time_min(interval ? newest + interval : TIME_MAX, fetch->now);
            ARRAY_PUSH(&samples, sample_marker(time_max(ended_at, newest + 1)));
        }
        batch_add(result, labels_copy(&result->arena, series->labels), samples.items,
                  samples.count);
    }
    ARRAY_FREE(&samples);
    ARRAY_FREE(&fetch->alive);
    batch_free(&fetch->range);
    batch_free(&fetch->part);
    return true;
}

/* Once proves nothing: an outage may have ended between the remote read and the query. */
static void note_fallback(struct dialect *dialect)
{
    if (dialect->has_fallen_back && !dialect->lacks_remote_read) {
        dialect->lacks_remote_read = true;
        LOG_INFO("the upstream does not serve remote read, so its query API is used");
    }
    dialect->has_fallen_back = true;
}

static void next_read(struct fetch *fetch)
{
    if (++fetch->read_index < fetch->request.reads.count) {
        ask_range(fetch);
        return;
    }
    if (fetch->fell_back) {
        note_fallback(&fetch->reader->dialect);
    }
    fetch_finish(fetch);
}

static void ask_selector(struct fetch *fetch, millis range, millis time, fetch_step *next)
{
    struct buffer query = {0};
    selector_write(&query, &fetch->request.reads.items[fetch->read_index].selector);
    if (range > 0) {
        buffer_printf(&query, "[%llds]", (long long)range / SECOND + 1);
    }
    fetch_query(fetch, buffer_text(&query), time, next);
    buffer_free(&query);
}

static void ask_alive(struct fetch *fetch);

static bool note_alive(struct fetch *fetch, struct error *error)
{
    (void)error;
    ARRAY_EACH(series, &fetch->part.series) {
        ARRAY_PUSH(&fetch->alive, labels_hash(series->labels) + fetch->slot);
    }
    return true;
}

static void take_alive(struct fetch *fetch)
{
    fetch_offload(fetch, fetch_size_of(&fetch->part), note_alive, ask_alive);
}

static void decode_alive(struct fetch *fetch)
{
    fetch_decode_query(fetch, take_alive);
}

/* Only after the range: the other way round, a series born in between would seem to have ended. */
static void ask_alive(struct fetch *fetch)
{
    if (fetch->slots == 0) {
        fetch_offload(fetch, fetch_size_of(&fetch->range), collect, next_read);
        return;
    }
    fetch->slot = (unsigned)__builtin_ctz(fetch->slots);
    fetch->slots &= fetch->slots - 1;
    ask_selector(fetch, 0, fetch->now - fetch->slot * SLOT_LENGTH, decode_alive);
}

static bool choose_slots(struct fetch *fetch, struct error *error)
{
    (void)error;
    fetch->range = fetch->part;
    fetch->part = (struct batch){0};
    ARRAY_EACH(series, &fetch->range.series) {
        unsigned slot = slot_of(fetch, series);
        fetch->slots |= slot < SLOT_COUNT && !fetch->nan_is_marker ? 1U << slot : 0;
    }
    return true;
}

static void take_range(struct fetch *fetch)
{
    fetch_offload(fetch, fetch_size_of(&fetch->part), choose_slots, ask_alive);
}

static void decode_range(struct fetch *fetch)
{
    fetch_decode_query(fetch, take_range);
}

static void ask_range(struct fetch *fetch)
{
    millis since = fetch->request.reads.items[fetch->read_index].since;
    ask_selector(fetch, time_max(fetch->now - since, 1), fetch->now, decode_range);
}

/* VictoriaMetrics gives itself away by a header, or by running the query in the past. */
static void take_dialect(struct fetch *fetch)
{
    struct query_summary summary;
    millis evaluated_at;
    if (fetch->status != 200) {
        fetch_fail_status(fetch);
        return;
    }
    if (!query_decode_summary(buffer_text(&fetch->body), &summary, &fetch->error)) {
        fetch_fail(fetch, &fetch->error);
        return;
    }
    bool has_time = summary.has_value && time_from_seconds(summary.value, &evaluated_at);
    millis shift = has_time ? fetch->now - evaluated_at : 0;
    struct dialect *dialect = &fetch->reader->dialect;
    dialect->shift = shift > SECOND && shift < HOUR ? shift : 0;
    dialect->is_victoria = dialect->shift > 0 || fetch->is_from_victoria;
    dialect->knows_query_api = true;
    ask_range(fetch);
}

void fetch_by_query(struct fetch *fetch)
{
    if (fetch->reader->dialect.knows_query_api && !fetch->checks_dialect) {
        ask_range(fetch);
        return;
    }
    struct buffer form = {0};
    form_encode_query(&form, TEXT("vector(time())"), fetch->now);
    /* What is found holds for all callers, so this one's own choice must not hide the shift. */
    struct text parameters = fetch->request.identity->parameters;
    if (parameters.length > 0 && strstr(parameters.data, "nocache=")) {
        buffer_add_string(&form, "&nocache=0");
    }
    fetch_post_query(fetch, buffer_text(&form), take_dialect);
    buffer_free(&form);
}
