#include "findings.h"

#include <math.h>

enum standing findings_standing(const struct group_report *report)
{
    const uint32_t *counts = report->counts;
    if (report->element.evidence.refusal) {
        return report->is_absent ? STANDING_ABSENT : STANDING_REFUSED;
    }
    return counts[STATE_HELD] + counts[STATE_MISSING] + counts[STATE_INVALID] > 0
               ? STANDING_DEGRADED
               : STANDING_OK;
}

const char *findings_standing_name(enum standing standing)
{
    static const char *const names[STANDING_COUNT] = {"refused", "absent", "degraded", "ok"};
    return names[standing];
}

void findings_write_age(struct json *json, const char *key, millis origin, millis now)
{
    if (origin == NO_ORIGIN) {
        json_null(json, key);
    } else {
        json_seconds(json, key, time_max(now - origin, 0));
    }
}

void findings_write_counts(struct json *json, const uint32_t *counts)
{
    json_begin_object(json, "counts");
    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (counts[state] > 0) {
            json_integer(json, state_name(state), counts[state]);
        }
    }
    json_end_object(json);
}

void findings_write_group(struct json *json, const char *name, const struct group_report *report,
                          millis now)
{
    const struct evidence *evidence = &report->element.evidence;
    json_string(json, "name", name);
    json_labels(json, "labels", report->element.labels);
    json_string(json, "standing", findings_standing_name(findings_standing(report)));
    json_number(json, "value", evidence->refusal ? NAN : report->element.value);
    findings_write_age(json, "age", evidence->origin, now);
    json_number(json, "coverage", report->is_absent ? NAN : report->coverage);
    findings_write_counts(json, report->counts);
    json_string(json, "refusal", evidence->refusal);
    json_string(json, "warning", evidence->warning);
}

void findings_write_presence(struct json *json, struct recollection recollection)
{
    static const char *const names[] = {
        [PRESENCE_CURRENT] = "current",
        [PRESENCE_EXPIRED] = "expired",
        [PRESENCE_NEVER] = "never matched",
        [PRESENCE_UNKNOWN] = "no match",
    };
    json_string(json, "presence", names[recollection.presence]);
    json_string(json, "note", recollection.note);
}

static const char *describe_missing(const struct backend_report *backend)
{
    switch (backend->target) {
    case TARGET_DOWN:
        return "its scrapes fail, and its last sample is past max_age";
    case TARGET_SILENT:
        return "its target is no longer being scraped";
    default:
        return isnan(backend->weight) ? "it has no usable weight"
                                      : "a series that it needs has no sample within max_age";
    }
}

/* NULL for a fresh one. */
static const char *describe_state(const struct backend_report *backend)
{
    switch (backend->state) {
    case STATE_HELD:
        return "its scrapes fail; its last sample still counts";
    case STATE_MISSING:
        return describe_missing(backend);
    case STATE_INVALID:
        return "its value is NaN or infinite; left out";
    case STATE_UNREADY:
        return "its ready series is 0 or absent; left out";
    case STATE_NEW:
        return "too few samples for the range yet; left out";
    case STATE_GONE:
        return backend->target == TARGET_LEFT ? "its target has left discovery"
                                              : "its series has ended";
    default:
        return NULL;
    }
}

static int compare_backends(const void *a, const void *b)
{
    static const int ranks[STATE_COUNT] = {
        [STATE_MISSING] = 0, [STATE_HELD] = 1,  [STATE_INVALID] = 2, [STATE_UNREADY] = 3,
        [STATE_NEW] = 4,     [STATE_FRESH] = 5, [STATE_GONE] = 6,
    };
    const struct backend_report *left = a;
    const struct backend_report *right = b;
    int order = ranks[left->state] - ranks[right->state];
    return order ? order : labels_compare(left->labels, right->labels);
}

/* The labels that do not tell the backends apart. A lone one keeps its instance, or else all. */
static struct texts shared_names(const struct backend_reports *backends, struct arena *arena)
{
    struct texts names = {0};
    if (backends->count == 0) {
        return names;
    }
    struct labels first = backends->items[0].labels;
    bool has_instance = labels_get(first, LABEL_INSTANCE).length > 0;
    LABELS_EACH(label, first) {
        bool is_shared =
            has_instance ? !text_equal(label.name, LABEL_INSTANCE) : backends->count > 1;
        for (size_t i = 1; i < backends->count && is_shared; i++) {
            is_shared = text_equal(labels_get(backends->items[i].labels, label.name), label.value);
        }
        if (is_shared) {
            ARENA_PUSH(arena, &names, label.name);
        }
    }
    return names;
}

void findings_write_backends(struct json *json, struct backend_reports *backends, size_t limit,
                             millis now, struct arena *arena)
{
    ARRAY_SORT(backends, compare_backends);
    const struct texts shared = shared_names(backends, arena);
    struct labels first = backends->count ? backends->items[0].labels : (struct labels){0};
    json_labels(json, "shared_labels",
                labels_set(arena, labels_keep(arena, first, &shared), LABEL_NAME, TEXT("")));
    json_integer(json, "backend_count", (int64_t)backends->count);
    json_begin_array(json, "backends");
    for (size_t i = 0; i < backends->count && i < limit; i++) {
        const struct backend_report *backend = &backends->items[i];
        json_begin_object(json, NULL);
        json_labels(json, "labels", labels_drop(arena, backend->labels, &shared));
        json_string(json, "state", state_name(backend->state));
        json_string(json, "target",
                    backend->target == TARGET_UNKNOWN ? NULL : target_state_name(backend->target));
        json_number(json, "value", backend->value);
        json_number(json, "weight", backend->weight);
        findings_write_age(json, "age", backend->origin, now);
        json_string(json, "reason", describe_state(backend));
        json_end_object(json);
    }
    json_end_array(json);
}
