#include "answer.h"

static void report_group(struct group *group, millis now, struct arena *arena,
                         struct group_reports *out)
{
    struct group_report report = {0};
    report.is_absent = !answer_element(group, now, now, arena, &report.element);
    const struct verdict *verdict = &answer_of(group, now, now)->verdict;
    memcpy(report.counts, verdict->counts, sizeof report.counts);
    report.coverage = verdict->coverage;
    if (report.is_absent) {
        const char *doubt = answer_doubt(group->signal, NULL, now, arena);
        if (doubt || group->signal->settings->absent != ABSENT_ZERO) {
            report.element.evidence.refusal = doubt ? doubt : "every backend is gone or unready";
        } else {
            report.element.value = 0;
            report.element.evidence.origin = answer_read_at(group->signal);
        }
    }
    ARENA_PUSH(arena, out, report);
}

/* For what has no groups of its own to walk: one evaluation gives them all. */
static void report_selection(struct signal *signal, const struct selector *selector, millis now,
                             struct arena *arena, struct group_reports *out)
{
    struct matcher name = {MATCH_EQUAL, LABEL_NAME, signal->settings->name, NULL};
    const struct selector all = {&name, 1, 1};
    struct promql_vector vector;
    struct error error;
    bool is_known =
        signals_select(signal, selector ? selector : &all, now, now, arena, &vector, &error);
    if (!is_known || vector.elements.count == 0) {
        struct group_report report = {.is_absent = is_known};
        report.element.labels = labels_set(arena, (struct labels){0}, LABEL_NAME, name.value);
        report.element.evidence.origin = NO_ORIGIN;
        report.element.evidence.refusal =
            is_known ? vector.absence : arena_printf(arena, "%s", error.message);
        ARENA_PUSH(arena, out, report);
        return;
    }
    ARRAY_EACH(element, &vector.elements) {
        struct backend_counts backends = element->evidence.backends;
        uint32_t counting = backends.fresh + backends.held;
        struct group_report report = {
            .element = *element,
            .counts = {backends.fresh, backends.held, backends.missing},
            .coverage = backends.missing ? (double)counting / (counting + backends.missing) : 1,
        };
        const char **refusal = &report.element.evidence.refusal;
        *refusal = *refusal ? *refusal : vector.absence;
        ARENA_PUSH(arena, out, report);
    }
}

bool signal_report(struct signal *signal, const struct selector *selector, size_t *cursor,
                   size_t budget, millis now, struct arena *arena, struct group_reports *out)
{
    if (*cursor == 0 && signal->groups.count == 0) {
        report_selection(signal, selector, now, arena, out);
        return false;
    }
    for (size_t spent = 0; *cursor < signal->slots.count && spent < budget; ++*cursor, spent++) {
        struct group *group = answer_walk(signal, *cursor);
        if (group && (!selector || selector_surely_matches(selector, group->labels))) {
            report_group(group, now, arena, out);
            spent += answer_of(group, now, now)->verdict.series_count *
                     (signal->settings->window ? 8 : 1);
        }
    }
    return *cursor < signal->slots.count;
}

struct selector signal_group_selector(const struct signal *signal, struct labels labels,
                                      struct arena *arena)
{
    struct selector selector = {0};
    labels = labels_set(arena, labels, LABEL_NAME, signal->settings->name);
    LABELS_EACH(label, labels) {
        ARENA_PUSH(arena, &selector, (struct matcher){MATCH_EQUAL, label.name, label.value, NULL});
    }
    ARRAY_EACH(name, &signal->settings->by) {
        if (signal->groups.count > 0 && labels_get(labels, *name).length == 0) {
            ARENA_PUSH(arena, &selector, (struct matcher){MATCH_EQUAL, *name, TEXT(""), NULL});
        }
    }
    return selector;
}
