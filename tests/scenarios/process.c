#include "process.h"

#include "../unit/unit.h"
#include "freshet/config/load.h"
#include "freshet/signal/inheritance.h"

/* Reaches the markers that are stamped more than a scrape interval back. */
#define OVERLAP (40 * SECOND)

struct process process_start(const struct world *world, const char *yaml)
{
    struct buffer text = {0};
    buffer_printf(&text, "upstream: {urls: [\"http://127.0.0.1:9090\"]}\n%s", yaml);
    struct error error;
    struct process process = {.world = world, .wheel = wheel_new(world->now), .read_at = TIME_MIN};
    process.settings = settings_load(buffer_text(&text), "scenario.yml", NULL, &error);
    buffer_free(&text);
    if (!process.settings) {
        fail_msg("%s", error.message);
    }
    process.signals = signals_new(process.settings, process.wheel);
    return process;
}

void process_stop(struct process *process)
{
    signals_free(process->signals);
    wheel_free(process->wheel);
    settings_free(process->settings);
    *process = (struct process){0};
}

struct process process_inherit(const struct process *old, const char *yaml)
{
    struct process process = process_start(old->world, yaml);
    struct inheritance *inheritance = inheritance_new(process.signals, old->signals);
    while (!inheritance_step(inheritance, 3, old->world->now)) {
    }
    inheritance_free(inheritance);
    process.read_at = old->read_at;
    return process;
}

static struct samples stored(const struct metric *metric)
{
    return (struct samples){metric->stored.items, metric->stored.count};
}

/* For a target that is down, history starts a few scrapes before it went down. */
static millis history_start(const struct process *process, const struct pod *pod)
{
    const struct feed *up_feed = store_feeds(signals_store(process->signals))->items[0];
    millis start = process->world->now - up_feed->retention.history;
    struct samples ups = stored(pod->metrics.items[0]);
    if (samples_after(ups, start).count == 0 || samples_last(ups).value != 0) {
        return start;
    }
    while (ups.count > 1 && samples_last(ups).value == 0) {
        ups.count--;
    }
    return time_min(start, samples_last(ups).time - (INTERVAL_GAPS + 1) * pod->interval);
}

static struct batch gather(const struct process *process, uint64_t *seed)
{
    struct batch batch = {0};
    ARRAY_EACH(pod, &process->world->pods) {
        millis start = process->read_at == TIME_MIN ? history_start(process, *pod)
                                                    : process->read_at - OVERLAP;
        ARRAY_EACH(metric, &(*pod)->metrics) {
            struct samples samples = samples_after(stored(*metric), start);
            if (seed && random_below(seed, 3) == 0) {
                samples = samples_until(samples, process->world->now - SECOND);
            }
            if (samples.count > 0) {
                ARRAY_PUSH(&batch.series, (struct batch_series){(*metric)->labels, samples});
            }
        }
    }
    for (size_t i = 1; seed && i < batch.series.count; i++) {
        struct batch_series *other = &batch.series.items[random_below(seed, (int64_t)i + 1)];
        const struct batch_series swapped = *other;
        *other = batch.series.items[i];
        batch.series.items[i] = swapped;
    }
    return batch;
}

void process_read(struct process *process, uint64_t *seed)
{
    struct store *store = signals_store(process->signals);
    millis now = process->world->now;
    if (process->world->is_stopped || process->world->is_cut_off) {
        store_break(store);
        ARRAY_EACH(feed, store_feeds(store)) {
            store_read_failed(*feed, &(struct error){ERROR_UPSTREAM, "connection refused"});
        }
    } else {
        struct batch batch = gather(process, seed);
        bool is_catching_up = process->read_at < now - OVERLAP;
        store_begin_read(store, now);
        ARRAY_EACH(series, &batch.series) {
            store_add(store, series, is_catching_up ? INTAKE_HISTORY : INTAKE_RECENT, now);
        }
        ARRAY_EACH(feed, store_feeds(store)) {
            store_read(store, *feed, now);
        }
        process->read_at = now;
        batch_free(&batch);
    }
    wheel_advance(process->wheel, now, SIZE_MAX);
}

bool process_ask(const struct process *process, const char *query, millis time, struct arena *arena,
                 struct elements *elements, struct error *error)
{
    struct promql_query *parsed = promql_parse(text_of(query), error);
    REQUIRE(parsed);
    struct promql_vector vector = {0};
    bool is_answered = signals_evaluate(process->signals, parsed, time, process->world->now, arena,
                                        &vector, error) &&
                       signals_check(&vector, error);
    *elements = is_answered ? vector.elements : (struct elements){0};
    ARRAY_EACH(element, elements) {
        element->labels = labels_copy(arena, element->labels);
    }
    promql_free(parsed);
    return is_answered;
}
