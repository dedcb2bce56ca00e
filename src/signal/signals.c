#include "answer.h"
#include "select.h"

#include <math.h>

static void add_operand(struct signal *signal, struct signal *operand)
{
    ARRAY_EACH(known, &signal->operands) {
        if (*known == operand) {
            return;
        }
    }
    ARRAY_PUSH(&signal->operands, operand);
}

static void init_signal(struct signal *signal)
{
    const struct signal_settings *settings = signal->settings;
    table_add(&signal->signals->by_name, &signal->entry, text_hash(settings->name, 0));
    if (settings->input) {
        index_init(signal);
    } else if (settings->expr) {
        ARRAY_EACH(use, promql_uses(settings->expr)) {
            add_operand(signal, signals_named_by(signal->signals, use->selector));
        }
    }
    ARRAY_EACH(threshold, &settings->saturation) {
        add_operand(signal, signals_find(signal->signals, threshold->signal));
    }
}

struct signals *signals_new(const struct settings *settings, struct wheel *wheel)
{
    struct signals *signals = memory_new(1, sizeof *signals);
    signals->settings = settings;
    signals->wheel = wheel;
    signals->store = store_new(wheel, settings->limits.series_per_signal);
    signals->items = memory_new(settings->signals.count, sizeof *signals->items);
    for (size_t i = 0; i < settings->signals.count; i++) {
        signals->items[i].signals = signals;
        signals->items[i].settings = &settings->signals.items[i];
        init_signal(&signals->items[i]);
    }
    return signals;
}

void signals_free(struct signals *signals)
{
    if (!signals) {
        return;
    }
    store_free(signals->store);
    table_free(&signals->by_name, NULL);
    for (size_t i = 0; i < signals->settings->signals.count; i++) {
        index_free(&signals->items[i]);
        ARRAY_FREE(&signals->items[i].operands);
    }
    arena_free(&signals->scratch);
    free(signals->items);
    free(signals);
}

uint64_t signals_excess(const struct signals *signals)
{
    return store_dropped_count(signals->store) + signals->excess_group_count;
}

struct store *signals_store(const struct signals *signals)
{
    return signals->store;
}

struct signal *signals_at(const struct signals *signals, size_t index)
{
    return index < signals->settings->signals.count ? &signals->items[index] : NULL;
}

struct signal *signals_find(const struct signals *signals, struct text name)
{
    TABLE_EACH_MATCH(signal, struct signal, entry, &signals->by_name, text_hash(name, 0)) {
        if (text_equal(signal->settings->name, name)) {
            return signal;
        }
    }
    return NULL;
}

struct signal *signals_named_by(const struct signals *signals, const struct selector *selector)
{
    const struct text *name = selector_required(selector, LABEL_NAME);
    return name ? signals_find(signals, *name) : NULL;
}

const struct signal_settings *signal_settings(const struct signal *signal)
{
    return signal->settings;
}

bool signals_select(struct signal *signal, const struct selector *selector, millis time, millis now,
                    struct arena *arena, struct promql_vector *out, struct error *error)
{
    const struct view view = {.signals = signal->signals, .now = now};
    *out = (struct promql_vector){.complete_at = NO_ORIGIN};
    return select_signal(&view, signal, selector, time, arena, out, error);
}

bool signals_evaluate(struct signals *signals, const struct promql_query *query, millis time,
                      millis now, struct arena *arena, struct promql_vector *out,
                      struct error *error)
{
    const struct view view = {.signals = signals, .now = now};
    return select_query(&view, query, time, arena, out, error);
}

bool signals_check(const struct promql_vector *vector, struct error *error)
{
    ARRAY_EACH(element, &vector->elements) {
        if (element->evidence.refusal) {
            return FAIL(error, ERROR_UNAVAILABLE, "%s", element->evidence.refusal);
        }
    }
    if (vector->absence) {
        return FAIL(error, ERROR_UNAVAILABLE, "%s", vector->absence);
    }
    ARRAY_EACH(element, &vector->elements) {
        if (!isfinite(element->value)) {
            return FAIL(error, ERROR_UNAVAILABLE,
                        "the result is NaN or infinite, which a scaler would read as 0; look for a "
                        "division by 0 or a quantile of no requests");
        }
    }
    return true;
}

millis signal_covered_since(const struct signal *signal, millis now)
{
    const struct signal_settings *settings = signal->settings;
    millis since = TIME_MIN;
    if (settings->expr) {
        ARRAY_EACH(use, promql_uses(settings->expr)) {
            const struct signal *operand = signals_named_by(signal->signals, use->selector);
            since = time_max(since, signal_covered_since(operand, now) + use->range);
        }
        return since;
    }
    if (!settings->input) {
        ARRAY_EACH(operand, &signal->operands) {
            since = time_max(since, signal_covered_since(*operand, now));
        }
        return since;
    }
    /* A series is unknown before its first sample in the history, which can take an interval. */
    millis interval = store_continuity(signal->signals->store)->longest_interval;
    since = now - signal->history + (interval ? interval : DEFAULT_INTERVAL);
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        const struct remains *remains = &signal->sources[role].remains;
        since = time_max(since, time_max(remains->ended_at, remains->silent_at));
    }
    return since + signal_reach(signal);
}
