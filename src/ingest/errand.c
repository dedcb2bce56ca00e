#include "errand.h"

#include "freshet/net/log.h"
#include "freshet/net/stats.h"

#define MOST_REPLY_SIZE ((size_t)2 << 30)

/* About a tenth of a millisecond of work, so that polls do not notice. */
#define SLICE_SERIES 256

static void take_slice(void *context)
{
    struct errand *errand = context;
    millis now = reader_now(errand->source->reader);
    millis newest = TIME_MIN;
    size_t sample_count = 0;
    size_t left = errand->batch.series.count - errand->taken;
    size_t count = left < SLICE_SERIES ? left : SLICE_SERIES;
    if (count > 0) {
        store_prefetch(errand->source->store, &errand->batch.series.items[errand->taken], count);
    }
    for (size_t n = 0; n < count; n++) {
        const struct batch_series *series = &errand->batch.series.items[errand->taken++];
        store_add(errand->source->store, series, errand->intake, now);
        sample_count += series->samples.count;
        /* Only `up` is sure to be stamped by the upstream's own clock. */
        millis time = samples_last(series->samples).time;
        if (time > newest && text_is(labels_get(series->labels, LABEL_NAME), "up")) {
            newest = time;
        }
    }
    stats_add(STAT_SAMPLES_READ, (double)sample_count);
    if (newest != TIME_MIN) {
        reader_observe_sample(errand->source->reader, newest);
    }
    if (errand->taken < errand->batch.series.count) {
        task_soon(errand->slice);
        return;
    }
    reader_discard(errand->source->reader, &errand->batch);
    errand->steps->done(errand, NULL);
}

static void take_fetched(void *context, struct fetched *fetched, const struct error *error)
{
    struct errand *errand = context;
    errand->fetch = NULL;
    stats_count(error ? STAT_READS_FAILED : STAT_READS_GOOD);
    if (error) {
        errand->steps->done(errand, error);
        return;
    }
    if (fetched->replica != errand->source->replica) {
        reader_discard(errand->source->reader, &fetched->batch);
        return;
    }
    if (fetched->histogram_series > 0 && errand->intake == INTAKE_HISTORY) {
        LOG_WARN("native histograms cannot be a signal's input; use their classic buckets",
                 log_integer("series", (int64_t)fetched->histogram_series));
    }
    if (errand->steps->preview) {
        errand->steps->preview(errand, &fetched->batch);
    }
    errand->batch = fetched->batch;
    fetched->batch = (struct batch){0};
    errand->taken = 0;
    /* A long read holds nothing newer than its start, and that must not look like a break. */
    store_begin_read(errand->source->store, errand->asked_at);
    take_slice(errand);
}

void errand_init(struct errand *errand, struct source *source)
{
    *errand = (struct errand){.source = source};
    errand->slice = task_new(source->reader->loop, take_slice, errand);
}

void errand_cancel(struct errand *errand)
{
    fetch_cancel(errand->fetch);
    errand->fetch = NULL;
    task_cancel(errand->slice);
    batch_free(&errand->batch);
}

void errand_release(struct errand *errand)
{
    errand_cancel(errand);
    task_free(errand->slice);
    arena_free(&errand->arena);
}

millis errand_duration(const struct errand *errand)
{
    return loop_boot_time() - errand->sent_at;
}

void errand_send(struct errand *errand, struct fetch_request request, enum intake intake,
                 const struct errand_steps *steps)
{
    static const struct identity own = {.uses_credentials = true};
    request.max_size = MOST_REPLY_SIZE;
    request.lane = LANE_OWN;
    request.identity = &own;
    request.externals = &errand->source->externals;
    request.store = errand->source->store;
    errand->steps = steps;
    errand->intake = intake;
    errand->sent_at = loop_boot_time();
    errand->asked_at = reader_now(errand->source->reader);
    errand->fetch = fetch_start(errand->source->reader, &request, take_fetched, errand);
}

bool errand_is_out(const struct errand *errand)
{
    return errand->fetch || task_is_scheduled(errand->slice);
}
