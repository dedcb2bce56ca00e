#include "lookback.h"

void lookback_init(struct lookback *lookback, struct source *source, const struct sweeps *sweeps,
                   lookback_callback *done, void *context)
{
    *lookback = (struct lookback){.sweeps = sweeps, .done = done, .context = context};
    errand_init(&lookback->errand, source);
}

void lookback_release(struct lookback *lookback)
{
    errand_release(&lookback->errand);
    arena_free(&lookback->arena);
}

static void add_instance(struct arena *arena, struct texts *instances, struct labels labels)
{
    ARENA_PUSH(arena, instances, arena_copy(arena, labels_get(labels, LABEL_INSTANCE)));
}

static bool is_down_since(struct samples ups, millis time)
{
    ups = samples_after(ups, time);
    for (size_t i = 0; i < ups.count; i++) {
        if (ups.items[i].value != 0) {
            return false;
        }
    }
    return ups.count > 0;
}

void lookback_note_targets(struct lookback *lookback, const struct batch *batch, millis now)
{
    /* `up` has the longest history of all, and it is the shortest that may lack a series. */
    millis history = TIME_MAX;
    ARRAY_EACH(sweep, lookback->sweeps) {
        history = time_min(history, sweep->retention.history);
    }
    arena_reset(&lookback->arena);
    lookback->long_down = (struct texts){0};
    ARRAY_EACH(series, &batch->series) {
        if (!text_is(labels_get(series->labels, LABEL_NAME), "up")) {
            break;
        }
        if (is_down_since(series->samples, now - history)) {
            add_instance(&lookback->arena, &lookback->long_down, series->labels);
        }
    }
}

static struct read read_of(struct lookback *lookback, const struct sweep *sweep,
                           struct matcher instances)
{
    return (struct read){fetch_narrow(&lookback->errand.arena, sweep->selector, instances),
                         lookback->since};
}

static void finish(struct errand *errand, const struct error *error)
{
    struct lookback *lookback = CONTAINER_OF(errand, struct lookback, errand);
    lookback->done(lookback->context, error);
}

static void note_found(struct errand *errand, const struct batch *batch)
{
    struct lookback *lookback = CONTAINER_OF(errand, struct lookback, errand);
    ARRAY_EACH(series, &batch->series) {
        add_instance(&errand->arena, &lookback->found, series->labels);
    }
}

/* When those targets went down tells which of the series ended with them. */
static void read_targets(struct errand *errand, const struct error *error)
{
    static const struct errand_steps steps = {.done = finish};
    struct lookback *lookback = CONTAINER_OF(errand, struct lookback, errand);
    if (error || lookback->found.count == 0) {
        finish(errand, error);
        return;
    }
    struct fetch_request request = {.timeout = ERRAND_LONG_TIMEOUT};
    const struct matcher found = fetch_any_of(&errand->arena, LABEL_INSTANCE, &lookback->found);
    ARENA_PUSH(&errand->arena, &request.reads, read_of(lookback, lookback->sweeps->items, found));
    errand_send(errand, request, INTAKE_HISTORY, &steps);
}

void lookback_start(struct lookback *lookback, const struct sweep_plan *plan, millis now)
{
    static const struct errand_steps steps = {note_found, read_targets};
    struct errand *errand = &lookback->errand;
    arena_reset(&errand->arena);
    lookback->found = (struct texts){0};
    lookback->since = now - DAY;
    struct fetch_request request = {.keep_last = FETCH_LAST_FEW, .timeout = ERRAND_LONG_TIMEOUT};
    const struct matcher down = fetch_any_of(&errand->arena, LABEL_INSTANCE, &lookback->long_down);
    ARRAY_EACH(sweep, &plan->sweeps) {
        if (lookback->long_down.count > 0 && *sweep != lookback->sweeps->items) {
            ARENA_PUSH(&errand->arena, &request.reads, read_of(lookback, *sweep, down));
        }
    }
    if (request.reads.count == 0) {
        finish(errand, NULL);
    } else {
        errand_send(errand, request, INTAKE_HISTORY, &steps);
    }
}
