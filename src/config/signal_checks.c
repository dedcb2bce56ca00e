#include "checks.h"

#define DEFAULT_STABLE_WINDOW MINUTE

static bool check_derived(struct loader *loader, struct place place, const char *source)
{
    ARRAY_EACH(entry, &place.node->entries) {
        if (!text_is(entry->key, "name") && !text_is(entry->key, "absent") &&
            !text_is(entry->key, source)) {
            return REJECT(loader, place_of_entry(loader, place, entry),
                          "has no effect with `%s`, which takes only `name` and `absent`; set it "
                          "on the signals that this one reads",
                          source);
        }
    }
    return true;
}

static bool check_aggregation(struct loader *loader, struct place place,
                              enum aggregation aggregation)
{
    if (aggregation == AGGREGATION_NONE) {
        return REJECT_KEY(loader, place, "aggregation",
                          "is required with `input`: sum for queues and rates, weighted_sum or "
                          "avg for utilisation, or max, min or count");
    }
    if (place_has(place, "weight") && aggregation != AGGREGATION_WEIGHTED_SUM &&
        aggregation != AGGREGATION_AVG) {
        return REJECT_KEY(loader, place, "weight",
                          "has no effect with this aggregation; use weighted_sum or avg, or "
                          "remove it");
    }
    if (place_has(place, "missing") && aggregation != AGGREGATION_SUM &&
        aggregation != AGGREGATION_WEIGHTED_SUM) {
        return REJECT_KEY(loader, place, "missing",
                          "has effect only with sum and weighted_sum; remove it");
    }
    if (place_has(place, "subtract") && aggregation == AGGREGATION_COUNT) {
        return REJECT_KEY(loader, place, "subtract", "has no effect with count; remove it");
    }
    return true;
}

static bool check_labels(struct loader *loader, struct place place,
                         const struct signal_settings *signal)
{
    ARRAY_EACH(label, &signal->by) {
        if (text_is(*label, "signal") || text_is(*label, "state") ||
            text_equal(*label, LABEL_NAME)) {
            return REJECT_KEY(loader, place, "by",
                              "freshet sets `%s` itself on /metrics; rename the label at the "
                              "scrape, or select one value of it in `input`",
                              label->data);
        }
    }
    ARRAY_EACH(label, &signal->replica_labels) {
        const char *other = texts_contain(&signal->by, *label)        ? "by"
                            : texts_contain(&signal->backend, *label) ? "backend"
                                                                      : NULL;
        if (other) {
            return REJECT_KEY(loader, place, "replica_labels",
                              "%s is in `%s` too, but a label either marks copies or tells series "
                              "apart; remove it from one",
                              loader_quote(loader, *label), other);
        }
    }
    return true;
}

static bool check_replicas(struct loader *loader, struct place place,
                           struct signal_settings *signal)
{
    struct place replicas = place_of_key(loader, place, "replicas");
    if (!replicas.node) {
        return true;
    }
    if (signal->window == 0) {
        signal->window = DEFAULT_STABLE_WINDOW;
    }
    if (signal->replicas.panic_window > signal->window) {
        return REJECT_KEY(
            loader, replicas, "panic_window", "%s is longer than `window`, which is %s; shorten it",
            time_describe(signal->replicas.panic_window).text, time_describe(signal->window).text);
    }
    if (signal->subtract && !signal->replicas.current) {
        return REJECT_KEY(loader, replicas, "current",
                          "is required with `subtract`, where proxies are backends too; give a "
                          "selector for the ready pods");
    }
    return true;
}

bool check_signal(struct loader *loader, struct place place, void *value)
{
    struct signal_settings *signal = value;
    bool is_saturation = signal->saturation.count > 0;
    if ((signal->input != NULL) + (signal->expr != NULL) + is_saturation != 1) {
        return REJECT(loader, place, "needs exactly one of `input`, `expr` and `saturation`");
    }
    if (!signal->input) {
        return check_derived(loader, place, is_saturation ? "saturation" : "expr");
    }
    return check_aggregation(loader, place, signal->aggregation) &&
           check_labels(loader, place, signal) && check_replicas(loader, place, signal);
}
